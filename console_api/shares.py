"""Bounds on what one tenant has of a replica at once, so that there is always some left for the others."""

import asyncio
import math
import weakref
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from console_api.errors import RateLimited

_RETRY_SECONDS = 2


class Shares:
    """An amount, such as bytes or open calls, that is refused past its limit."""

    def __init__(self, what: str, *, each: int, total: float = math.inf) -> None:
        self._what = what
        self._each = each
        self._left = total
        self._held: dict[str, int] = {}

    def take(self, namespace: str, amount: int = 1) -> None:
        """Raises RateLimited, and then nothing was taken."""
        held = self._held.get(namespace, 0) + amount
        if held > self._each or amount > self._left:
            raise RateLimited(self._what, _RETRY_SECONDS)
        self._held[namespace] = held
        self._left -= amount

    def give_back(self, namespace: str, amount: int = 1) -> None:
        self._left += amount
        if held := self._held.pop(namespace, 0) - amount:
            self._held[namespace] = held


class Turns:
    """Work that waits for one of a few slots. A tenant has `each` places in their queue, however much it sends."""

    def __init__(self, what: str, *, slots: int, patience: float, each: int = 1) -> None:
        self._what = what
        self._slots = asyncio.Semaphore(slots)
        self._patience = patience
        self._each = each
        self._tenants: weakref.WeakValueDictionary[str, asyncio.Semaphore] = weakref.WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, namespace: str) -> AsyncIterator[None]:
        """Raises RateLimited after waiting for `patience` seconds."""
        own = self._tenants.setdefault(namespace, asyncio.Semaphore(self._each))
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(self._patience):
                    await held.enter_async_context(own)
                    await held.enter_async_context(self._slots)
            except TimeoutError:
                raise RateLimited(self._what, _RETRY_SECONDS) from None
            yield
