"""Lets concurrent callers share one run of a job."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class SingleFlight(Generic[T]):
    def __init__(self) -> None:
        self._running: dict[str, asyncio.Task[T]] = {}

    async def run(self, key: str, job: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Join the key's run, or start it. It goes on even if this caller is cancelled."""
        if key not in self._running:
            self._running[key] = asyncio.create_task(job())
            self._running[key].add_done_callback(lambda _: self._running.pop(key))
        return await asyncio.shield(self._running[key])
