"""Works out which resources the current Pulumi run is going to delete. Pulumi's protocol does not say.

Pulumi orders deletes by dependencies alone. A trigger that names its Function by a plain string is deleted after that
Function, so "is still there" does not tell a trigger that stays from one that is about to go. But Pulumi checks each
resource of the program before it deletes what the program has dropped, and a destroy checks none. So a front end notes
what it was asked to check, and the rest of the stack is going, unless the command picks out resources.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from pathlib import Path

from pulumi_fission.core.errors import ClusterUnauthenticated, ClusterUnreachable

_TARGET_FLAGS = ("--target", "--target-replace", "-t")
_EXCLUDE_FLAGS = ("--exclude", "-x")


class PulumiRun:
    """Records which resources the program of one Pulumi run has, and which of them its command acts on."""

    def __init__(self) -> None:
        self._kept: set[tuple[str, str]] = set()

    def keep(self, kind: str, id: str) -> None:
        """Note that the program has a resource of this kind and `namespace/name`."""
        self._kept.add((kind, id))

    def keeps(self, kind: str, id: str) -> bool:
        return (kind, id) in self._kept

    def covers(self, urn: str) -> bool:
        """Whether the command acts on this resource of the stack."""
        words = engine_command_line()
        targets = _values_of(_TARGET_FLAGS, words)
        return (not targets or _matches(urn, targets)) and not _matches(urn, _values_of(_EXCLUDE_FLAGS, words))

    @property
    def destroys_everything(self) -> bool:
        words = engine_command_line()
        return not self._kept and bool({"destroy", "down", "dn"} & set(words)) and "--exclude-protected" not in words


# Set by the plugin and the dynamic providers around each call. The console and the commands have no run.
current_run: ContextVar[PulumiRun | None] = ContextVar("current_run", default=None)


def may_be_outdated(error: Exception, settings: Mapping[str, object]) -> bool:
    """Whether `error` may come from settings that were changed after Pulumi stored them for a destroy or a refresh."""
    is_about_access = isinstance(error, ClusterUnauthenticated | ClusterUnreachable)
    return is_about_access and bool(settings.get("kubeconfig") or settings.get("context"))


@cache
def engine_command_line() -> tuple[str, ...]:
    """The words of the `pulumi` command that started this process; none where they cannot be read."""
    import psutil

    try:
        parent = psutil.Process(os.getppid())
        # The dynamic providers' host is started by a shell script that stays in between.
        if any(Path(word).name == "pulumi-resource-pulumi-python" for word in parent.cmdline()[:2]):
            parent = psutil.Process(parent.ppid())
        return tuple(parent.cmdline())
    except psutil.Error:
        return ()


def _values_of(flags: Sequence[str], words: Sequence[str]) -> set[str]:
    apart = {value for flag, value in pairwise(words) if flag in flags}
    return apart | {word.partition("=")[2] for word in words if "=" in word and word.partition("=")[0] in flags}


def _matches(urn: str, patterns: set[str]) -> bool:
    """As in Pulumi, `**` stands for anything, and `*` for anything without a colon."""
    return any(re.fullmatch(re.escape(each).replace(r"\*\*", ".*").replace(r"\*", "[^:]*"), urn) for each in patterns)
