"""Markers that sit in a field's `Annotated[...]`. Schema, diff and CRD mapping are all derived from them."""

from dataclasses import dataclass
from functools import cache
from typing import TypeVar, cast

from pydantic.fields import FieldInfo

Marker = TypeVar("Marker")


@dataclass(frozen=True)
class Spec:
    """The field's dotted path in the CRD's `spec`, or in the parent field's object.

    `absent` is what Fission takes a missing value to mean, where that is not the field's default.
    """

    path: str
    absent: str | int | None = None


@dataclass(frozen=True)
class Replaces:
    """Fission cannot change the field in place."""


@dataclass(frozen=True)
class Secret:
    """The value is always stored encrypted, and never shown."""


@dataclass(frozen=True)
class Output:
    """Reported by the cluster; never an argument."""


@dataclass(frozen=True)
class Derived:
    """Worked out from the arguments by the check, such as a folder's digest; never an argument."""


def marker(field: FieldInfo, kind: type[Marker]) -> Marker | None:
    return cast("Marker | None", _markers(field).get(kind))


@cache
def _markers(field: FieldInfo) -> dict[type, object]:
    return {type(item): item for item in field.metadata}


def is_argument(field: FieldInfo) -> bool:
    return not (marker(field, Output) or marker(field, Derived))
