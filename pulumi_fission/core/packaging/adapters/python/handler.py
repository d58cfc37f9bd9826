"""Loads a handler into the image's Flask server, and translates each call."""

from __future__ import annotations

import asyncio
import functools
import importlib
import importlib.util
import inspect
import site
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import flask

from .event import Context, make_event
from .project import ADAPTER, HASHED, HERE, PROJECT, SETTINGS, UNHASHED, enter
from .reply import to_reply

# The handler must see the same request as the server, so it shares these with it.
SHARED_MODULES = {"flask", "werkzeug", "jinja2", "markupsafe", "itsdangerous", "blinker", "gevent", "greenlet"}
# Python loads these before any program, so a file of the same name never replaces them.
STARTUP_MODULES = {
    "__main__",
    "abc",
    "codecs",
    "encodings",
    "importlib",
    "io",
    "os",
    "site",
    "stat",
    ADAPTER,
    HERE.name,
}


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
    path = PROJECT / file
    for folder in filter(Path.is_dir, (HASHED, UNHASHED)):
        prefer_modules_in(folder, path)
        site.addsitedir(str(folder))  # for its .pth files
    if (PROJECT / "src").is_dir():
        sys.path.append(str(PROJECT / "src"))
    if path.parent != PROJECT:
        if (path.parent / "__init__.py").exists():
            sys.path.append(str(path.parent))  # a package's modules must not hide the standard ones
        else:
            prefer_modules_in(path.parent, path)
    prefer_modules_in(PROJECT, path)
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
    if any(hasattr(found, sign) for sign in ("wsgi_app", "middleware_stack", "get_response")):
        raise ImportError(f"{symbol} in {file} is a web application, not a handler. Name it app, to have it served.")
    return found


def answer_specialize() -> Any:
    """Answers in place of the server, which would load whatever code a caller names."""
    # The rule is the server's own reading of the path, however that was spelled.
    if getattr(flask.request.url_rule, "rule", None) not in ("/specialize", "/v2/specialize"):
        return None
    # A restarted fetcher asks for this function again, and the pod is not ready until it gets a yes.
    repeat = {"filepath": str(Path(__file__).parents[1]), "functionName": f"{ADAPTER}.main"}
    asked = flask.request.get_json(silent=True)
    return "" if isinstance(asked, dict) and asked.items() >= repeat.items() else ("Not found", 404)


def shut_specialize() -> None:
    # After a container restart the server loads this file in its constructor, where there is no flask.current_app.
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if isinstance(server := frame.f_locals.get("self"), flask.Flask):
            # Flask refuses `before_request` once it has served a request.
            server.before_request_funcs.setdefault(None, []).insert(0, answer_specialize)
            return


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


def main(*socket: Any) -> Any:
    if socket:  # the server calls a WebSocket handler with the socket and its peers
        return handler(*socket)
    result = handler(*(make() for make in makers))
    if inspect.isawaitable(result):
        result = asyncio.run_coroutine_threadsafe(wait_for(result), event_loop()).result()
    return to_reply(result)


enter()
handler = load(SETTINGS["file"], SETTINGS["symbol"])
makers = argument_makers(handler)
shut_specialize()
