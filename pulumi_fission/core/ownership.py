"""Makes and reads the ownership annotation, which says which Pulumi resource or console request owns an object.

Its value is `<holder>#<claim>`. The holder, a Pulumi URN or a console request, says who may resume a half-made object.
The claim is new for each create or adoption, so deleting a replaced resource leaves its replacement alone.
The key and the format are stored in users' clusters, and never change.
"""

import secrets

from pulumi_fission.core.documents import Json
from pulumi_fission.core.metadata import KEY_PREFIX, annotations_of

OWNER = f"{KEY_PREFIX}owner"
CONSOLE_PREFIX = "console:"


def new_annotation(holder: str) -> str:
    return f"{holder}#{secrets.token_hex(4)}"


def console_holder() -> str:
    """A holder for one console request, so that no two requests take each other's work for their own."""
    return f"{CONSOLE_PREFIX}{secrets.token_hex(8)}"


def annotation_of(obj: Json) -> str | None:
    return annotations_of(obj).get(OWNER) or None


def holder_in(annotation: str | None) -> str | None:
    """The part of an annotation before `#`, or all of it if it has no claim."""
    return annotation and (annotation.rpartition("#")[0] or annotation)


def holder_of(obj: Json) -> str | None:
    return holder_in(annotation_of(obj))


def owned_by_pulumi(obj: Json) -> bool:
    holder = holder_of(obj)
    return holder is not None and not holder.startswith(CONSOLE_PREFIX)


def same_stack(one: str | None, other: str | None) -> bool:
    """Whether two holders are resources of one Pulumi stack."""
    return bool(one and other and "::" in one and one.split("::")[:2] == other.split("::")[:2])


def describe_holder(obj: Json) -> str:
    """The end of a sentence about the object, such as "belongs to the console"."""
    holder = holder_of(obj)
    if holder is None:
        return "was not made by this program"
    return "belongs to the console" if holder.startswith(CONSOLE_PREFIX) else f"belongs to {holder}"
