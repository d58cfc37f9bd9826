"""Sends concurrent requests to one route for `pulumi-fission load`, and summarizes the results."""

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
    """The throughput, latency and errors of one route.

    The rate and latencies count only successful requests, since errors are often the fastest answers.
    """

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
    route: str, send: Send, requests: int, concurrency: int, timeout: float, on_done: Callable[[int], None]
) -> Measurement:
    """After each request, `on_done` is called with the number that have finished."""
    latencies: list[float] = []
    failures: Counter[str] = Counter()
    remaining = iter(range(requests))

    async def worker() -> None:
        for _ in remaining:
            sent_at = time.perf_counter()
            if failure := await send_once(send, timeout):
                failures[failure] += 1
            else:
                latencies.append((time.perf_counter() - sent_at) * 1000)
            on_done(len(latencies) + failures.total())

    started = time.perf_counter()
    await asyncio.gather(*(worker() for _ in range(min(concurrency, requests))))
    seconds = time.perf_counter() - started
    latencies.sort()
    p50, p95, p99 = (percentile(latencies, rank) for rank in (50, 95, 99))
    rate = round(len(latencies) / seconds, 1)
    causes = dict(failures.most_common())
    return Measurement(route, requests, concurrency, round(seconds, 3), rate, p50, p95, p99, failures.total(), causes)


async def send_once(send: Send, timeout: float) -> str | None:
    """Send a request and read its whole response. Returns the cause of a failure, or None."""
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
    """The nearest-rank percentile of sorted values, which is always one of the values."""
    return round(ordered[math.ceil(len(ordered) * rank / 100) - 1], 2) if ordered else None
