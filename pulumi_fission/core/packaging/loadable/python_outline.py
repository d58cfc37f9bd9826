"""Finds out what a Python file imports and binds, by asking a helper process that all checks share.

Python's compiler cannot be interrupted, holds the interpreter lock, prints warnings that no single thread can turn off,
and takes minutes over some files of a few lines. In a process of its own it can be stopped, and harms nothing.
"""

import atexit
import marshal
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

# -I -S: it can import nothing from the user's folder or environment.
_COMMAND = (sys.executable, "-I", "-S", str(Path(__file__).with_name("python_outliner.py")))

Import = tuple[int, str, Sequence[str]]
"""The number of leading dots, the module, and the names that `from` takes from it."""


@dataclass(frozen=True)
class Outline:
    """What a Python file imports and binds. The defaults describe a file about which nothing is known."""

    error: tuple[int, str] | None = None
    """The line and message with which this Python refuses the file. A newer one may take it."""
    names: frozenset[str] | None = None
    """Every name that the module may have. None if that cannot be known without running it."""
    only_from_package: frozenset[str] = frozenset()
    """The names that only `from . import name` binds. In an `__init__.py`, they are the package's modules."""
    definitions: Mapping[str, int] = field(default_factory=dict)
    """The line of each top-level function, class and possible application, such as `app = Flask(...)`."""
    attributes_set: frozenset[str] = frozenset()
    """The attributes that it assigns to: `main` for `other.main = ...`."""
    imports: Sequence[Import] = ()
    """The imports that run whenever it loads, in order."""
    may_affect_imports: bool = True
    """Whether it may change other modules, or where they are found."""

    def may_have(self, name: str) -> bool:
        return self.names is None or name in self.names or name.startswith("__")


class Outliner:
    """The client of the helper process, python_outliner.py.

    It starts the process on first use, and again after it has ended. The process ends by itself when this one does.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Popen[bytes] | None = None

    def outline(self, source: bytes) -> Outline:
        with self._lock:
            try:
                if self._process is None or self._process.poll() is not None:
                    self.stop()
                    # close_fds=False lets Popen use posix_spawn. A fork breaks gRPC's threads on some systems.
                    self._process = Popen(_COMMAND, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, close_fds=False)
                assert self._process.stdin and self._process.stdout
                self._process.stdin.write(marshal.dumps(source))
                self._process.stdin.flush()
                return Outline(**marshal.load(self._process.stdout))
            except (OSError, EOFError, ValueError):
                self.stop()
                return Outline()
            except BaseException:
                self.stop()  # Its answer would be taken for the next file's.
                raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:
                process.kill()


OUTLINER = Outliner()
atexit.register(OUTLINER.stop)
