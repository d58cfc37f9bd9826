"""Markers that sit in a field's `Annotated[...]`. Schema, diff and CRD mapping are all derived from them."""

from dataclasses import dataclass
from functools import cache
from typing import TypeVar, cast

from pydantic.fields import FieldInfo

Marker = TypeVar("Marker")


@dataclass(frozen=True)
class Spec:
    """Maps the field to a dotted path in the CRD's `spec`, or in the parent field's object.

    `absent` is what Fission takes a missing value to mean, where that is not the field's default.
    """

    path: str
    absent: str | int | None = None


@dataclass(frozen=True)
class Replaces:
    """Marks a field that Fission cannot change in place, so that a change replaces the resource."""


@dataclass(frozen=True)
class Secret:
    """Marks a field whose value is always stored encrypted, and never shown."""


@dataclass(frozen=True)
class Output:
    """Marks a field that the cluster reports. It is never an argument."""


@dataclass(frozen=True)
class Derived:
    """Marks a field that the check computes from the arguments, such as a folder's digest. It is never an argument."""


def marker(field: FieldInfo, kind: type[Marker]) -> Marker | None:
    return cast("Marker | None", _markers(field).get(kind))


@cache
def _markers(field: FieldInfo) -> dict[type, object]:
    return {type(item): item for item in field.metadata}


def is_argument(field: FieldInfo) -> bool:
    return not (marker(field, Output) or marker(field, Derived))
