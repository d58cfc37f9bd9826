"""Reads the state of a Pod object."""

from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.metadata import is_terminating, labels_of


def user_container(pod: Json) -> str:
    """The name of the container that runs the function, beside Fission's fetcher."""
    names: list[str] = [container["name"] for container in pod["spec"]["containers"]]
    environment = labels_of(pod).get("environmentName")
    return next((name for name in names if name == environment), None) or next(n for n in names if n != "fetcher")


def has_started(pod: Json) -> bool:
    return pod.get("status", {}).get("phase") not in (None, "Pending")


def is_ready(pod: Json) -> bool:
    conditions = at(pod, "status.conditions") or []
    return not is_terminating(pod) and any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


def restarts_of(pod: Json) -> int:
    return sum(each.get("restartCount", 0) for each in at(pod, "status.containerStatuses") or [])
