"""The core's errors. The class says what kind of failure it is, and the attributes say where and why."""

from collections.abc import Awaitable, Mapping
from typing import Any, Self, TypeVar

from pulumi_fission.core.next_steps import NextStep, Wording, in_words

T = TypeVar("T")


class FissionError(Exception):
    """A failure that the user can act on, shown without a traceback.

    `subject` names the object, as in "Package default/hello", and `reason` says what went wrong with it. A step that
    depends on the front end is a NextStep, which `describe` puts in that front end's words.
    """

    def __init__(self, reason: str = "", *, subject: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.subject = subject
        self.facts: dict[str, str] = {}
        self._before = ""
        self._after: list[str | NextStep | FissionError] = []

    def suggest(self, step: NextStep, **facts: str) -> Self:
        """Add a next step, with the facts that its wording may name."""
        self.facts |= facts
        return self.add_sentences(step)

    def add_sentences(self, *sentences: "str | NextStep | FissionError") -> Self:
        """Add sentences, steps or other errors. They go on lines of their own if they are several, or follow a log."""
        separator = "\n" if len(sentences) > 1 or "\n" in str(self) else " "
        for sentence in sentences:
            self._after += [separator, sentence]
        return self

    def add_lines(self, text: str, introduction: str = "") -> Self:
        """Add text that starts on a new line, such as what a build printed. Empty text adds nothing."""
        if text:
            self._after.append(f"{introduction and ' '}{introduction}\n{text}")
        return self

    def about(self, subject: str) -> Self:
        """Name the object that the user asked about, unless the message starts with it already."""
        return self if self.subject == subject else self.start_with(f"{subject}:")

    def start_with(self, words: str) -> Self:
        self._before = f"{words} {self._before}"
        return self

    def copy_message(self, other: "FissionError") -> Self:
        """Say what `other` says, as an error of this class."""
        self.reason, self.subject, self.facts = other.reason, other.subject, dict(other.facts)
        self.args, self._before, self._after = other.args, other._before, list(other._after)
        return self

    def describe(self, wording: Wording) -> str:
        """The whole message: the object, the cause and the next step."""
        after = (self._describe_part(part, wording) for part in self._after)
        return "".join([self._before, f"{self.subject}: " if self.subject else "", self.reason, *after])

    def _describe_part(self, part: "str | NextStep | FissionError", wording: Wording) -> str:
        if isinstance(part, NextStep):
            return in_words(part, wording, **self.facts)
        return part if isinstance(part, str) else part.describe(wording)

    def __str__(self) -> str:
        return self.describe({})


class InvalidInput(FissionError):
    """What was asked for cannot be right, whatever state the cluster is in."""


class InvalidSyntax(InvalidInput):
    """A file of the user's code does not parse."""


class TooLarge(InvalidInput):
    """The input is past a size limit."""


class NotFound(FissionError):
    """The object does not exist."""


class Conflict(FissionError):
    """The request clashes with what is in the cluster."""


class AlreadyExists(Conflict):
    """Somebody else holds the name or the route."""


class Stale(Conflict):
    """The object changed since it was read."""


class Unreachable(FissionError):
    """A server gave no usable answer."""


class ClusterUnreachable(Unreachable):
    """The kubeconfig does not lead to an API server that answers."""


class Unauthenticated(FissionError):
    """The credentials are missing, expired or refused."""


class ClusterUnauthenticated(Unauthenticated):
    """The kubeconfig's credentials could not be made, or the API server refused them."""


class Forbidden(FissionError):
    """The credentials are good, but do not allow this."""


class NoPermission(Forbidden):
    """No Role of the user's allows the call."""


class QuotaExceeded(Forbidden):
    """The namespace's ResourceQuota has no room. `limits` has the amounts that were reached, by resource."""

    def __init__(self, reason: str = "", *, subject: str | None = None, limits: Mapping[str, str] = {}) -> None:
        super().__init__(reason, subject=subject)
        self.limits = limits


class NotInstalled(FissionError):
    """The cluster lacks Fission, or this Fission does not serve the namespace."""


class TimedOut(FissionError):
    """Fission did not finish in time."""


class BuildFailed(FissionError):
    """The builder refused the source. `log` is its whole output."""

    def __init__(self, message: str, log: str = "", *, subject: str | None = None) -> None:
        super().__init__(message, subject=subject)
        self.log = log


class BuildOutOfMemory(BuildFailed):
    """A container of the builder's pod was killed at its memory limit."""


class LoadFailed(FissionError):
    """The new code did not start in a pod. `cause` is its traceback, or the pod's log."""

    def __init__(
        self, message: str, cause: str = "", *, subject: str | None = None, is_traceback: bool = False
    ) -> None:
        super().__init__(message, subject=subject)
        self.cause = cause
        self.is_traceback = is_traceback


class SmokeTestFailed(FissionError):
    """The new code gave a wrong answer to its smoke test, or to one of its checks. `log` is its pod's."""

    def __init__(self, message: str = "", log: str = "", *, subject: str | None = None) -> None:
        super().__init__(message, subject=subject)
        self.log = log


class StorageError(FissionError):
    """An archive could not be stored or read."""


class Incomplete(FissionError):
    """The object exists but is not ready. Front ends keep `state`, so that the next run finishes the job."""

    def __init__(self, message: str, id: str, state: dict[str, Any], *, subject: str | None = None) -> None:
        super().__init__(message, subject=subject)
        self.id = id
        self.state = state


async def if_permitted(call: Awaitable[T]) -> T | None:
    """Await a call, or give None if it is forbidden. A Role need not cover Secrets or timers that nobody uses."""
    try:
        return await call
    except Forbidden:
        return None
