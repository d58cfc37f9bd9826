"""The Pulumi package schema, derived from the models."""

import inspect
import json
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from pulumi_fission._sdk.launcher import NO_DOWNLOAD
from pulumi_fission.core.documents import Json
from pulumi_fission.core.kinds import Resource
from pulumi_fission.core.kinds.fields import Replaces, is_argument, marker
from pulumi_fission.provider.config import SETTINGS
from pulumi_fission.provider.shapes import Free, ListOf, MapOf, Object, Property, Scalar, Shape, object_shape
from pulumi_fission.provider.tokens import LOOK_UPS, PACKAGE, RESOURCES, token

ANY = "pulumi.json#/Any"
# The check fills these in, so a program may leave them out and a state always has them.
_ALWAYS_FILLED = ("name", "namespace")


def package_schema() -> Json:
    types: Json = {}
    settings = {each.pulumi_name: _property(each, types) for each in SETTINGS.by_name.values()}
    resources = {name: _resource(object_shape(kind), types) for name, kind in RESOURCES.items()}
    return {
        "name": PACKAGE,
        "displayName": "Fission",
        "description": "Ship functions to Fission, the serverless framework for Kubernetes.",
        "keywords": ["pulumi", "fission", "kubernetes", "serverless", "category/cloud"],
        "pluginDownloadURL": NO_DOWNLOAD,
        "config": {"variables": settings},
        "provider": {"description": "One Fission installation, and how to reach it.", "inputProperties": settings},
        "resources": resources,
        "functions": {
            name: _look_up(kind.__name__, resources[token(kind.__name__)]) for name, kind in LOOK_UPS.items()
        },
        "types": dict(sorted(types.items())),
        "language": {"python": {"packageName": "pulumi_fission"}, "nodejs": {"respectSchemaVersion": True}},
    }


def _resource(shape: Object, types: Json) -> Json:
    everything = sorted(shape.by_name.values(), key=lambda each: _rank(shape.model, each))
    arguments = [each for each in everything if is_argument(each.field)]
    return {
        "description": _docstring(shape.model),
        "inputProperties": {each.pulumi_name: _property(each, types) for each in arguments},
        "requiredInputs": [each.pulumi_name for each in arguments if _is_required(each)],
        "properties": {each.pulumi_name: _property(each, types) for each in everything},
        "required": [each.pulumi_name for each in arguments if _is_always_set(each)],
    }


def _rank(model: type[BaseModel], each: Property) -> tuple[bool, bool, bool]:
    """Required fields first, then the kind's own, and last those that every kind has."""
    return not each.field.is_required(), each.name in Resource.model_fields, each.name not in model.__annotations__


def _look_up(kind: str, resource: Json) -> Json:
    return {
        "description": f"Read an existing {kind}, without managing it.",
        "inputs": {
            "properties": {
                "name": {"type": "string", "description": f"The {kind}'s name."},
                "namespace": {"type": "string", "description": "Its namespace. Defaults to the provider's."},
            },
            "required": ["name"],
        },
        "outputs": {
            "properties": {"id": {"type": "string", "description": "`namespace/name`."}} | resource["properties"],
            "required": ["id", *resource["required"]],
        },
    }


def _property(each: Property, types: Json) -> Json:
    described = _type(each.shape, types) | {"description": _description(each)}
    if each.secret:
        described["secret"] = True
    if marker(each.field, Replaces):
        described["willReplaceOnChanges"] = True
    return described


def _type(shape: Shape, types: Json) -> Json:
    match shape:
        case Scalar():
            return {"type": shape.type}
        case Free():
            return {"$ref": ANY}
        case ListOf():
            return {"type": "array", "items": _type(shape.element, types)}
        case MapOf():
            return {"type": "object", "additionalProperties": _type(shape.element, types)}
        case Object():
            name = token(shape.model.__name__)
            types[name] = {
                "type": "object",
                "description": _docstring(shape.model),
                "properties": {each.pulumi_name: _property(each, types) for each in shape.by_name.values()},
                "required": [each.pulumi_name for each in shape.by_name.values() if each.field.is_required()],
            }
            return {"$ref": f"#/types/{name}"}


def _description(each: Property) -> str:
    """Defaults are told, not declared: an SDK would send a declared one, and hide the core's choice of it."""
    sentences = [each.field.description or ""]
    choices = each.shape.choices if isinstance(each.shape, Scalar) else ()
    if not all(str(choice) in sentences[0] for choice in choices):
        sentences.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    default = _default(each)
    if default not in (None, False, "", [], {}) and is_argument(each.field) and "efault" not in sentences[0]:
        sentences.append(f"Defaults to `{default if isinstance(default, str) else json.dumps(default)}`.")
    return " ".join(sentences).strip()


def _default(each: Property) -> Any:
    return None if each.field.is_required() else to_jsonable_python(each.field.get_default(call_default_factory=True))


def _is_required(each: Property) -> bool:
    return each.field.is_required() and each.name not in _ALWAYS_FILLED


def _is_always_set(each: Property) -> bool:
    return each.field.is_required() or each.name in _ALWAYS_FILLED


def _docstring(model: type[BaseModel]) -> str:
    paragraphs = inspect.cleandoc(model.__doc__ or "").split("\n\n")
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
