"""Sends one route a number of requests, so many at a time, and sums up what came back."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

import aiohttp

from pulumi_fission.core.errors import TimedOut, Unreachable

Send = Callable[[], AbstractAsyncContextManager[aiohttp.ClientResponse]]

CONNECT_FAILED, TLS_FAILED = "could not connect", "TLS failed"


@dataclass(frozen=True)
class Measurement:
    """Rate and latencies are of the requests that succeeded, since errors are often the fastest answers."""

    route: str
    requests: int
    concurrency: int
    seconds: float
    requests_per_second: float
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None
    errors: int
    errors_by_cause: dict[str, int]


async def measure(
    route: str, send: Send, requests: int, concurrency: int, timeout: float, advance: Callable[[], None]
) -> Measurement:
    latencies: list[float] = []
    failures: Counter[str] = Counter()
    turns = iter(range(requests))

    async def work() -> None:
        for _ in turns:
            sent_at = time.perf_counter()
            if failure := await attempt(send, timeout):
                failures[failure] += 1
            else:
                latencies.append((time.perf_counter() - sent_at) * 1000)
            advance()

    started = time.perf_counter()
    await asyncio.gather(*(work() for _ in range(min(concurrency, requests))))
    seconds = time.perf_counter() - started
    latencies.sort()
    p50, p95, p99 = (percentile(latencies, rank) for rank in (50, 95, 99))
    rate = round(len(latencies) / seconds, 1)
    causes = dict(failures.most_common())
    return Measurement(route, requests, concurrency, round(seconds, 3), rate, p50, p95, p99, failures.total(), causes)


async def attempt(send: Send, timeout: float) -> str | None:
    """Why one request failed, if it did. Its whole reply is read."""
    try:
        async with asyncio.timeout(timeout), send() as response:
            async for _ in response.content.iter_any():
                pass
            return f"HTTP {response.status}" if response.status >= 400 else None
    except (TimeoutError, TimedOut):
        return "timed out"
    except aiohttp.ClientSSLError:
        return TLS_FAILED
    except aiohttp.ClientConnectorError:
        return CONNECT_FAILED
    except (aiohttp.ClientError, Unreachable):
        return "connection lost"


def percentile(ordered: list[float], rank: int) -> float | None:
    """By nearest rank, so it is always a latency that was seen."""
    return round(ordered[math.ceil(len(ordered) * rank / 100) - 1], 2) if ordered else None
