"""Converts what a handler returns to what Flask can send."""

from __future__ import annotations

import base64
import re
import sys
from collections.abc import Iterator
from typing import Any

import flask
from flask.json.provider import DefaultJSONProvider

ENVELOPE_KEYS = {"body", "status", "statusCode", "headers", "isBase64Encoded"}
# These count only beside `statusCode`, so that data with a key of the same name stays data.
LAMBDA_KEYS = {"cookies", "multiValueHeaders", "statusDescription"}


def status_of(envelope: dict[str, Any]) -> Any:
    code = envelope.get("statusCode")
    return envelope.get("status", int(code) if isinstance(code, str) and re.fullmatch("[0-9]{3}", code) else code)


def is_envelope(result: object) -> bool:
    if not isinstance(result, dict):
        return False
    if not result.keys() <= (ENVELOPE_KEYS | LAMBDA_KEYS if "statusCode" in result else ENVELOPE_KEYS):
        return False
    shapes = {"headers": dict, "multiValueHeaders": dict, "cookies": list}
    if not all(isinstance(result.get(key) or shape(), shape) for key, shape in shapes.items()):
        return False
    status = status_of(result)
    return (isinstance(status, int) and 200 <= status <= 599) or (status is None and "body" in result)


def json_form(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else DefaultJSONProvider.default(value)


def as_json(value: Any) -> flask.Response:
    try:
        return flask.jsonify(value)
    except TypeError:  # Flask sorts keys, which fails when they are of several types.
        text = flask.json.dumps(value, sort_keys=False, default=json_form, separators=(",", ":"))
        return flask.Response(text + "\n", mimetype="application/json")


def as_body(value: Any) -> Any:
    if value is None:
        return ""
    is_sendable = isinstance(value, (str, bytes, bytearray, Iterator)) or callable(value)  # A Response is callable.
    return value if is_sendable else as_json(value)


def unpack_envelope(envelope: dict[str, Any]) -> tuple[Any, int, list[tuple[str, str]]]:
    body = envelope.get("body")
    if envelope.get("isBase64Encoded"):
        body = base64.b64decode(body or "")
    several = envelope.get("multiValueHeaders") or {}
    replaced = {name.lower() for name in several}
    single = [pair for pair in (envelope.get("headers") or {}).items() if pair[0].lower() not in replaced]
    headers = [
        (name, str(each))
        for name, value in [*single, *several.items(), ("Set-Cookie", envelope.get("cookies") or [])]
        for each in (value if isinstance(value, list) else [value])
    ]
    return as_body(body), int(status_of(envelope) or 200), headers


def to_reply(result: Any) -> Any:
    try:
        if is_envelope(result):
            return unpack_envelope(result)
        return (as_body(result[0]), *result[1:]) if isinstance(result, tuple) and result else as_body(result)
    except TypeError as error:  # The message of `json` names the type, and holds none of the value.
        message = f"The handler's answer cannot be sent: {error}."
        print(message, file=sys.stderr)
        return message, 500, {"Content-Type": "text/plain; charset=utf-8"}
