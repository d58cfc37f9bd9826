"""Reads, merges and compares JSON documents, such as Kubernetes objects."""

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
# Fields of a pod's or an autoscaler's spec that are pointers in Go. Their false or 0 differs from leaving them out.
_POINTER_FIELDS = frozenset(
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
    """Set the value at a dotted path, and create the maps that lead to it."""
    *parents, last = path.split(".")
    for key in parents:
        if not isinstance(document.get(key), dict):
            document[key] = {}
        document = document[key]
    document[last] = value


def drop(document: Json, path: str) -> None:
    """Remove the value at a dotted path, if there is one."""
    parent, _, last = path.rpartition(".")
    container = at(document, parent) if parent else document
    if isinstance(container, dict):
        container.pop(last, None)


def merged(base: Json, overlay: Json) -> Json:
    """Apply `overlay` to a copy of `base` as a JSON merge patch: maps merge, lists are replaced, None removes."""
    result = copy.deepcopy(base)
    for key, value in overlay.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = merged(result[key] if isinstance(result.get(key), dict) else {}, value)
        else:
            result[key] = copy.deepcopy(value)
    return result


def apply_changes(live: Json, before: Json, after: Json) -> None:
    """Make in `live` the changes that lead from `before` to `after`. Fields that did not change are left alone."""
    for key in before.keys() | after.keys():
        old, new = before.get(key), after.get(key)
        if old == new:
            continue
        if isinstance(live.get(key), dict) and isinstance(old or {}, dict) and isinstance(new, dict):
            apply_changes(live[key], old or {}, new)
        elif new is None:
            live.pop(key, None)
        else:
            live[key] = copy.deepcopy(new)


def apply_metadata_changes(live: Json, before: Json, after: Json) -> None:
    """`apply_changes` for the labels and annotations of an object's `metadata`, which may lack either map."""
    for key in ("labels", "annotations"):
        entries = dict(live.get(key) or {})
        apply_changes(entries, before.get(key) or {}, after.get(key) or {})
        if entries != (live.get(key) or {}):
            live[key] = entries


def restricted_to(document: Json, shape: Json) -> Json:
    """The part of `document` whose keys, at every depth, are also in `shape`."""
    result = {}
    for key, inner in shape.items():
        value = document.get(key)
        if isinstance(inner, dict) and isinstance(value, dict):
            result[key] = restricted_to(value, inner)
        elif value is not None:
            result[key] = value
    return result


def extra_fields(document: Json, known: Json) -> Json:
    """The fields of `document` that `known` lacks or has another value for. Zeros and empty values do not count."""
    result = {}
    for key, value in document.items():
        if isinstance(value, dict) and isinstance(known.get(key), dict):
            value = extra_fields(value, known[key])
        if normalized(value, key) is not None and not equivalent({key: value}, {key: known.get(key)}):
            result[key] = without_go_defaults(value)
    return result


def equivalent(one: Any, other: Any) -> bool:
    """Whether two documents would be equal after Fission had decoded them into its Go types."""
    return bool(normalized(one) == normalized(other))


def normalized(value: Any, key: str = "", parent: str = "") -> Any:
    """A form of the value for comparison: without the zeros and empty values that Go adds or omits.

    Quantities become numbers, so that `1000m` equals `1`. `key` and `parent` name the value's field and that field's
    parent.
    """
    if isinstance(value, dict):
        inner = {name: normalized(item, name, key) for name, item in value.items()}
        return {name: item for name, item in inner.items() if item is not None} or None
    if isinstance(value, list):
        return [normalized(item) for item in value] or None
    if key == "protocol" and value == "TCP":
        return None
    if (parent in _QUANTITY_MAPS or key in _QUANTITY_KEYS) and (match := QUANTITY.fullmatch(str(value))):
        return Decimal(match[1]) * _SUFFIXES.get(match[2], Decimal(10) ** int(match[3] or 0)) or None
    return value if key in _POINTER_FIELDS else value or None


def without_go_defaults(value: Any) -> Any:
    """The value without the nulls and empty `resources` that Go writes. `emptyDir: {}` means something, and stays."""
    if isinstance(value, list):
        return [without_go_defaults(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: item for key, item in value.items() if item is not None and (key, item) != ("resources", {})}
    return {key: without_go_defaults(item) for key, item in kept.items()}


def undo_write(live: Json, changed: Json, original: Json) -> None:
    """Undo in `live` the write that turned `original` into `changed`. What others have written since stays."""
    apply_changes(live["spec"], changed["spec"], original["spec"])
    apply_metadata_changes(live["metadata"], changed["metadata"], original["metadata"])
