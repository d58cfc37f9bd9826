"""Token buckets, one for each key."""

import time
from collections.abc import Callable

from console_api.durations import Rate
from console_api.errors import RateLimited

_MAX_KEYS = 100_000


class RateLimiter:
    def __init__(self, rate: Rate | None, what: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._what = what
        self._clock = clock
        self._capacity = rate.count if rate else 0
        self._per_second = rate.count / rate.period.total_seconds() if rate else 0.0
        self._buckets: dict[str, tuple[float, float]] = {}

    def take(self, key: str) -> None:
        """Spend one of the key's allowance, or raise RateLimited."""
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
