"""`pulumi-fission new`: names a project, renders its files from a template, and writes them."""

import hashlib
import json
import os
import re
import shlex
import shutil
import sysconfig
import tempfile
import unicodedata
from contextlib import ExitStack
from pathlib import Path

import click

from pulumi_fission.cli.templates import TEMPLATES, Template
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.kinds import rules
from pulumi_fission.core.kinds.app import MAX_NAME_LENGTH
from pulumi_fission.core.packaging import Tree
from pulumi_fission.core.packaging.file import File

_PROGRAM = """import pulumi
import pulumi_fission as fission

app = fission.App(
    "{name}",
{arguments})

pulumi.export("url", app.url)
"""
_README = """# {name}

`app/` holds the code, and `__main__.py` is the Pulumi program that deploys it to Fission, at the route `/{name}`.

```sh
fission-local up && eval "$(fission-local env)"   # leave this out to use the cluster in your kubeconfig
pulumi-fission dev                                # deploys, then redeploys each time you save
pulumi up                                         # deploys once, to the stack that `dev` made
```

Run these with the Python environment active that has `pulumi-fission`. That package is not on a public index, so the
program has no `requirements.txt` for Pulumi to install from. The code's own dependencies go in `app/`.
"""
_GITIGNORE = (".venv/", "venv/", "__pycache__/", "node_modules/", ".env", ".env.*", "*.sqlite3", ".DS_Store")


def create_project(folder: Path, template: str, name: str | None) -> None:
    """Write the project, and print the commands to run next."""
    name = name_from_folder(folder) if name is None else name.lower()
    if problem := _name_problem(name):
        raise InvalidInput(f"--name: {problem}.")
    chosen = TEMPLATES[template]
    has_gitignore = os.path.lexists(folder / ".gitignore")
    write_files(render_template(chosen, name, with_gitignore=not has_gitignore), folder)

    click.echo(f"Wrote the {template} project {name}. Its code is in {str(folder / 'app' / chosen.main_file)!r}.")
    if has_gitignore:
        click.echo("The folder's own .gitignore is kept.")
    if chosen.warning:
        click.echo(chosen.warning)
    click.echo("\nNext:")
    if folder.resolve() != Path.cwd():
        # `cd` would read a leading hyphen as an option.
        click.echo(f"  cd {shlex.quote(f'./{folder}' if str(folder).startswith('-') else str(folder))}")
    local = _command_path("fission-local")
    click.echo(f'  {local} up && eval "$({local} env)"')
    click.echo(f"  {_command_path('pulumi-fission')} dev")
    click.echo("To deploy to the cluster in your kubeconfig, leave out the fission-local line.")


def _command_path(name: str) -> str:
    """How to run one of this installation's commands, also where its virtualenv is not active."""
    return name if shutil.which(name) else shlex.quote(str(Path(sysconfig.get_path("scripts"), name)))


def name_from_folder(folder: Path) -> str:
    """The folder's name, made valid for a Pulumi project, an App and a route."""
    given = Path(os.path.abspath(folder)).name  # noqa: PTH100 (a link keeps its own name)
    letters = "".join(char for char in unicodedata.normalize("NFKD", given) if not unicodedata.combining(char))
    name = re.sub(r"[^a-z0-9]+", "-", letters.casefold()).strip("-")
    has_every_letter = all(char.isascii() or not char.isalnum() for char in letters.casefold())
    if has_every_letter and _name_problem(name) is None:
        return name
    # Keeps apart two folders whose names differ only in what was dropped.
    suffix = hashlib.sha256(os.fsencode(given)).hexdigest()[:6]
    return f"{name[: MAX_NAME_LENGTH - len(suffix) - 1].rstrip('-') or 'app'}-{suffix}"


def _name_problem(name: str) -> str | None:
    if name == "pulumi":
        return "Pulumi keeps the project name 'pulumi' for itself"
    try:
        rules.route_path(f"/{rules.dns_label(MAX_NAME_LENGTH)(name)}")
    except ValueError as error:
        return str(error)
    return None


def render_template(template: Template, name: str, *, with_gitignore: bool) -> Tree:
    arguments = {"language": template.language, "source_dir": "app", **template.arguments}
    listed = "".join(f"    {key}={json.dumps(value)},\n" for key, value in arguments.items())
    texts = {
        "Pulumi.yaml": f'name: "{name}"\nruntime: python\n',  # quoted, or YAML would read 2024 as a number
        "__main__.py": _PROGRAM.format(name=name, arguments=listed),
        "README.md": _README.format(name=name),
    }
    if with_gitignore:
        texts[".gitignore"] = "".join(f"{pattern}\n" for pattern in _GITIGNORE)
    code = {f"app/{path}": file for path, file in template.read().files.items()}
    return Tree(code | {path: File.of(text.encode()) for path, text in texts.items()})


def write_files(project: Tree, folder: Path) -> None:
    """Write the files to a staging folder and then move them in, so that a failure leaves nothing behind."""
    try:
        _require_unused(folder, {path.partition("/")[0] for path in project.paths})
        with ExitStack() as undo:
            for parent in reversed([folder, *folder.parents]):
                if not parent.is_dir():
                    parent.mkdir()
                    undo.callback(parent.rmdir)
            with tempfile.TemporaryDirectory(dir=folder, prefix=".") as staging:
                project.write_to(staging)
                for entry in list(Path(staging).iterdir()):
                    moved = entry.rename(folder / entry.name)
                    undo.callback(shutil.rmtree if moved.is_dir() else os.unlink, moved)
            undo.pop_all()
    except OSError as error:
        raise InvalidInput(f"Cannot write {str(folder)!r}: {error.strerror}. Choose another folder.") from None


def _require_unused(folder: Path, needed: set[str]) -> None:
    # Resolved first, or `new/..` would pass for a folder that does not exist.
    for entry in sorted(folder.resolve().iterdir()) if folder.resolve().is_dir() else ():
        if entry.name in needed or not (entry.name.startswith(".") or (entry / "pyvenv.cfg").is_file()):
            raise InvalidInput(
                f"{str(folder)!r} already holds {entry.name!r}. Choose a new or empty folder; nothing is overwritten."
            )
