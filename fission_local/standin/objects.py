"""Small functions that read and edit Kubernetes objects, which the stand-in holds as plain dictionaries."""

import base64
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from fission_local.config import Json
from fission_local.kube import api_version

Key = tuple[str, str]


def key_of(item: Json) -> Key:
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]


def spec_changed(old: Json | None, new: Json | None) -> bool:
    """Whether the object's spec changed, or the object was created or deleted."""
    if old is None or new is None:
        return True
    return any(old["metadata"].get(field) != new["metadata"].get(field) for field in ("uid", "generation"))


def dig(item: Json | None, dotted: str, default: Any = None) -> Any:
    """The nested field at a dotted path, or `default` if it is missing or empty, like a zero value in Go."""
    found: Any = item
    for field in dotted.split("."):
        found = found.get(field) if isinstance(found, dict) else None
    return found or default


def env_key(item: Json) -> Key:
    """The Environment that a Function or a Package names."""
    return dig(item, "spec.environment.namespace", ""), dig(item, "spec.environment.name", "")


def data_of(kind: str, item: Json | None) -> dict[str, bytes]:
    """The decoded data of a Secret or a ConfigMap."""
    decode = base64.b64decode if kind == "Secret" else str.encode
    return {key: decode(value or "") for key, value in dig(item, "data", {}).items()}


def owned_by(kind: str, owner: Json, item: Json) -> Json:
    reference = {"apiVersion": api_version(kind), "kind": kind} | {f: owner["metadata"][f] for f in ("name", "uid")}
    item["metadata"]["ownerReferences"] = [reference]
    return item


def set_finalizer(item: Json, finalizer: str, present: bool) -> None:
    finalizers = item["metadata"].get("finalizers", [])
    if present and finalizer not in finalizers and "deletionTimestamp" not in item["metadata"]:
        item["metadata"]["finalizers"] = [*finalizers, finalizer]
    elif not present and finalizer in finalizers:
        finalizers.remove(finalizer)


class Condition(NamedTuple):
    """An entry of an object's `status.conditions`. A status of None means Unknown."""

    type: str
    status: bool | None
    reason: str
    message: str

    def with_ready(self) -> tuple[Self, Self]:
        """This condition, and a `Ready` condition with the same status, reason and message."""
        return self, self._replace(type="Ready")


def set_conditions(item: Json, generation: int, *conditions: Condition) -> None:
    status = item.setdefault("status", {})
    by_type = {entry["type"]: entry for entry in status.get("conditions", [])}
    for condition in conditions:
        state = "Unknown" if condition.status is None else str(condition.status)
        before = by_type.get(condition.type, {})
        by_type[condition.type] = condition._asdict() | {
            "status": state,
            "observedGeneration": generation,
            "lastTransitionTime": before["lastTransitionTime"] if before.get("status") == state else now(),
        }
    status["conditions"] = list(by_type.values())


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
