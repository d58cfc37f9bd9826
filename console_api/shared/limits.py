"""Limits that keep one tenant or client from using up a replica. Each raises RateLimited."""

import asyncio
import math
import time
import weakref
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from console_api.shared.errors import RateLimited
from console_api.shared.settings import Rate

_RETRY_SECONDS = 2
_MAX_KEYS = 100_000


class TenantLimiter:
    """Limits how many bytes or open calls one tenant may hold at once, and all tenants together.

    With `leaves_room`, no tenant may take more than it leaves free, so a few tenants cannot use up the total.
    """

    def __init__(self, what: str, *, per_tenant: int, total: float = math.inf, leaves_room: bool = False) -> None:
        self._what = what
        self._per_tenant = per_tenant
        self._available = total
        self._leaves_room = leaves_room
        self._held: dict[str, int] = {}

    def take(self, namespace: str, amount: int = 1) -> None:
        """Add to what the tenant holds, or raise RateLimited and add nothing."""
        held = self._held.get(namespace, 0) + amount
        if held > self._per_tenant or self._available - amount < (held if self._leaves_room else 0):
            raise RateLimited(self._what, _RETRY_SECONDS)
        self._held[namespace] = held
        self._available -= amount

    def release(self, namespace: str, amount: int = 1) -> None:
        self._available += amount
        if held := self._held.pop(namespace, 0) - amount:
            self._held[namespace] = held


class TenantSemaphore:
    """A semaphore that tenants share fairly.

    At most `per_tenant` of a tenant's requests hold or wait for a slot; its others queue behind those.
    """

    def __init__(self, what: str, *, slots: int, timeout: float, per_tenant: int = 1) -> None:
        self._what = what
        self._slots = asyncio.Semaphore(slots)
        self._timeout = timeout
        self._per_tenant = per_tenant
        self._tenants: weakref.WeakValueDictionary[str, asyncio.Semaphore] = weakref.WeakValueDictionary()

    @asynccontextmanager
    async def slot(self, namespace: str) -> AsyncIterator[None]:
        """Hold a slot for the length of the block. Raises RateLimited if none is free within `timeout` seconds."""
        tenant_slots = self._tenants.setdefault(namespace, asyncio.Semaphore(self._per_tenant))
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(self._timeout):
                    await held.enter_async_context(tenant_slots)
                    await held.enter_async_context(self._slots)
            except TimeoutError:
                raise RateLimited(self._what, _RETRY_SECONDS) from None
            yield


class RateLimiter:
    """Limits how often each key may act, with a token bucket for each."""

    def __init__(self, rate: Rate | None, what: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._what = what
        self._clock = clock
        self._capacity = rate.count if rate else 0
        self._per_second = rate.count / rate.period.total_seconds() if rate else 0.0
        self._buckets: dict[str, tuple[float, float]] = {}

    def take(self, key: str) -> None:
        """Spend one of the key's tokens, or raise RateLimited."""
        if not self._capacity:
            return
        now = self._clock()
        tokens, since = self._buckets.get(key) or (self._capacity, now)
        tokens = min(self._capacity, tokens + (now - since) * self._per_second)
        if tokens < 1:
            raise RateLimited(self._what, (1 - tokens) / self._per_second)
        if len(self._buckets) >= _MAX_KEYS and key not in self._buckets:
            del self._buckets[next(iter(self._buckets))]
        self._buckets[key] = (tokens - 1, now)

    def refund(self, key: str) -> None:
        """Give back what `take` spent on an attempt that turned out not to count."""
        if key in self._buckets:
            tokens, since = self._buckets[key]
            self._buckets[key] = (tokens + 1, since)
