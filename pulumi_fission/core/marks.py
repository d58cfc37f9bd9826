"""Who an object belongs to. These keys and their formats are stored in users' clusters, and never change.

A mark is `<holder>#<claim>`. The holder, a Pulumi URN or a console request, says who may resume a half-made object.
The claim is new for each create or adoption, so that deleting a replaced resource spares its replacement.
"""

import secrets

from pulumi_fission.core.documents import Json, at, put

PREFIX = "pulumi-fission/"
OWNER = f"{PREFIX}owner"
CONSOLE = "console:"

# Written by tools and controllers for their own use; never a resource's labels or annotations.
_FOREIGN_PREFIXES = (PREFIX, "fission-console/", "kubectl.kubernetes.io/")
_FOREIGN_KEYS = ("fission-name", "fission-uid")


def new_mark(holder: str) -> str:
    return f"{holder}#{secrets.token_hex(4)}"


def console_holder() -> str:
    """A holder for one console request, so that no two requests take each other's work for their own."""
    return f"{CONSOLE}{secrets.token_hex(8)}"


def annotations_of(obj: Json) -> dict[str, str]:
    return at(obj, "metadata.annotations") or {}


def labels_of(obj: Json) -> dict[str, str]:
    return at(obj, "metadata.labels") or {}


def annotate(obj: Json, key: str, value: str | None) -> None:
    kept = {name: text for name, text in (annotations_of(obj) | {key: value}).items() if text is not None}
    if kept != annotations_of(obj):
        put(obj, "metadata.annotations", kept)


def mark_of(obj: Json) -> str | None:
    return annotations_of(obj).get(OWNER) or None


def holder_in(mark: str | None) -> str | None:
    return mark and (mark.rpartition("#")[0] or mark)


def holder_of(obj: Json) -> str | None:
    return holder_in(mark_of(obj))


def owned_by_pulumi(obj: Json) -> bool:
    holder = holder_of(obj)
    return holder is not None and not holder.startswith(CONSOLE)


def same_stack(one: str | None, other: str | None) -> bool:
    """Whether two holders are resources of one Pulumi stack."""
    return bool(one and other and "::" in one and one.split("::")[:2] == other.split("::")[:2])


def describe_holder(obj: Json) -> str:
    holder = holder_of(obj)
    if holder is None:
        return "was not made by this program"
    return "belongs to the console" if holder.startswith(CONSOLE) else f"belongs to {holder}"


def is_reserved(key: str) -> bool:
    return key.startswith(_FOREIGN_PREFIXES) or key in _FOREIGN_KEYS
