"""Serves a WSGI or ASGI application on the socket that `handover.py` took from the image's server."""

from __future__ import annotations

import importlib
import inspect
import json
import os
import signal
import site
import socket
import sys
import threading
from pathlib import Path
from typing import Any

from .failure import LoadError, cause_of, is_shutdown, log_cause
from .process import answer_specialize, exec_program, take_inherited
from .project import ADAPTER, HASHED, PROJECT, ROOT, SERVERS, SETTINGS, UNHASHED, enter
from .time_limit import start_watching

# After a container restart, the image's server loads again the function that this file names.
STATE = Path(os.environ.get("USERFUNCVOL", "/userfunc"), "state.json")
EXIT_SECONDS = 2


def set_import_path(image_packages: list[str]) -> None:
    sys.path[:1] = [str(PROJECT / folder) for folder in SETTINGS["import_path"]]
    for folder in (UNHASHED, HASHED, SERVERS):
        site.addsitedir(str(folder))
    sys.path += image_packages
    site.setquit()


def parameter_count(function: Any) -> int:
    parameters = inspect.signature(function).parameters.values()
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)


def load() -> Any:
    symbol = SETTINGS["symbol"]
    found = getattr(importlib.import_module(SETTINGS["module"]), symbol, None)
    if found is None:
        raise LoadError(f"{SETTINGS['file']} has no application named {symbol}")
    if inspect.isfunction(found) and parameter_count(found) == 0:  # a factory
        found = found()
    if not callable(found):
        raise LoadError(
            f"{symbol} in {SETTINGS['file']} gives a {type(found).__name__}, not a WSGI or ASGI application"
        )
    return found


def is_asgi(application: Any) -> bool:
    is_async = any(map(inspect.iscoroutinefunction, (application, type(application).__call__)))
    return is_async or parameter_count(application) == 3


def allow_any_host_in_new_django_project() -> None:
    """As `startproject` leaves it, Django answers only for localhost, which no caller of a cluster asks for."""
    settings = getattr(sys.modules.get("django.conf"), "settings", None)
    if settings is not None and settings.configured and settings.DEBUG and not settings.ALLOWED_HOSTS:
        print("Django has DEBUG on and no ALLOWED_HOSTS, so it answers for any host.", file=sys.stderr)
        settings.ALLOWED_HOSTS = ["*"]


def listening_socket(descriptor: int | None) -> socket.socket:
    if descriptor is None:
        host, port = json.loads(STATE.read_bytes())["address"]
        return socket.create_server((host, port), backlog=1024)
    listener = socket.socket(fileno=descriptor)
    listener.set_inheritable(False)
    return listener


def end(*_: object) -> None:
    sys.exit()


def serve(inherited: dict[str, Any]) -> None:
    listener = listening_socket(inherited["listener"])
    has_started = False

    def remember() -> None:
        state = {"filepath": str(ROOT), "functionName": f"{ADAPTER}.main", "address": listener.getsockname()[:2]}
        STATE.write_text(json.dumps(state))

    def started() -> None:
        nonlocal has_started
        has_started = True
        remember()
        answer_specialize(inherited["callers"])
        listener.close()  # The server has its own, and closes that to refuse new callers.

    try:
        enter()
        start_watching()
        set_import_path(inherited["packages"])
        application = load()
        allow_any_host_in_new_django_project()
        protocol = importlib.import_module(".asgi" if is_asgi(application) else ".wsgi", __package__)
        protocol.serve(application, listener.dup(), started)
    except BaseException as error:
        if has_started or is_shutdown(error, end):
            raise
        if (cause := cause_of(error)) != inherited.get("cause"):
            log_cause(cause)
        remember()
        # A fresh interpreter has none of the threads and signal handlers that the attempt left behind.
        exec_program("failed", inherited | {"listener": listener.fileno(), "cause": cause})
    finally:
        # Python would wait for ever for a thread that the application left running.
        deadline = threading.Timer(EXIT_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, end)  # A container's first process has no default action.
    serve(take_inherited())
