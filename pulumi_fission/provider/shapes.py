"""Describes the models' types in Pulumi's terms. The schema and the translation of values are derived from that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from pulumi_fission.casing import camel_case
from pulumi_fission.core.kinds.fields import Secret, marker

_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string"}


@dataclass(frozen=True)
class Scalar:
    """A string, number or boolean, perhaps one of a few choices."""

    type: str
    choices: tuple[object, ...] = ()


@dataclass(frozen=True)
class Free:
    """Any JSON. Its keys are the user's, and are never renamed."""


@dataclass(frozen=True)
class ListOf:
    """A list whose items have one shape."""

    element: "Shape"


@dataclass(frozen=True)
class MapOf:
    """A map whose keys are the user's, and whose values have one shape."""

    element: "Shape"


@dataclass(frozen=True)
class Property:
    """One field of a model, with its name in Python and in Pulumi."""

    name: str
    pulumi_name: str
    shape: "Shape"
    secret: bool
    field: FieldInfo


@dataclass(frozen=True, eq=False)
class Object:
    """A model, as an object with fixed properties."""

    model: type[BaseModel]
    by_name: Mapping[str, Property]
    by_pulumi_name: Mapping[str, Property]


Shape = Scalar | Free | ListOf | MapOf | Object
FREE = Free()


@cache
def object_shape(model: type[BaseModel]) -> Object:
    properties = [
        Property(name, camel_case(name), _shape(field.annotation), marker(field, Secret) is not None, field)
        for name, field in model.model_fields.items()
    ]
    return Object(model, {each.name: each for each in properties}, {each.pulumi_name: each for each in properties})


def element_of(shape: Shape) -> Shape:
    return shape.element if isinstance(shape, ListOf | MapOf) else FREE


def _shape(annotation: Any) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _shape(arguments[0])
    if origin in (Union, UnionType):
        shapes = {_shape(argument) for argument in arguments if argument is not NoneType}
        return shapes.pop() if len(shapes) == 1 else FREE
    if origin is Literal:
        return Scalar(_SCALARS[type(arguments[0])], arguments)
    if origin in (list, tuple, Sequence):
        return ListOf(_shape(arguments[0]))
    if origin in (dict, Mapping):
        return MapOf(_shape(arguments[1]))
    if annotation is Any:
        return FREE
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return object_shape(annotation)
    return Scalar(_SCALARS.get(annotation, "string"))  # times, paths and URLs travel as text
