"""Runs a parser within limits of time, memory and output, and with none of the console's environment."""

import asyncio
import math
import os
import signal
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

_MAX_OUTPUT = 4 * 2**20
# The kernel's CPU limit ends a parser even if the console is killed first. macOS has no working memory limit.
_LIMITED = 'ulimit -c 0; ulimit -d "$1" 2>/dev/null; ulimit -t "$2"; shift 2; exec "$@"'
# Version managers' shims need the last two to find their programs.
_INHERITED = ("PATH", "HOME", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class ProcessResult:
    """How a parser's process ended, and what it printed."""

    status: int
    output: str
    """Standard output and standard error together."""


@dataclass(frozen=True)
class ProcessLimits:
    """The time and memory within which `run` runs a program."""

    seconds: float
    memory_mib: int

    async def run(self, argv: Sequence[str], stdin: bytes) -> ProcessResult:
        """Run a program, or raise TimeoutError.

        The code goes in by standard input, so it has no path that a tool could load.
        """
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {"LC_ALL": "C.UTF-8"}
        bounds = str(self.memory_mib * 1024), str(math.ceil(self.seconds) + 1)
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _LIMITED, "check", *bounds, *argv),
                stdin=source,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                env=env,
                cwd="/",
                start_new_session=True,
            )
        assert process.stdout
        try:
            async with asyncio.timeout(self.seconds):
                output = bytearray()
                while chunk := await process.stdout.read(65536):
                    output += chunk[: _MAX_OUTPUT - len(output)]
                return ProcessResult(await process.wait(), output.decode(errors="replace"))
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.communicate()
