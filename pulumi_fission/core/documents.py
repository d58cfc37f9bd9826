"""Reading, merging and comparing JSON documents."""

import copy
import re
from decimal import Decimal
from typing import Any

Json = dict[str, Any]

QUANTITY = re.compile(r"(\d+(?:\.\d*)?|\.\d+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?\d{1,2}))?", re.ASCII)
_SUFFIXES = {suffix: Decimal(1000) ** power for power, suffix in enumerate("num kMGTPE", -3)} | {
    f"{suffix}i": Decimal(1024) ** power for power, suffix in enumerate("KMGTPE", 1)
}
_QUANTITY_MAPS = ("requests", "limits", "overhead")
_QUANTITY_KEYS = ("sizeLimit", "averageValue", "divisor", "tolerance")
# Pointers in a pod's or an autoscaler's spec: Go keeps their false or 0, which differs from leaving them out.
_ZERO_IS_A_CHOICE = frozenset(
    {
        "allowPrivilegeEscalation",
        "automountServiceAccountToken",
        "enableServiceLinks",
        "fsGroup",
        "hostUsers",
        "runAsGroup",
        "runAsNonRoot",
        "runAsUser",
        "stabilizationWindowSeconds",
        "terminationGracePeriodSeconds",
        "tolerationSeconds",
    }
)


def at(document: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for key in path.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def put(document: Json, path: str, value: Any) -> None:
    *parents, last = path.split(".")
    for key in parents:
        if not isinstance(document.get(key), dict):
            document[key] = {}
        document = document[key]
    document[last] = value


def drop(document: Json, path: str) -> None:
    parent, _, last = path.rpartition(".")
    holder = at(document, parent) if parent else document
    if isinstance(holder, dict):
        holder.pop(last, None)


def merged(base: Json, overlay: Json) -> Json:
    """JSON merge patch: maps merge, lists are replaced, None removes."""
    result = copy.deepcopy(base)
    for key, value in overlay.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = merged(result[key] if isinstance(result.get(key), dict) else {}, value)
        else:
            result[key] = copy.deepcopy(value)
    return result


def carry_changes(live: Json, before: Json, after: Json) -> None:
    """Make in `live` the changes that lead from `before` to `after`, and leave the rest to whoever owns it."""
    for key in before.keys() | after.keys():
        old, new = before.get(key), after.get(key)
        if old == new:
            continue
        if isinstance(live.get(key), dict) and isinstance(old or {}, dict) and isinstance(new, dict):
            carry_changes(live[key], old or {}, new)
        elif new is None:
            live.pop(key, None)
        else:
            live[key] = copy.deepcopy(new)


def carry_metadata_changes(live: Json, before: Json, after: Json) -> None:
    """`carry_changes` for the labels and annotations of an object's `metadata`, which may lack either map."""
    for key in ("labels", "annotations"):
        entries = dict(live.get(key) or {})
        carry_changes(entries, before.get(key) or {}, after.get(key) or {})
        if entries != (live.get(key) or {}):
            live[key] = entries


def restricted_to(document: Json, shape: Json) -> Json:
    """What `document` holds at the keys of `shape`."""
    result = {}
    for key, inner in shape.items():
        value = document.get(key)
        if isinstance(inner, dict) and isinstance(value, dict):
            result[key] = restricted_to(value, inner)
        elif value is not None:
            result[key] = value
    return result


def fields_beyond(document: Json, explained: Json) -> Json:
    """What `document` says beyond `explained`."""
    result = {}
    for key, value in document.items():
        if isinstance(value, dict) and isinstance(explained.get(key), dict):
            value = fields_beyond(value, explained[key])
        if normalized(value, key) is not None and not equivalent({key: value}, {key: explained.get(key)}):
            result[key] = without_go_defaults(value)
    return result


def equivalent(one: Any, other: Any) -> bool:
    """Whether two documents are the same once they have been through Fission's Go types."""
    return bool(normalized(one) == normalized(other))


def normalized(value: Any, key: str = "", parent: str = "") -> Any:
    """The value without what Go adds or omits (zeros and empties), and with quantities as numbers."""
    if isinstance(value, dict):
        inner = {name: normalized(item, name, key) for name, item in value.items()}
        return {name: item for name, item in inner.items() if item is not None} or None
    if isinstance(value, list):
        return [normalized(item) for item in value] or None
    if key == "protocol" and value == "TCP":
        return None
    if (parent in _QUANTITY_MAPS or key in _QUANTITY_KEYS) and (match := QUANTITY.fullmatch(str(value))):
        return Decimal(match[1]) * _SUFFIXES.get(match[2], Decimal(10) ** int(match[3] or 0)) or None
    return value if key in _ZERO_IS_A_CHOICE else value or None


def without_go_defaults(value: Any) -> Any:
    """The value without the nulls and empty `resources` that Go writes. `emptyDir: {}` means something, and stays."""
    if isinstance(value, list):
        return [without_go_defaults(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: item for key, item in value.items() if item is not None and (key, item) != ("resources", {})}
    return {key: without_go_defaults(item) for key, item in kept.items()}


def undo_write(live: Json, changed: Json, original: Json) -> None:
    """Undo, in an object, the write that made `changed` of `original`. What others have written since stays."""
    carry_changes(live["spec"], changed["spec"], original["spec"])
    carry_metadata_changes(live["metadata"], changed["metadata"], original["metadata"])
