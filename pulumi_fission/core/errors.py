"""One exception tree. `str(error)` is the whole message for the user: the object, the cause and the next step."""

from collections.abc import Awaitable
from typing import Any, TypeVar

T = TypeVar("T")


class FissionError(Exception):
    """A failure that the user can act on, shown without a traceback."""


class InvalidInput(FissionError):
    """What was asked for cannot be right, whatever state the cluster is in."""


class TooLarge(InvalidInput):
    """Past a size limit."""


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


class Unauthenticated(FissionError):
    """The credentials are missing, expired or refused."""


class Forbidden(FissionError):
    """The credentials are good, but do not allow this."""


class QuotaExceeded(Forbidden):
    """The namespace's ResourceQuota has no room."""


class NotInstalled(FissionError):
    """The cluster lacks Fission, or this Fission does not serve the namespace."""


class TimedOut(FissionError):
    """Fission did not finish in time."""


class BuildFailed(FissionError):
    """The builder refused the source. `log` is its whole output."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class LoadFailed(FissionError):
    """The new code did not start in a pod. `cause` is its traceback, or the pod's log."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class SmokeTestFailed(FissionError):
    """The new code gave a wrong answer to its smoke test, or to one of its checks."""


class StorageError(FissionError):
    """An archive could not be stored or read."""


class Incomplete(FissionError):
    """The object exists but is not ready. Front ends keep `state`, so that the next run finishes the job."""

    def __init__(self, message: str, id: str, state: dict[str, Any]) -> None:
        super().__init__(message)
        self.id = id
        self.state = state


async def if_permitted(call: Awaitable[T]) -> T | None:
    """For objects that a deploy can do without: a Role need not cover Secrets or timers that nobody uses."""
    try:
        return await call
    except Forbidden:
        return None
