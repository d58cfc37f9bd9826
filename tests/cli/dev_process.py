"""Runs `pulumi-fission dev` as a process, and waits for what it prints."""

import os
import re
import signal
import subprocess

from tests.cli.commands import COMMAND
from tests.support import eventually


class DevProcess:
    """A running `dev` in the project of a `tests.provider.stacks.Stack`. Use it in a `with`."""

    def __init__(self, stack, *arguments, typed="", stdout=None):
        stack.initialize()
        self._log = stack.home / f"dev-{id(self)}.log"
        self._seen = 0
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [COMMAND, "dev", *arguments],
                cwd=stack.dir,
                env=stack.env,
                stdin=subprocess.PIPE,
                stdout=stdout or log,
                stderr=log,
                start_new_session=True,
            )
        self.process.stdin.write(typed.encode())
        self.process.stdin.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        print(self.text)
        assert "pulumi_fission/cli" not in self.text

    @property
    def text(self):
        return self._log.read_text()

    def until(self, pattern, timeout=180):
        """Wait for the pattern. Returns the output since the last call, up to the end of the match."""

        def search():
            has_ended = self.process.poll() is not None
            found = re.compile(pattern, re.DOTALL).search(self.text, self._seen)
            if has_ended and not found:
                raise RuntimeError(f"dev has ended without printing {pattern!r}")
            return found

        found = eventually(search, timeout)
        text, self._seen = found.string[self._seen : found.end()], found.end()
        return text

    def interrupt(self):
        """Send Ctrl-C to the whole process group, as a terminal does. Returns the exit code."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(180)

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait(30)
