"""The `fission-local` command."""

import json
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from fission_local.config import ClusterFolder
from fission_local.errors import LocalError

try:
    from fission_local import cluster
    from fission_local.programs import scripts_folder
    from fission_local.tools import ToolError
except ModuleNotFoundError as missing:
    raise SystemExit(f"Error: {missing}. Install the local cluster: pip install 'pulumi-fission[local]'") from None

_folder_option = click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="FISSION_LOCAL_DIR",
    show_envvar=True,
    callback=lambda _context, _option, value: ClusterFolder((value or ClusterFolder.default()).expanduser().resolve()),
    help="The cluster's folder. Default: ~/.local/state/fission-local.",
)


def _parse_version(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    release = ".".join(value.lower().removeprefix("v").split(".")[:2])
    if release not in ("1.22", "1.27", "main"):
        raise click.BadParameter(f"{value!r}: the stand-in follows 1.22 or 1.27.")
    return "1.27" if release == "main" else release


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except (LocalError, ToolError) as error:
        raise click.ClickException(str(error)) from None


@click.group()
def main() -> None:
    """A Fission cluster on this machine, without Docker. It does not isolate the code it runs."""


@main.command()
@_folder_option
@click.option(
    "--crds",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="A folder with Fission's own CRDs. Default: minimal ones.",
)
@click.option("--fission-version", callback=_parse_version, help="1.22 or 1.27. Default: 1.27, or what fits --crds.")
@click.option(
    "--tenancy",
    type=click.Choice(["static", "dynamic", "cluster"], case_sensitive=False),
    help="How Fission comes to watch a namespace. Default: dynamic; static on 1.22.",
)
@click.option("--router-auth/--no-router-auth", default=None, help="Make the router's public listener demand a JWT.")
@click.option("--lag", type=click.FloatRange(0, 60), help="Seconds before the stand-in sees a change. Default: 0.")
@click.option(
    "--warm-servers",
    type=click.IntRange(0, 8),
    help="How many of a pool's servers start ahead of time, once a Function in it is changed. Default: 2.",
)
@click.option("--console", is_flag=True, help="Also start the console, in test mode.")
def up(folder: ClusterFolder, console: bool, **options: Any) -> None:
    """Start the cluster in the background, and return when it is ready."""
    with _without_traceback():
        given = {option: value for option, value in options.items() if value is not None}
        config = cluster.up(folder, given, with_console=console)
    click.echo(f"Fission {config.fission_version} stand-in is up, with {config.tenancy} tenancy.")
    click.echo(f"  Router:  {config.url('router')}")
    if console:
        click.echo(f"  Console: {config.url('console')}/console/")
    # Name the program by its path if it is not on PATH, as when the virtualenv is not active.
    program = "fission-local" if shutil.which("fission-local") else str(scripts_folder() / "fission-local")
    source = click.get_current_context().get_parameter_source("folder")
    chosen = [] if source is click.core.ParameterSource.DEFAULT else ["--dir", str(folder.root)]
    click.echo(f'  To use it: eval "$({shlex.join([program, "env", *chosen])})"')


@main.command()
@_folder_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object instead of shell commands.")
def env(folder: ClusterFolder, as_json: bool) -> None:
    """Print the variables that point a shell at the cluster."""
    with _without_traceback():
        variables = cluster.environment(folder)
    if as_json:
        click.echo(json.dumps(variables, indent=2))
        return
    for name, value in variables.items():
        click.echo(f"export {name}={shlex.quote(value)}")


@main.command()
@_folder_option
def down(folder: ClusterFolder) -> None:
    """Stop the cluster's processes. Its data stays."""
    stopped = cluster.down(folder)
    click.echo(f"Stopped. The data stays in {folder.root}." if stopped else f"No cluster is running in {folder.root}.")
