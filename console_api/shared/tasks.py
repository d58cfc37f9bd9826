"""Helpers for asyncio: background jobs, polling, and sharing one run between callers."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta
from typing import Any, Generic, TypeVar

from pulumi_fission.core.concurrency import cancel_all
from pulumi_fission.core.errors import FissionError

T = TypeVar("T")

log = logging.getLogger(__name__)


@asynccontextmanager
async def background_tasks(*jobs: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run background jobs for the length of the block."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        await cancel_all(tasks)


@contextmanager
def log_failure(what: str) -> Iterator[None]:
    """Log an exception and suppress it. Only an unexpected one is logged with its traceback."""
    try:
        yield
    except FissionError as error:
        log.warning("%s failed: %s", what, error)
    except Exception:
        log.exception("%s failed", what)


async def run_periodically(interval: timedelta, job: Callable[[], Awaitable[object]], what: str) -> None:
    """Run a job now and after each interval. A failure is logged, and the next round tries again."""
    while True:
        with log_failure(what):
            await job()
        await asyncio.sleep(interval.total_seconds())


async def wait_until(condition: Callable[[], Awaitable[bool]], seconds: float) -> bool:
    """Poll a condition at growing intervals. Returns False if the time ran out first."""
    started = time.monotonic()
    while not await condition():
        waited = time.monotonic() - started
        if waited > seconds:
            return False
        await asyncio.sleep(min(0.001 + waited / 4, 1.0))
    return True


class SingleFlight(Generic[T]):
    """Lets concurrent callers with the same key share one run of a job."""

    def __init__(self) -> None:
        self._running: dict[str, asyncio.Task[T]] = {}

    async def run(self, key: str, job: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Join the key's run, or start it. It goes on even if this caller is cancelled."""
        if key not in self._running:
            self._running[key] = asyncio.create_task(job())
            self._running[key].add_done_callback(lambda _: self._running.pop(key))
        return await asyncio.shield(self._running[key])
