"""The `pulumi-fission` command.

`commands/` declares each subcommand, and the module named after the subcommand does its work. `stack.py` reads a Pulumi
stack, `target.py` finds the App that a command is about, and `terminal.py` prints.
"""

import io
import os
import sys
from typing import Any

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.commands import apps, cluster, completion, project
from pulumi_fission.core.errors import FissionError
from pulumi_fission.next_steps import PULUMI_WORDING

# In the order of `--help`.
_COMMANDS = {
    str(command.name): command
    for command in (project.new, project.dev, *apps.COMMANDS, *cluster.COMMANDS, project.install, completion.completion)
}
# The exit codes that a shell gives a process killed by SIGINT or SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Group(click.Group):
    """Keeps the commands in our order, suggests one after a typo, and turns errors into messages and exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}.{terminal.suggestion(args[0], _COMMANDS)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FissionError as error:
            raise click.ClickException(terminal.printable(error.describe(PULUMI_WORDING))) from None
        except KeyboardInterrupt:
            raise SystemExit(_INTERRUPTED) from None
        except BrokenPipeError:
            terminal.discard_stdout()  # Python flushes it once more at exit.
            raise SystemExit(_PIPE_CLOSED) from None


@click.group(
    cls=_Group, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="pulumi-fission")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Ship functions to Fission with Pulumi.

    \b
    Examples:
      pulumi-fission status
      pulumi-fission logs shop --follow
      pulumi-fission rollback --help
    """
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        ctx.color = False
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors != "surrogateescape":
        sys.stdout.reconfigure(errors="backslashreplace")  # A log may have characters that the locale lacks.
