"""Loads a handler into the image's Flask server, and translates each call."""

from __future__ import annotations

import asyncio
import functools
import inspect
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any

import flask

from .event import Context, make_event
from .failure import NOT_LOADED, RETRY_SECONDS, cause_of, is_shutdown, log_cause
from .front import wrap_server
from .importing import import_handler, set_import_path
from .probe import PLAIN_TEXT
from .project import SETTINGS, enter
from .reply import to_reply
from .time_limit import TimedOut, raise_in_thread, start_watching, without_limit

STUCK_SECONDS = 0.25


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
def event_loop() -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    """One loop for all calls, since clients that a handler keeps are bound to theirs."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    return loop, thread


async def wait_for(result: Awaitable[Any]) -> Any:
    return await result


def is_stuck(loop: asyncio.AbstractEventLoop) -> bool:
    has_turned = threading.Event()
    loop.call_soon_threadsafe(has_turned.set)
    return not has_turned.wait(STUCK_SECONDS)


def result_of(awaitable: Awaitable[Any]) -> Any:
    loop, thread = event_loop()
    future = asyncio.run_coroutine_threadsafe(wait_for(awaitable), loop)
    try:
        return future.result()
    except TimedOut:
        future.cancel()
        if is_stuck(loop):
            raise_in_thread(thread.ident or 0)
            if is_stuck(loop):  # in a blocking call, which only the main thread can be woken from
                event_loop.cache_clear()
        raise


class Handler:
    """The user's function, or why it could not be loaded."""

    function: Callable[..., Any]
    makers: list[Callable[[], Any]]
    cause: str | None = None
    retry_at = 0.0

    def load(self) -> None:
        """Import the handler, and keep a failure's cause.

        Raising would fail the specialize call, which Fission then repeats in pod after pod.
        """
        on_sigterm = signal.getsignal(signal.SIGTERM)
        self.retry_at = float("inf")  # Under gevent, other calls arrive meanwhile.
        try:
            self.function = import_handler(SETTINGS["file"], SETTINGS["symbol"])
            self.makers, self.cause = argument_makers(self.function), None
        except BaseException as error:
            if is_shutdown(error, on_sigterm):
                raise
            if (cause := cause_of(error)) != self.cause:
                log_cause(cause)
            self.cause, self.retry_at = cause, time.monotonic() + RETRY_SECONDS


def main(*socket: Any) -> Any:
    if handler.cause is not None and time.monotonic() >= handler.retry_at:
        with without_limit():  # Loading may take longer than a call.
            handler.load()
    if handler.cause is not None:
        return NOT_LOADED, 500, {"Content-Type": PLAIN_TEXT}
    if socket:  # the server calls a WebSocket handler with the socket and its peers
        return handler.function(*socket)
    result = handler.function(*(make() for make in handler.makers))
    if inspect.isawaitable(result):
        result = result_of(result)
    return to_reply(result)


enter()
start_watching()
set_import_path(SETTINGS["file"])
handler = Handler()
handler.load()
wrap_server(lambda: handler.cause)
