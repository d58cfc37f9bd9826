"""Applies the time limit to a WSGI call, and to the body that it streams."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from time import monotonic
from typing import Any

from .probe import PLAIN_TEXT
from .time_limit import SECONDS, TIMED_OUT, Call, TimedOut

Application = Callable[[dict[str, Any], Any], Iterable[bytes]]


class LimitedBody:
    """A body whose parts are made within the call's limit. `close` has none, as it runs work after the answer."""

    def __init__(self, body: Iterable[bytes], call: Call) -> None:
        self.parts, self.call = iter(body), call
        self.close = getattr(body, "close", lambda: None)

    def __iter__(self) -> LimitedBody:
        return self

    def __next__(self) -> bytes:
        if monotonic() >= self.call.deadline:  # To enter a call that is long overdue would make the process exit.
            raise TimeoutError(TIMED_OUT)
        try:
            with self.call:
                return next(self.parts)
        except TimedOut:
            raise TimeoutError(TIMED_OUT) from None  # Servers drop the connection for an ordinary exception.


def call_within_limit(
    application: Application, environ: dict[str, Any], start: Any, when_late: Callable[[Call], object] | None
) -> Iterable[bytes]:
    if not SECONDS or "wsgi.websocket" in environ:
        return application(environ, start)
    call, has_started = Call(when_late), False

    def start_answer(*given: Any) -> Any:
        nonlocal has_started
        has_started = True
        return start(*given)

    try:
        with call:
            body = application(environ, start_answer)
    except TimedOut:
        headers = [("Content-Type", PLAIN_TEXT), ("Content-Length", str(len(TIMED_OUT)))]
        start("504 Gateway Timeout", headers, *([sys.exc_info()] if has_started else []))
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [TIMED_OUT.encode()]
    # Servers send these in ways of their own, and none of the user's code runs meanwhile.
    is_ready = isinstance(body, (list, tuple)) or type(body) is environ.get("wsgi.file_wrapper")
    return body if is_ready else LimitedBody(body, call)
