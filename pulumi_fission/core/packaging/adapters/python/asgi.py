"""An ASGI application under uvicorn."""

from __future__ import annotations

import logging
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import uvicorn

from .mount import beneath, is_from_fetcher, is_https, mount_point, public_host

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Any, Send], Awaitable[None]]

# Longer than the router keeps an idle connection, so that it never sends on one that is being closed.
KEEP_ALIVE_SECONDS = 120
SHUTDOWN_SECONDS = 5


def takes_whole_path(application: Application) -> bool:
    """Not in Starlette before 0.33, nor when the application has a `root_path` of its own."""
    version = getattr(sys.modules.get("starlette"), "__version__", "1.0")
    return [int(part) for part in version.split(".")[:2]] >= [0, 33] and not getattr(application, "root_path", "")


async def respond(application: Application, scope: Message, receive: Any, send: Send, mount: str) -> None:
    is_complete = False

    def send_message(message: Message) -> Awaitable[None]:
        nonlocal is_complete
        if message["type"] == "http.response.body":
            is_complete = not message.get("more_body")
        elif mount and message.get("status", 200) != 200:
            message["headers"] = [
                (name, beneath(mount, value.decode("latin-1")).encode("latin-1") if is_location(name) else value)
                for name, value in message.get("headers", ())
            ]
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


def mounted(application: Application) -> Application:
    whole_path = takes_whole_path(application)

    async def call(scope: Message, receive: Any, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await application(scope, receive, send)
        headers = dict(scope["headers"])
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
        return await respond(application, scope, receive, send, mount)

    return call


def serve(application: Application, listener: socket.socket, started: Callable[[], None]) -> None:
    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:  # Not if the lifespan failed.
                started()

    config = uvicorn.Config(
        mounted(application),
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    config.timeout_graceful_shutdown = SHUTDOWN_SECONDS  # The project's own uvicorn may be too old for the argument.
    Server(config).run([listener])
