"""The `pulumi-fission` command."""

import importlib
from typing import Any

import click

from pulumi_fission.core.errors import FissionError

# Each is imported when it is run, so that no command waits for another's libraries.
_COMMANDS = {
    "dev": "dev:dev",
    "doctor": "doctor:doctor",
    "import": "adopt:import_namespace",
    "install": "install:install",
    "load": "load:load",
    "prune": "prune:prune",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, _, name = _COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FissionError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pulumi-fission")
def main() -> None:
    """Ship functions to Fission with Pulumi."""
