"""Ends a call that outlives the function's timeout. Fission's router only stops waiting, and goes on using the pod.

A thread watches the running calls, and has `TimedOut` raised in one that is late. If the whole server stays stuck even
so, the process exits. Kubernetes then restarts the container, and the image's server loads the function again.
"""

from __future__ import annotations

import ctypes
import faulthandler
import os
import signal
import sys
import threading
import traceback
from _thread import get_ident, start_new_thread  # By name, since the user's code may have gevent patch these modules.
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import monotonic, sleep
from types import FrameType

from .failure import is_loader
from .probe import read_setting
from .project import PROJECT

SECONDS = int(read_setting("timeout", rb"[0-9]+"))
"""0 for no limit."""
TIMED_OUT = "The call ran past the function's timeout."
# The router gives up first.
MARGIN_SECONDS = 0.05
POLL_SECONDS = 0.2
REPEAT_SECONDS = 1
EXIT_AFTER_SECONDS = 3
# Not SIGALRM: a process has one alarm, and that is left to the user's code.
SIGNAL = signal.SIGURG
MAIN_THREAD = threading.main_thread().ident

RUNNING: set[Call] = set()
CURRENT: ContextVar[Call | None] = ContextVar("call", default=None)


class TimedOut(BaseException):
    """Raised in a late call. `except Exception` does not catch it, and `finally` runs."""


class Call:
    """One request's deadline. It applies inside `with call:`, which may be entered several times."""

    def __init__(self, when_late: Callable[[Call], object] | None = None) -> None:
        """`when_late` runs once, in the watching thread. It is for what an exception in the call's thread cannot do."""
        self.when_late = when_late
        self.thread = get_ident()
        self.deadline = monotonic() + SECONDS + MARGIN_SECONDS
        self.interrupted_at = 0.0
        self.has_logged_place = False

    def __enter__(self) -> None:
        CURRENT.set(self)
        RUNNING.add(self)
        # The call may never let the watching thread run. To set the timer starts a thread, so not for every call.
        if self.deadline > exit_timer.deadline + REPEAT_SECONDS:
            exit_timer.set(self.deadline)

    def __exit__(self, *_: object) -> None:
        RUNNING.discard(self)

    def interrupt(self) -> None:
        is_first, self.interrupted_at = not self.interrupted_at, monotonic()
        if is_first:
            log(f"A call ran past the function's timeout of {SECONDS} s, and is being ended.\n")
            if self.when_late:
                self.when_late(self)
        if self.thread != MAIN_THREAD:
            self.log_place(stack_of(sys._current_frames().get(self.thread)))
            if self in RUNNING:
                raise_in_thread(self.thread)
        elif signal.getsignal(SIGNAL) is raise_if_late:
            signal.pthread_kill(self.thread, SIGNAL)

    def log_place(self, stack: Iterable[FrameType]) -> None:
        """Log, once, the frames beneath the adapter's. `stack` has the outermost first."""
        frames: list[FrameType] = []
        for frame in stack:
            frames = [] if is_loader(frame.f_code.co_filename) else [*frames, frame]
        if frames and not self.has_logged_place:
            self.has_logged_place = True
            lines = traceback.StackSummary.extract((frame, frame.f_lineno) for frame in frames).format()
            log("".join(["It was at:\n", *lines]).replace(f"{PROJECT}{os.sep}", ""))


class ExitTimer:
    """Logs every thread's stack and exits. It works even while native code holds the interpreter's lock."""

    deadline = 0.0
    """0 while it is not set."""

    def set(self, deadline: float) -> None:
        self.deadline = deadline
        faulthandler.dump_traceback_later(max(deadline + EXIT_AFTER_SECONDS - monotonic(), 0.001), file=2, exit=True)

    def cancel(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        self.deadline = 0.0


exit_timer = ExitTimer()


def log(text: str) -> None:
    with suppress(OSError):
        os.write(2, text.encode(errors="replace"))  # The interrupted code may hold the lock of sys.stderr.


def stack_of(frame: FrameType | None) -> list[FrameType]:
    return [each for each, _ in traceback.walk_stack(frame)][::-1] if frame else []


def raise_in_thread(thread: int) -> None:
    """Python raises it when the thread next runs Python code, so a wait is not cut short."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(TimedOut))


def raise_if_late(_signal: int, frame: FrameType | None) -> None:
    # Under asyncio or gevent, the main thread may be running another call, or none.
    if (call := CURRENT.get()) and call.interrupted_at and call in RUNNING:
        call.log_place(stack_of(frame))
        raise TimedOut


@contextmanager
def without_limit() -> Iterator[None]:
    """Stop the current call's clock, and then start it afresh."""
    if (call := CURRENT.get()) is None:
        yield
        return
    RUNNING.discard(call)
    exit_timer.cancel()
    try:
        yield
    finally:
        call.deadline = monotonic() + SECONDS + MARGIN_SECONDS
        call.__enter__()


def watch() -> None:
    while True:
        sleep(POLL_SECONDS)
        now, calls = monotonic(), list(RUNNING)
        if calls:
            # Never while a call is within its time. A stuck thread other than the main one does not stop the server.
            exit_timer.set(
                max(each.deadline if each.thread == MAIN_THREAD else max(each.deadline, now) for each in calls)
            )
        elif exit_timer.deadline:
            exit_timer.cancel()
        for call in calls:
            if now >= max(call.deadline, call.interrupted_at + REPEAT_SECONDS) and call in RUNNING:
                try:
                    call.interrupt()
                except Exception:
                    log(traceback.format_exc())


def start_watching() -> None:
    """Call this before the user's code loads, so that a handler of its own for the signal stays."""
    if not SECONDS:
        return
    if get_ident() == MAIN_THREAD:
        signal.signal(SIGNAL, raise_if_late)
    os.register_at_fork(before=exit_timer.cancel)  # As it exits, a child would wait for ever for the timer's thread.
    start_new_thread(watch, ())
