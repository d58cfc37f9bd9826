"""The `event` and `context` that a handler is called with."""

from __future__ import annotations

import base64
import re
from typing import Any
from urllib.parse import unquote

import flask

from .project import SETTINGS

PARAMETER_PREFIX = "x-fission-params-"


def route_variables(headers: dict[str, str]) -> dict[str, str]:
    """The variables by their names in lower case, and also as the route spells them."""
    params = {
        name.removeprefix(PARAMETER_PREFIX): value.encode("latin-1").decode(errors="replace")
        for name, value in headers.items()
        if name.startswith(PARAMETER_PREFIX)
    }
    if "route" not in SETTINGS:
        return params
    # The image's server drops a header with an underscore in its name, so such a variable is read from the path.
    in_path = re.match(SETTINGS["route"], unquote(headers.get("x-fission-full-url", "").partition("?")[0]))
    for place, name in enumerate(SETTINGS["variables"]):
        value = params.get(name.lower(), in_path[f"v{place}"] if in_path else None)
        if value is not None:
            params[name] = params[name.lower()] = value
    return params


def make_event() -> dict[str, Any]:
    request = flask.request
    headers = {name.lower(): value for name, value in request.headers.items()}
    params, query, data = route_variables(headers), request.args.to_dict(), request.get_data()
    try:
        body, encoded = data.decode(), False
    except UnicodeDecodeError:
        body, encoded = base64.b64encode(data).decode(), True
    return {
        "method": request.method,
        "path": request.path,
        "query": query,
        "params": params,
        "headers": headers,
        "body": body,
        "json": request.get_json(force=True, silent=True) if data else None,
        "isBase64Encoded": encoded,
        "httpMethod": request.method,
        "queryStringParameters": query,
        "multiValueQueryStringParameters": request.args.to_dict(flat=False),
        "pathParameters": params,
    }


class Context(dict):  # type: ignore[type-arg]
    """A handler's `context` argument, readable by key and by attribute."""

    def __init__(self) -> None:
        headers = flask.request.headers
        super().__init__(
            function_name=headers.get("X-Fission-Function-Name"),
            namespace=headers.get("X-Fission-Function-Namespace"),
        )
        vars(self).update(self, request=flask.request)
