"""Serves a WSGI application with Waitress."""

from __future__ import annotations

import logging
import socket
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from wsgiref.util import is_hop_by_hop

from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from .limited_wsgi import Application, call_within_limit
from .mount import is_from_fetcher, is_https, mount_point, public_host, under_mount
from .probe import REVISION_HEADER, STATUS, answer_probe, with_revision
from .time_limit import RUNNING, Call

THREADS = 32
CONNECTIONS = 1000


class ErrorTaskWithRevision(ErrorTask):
    """Adds the revision header to Waitress's own answers: to an unreadable request, and when the application raises."""

    def execute(self) -> None:
        self.response_headers = [*self.response_headers, REVISION_HEADER]
        super().execute()


class Channel(HTTPChannel):
    """A Waitress connection whose error answers have the revision header."""

    error_task_class = ErrorTaskWithRevision


def answer_head(application: Application, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """Answer a HEAD request. Waitress would send the body that Django leaves in, or the end of a chunked one."""
    started: list[Any] = []
    body = application(environ, lambda *given: started.append(given))
    try:
        next(iter(body), None)  # An application may give its status only now.
    finally:
        getattr(body, "close", lambda: None)()
    status, headers = started[-1][:2]
    if not any(name.lower() == "content-length" for name, _ in headers):
        headers = [*headers, ("Content-Length", str(len(getattr(body, "content", b""))))]
    start_response(status, headers)
    return []


def wrap_application(application: Application, when_late: Callable[[Call], None]) -> Application:
    def call(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if token := environ.get("HTTP_X_FISSION_APP_PROBE"):
            headers, body = answer_probe(token)
            # Waitress refuses `Connection`, but closes after an answer of unknown length.
            is_head = environ["REQUEST_METHOD"] == "HEAD"
            left_out = ("Connection",) if is_head else ("Connection", "Content-Length")
            start_response(STATUS, with_revision([pair for pair in headers if pair[0] not in left_out]))
            return [] if is_head else iter([body])
        called = environ.get("HTTP_X_FISSION_GATEWAY_PATH") or environ.get("HTTP_X_FISSION_FULL_URL", "")
        if is_from_fetcher(environ["REQUEST_METHOD"], environ["PATH_INFO"], called):
            start_response("200 OK", [("Content-Length", "0"), REVISION_HEADER])
            return []
        if host := public_host(environ.get("HTTP_X_FORWARDED_HOST", ""), environ.get("HTTP_FORWARDED", "")):
            environ["HTTP_HOST"] = host
        if is_https(environ.get("HTTP_X_FORWARDED_PROTO", "")):
            environ["wsgi.url_scheme"] = "https"
        mount = environ["SCRIPT_NAME"] = mount_point(called, environ["PATH_INFO"])

        def start(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            # Waitress refuses a header such as `Connection: keep-alive`, which other servers pass over.
            kept = [
                (name, under_mount(mount, value) if name.lower() == "location" else value)
                for name, value in headers
                if not is_hop_by_hop(name)
            ]
            return start_response(status, with_revision(kept), *error)

        answer = partial(answer_head, application) if environ["REQUEST_METHOD"] == "HEAD" else application
        return call_within_limit(answer, environ, start, when_late)

    return call


def serve(application: Application, listener: socket.socket, started: Callable[[], None]) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of every request that waits for a thread.

    def replace_late_threads(_: Call) -> None:
        """A thread cannot be woken from a blocking call, so another takes its place."""
        late = sum(bool(call.interrupted_at) for call in list(RUNNING))
        server.task_dispatcher.set_thread_count(THREADS + late)

    server = create_server(
        wrap_application(application, replace_late_threads),
        sockets=[listener],
        threads=THREADS,
        connection_limit=CONNECTIONS,
        asyncore_use_poll=True,
        clear_untrusted_proxy_headers=False,
    )
    server.channel_class = Channel  # type: ignore[union-attr]
    started()
    server.run()
