"""The base model of resources and their nested arguments."""

import copy
from collections.abc import Callable
from functools import cache
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict

from pulumi_fission.core.documents import Json, at, normalized, put, without_go_defaults
from pulumi_fission.core.kinds.fields import Spec, marker
from pulumi_fission.core.values import Values


class Shape(BaseModel):
    """A model whose fields map to those of a CRD's spec through their `Spec` markers."""

    # Built on first use: a run pays only for the kinds that it has.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)

    @classmethod
    def load(cls, values: Values) -> Self:
        """Build the model without validation. State and clusters may hold values that today's checks would refuse."""
        loaded = dict.fromkeys(cls.model_fields) | copy.deepcopy(defaults(cls))
        for name, value in values.items():
            if name in loaded and value is not None:
                inner = _inner_shape(cls, name)
                loaded[name] = _convert_each(value, dict, inner.load) if inner else value
        return cls.model_construct(**loaded)

    def values(self) -> Values:
        """The fields that are not None, as plain dictionaries and lists."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {name: _convert_each(value, Shape, Shape.values) for name, value in given.items()}

    def to_spec(self) -> Json:
        spec: Json = {}
        for name, spec_marker in spec_markers(type(self)).items():
            value = getattr(self, name)
            if value is not None:
                put(spec, spec_marker.path, copy.deepcopy(_convert_each(value, Shape, lambda inner: inner.to_spec())))
        return spec

    @classmethod
    def from_spec(cls, spec: Json) -> Values:
        values: Values = {}
        for name, spec_marker in spec_markers(cls).items():
            value, default = at(spec, spec_marker.path), defaults(cls).get(name)
            # Go writes zeros for fields that nobody set. A zero is meaningful only in a field that has a default.
            is_chosen_zero = isinstance(value, int) and default is not None
            if normalized(value) is None and not is_chosen_zero:
                value = default if spec_marker.absent is None else spec_marker.absent
            elif inner := _inner_shape(cls, name):
                value = _convert_each(value, dict, inner.from_spec)
            if value is not None:
                values[name] = without_go_defaults(value)
        return values


@cache
def spec_markers(shape: type[Shape]) -> dict[str, Spec]:
    """The `Spec` marker of each field that has one."""
    return {name: spec_marker for name, field in shape.model_fields.items() if (spec_marker := marker(field, Spec))}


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


def _convert_each(value: Any, kind: type, convert: Callable[[Any], Any]) -> Any:
    """Convert the value, or each item of a list, if it is of that kind."""
    if isinstance(value, list):
        return [_convert_each(item, kind, convert) for item in value]
    return convert(value) if isinstance(value, kind) else value
