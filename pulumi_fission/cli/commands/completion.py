"""Declares the `completion` command, and completes the names of Apps for a shell."""

import json
import os
import sys

import click

from pulumi_fission.cli.options import ScopeOptions

LOOKUP_TIMEOUT_SECONDS = 3.0


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script for completion in a shell.

    It completes commands, options and the names of Apps.

    \b
    Examples:
      eval "$(pulumi-fission completion bash)"    # in ~/.bashrc
      eval "$(pulumi-fission completion zsh)"     # in ~/.zshrc, after compinit
      pulumi-fission completion fish > ~/.config/fish/completions/pulumi-fission.fish
    """
    from click.shell_completion import shell_complete

    shell_complete(ctx.find_root().command, {}, "pulumi-fission", "_PULUMI_FISSION_COMPLETE", f"{shell}_source")


def complete_app_name(ctx: click.Context, _: click.Parameter, prefix: str) -> list[str]:
    """List the Apps whose names start with `prefix`.

    The lookup runs in a child process, which is killed if Pulumi, a sign-in or the cluster keeps the shell waiting.
    """
    import signal
    import subprocess

    request = json.dumps([ScopeOptions.pop_from(dict(ctx.params)), prefix])
    command = [sys.executable, "-P", "-m", "pulumi_fission.cli.app_names"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as lookup:  # type: ignore[call-overload]
        try:
            return str(lookup.communicate(request, LOOKUP_TIMEOUT_SECONDS)[0]).split()
        except subprocess.TimeoutExpired:
            return []
        finally:
            if lookup.poll() is None:
                os.killpg(lookup.pid, signal.SIGKILL)
