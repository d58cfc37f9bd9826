"""Wraps the image's Flask server: blocks its specialize paths, answers probes, names the revision, and limits calls."""

from __future__ import annotations

import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flask

from .limited_wsgi import call_within_limit
from .probe import STATUS, Headers, answer_probe, with_revision
from .project import ADAPTER
from .time_limit import RUNNING, Call, TimedOut, stack_of


def answer_specialize() -> Any:
    """Answers in place of the server, which would load whatever code a caller names."""
    # The rule is the server's own reading of the path, however that was spelled.
    if getattr(flask.request.url_rule, "rule", None) not in ("/specialize", "/v2/specialize"):
        return None
    # A restarted fetcher asks for this function again, and the pod is not ready until that succeeds.
    repeat = {"filepath": str(Path(__file__).parents[1]), "functionName": f"{ADAPTER}.main"}
    asked = flask.request.get_json(silent=True)
    return "" if isinstance(asked, dict) and asked.items() >= repeat.items() else ("Not found", 404)


def find_server() -> Any:
    # After a container restart the server loads this file in its constructor, where there is no flask.current_app.
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return next((owner for owner in owners if isinstance(owner, flask.Flask)), None)


def greenlet_interrupter() -> Callable[[Call], object]:
    """Under gevent a call may wait in the hub, where the signal does not reach it."""
    gevent = sys.modules["gevent"]
    greenlet, loop = gevent.getcurrent(), gevent.get_hub().loop

    def interrupt(call: Call) -> None:
        if call in RUNNING:
            RUNNING.discard(call)  # The hub runs, so the server is not stuck, whatever the greenlet does now.
            call.log_place(stack_of(greenlet.gr_frame))
            greenlet.throw(TimedOut)

    return lambda call: loop.run_callback_threadsafe(interrupt, call)


def wrap_server(cause: Callable[[], str | None]) -> None:
    """`cause` says why the handler is not loaded, if it is not."""
    if (server := find_server()) is None:
        return
    # Flask refuses `before_request` once it has served a request.
    server.before_request_funcs.setdefault(None, []).insert(0, answer_specialize)
    behind = server.wsgi_app

    def call(environ: dict[str, Any], start_response: Any) -> Any:
        def start(status: str, headers: Headers, *error: Any) -> Any:
            return start_response(status, with_revision(headers), *error)

        if token := environ.get("HTTP_X_FISSION_APP_PROBE"):
            headers, body = answer_probe(token, cause())
            start(STATUS, headers)
            return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]
        is_gevent = environ.get("SERVER_SOFTWARE", "").startswith("gevent")
        return call_within_limit(behind, environ, start, greenlet_interrupter() if is_gevent else None)

    server.wsgi_app = call
