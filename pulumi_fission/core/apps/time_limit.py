"""Tells an App's adapter after how many seconds to end a call. Fission itself passes a pod no timeout.

A new Package has the number in its adapter. While the Function's timeout differs from its Package's, as after a change
of the timeout alone or a rollback, the Function mounts a Secret that holds the number. So neither needs a build, and
the change of `spec.secrets` makes Fission replace the pods under every executor.
"""

from dataclasses import dataclass

from pulumi_fission.core import packaging
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.metadata import KEY_PREFIX, annotate, annotations_of
from pulumi_fission.core.router.timeouts import DEFAULT_SECONDS

TIME_LIMIT = f"{KEY_PREFIX}time-limit"
_MOST_SECONDS = 2_000_000  # What a timer of Node.js can count.


def limit_for(spec: Json) -> int:
    """The seconds after which the router ends a call to a Function with this spec, or 0 if it never does."""
    if spec.get("streaming") is not None:
        seconds = int(at(spec, "streaming.maxDurationSeconds") or 0)
    else:
        seconds = int(spec.get("functionTimeout") or DEFAULT_SECONDS)
    return seconds if 0 < seconds <= _MOST_SECONDS else 0


def has_time_limit(language: str | None, adapter_version: int) -> bool:
    """Whether the adapter ends calls. Go's does not, since nothing can stop a goroutine from outside."""
    return language != "go" and adapter_version >= packaging.FIRST_TIME_LIMIT_ADAPTER


@dataclass(frozen=True)
class LimitSecret:
    """A Secret that holds the seconds for an adapter."""

    name: str
    seconds: int

    @classmethod
    def of(cls, function: Json) -> "LimitSecret | None":
        name, _, seconds = annotations_of(function).get(TIME_LIMIT, "").partition("=")
        return cls(name, int(seconds)) if seconds.isdecimal() else None


def mount_limit(function: Json, secret: LimitSecret | None) -> None:
    """Give the Function this Secret in place of the one that it has."""
    spec, previous = function["spec"], LimitSecret.of(function)
    if previous is None and secret is None:
        return
    names = {each.name for each in (previous, secret) if each}
    others = [item for item in spec.pop("secrets", None) or [] if item["name"] not in names]
    own = [{"name": secret.name, "namespace": function["metadata"]["namespace"]}] if secret else []
    if own or others:
        spec["secrets"] = own + others  # First, since the variables' Secret is kept last.
    annotate(function, TIME_LIMIT, f"{secret.name}={secret.seconds}" if secret else None)
