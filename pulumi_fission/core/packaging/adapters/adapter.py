"""Runs inside Fission's Python image: exports the variables, loads the handler, and translates each call."""

from __future__ import annotations

import asyncio
import base64
import functools
import importlib
import importlib.util
import inspect
import json
import os
import re
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import flask

ROOT = Path(__file__).resolve().parent
# The handler must see the same request as the server, so it shares these with it.
SHARED_MODULES = {"flask", "werkzeug", "jinja2", "markupsafe", "itsdangerous", "blinker", "gevent", "greenlet"}
# Python loads these before any program, so a file of the same name never replaces them.
STARTUP_MODULES = {"__main__", "abc", "codecs", "encodings", "importlib", "io", "os", "site", "stat", __name__}
ENVELOPE_KEYS = {"body", "status", "statusCode", "headers", "isBase64Encoded"}
PARAMETER_PREFIX = "x-fission-params-"


def export_variables() -> None:
    for file in sorted(Path(os.environ.get("FISSION_SECRETS_DIR") or "/secrets").glob("*/*/*")):
        if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", file.name):
            try:
                os.environ[file.name] = os.fsdecode(file.read_bytes())
            except (OSError, ValueError) as error:
                print(f"cannot set the variable {file.name}: {error}", file=sys.stderr)


def prefer_modules_in(folder: Path, entry: Path) -> None:
    """Have imports find the package's own modules, even those that the server has loaded another copy of."""
    sys.path.insert(0, str(folder))
    own = {path.stem for path in folder.glob("*.py")} | {path.parent.name for path in folder.glob("*/__init__.py")}
    own -= SHARED_MODULES | STARTUP_MODULES | set(sys.builtin_module_names)
    own -= {entry.stem} & sys.stdlib_module_names  # a function called random.py may want the real one
    for name in list(sys.modules):
        if name.partition(".")[0] in own:
            del sys.modules[name]


def load(file: str, symbol: str) -> Callable[..., Any]:
    path = ROOT / file
    if path.parent != ROOT:
        if (path.parent / "__init__.py").exists():
            sys.path.append(str(path.parent))  # a package's modules must not hide the standard ones
        else:
            prefer_modules_in(path.parent, path)
    prefer_modules_in(ROOT, path)
    parts = Path(file).with_suffix("").parts
    name = ".".join(parts[:-1] if len(parts) > 1 and parts[-1] == "__init__" else parts)
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if spec and spec.origin and Path(spec.origin).resolve() == path:
        module = importlib.import_module(name)
    else:  # its name is taken, or is not one that Python can import
        spec = importlib.util.spec_from_file_location("fission_function", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    found: Callable[..., Any] | None = getattr(module, symbol, None)
    if not callable(found):
        raise ImportError(f"{file} has no function named {symbol}")
    return found


def answer_specialize() -> Any:
    """Answers in place of the server, which would load whatever code a caller names."""
    # The rule is the server's own reading of the path, however that was spelled.
    if getattr(flask.request.url_rule, "rule", None) not in ("/specialize", "/v2/specialize"):
        return None
    # A restarted fetcher asks for this function again, and the pod is not ready until it gets a yes.
    repeat = {"filepath": str(Path(__file__).parent), "functionName": f"{__name__}.main"}
    asked = flask.request.get_json(silent=True)
    return "" if isinstance(asked, dict) and asked.items() >= repeat.items() else ("Not found", 404)


def shut_specialize() -> None:
    # After a container restart the server loads this file in its constructor, where there is no flask.current_app.
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if isinstance(server := frame.f_locals.get("self"), flask.Flask):
            # Flask refuses `before_request` once it has served a request.
            server.before_request_funcs.setdefault(None, []).insert(0, answer_specialize)
            return


def make_event() -> dict[str, Any]:
    request = flask.request
    headers = {name.lower(): value for name, value in request.headers.items()}
    prefix = PARAMETER_PREFIX
    params = {name[len(prefix) :]: value for name, value in headers.items() if name.startswith(prefix)}
    query = request.args.to_dict()
    data = request.get_data()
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
        "pathParameters": params,
    }


class Context(dict):  # type: ignore[type-arg]
    """Readable by key and by attribute."""

    def __init__(self) -> None:
        headers = flask.request.headers
        super().__init__(
            function_name=headers.get("X-Fission-Function-Name"),
            namespace=headers.get("X-Fission-Function-Namespace"),
        )
        vars(self).update(self, request=flask.request)


def argument_makers(function: Callable[..., Any]) -> list[Callable[[], Any]]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    by_name: dict[str, Callable[[], Any]] = {"event": make_event, "context": Context, "ctx": Context}
    by_name["request"] = by_name["req"] = lambda: flask.request
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    by_place: list[Callable[[], Any]] = [make_event, Context]
    makers = []
    for place, parameter in enumerate(positional[:2]):
        if parameter.default is not parameter.empty and parameter.name not in by_name:
            break
        makers.append(by_name.get(parameter.name, by_place[place]))
    return makers


@functools.cache
def event_loop() -> asyncio.AbstractEventLoop:
    """One loop for all calls, since clients that a handler keeps are bound to theirs."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


async def wait_for(result: Awaitable[Any]) -> Any:
    return await result


def is_envelope(result: object) -> bool:
    if not isinstance(result, dict) or not result.keys() <= ENVELOPE_KEYS:
        return False
    status = result.get("status", result.get("statusCode"))
    has_status = isinstance(status, int) and 200 <= status <= 599
    if not isinstance(result.get("headers") or {}, dict):
        return False
    return has_status or (status is None and "body" in result)


def as_body(value: Any) -> Any:
    if value is None:
        return ""
    return flask.jsonify(value) if isinstance(value, (dict, list, int, float)) else value


def main(*socket: Any) -> Any:
    if socket:  # the server calls a WebSocket handler with the socket and its peers
        return handler(*socket)
    result = handler(*(make() for make in makers))
    if inspect.isawaitable(result):
        result = asyncio.run_coroutine_threadsafe(wait_for(result), event_loop()).result()
    if not is_envelope(result):
        return as_body(result)
    body = result.get("body")
    if result.get("isBase64Encoded"):
        body = base64.b64decode(body or "")
    headers = {
        name: [str(each) for each in value] if isinstance(value, list) else str(value)
        for name, value in (result.get("headers") or {}).items()
    }
    return as_body(body), int(result.get("status", result.get("statusCode")) or 200), headers


export_variables()
settings = json.loads(Path(__file__).with_suffix(".json").read_bytes())
handler = load(settings["file"], settings["symbol"])
makers = argument_makers(handler)
shut_specialize()
