"""Runs `pulumi up` and `pulumi refresh` for `dev`, through Pulumi's Automation API."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pulumi import automation

from pulumi_fission.cli.stack import Project, PulumiFailed

OnLine = Callable[[str], object]

_MAX_RUN_SECONDS = 2 * 3600
_READ_EVERY_SECONDS = 0.05


class RunFailed(PulumiFailed):
    """A run of the engine ended with an error. `output` is what it printed."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


class Engine:
    """Runs Pulumi's commands on one stack. Its methods block, apart from `cancel`."""

    def __init__(self, project: Project, stack_name: str, on_line: OnLine) -> None:
        self.stack_name = stack_name
        self._on_line = on_line
        with _explain_failure("version"):
            self._command = _Command()
        self._workspace = _Workspace(work_dir=str(project.folder), pulumi_command=self._command)
        self._stack = _Stack.select(stack_name, self._workspace)

    def create_stack(self) -> None:
        with _explain_failure("stack init"):
            self._workspace.create_stack(self.stack_name)

    def select_stack(self) -> None:
        with _explain_failure("stack select"):
            automation.LocalWorkspace.select_stack(self._workspace, self.stack_name)

    def up(self) -> None:
        with _explain_failure("up", output_shown=True):
            self._stack.up(on_output=self._on_line, color="never", show_secrets=False)

    def refresh(self, urns: list[str]) -> None:
        with _explain_failure("refresh", output_shown=True):
            self._stack.refresh(target=urns, on_output=self._on_line, color="never", show_secrets=False)

    def cancel(self) -> None:
        """Interrupt Pulumi as Ctrl-C does: the first call lets it end its steps, and the second stops it at once."""
        self._command.interrupt()


@contextmanager
def _explain_failure(command: str, *, output_shown: bool = False) -> Iterator[None]:
    """Name the command in its error, and add Pulumi's output unless the user has seen it already."""
    try:
        yield
    except RunFailed as failure:
        cause = "" if output_shown else f" {failure.output.strip().removeprefix('error: ')}"
        raise RunFailed(f"`pulumi {command}` failed.{cause}", failure.output) from None
    except (automation.InvalidVersionError, subprocess.CalledProcessError) as error:
        raise PulumiFailed(f"`pulumi {command}` failed. {error}") from None


class _Workspace(automation.LocalWorkspace):
    def select_stack(self, stack_name: str) -> None:
        """Do nothing. Every command names its stack, and `--stack` must not change the user's selection."""


class _Stack(automation.Stack):
    def outputs(self) -> automation.OutputMap:
        """Skip reading the outputs, which takes two more commands. `up` has printed them."""
        return {}


class _Command(automation.PulumiCommand):
    """Starts Pulumi so that it outlives a `dev` that is killed, and still saves its state and releases its lock.

    For that it gets a session of its own, and writes to files: a pipe with no reader would end it.
    """

    _process: subprocess.Popen[bytes] | None = None

    def run(
        self,
        args: list[str],
        cwd: str,
        additional_env: Mapping[str, str],
        on_output: OnLine | None = None,
        on_error: OnLine | None = None,
    ) -> automation.CommandResult:
        with tempfile.TemporaryDirectory(prefix="pulumi-fission-dev-") as folder:
            output, errors = Path(folder, "output"), Path(folder, "errors")
            with output.open("ab") as stdout, errors.open("ab") as stderr:
                self._process = process = subprocess.Popen(
                    [self.command, "--non-interactive", *args],
                    cwd=cwd,
                    env=os.environ | dict(additional_env) | {"PULUMI_SKIP_UPDATE_CHECK": "true"},
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stdout if on_output else stderr,
                    start_new_session=True,
                )
            self._wait(process, output, on_output or (lambda line: None))
            output_text, error_text = output.read_text("utf-8", "replace"), errors.read_text("utf-8", "replace")
        if process.returncode:
            raise RunFailed("Pulumi failed.", output_text + error_text)
        return automation.CommandResult(output_text, error_text, 0)

    def interrupt(self) -> None:
        if self._process is not None:
            self._process.send_signal(signal.SIGINT)

    def _wait(self, process: subprocess.Popen[bytes], output: Path, on_line: OnLine) -> None:
        deadline, partial_line, was_interrupted = time.monotonic() + _MAX_RUN_SECONDS, b"", False
        with output.open("rb") as stream:
            while True:
                try:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_READ_EVERY_SECONDS)
                    has_ended = process.returncode is not None
                    *lines, partial_line = (partial_line + stream.read() + b"\n" * has_ended).split(b"\n")
                    for line in lines:
                        on_line(line.decode(errors="replace"))
                    if has_ended:
                        break
                    if time.monotonic() > deadline:
                        deadline += 300
                        on_line(f"This has taken over {_MAX_RUN_SECONDS // 3600} hours, and is cancelled.")
                        self.interrupt()
                except KeyboardInterrupt:
                    was_interrupted = True
                    self.interrupt()
        if was_interrupted:
            raise KeyboardInterrupt
