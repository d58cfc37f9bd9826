"""Background tasks, and the work queue that the stand-in's controllers reconcile from."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any

from fission_local.kube import API_ERRORS
from fission_local.standin.objects import Key

log = logging.getLogger(__name__)
_tasks: set[asyncio.Task[Any]] = set()


def spawn(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """Runs `work` as a background task, and logs it if it fails."""

    def done(task: asyncio.Task[Any]) -> None:
        _tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("%r failed: %s", work, error, exc_info=not isinstance(error, API_ERRORS) and error)

    task = asyncio.create_task(work)
    _tasks.add(task)
    task.add_done_callback(done)
    return task


async def wait_for_event(event: asyncio.Event, seconds: float) -> bool:
    """Whether the event was set within the time."""
    try:
        async with asyncio.timeout(seconds):
            return await event.wait()
    except TimeoutError:
        return False


class Requeue(Exception):
    """Raised by a reconciler to have its key tried again later, without a line in the log."""


class WorkQueue:
    """Calls a reconciler for each key that is added, and again with backoff after an error.

    Different keys are reconciled concurrently, but one key never twice at once.
    """

    def __init__(self, reconcile: Callable[[Key], Awaitable[None]]) -> None:
        self._reconcile = reconcile
        self._dirty: dict[Key, asyncio.Event] = {}

    def add(self, key: Key) -> None:
        if key in self._dirty:
            self._dirty[key].set()
        else:
            self._dirty[key] = asyncio.Event()
            spawn(self._work(key))

    def add_all(self, keys: Iterable[Key]) -> None:
        for key in list(keys):
            self.add(key)

    async def drain(self, seconds: float) -> None:
        deadline = asyncio.get_running_loop().time() + seconds
        while self._dirty and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(0.02)

    async def _work(self, key: Key) -> None:
        dirty, pause = self._dirty[key], 0.1
        while True:
            dirty.clear()
            try:
                await self._reconcile(key)
            except Exception as error:
                if not isinstance(error, Requeue):
                    name = self._reconcile.__qualname__
                    log.warning("%s %s: %s", name, "/".join(key), error, exc_info=not isinstance(error, API_ERRORS))
                await wait_for_event(dirty, pause)
                pause = min(pause * 2, 2 if isinstance(error, Requeue) else 30)
            else:
                if not dirty.is_set():
                    del self._dirty[key]
                    return
