"""Reads a consumer's log, and finds out why a consumer is not ready."""

import contextlib
import json
from typing import NamedTuple

from pydantic import ValidationError

from console_api.triggers import consumer_manifests as manifests
from console_api.triggers.schemas import LogEntry, TriggerState
from console_api.triggers.settings import FAILING_FIELD
from console_api.triggers.wording import refused_consumer
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import POD
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import FissionError, InvalidInput, NotFound
from pulumi_fission.core.metadata import is_terminating, labels_of

_LOG_LINES = 200
_NO_IMAGE = "The consumer's image cannot be pulled. Tell the console's operator."
_WAITING = {
    "ErrImagePull": _NO_IMAGE,
    "ImagePullBackOff": _NO_IMAGE,
    "InvalidImageName": _NO_IMAGE,
    "CreateContainerConfigError": "The consumer cannot find its keys. Edit the trigger, and enter both again.",
}


class ConsumerStatus(NamedTuple):
    """A queue trigger's state, and why it is not active."""

    state: TriggerState
    message: str | None = None


STARTING = ConsumerStatus("starting", "The consumer is starting.")


async def read_status(cluster: Cluster, deployment: Json) -> ConsumerStatus:
    """A failing consumer makes itself unready, so only then are its pod and its log read."""
    status = deployment.get("status") or {}
    is_current = status.get("observedGeneration") == deployment["metadata"]["generation"]
    for condition in status.get("conditions") or ():
        if is_current and condition["type"] == "ReplicaFailure":
            return ConsumerStatus("failing", refused_consumer(condition.get("message") or ""))
    # Until the pod is replaced, it speaks of the settings before the last change.
    if not is_current or not status.get("updatedReplicas"):
        return STARTING
    if status.get("readyReplicas"):
        return ConsumerStatus("active")
    try:
        pods = [pod for pod in await _pods(cluster, deployment) if not is_terminating(pod)]
        cause = await _cause(cluster, pods[-1]) if pods else None
    except FissionError:
        return ConsumerStatus("failing", "The consumer is not ready, and its log cannot be read just now.")
    return ConsumerStatus("failing", cause) if cause else STARTING


async def read_log(cluster: Cluster, deployment: Json) -> list[str]:
    return [line for pod in await _pods(cluster, deployment) for line in await _lines(cluster, pod)]


def entry_of(line: str) -> LogEntry:
    """A line of the consumer's JSON, made readable. Any other line stays as it is."""
    record = _record(line)
    about = f"Message {record['message_id']}, attempt {record.get('attempt', 1)}:" if "message_id" in record else None
    parts = " ".join(str(part) for part in (about, record.get("message"), record.get("cause")) if part)
    text = "\n".join(str(part) for part in (parts, record.get("exception")) if part)
    try:
        return LogEntry(time=record.get("time"), level=record.get("level", "info"), text=text or line)
    except ValidationError:
        return LogEntry(time=None, level="info", text=line)


async def _cause(cluster: Cluster, pod: Json) -> str | None:
    container: Json = next(iter(at(pod, "status.containerStatuses") or ()), {})
    waiting = at(container, "state.waiting.reason")
    if waiting in _WAITING:
        return _WAITING[waiting]
    if any(each.get("reason") == "Unschedulable" for each in at(pod, "status.conditions") or ()):
        return "The cluster has no room for the consumer. Tell the console's operator."
    lines = await _lines(cluster, pod)
    if waiting == "CrashLoopBackOff":
        if at(container, "lastState.terminated.reason") == "OOMKilled":
            return "The consumer keeps running out of memory. Handle fewer messages at once."
        return f"The consumer keeps stopping. {entry_of(lines[-1]).text if lines else ''}".strip()
    for line in reversed(lines):
        record = _record(line)
        # A consumer of an earlier release, which runs until its trigger is edited, has no such field.
        if cause := record.get(FAILING_FIELD) or (record.get("level") == "error" and record.get("message")):
            return str(cause)
        if line.startswith("Error: "):
            return line.removeprefix("Error: ")
    return None


async def _pods(cluster: Cluster, deployment: Json) -> list[Json]:
    selector = f"{manifests.TRIGGER_LABEL}={labels_of(deployment)[manifests.TRIGGER_LABEL]}"
    pods = await cluster.list(POD, deployment["metadata"]["namespace"], selector)
    return sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])


async def _lines(cluster: Cluster, pod: Json) -> list[str]:
    metadata = pod["metadata"]
    with contextlib.suppress(NotFound, InvalidInput):  # It has not started yet, or has just gone.
        chunks = cluster.logs(metadata["namespace"], metadata["name"], manifests.CONTAINER, tail=_LOG_LINES)
        return b"".join([chunk async for chunk in chunks]).decode(errors="replace").splitlines()
    return []


def _record(line: str) -> Json:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    return {}
