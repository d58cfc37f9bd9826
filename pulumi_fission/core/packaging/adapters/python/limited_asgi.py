"""Applies the time limit to an ASGI call, until its answer is complete. Background tasks run after that."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextvars import Context
from types import FrameType
from typing import Any

from .probe import PLAIN_TEXT
from .time_limit import CURRENT, RUNNING, SECONDS, TIMED_OUT, Call, raise_in_thread, stack_of

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Any, Send], Awaitable[None]]


def awaited_frames(coroutine: Any) -> Iterator[FrameType]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = coroutine.cr_await


def interrupt_worker_threads(call: Call) -> None:
    """Starlette runs a plain `def` in a thread of AnyIO's, whose local variables say which call it works for."""
    for thread, innermost in sys._current_frames().items():
        stack = stack_of(innermost)
        for depth, frame in enumerate(stack, 1):
            variables = frame.f_locals if frame.f_globals.get("__name__") == "anyio._backends._asyncio" else {}
            context, future = variables.get("context"), variables.get("future")
            is_ours = isinstance(context, Context) and context.get(CURRENT) is call
            # To cancel the future gives the pool its place back, even while the thread is blocked.
            if is_ours and isinstance(future, asyncio.Future) and future.cancel():
                call.log_place(stack[depth:])
                raise_in_thread(thread)


def with_time_limit(application: Application) -> Application:
    async def limited(scope: Message, receive: Any, send: Send) -> None:
        if scope["type"] != "http":
            return await application(scope, receive, send)
        task, has_started = asyncio.current_task(), False
        assert task

        def cancel(call: Call) -> None:  # An argument, so that the call is in no reference cycle.
            if call in RUNNING:
                RUNNING.discard(call)  # The loop runs, so the server is not stuck, whatever the task does now.
                interrupt_worker_threads(call)
                call.log_place(awaited_frames(task.get_coro()))
                task.cancel()

        def send_message(message: Message) -> Awaitable[None]:
            nonlocal has_started
            has_started = True
            if message["type"] == "http.response.body" and not message.get("more_body"):
                RUNNING.discard(call)
            return send(message)

        call = Call(lambda late: task.get_loop().call_soon_threadsafe(cancel, late))
        try:
            with call:
                return await application(scope, receive, send_message)
        except BaseException:  # TimedOut or CancelledError, which a task group may have wrapped
            if not call.interrupted_at:
                raise
        if not has_started:
            await send(
                {"type": "http.response.start", "status": 504, "headers": [(b"content-type", PLAIN_TEXT.encode())]}
            )
            await send({"type": "http.response.body", "body": TIMED_OUT.encode()})
        return None

    return limited if SECONDS else application
