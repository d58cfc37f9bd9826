"""Reads and writes the metadata of Kubernetes objects: names, labels and annotations."""

from pulumi_fission.core.documents import Json, at, put

# Starts the keys that this project writes. It is stored in users' clusters, and never changes.
KEY_PREFIX = "pulumi-fission/"

_RESERVED_PREFIXES = (KEY_PREFIX, "fission-console/", "kubectl.kubernetes.io/")
_RESERVED_KEYS = ("fission-name", "fission-uid")


def address_of(obj: Json) -> tuple[str, str]:
    """The namespace and the name."""
    return obj["metadata"]["namespace"], obj["metadata"]["name"]


def id_of(obj: Json) -> str:
    return "/".join(address_of(obj))


def is_terminating(obj: Json) -> bool:
    return bool(at(obj, "metadata.deletionTimestamp"))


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
