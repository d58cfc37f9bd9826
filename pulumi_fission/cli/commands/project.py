"""Declares the commands for working on a project: new, dev and install."""

from pathlib import Path

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.templates import TEMPLATES


def _validate_template(_context: click.Context, _option: click.Parameter, given: str) -> str:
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
    callback=_validate_template,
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
    from pulumi_fission.cli.new import create_project

    create_project(folder, template, name)


@click.command()
@click.option("-s", "--stack", metavar="NAME", help="The stack.  [default: the selected one, or a new one named dev]")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before changing a cluster that is not on loopback.")
def dev(stack: str | None, yes: bool) -> None:
    """Deploy the stack, then redeploy each App as you save.

    Run it in a Pulumi project. It shows each App's URL and log. Code that fails to load gets no traffic. A change to
    the program runs `pulumi up`, and Ctrl-C records what was deployed in Pulumi's state.

    \b
    Examples:
      pulumi-fission dev
      pulumi-fission dev --stack staging --yes
    """
    from pulumi_fission.cli.dev.start import run

    run(stack, confirm=not yes)


@click.command()
def install() -> None:
    """Register the plugin with Pulumi.

    It is then found without an activated virtualenv or a download.

    \b
    Examples:
      pulumi-fission install
      PULUMI_HOME=/opt/pulumi pulumi-fission install
    """
    from pulumi_fission._sdk import launcher

    try:
        path = launcher.install()
    except OSError as error:
        raise click.ClickException(
            f"Could not write to {launcher.plugins_dir()}: {error.strerror}. "
            "Make that folder writable, or set PULUMI_HOME to another."
        ) from None
    click.echo(f"Installed the Fission plugin {launcher.version()} at {path}")
