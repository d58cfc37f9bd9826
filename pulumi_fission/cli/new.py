"""`pulumi-fission new`: a project to start from, made of one of the examples."""

import os
import shlex
import shutil
import sysconfig
from pathlib import Path

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.templates import TEMPLATES


def _known_template(_context: click.Context, _option: click.Parameter, given: str) -> str:
    if given.lower() in TEMPLATES:
        return given.lower()
    advice = terminal.suggestion(given.lower(), TEMPLATES)
    raise click.BadParameter(f"there is no template {given!r}.{advice} The templates are {', '.join(TEMPLATES)}.")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--template",
    "-t",
    default="python",
    show_default=True,
    metavar="NAME",
    callback=_known_template,
    shell_complete=lambda _context, _option, start: [name for name in TEMPLATES if name.startswith(start.lower())],
    help=f"One of {', '.join(TEMPLATES)}.",
)
@click.option("--name", metavar="NAME", help="The name of the project, its App and its route.  [default: from DIR]")
def new(folder: Path, template: str, name: str | None) -> None:
    """Write a project that deploys as it is.

    DIR is new, or holds only a virtualenv and hidden files. Nothing is overwritten.

    \b
    Examples:
      pulumi-fission new hello
      pulumi-fission new shop --template fastapi
      pulumi-fission new . --template go --name resize
    """
    from pulumi_fission.cli import new_project  # it loads the core, which --help does not wait for

    name = new_project.name_for(folder) if name is None else new_project.checked_name(name)
    chosen = TEMPLATES[template]
    has_gitignore = os.path.lexists(folder / ".gitignore")
    new_project.write(new_project.files(chosen, name, with_gitignore=not has_gitignore), folder)

    click.echo(f"Wrote the {template} project {name}. Its code is in {str(folder / 'app' / chosen.main_file)!r}.")
    if has_gitignore:
        click.echo("The folder's own .gitignore is kept.")
    if chosen.warning:
        click.echo(chosen.warning)
    click.echo("\nNext:")
    if folder.resolve() != Path.cwd():
        # `cd` would read a leading hyphen as an option.
        click.echo(f"  cd {shlex.quote(f'./{folder}' if str(folder).startswith('-') else str(folder))}")
    local = _command("fission-local")
    click.echo(f'  {local} up && eval "$({local} env)"')
    click.echo(f"  {_command('pulumi-fission')} dev")
    click.echo("To deploy to the cluster in your kubeconfig, leave out the fission-local line.")


def _command(name: str) -> str:
    """How to run one of this installation's commands, also where its virtualenv is not active."""
    return name if shutil.which(name) else shlex.quote(str(Path(sysconfig.get_path("scripts"), name)))
