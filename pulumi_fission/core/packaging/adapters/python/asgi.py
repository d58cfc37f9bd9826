"""Serves an ASGI application with uvicorn."""

from __future__ import annotations

import logging
import socket
import sys
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any

import uvicorn

from .failure import LoadError, cause_of
from .limited_asgi import Application, Message, Send, with_time_limit
from .mount import is_from_fetcher, is_https, mount_point, public_host, under_mount
from .probe import REVISION_HEADER, answer_probe

# Longer than the router keeps an idle connection, so that it never sends on one that is being closed.
KEEP_ALIVE_SECONDS = 120
SHUTDOWN_SECONDS = 5
LIFESPAN_FAILED = "The application's lifespan failed"


def takes_whole_path(application: Application) -> bool:
    """Whether `path` should have the mount point: not in Starlette before 0.33, nor with a `root_path` of its own."""
    version = getattr(sys.modules.get("starlette"), "__version__", "1.0")
    return [int(part) for part in version.split(".")[:2]] >= [0, 33] and not getattr(application, "root_path", "")


async def respond(application: Application, scope: Message, receive: Any, send: Send, mount: str) -> None:
    is_complete = False

    def send_message(message: Message) -> Awaitable[None]:
        nonlocal is_complete
        if message["type"] == "http.response.body":
            is_complete = not message.get("more_body")
        elif "headers" in message:  # uvicorn adds the revision
            headers = [pair for pair in message["headers"] if pair[0].lower() != b"x-app-revision"]
            if mount and message.get("status", 200) != 200:
                headers = [
                    (
                        name,
                        under_mount(mount, value.decode("latin-1")).encode("latin-1") if is_location(name) else value,
                    )
                    for name, value in headers
                ]
            message["headers"] = headers
        return send(message)

    try:
        await application(scope, receive, send_message)
    except Exception:
        # Starlette raises an error again after its 500. uvicorn would then close the connection without notice,
        # and fail the next caller's request, which the router may already have sent on it.
        if not is_complete:
            raise
        logging.getLogger("uvicorn.error").exception("Exception in ASGI application")


def is_location(name: bytes) -> bool:
    return name.lower() == b"location"


async def send_probe_answer(scope: Message, token: bytes, send: Send) -> None:
    if scope["type"] == "websocket":
        return await send({"type": "websocket.close"})
    headers, body = answer_probe(token.decode("latin-1"))
    encoded = [(name.lower().encode(), value.encode()) for name, value in headers]
    await send({"type": "http.response.start", "status": HTTPStatus.IM_USED.value, "headers": encoded})
    return await send({"type": "http.response.body", "body": body})


async def run_lifespan(
    application: Application, scope: Message, receive: Any, send: Send, failures: list[BaseException]
) -> None:
    """Adds to `failures` why the start failed. uvicorn would only log that."""

    def send_message(message: Message) -> Awaitable[None]:
        if message["type"] == "lifespan.startup.failed":
            # Starlette sends this while it handles the error, whose own traceback says more than the message.
            failures.append(sys.exc_info()[1] or LoadError(f"{LIFESPAN_FAILED}: {message.get('message', '')}"))
            message = {"type": message["type"]}  # so that the log has the cause once
        return send(message)

    try:
        await application(scope, receive, send_message)
    except BaseException as error:
        if not failures and not isinstance(error, SystemExit):
            raise  # uvicorn takes it to mean that the application has no lifespan.
        if not failures:
            await send_message({"type": "lifespan.startup.failed"})


def wrap_application(application: Application, failures: list[BaseException]) -> Application:
    whole_path = takes_whole_path(application)
    limited = with_time_limit(application)

    async def call(scope: Message, receive: Any, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await run_lifespan(application, scope, receive, send, failures)
        headers = dict(scope["headers"])
        if token := headers.get(b"x-fission-app-probe"):
            return await send_probe_answer(scope, token, send)
        called = (headers.get(b"x-fission-gateway-path") or headers.get(b"x-fission-full-url", b"")).decode("latin-1")
        if is_from_fetcher(scope.get("method", ""), scope["path"], called):
            await send({"type": "http.response.start", "status": 200})
            return await send({"type": "http.response.body"})
        named = headers.get(b"x-forwarded-host", b"").decode("latin-1")
        if host := public_host(named, headers.get(b"forwarded", b"").decode("latin-1")):
            others = [pair for pair in scope["headers"] if pair[0] != b"host"]
            scope["headers"] = [(b"host", host.encode("latin-1")), *others]
        if is_https(headers.get(b"x-forwarded-proto", b"").decode("latin-1")):
            scope["scheme"] += "s"
        if mount := mount_point(called, scope["path"].encode().decode("latin-1")):
            scope["root_path"] = mount.encode("latin-1").decode(errors="replace")
            if whole_path:
                scope["path"] = scope["root_path"] + scope["path"]
                scope["raw_path"] = called.partition("?")[0].encode("latin-1")
        return await respond(limited, scope, receive, send, mount)

    return call


def serve(application: Application, listener: socket.socket, started: Callable[[], None]) -> None:
    failures: list[BaseException] = []

    class Server(uvicorn.Server):
        """Reports when it has started, or why the application's lifespan failed."""

        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            try:
                await super().startup(sockets)
            except SystemExit:  # Some versions exit when the lifespan fails, and others return.
                if not failures:
                    raise
            if failures:
                raise LoadError(cause_of(failures[0]))
            if self.started:
                started()

    config = uvicorn.Config(
        wrap_application(application, failures),
        headers=[REVISION_HEADER],
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    config.timeout_graceful_shutdown = SHUTDOWN_SECONDS  # The project's own uvicorn may be too old for the argument.
    Server(config).run([listener])
