"""Remembers, on this machine, the updates whose result may never have reached Pulumi's state.

A diff does not ask the cluster. After `kill -9` in the middle of an update, a program that went back to what the state
holds would show no change, while the cluster holds something else.
"""

import hashlib
import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pulumi_fission.core.values import Values
from pulumi_fission.provider.secrecy import Secrets


class UnsavedUpdate:
    """Records that an update of one object has begun, in a file with a digest of the state that it began from.

    While Pulumi still has that state, the result was not saved. A folder that cannot be written is no error: Pulumi's
    own warning about pending operations, which asks for a refresh, is then all that there is.
    """

    def __init__(self, urn: str, state: Values, secrets: Secrets) -> None:
        home = Path(os.environ.get("PULUMI_HOME") or os.path.expanduser("~/.pulumi"))  # noqa: PTH111
        self._file = home / "fission" / "updates" / _digest([urn, state.get("uid")])
        self._hidden = {path[0] for path in secrets.paths}
        self._state = state

    @cached_property
    def _began_from(self) -> str:
        return self._digest_of(self._state)

    def is_noted(self) -> bool:
        """As `is_pending`, for a reader that must change nothing."""
        with suppress(OSError):
            return self._file.read_text() == self._began_from
        return False

    def is_pending(self) -> bool:
        """Whether an update began from this state. A file about another state is out of date, and is deleted."""
        if self.is_noted():
            return True
        self.forget()
        return False

    def begin(self) -> None:
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(self._began_from)

    def end(self, state: Values) -> None:
        """A result that differs from the old state keeps the file, until a diff shows that Pulumi has saved it."""
        if self._digest_of(state) == self._began_from:
            self.forget()

    def forget(self) -> None:
        with suppress(OSError):
            self._file.unlink()

    def _digest_of(self, state: Values) -> str:
        return _digest({name: value for name, value in state.items() if name not in self._hidden and value})


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
