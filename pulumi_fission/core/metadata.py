"""Reads and writes the labels and annotations of Kubernetes objects."""

from pulumi_fission.core.documents import Json, at, put

# Starts the keys that this project writes. It is stored in users' clusters, and never changes.
KEY_PREFIX = "pulumi-fission/"

_RESERVED_PREFIXES = (KEY_PREFIX, "fission-console/", "kubectl.kubernetes.io/")
_RESERVED_KEYS = ("fission-name", "fission-uid")


def annotations_of(obj: Json) -> dict[str, str]:
    return at(obj, "metadata.annotations") or {}


def labels_of(obj: Json) -> dict[str, str]:
    return at(obj, "metadata.labels") or {}


def annotate(obj: Json, key: str, value: str | None) -> None:
    """Set an annotation in `obj`, or remove it if `value` is None."""
    kept = {name: text for name, text in (annotations_of(obj) | {key: value}).items() if text is not None}
    if kept != annotations_of(obj):
        put(obj, "metadata.annotations", kept)


def is_reserved_key(key: str) -> bool:
    """Whether tools and controllers write this key for their own use, so that it is never a resource's argument."""
    return key.startswith(_RESERVED_PREFIXES) or key in _RESERVED_KEYS
