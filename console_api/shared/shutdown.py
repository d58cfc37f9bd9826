"""Keeps the console's features running until the requests that a shutdown cancelled have ended."""

import asyncio
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_UNDO_SECONDS = 10


class ShutdownMiddleware:
    """Delays the lifespan's shutdown while a request is running.

    uvicorn cancels the requests that outlast its timeout, and does not wait for them. But a cancelled change has yet to
    be undone and audited, and needs the cluster's client and the audit log for that.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._requests: set[asyncio.Task[Any]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_after_requests() -> Message:
            message = await receive()
            if message["type"] == "lifespan.shutdown" and self._requests:
                await asyncio.wait(self._requests, timeout=_UNDO_SECONDS)
            return message

        if scope["type"] == "lifespan":
            return await self._app(scope, receive_after_requests, send)
        if task := asyncio.current_task():
            self._requests.add(task)
            task.add_done_callback(self._requests.discard)
        return await self._app(scope, receive, send)
