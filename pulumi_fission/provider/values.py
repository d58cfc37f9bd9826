"""Translates Pulumi's property values into the core's plain snake_case values, and back."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from google.protobuf.struct_pb2 import Struct, Value

from pulumi_fission.core.lifecycle import UNKNOWN
from pulumi_fission.provider.secrecy import Path, Secrets
from pulumi_fission.provider.shapes import FREE, ListOf, Object, Shape, element_of

SIGNATURE = "4dabf18193072939515e22adb298388d"
SECRET = "1b47061264138c4ac30d75fd1eb44270"
UNKNOWN_STRING = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_UNKNOWNS = {
    UNKNOWN_STRING,
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",  # boolean
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",  # number
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",  # array
    "030794c1-ac77-496b-92df-f27374a8bd58",  # asset
    "e48ece36-62e2-4504-bad9-02848725956a",  # archive
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",  # object
}
_EXACT_INTEGERS = 2**53
_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def decode(struct: Struct, shape: Object, secrets: Secrets) -> dict[str, Any]:
    """Plain values, with what was secret noted in `secrets`. Keys that start with `__` are Pulumi's, and left out."""
    fields = {key: value for key, value in struct.fields.items() if not key.startswith("__")}
    return _decode_fields(fields, shape, (), secrets)


def encode(values: Mapping[str, Any], shape: Object, secret_paths: Iterable[Path] = ()) -> Struct:
    struct = Struct()
    struct.update(_encode(values, shape, (), {_deepest_held(values, path) for path in secret_paths} - {()}))
    return struct


def property_path(path: Sequence[str | int], shape: Shape) -> str:
    """A path as Pulumi writes it: `("files", "main.py")` is `files["main.py"]`."""
    text = ""
    for key in map(str, path):
        if isinstance(shape, ListOf) and key.isdigit():
            text, shape = f"{text}[{key}]", shape.element
            continue
        if isinstance(shape, Object) and key in shape.by_name:
            key, shape = shape.by_name[key].pulumi_name, shape.by_name[key].shape
        else:
            shape = element_of(shape)
        if _PLAIN_KEY.fullmatch(key):
            text += f".{key}" if text else key
        else:
            text += '["' + key.replace('"', r"\"") + '"]'
    return text


def path_keys(path: str) -> list[str]:
    """The keys of one of Pulumi's property paths, as they are spelt there."""
    found = re.findall(r'\["((?:\\"|[^"])*)"\]|\[([^\]]*)\]|([^.\[]+)', path)
    return [quoted.replace(r"\"", '"') or index or plain for quoted, index, plain in found]


def whole_fields(paths: Iterable[str], shape: Object) -> tuple[str, ...]:
    """The fields that Pulumi's property paths cover whole."""
    whole = {keys[0] for keys in map(path_keys, paths) if keys and set(keys[1:]) <= {"*"}}
    return tuple(each.name for each in shape.by_name.values() if whole & {"*", each.pulumi_name})


def _decode(value: Value, shape: Shape, path: Path, secrets: Secrets) -> Any:
    match value.WhichOneof("kind"):
        case "string_value":
            return UNKNOWN if value.string_value in _UNKNOWNS else _unpacked(value.string_value, shape, path, secrets)
        case "number_value":
            number = value.number_value
            return int(number) if number.is_integer() and abs(number) <= _EXACT_INTEGERS else number
        case "bool_value":
            return value.bool_value
        case "list_value":
            items = enumerate(value.list_value.values)
            return [_decode(item, element_of(shape), (*path, index), secrets) for index, item in items]
        case "struct_value":
            fields = value.struct_value.fields
            if SIGNATURE in fields and fields[SIGNATURE].string_value == SECRET:
                plain = _decode(fields["value"], shape, path, secrets)
                secrets.add(path, plain)
                return plain
            return _decode_fields(fields, shape, path, secrets)
    return None


def _unpacked(text: str, shape: Shape, path: Path, secrets: Secrets) -> Any:
    """Stack configuration, and the providers of other languages' SDKs, carry an object as JSON text."""
    if not isinstance(shape, Object):
        return text
    struct = Struct()
    try:
        struct.update(json.loads(text))
    except (ValueError, AttributeError):
        return text
    return _decode_fields(struct.fields, shape, path, secrets)


def _decode_fields(fields: Mapping[str, Value], shape: Shape, path: Path, secrets: Secrets) -> dict[str, Any]:
    if not isinstance(shape, Object):
        return {key: _decode(fields[key], element_of(shape), (*path, key), secrets) for key in sorted(fields)}
    values = {}
    for key in sorted(fields):
        known = shape.by_pulumi_name.get(key) or shape.by_name.get(key)
        name = known.name if known else key  # the core's check names what it does not know
        value = _decode(fields[key], known.shape if known else FREE, (*path, name), secrets)
        if known and known.secret:
            secrets.add((*path, name), value)
        if value is not None:
            values[name] = value
    return values


def _encode(value: Any, shape: Shape, path: Path, secret_paths: set[Path]) -> Any:
    if value is UNKNOWN:
        return UNKNOWN_STRING
    if path in secret_paths:
        return {SIGNATURE: SECRET, "value": _encode(value, shape, path, set())}
    if isinstance(value, list | tuple):
        return [_encode(item, element_of(shape), (*path, index), secret_paths) for index, item in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    if not isinstance(shape, Object):
        return {key: _encode(item, element_of(shape), (*path, key), secret_paths) for key, item in value.items()}
    fields = {}
    for name, item in value.items():
        if item is None:
            continue
        known, at = shape.by_name.get(name), (*path, name)
        always_secret = known is not None and known.secret and bool(item)
        encoded = _encode(item, known.shape if known else FREE, at, {at} if always_secret else secret_paths)
        fields[known.pulumi_name if known else name] = encoded
    return fields


def _deepest_held(values: Mapping[str, Any], path: Path) -> Path:
    """The part of `path` that `values` has. It stops at a list, whose items the core may have put in another order."""
    held: Any = values
    for depth, key in enumerate(path):
        if not isinstance(held, Mapping) or key not in held:
            return path[:depth]
        held = held[key]
    return path
