"""A model whose fields map to a CRD's by their `Spec` markers."""

import copy
from functools import cache
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict

from pulumi_fission.core.documents import Json, at, normalized, put, without_go_defaults
from pulumi_fission.core.kinds.fields import Spec, marker
from pulumi_fission.core.values import Values


class Shape(BaseModel):
    # Built on first use: a run pays only for the kinds that it has.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)

    @classmethod
    def load(cls, values: Values) -> Self:
        """Without checks: state and clusters may hold what today's checks would refuse, and must still open."""
        loaded = dict.fromkeys(cls.model_fields) | copy.deepcopy(defaults(cls))
        for name, value in values.items():
            if name in loaded and value is not None:
                inner = _inner_shape(cls, name)
                loaded[name] = _each(value, inner.load) if inner else value
        return cls.model_construct(**loaded)

    def values(self) -> Values:
        return {name: _plain(value) for name, value in vars(self).items() if value is not None}

    def to_spec(self) -> Json:
        spec: Json = {}
        for name, place in places(type(self)).items():
            value = getattr(self, name)
            if value is not None:
                put(spec, place.path, _to_spec(value))
        return spec

    @classmethod
    def from_spec(cls, spec: Json) -> Values:
        values: Values = {}
        for name, place in places(cls).items():
            value, default = at(spec, place.path), defaults(cls).get(name)
            # Go writes zeros for what nobody set; only where there is a default does a zero number say something.
            is_chosen_zero = isinstance(value, int) and default is not None
            if normalized(value) is None and not is_chosen_zero:
                value = default if place.absent is None else place.absent
            elif inner := _inner_shape(cls, name):
                value = _each(value, inner.from_spec)
            if value is not None:
                values[name] = without_go_defaults(value)
        return values


@cache
def places(shape: type[Shape]) -> dict[str, Spec]:
    return {name: place for name, field in shape.model_fields.items() if (place := marker(field, Spec))}


@cache
def defaults(shape: type[Shape]) -> Values:
    optional = {name: field for name, field in shape.model_fields.items() if not field.is_required()}
    return {name: field.default for name, field in optional.items() if field.default is not None}


@cache
def _inner_shape(shape: type[Shape], name: str) -> type[Shape] | None:
    pending = [shape.model_fields[name].annotation]
    while pending:
        annotation = pending.pop()
        if isinstance(annotation, type) and issubclass(annotation, Shape):
            return annotation
        pending += get_args(annotation)
    return None


def _each(value: Any, convert: Any) -> Any:
    if isinstance(value, list):
        return [_each(item, convert) for item in value]
    return convert(value) if isinstance(value, dict) else value


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.values() if isinstance(value, Shape) else value


def _to_spec(value: Any) -> Any:
    if isinstance(value, list):
        return [_to_spec(item) for item in value]
    return value.to_spec() if isinstance(value, Shape) else copy.deepcopy(value)
