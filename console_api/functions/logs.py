"""What a function's pods have printed."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from console_api.errors import RateLimited
from console_api.functions.responses import Logs
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import POD
from pulumi_fission.core.errors import FissionError, InvalidInput, NotFound
from pulumi_fission.core.pods import has_started, pods_of, restarts_of, user_container

Json = dict[str, Any]

_MAX_BYTES_PER_POD = 1024 * 1024
_MAX_FOLLOWERS = 16
_FOLLOW_SECONDS = 3600


class LogReader:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._followers: Counter[str] = Counter()

    async def recent(self, function: Json, tail: int) -> Logs:
        found = await self._cluster.list(POD, function["metadata"]["namespace"], pods_of(function))
        pods = sorted(filter(has_started, found), key=lambda pod: pod["metadata"]["creationTimestamp"])
        texts = await asyncio.gather(*(self._read(pod, tail) for pod in pods))
        names = [pod["metadata"]["name"] for pod in pods]
        return Logs(name=function["metadata"]["name"], pods=names, logs="".join(texts))

    def follow(self, function: Json, tail: int) -> AsyncGenerator[bytes]:
        """Whole lines from every pod, those that start later too, until the caller leaves or an hour has passed."""
        if self._followers[function["metadata"]["namespace"]] >= _MAX_FOLLOWERS:
            raise RateLimited("open log streams", 10)
        return self._follow(function, tail)

    async def _read(self, pod: Json, tail: int) -> str:
        kept = b""
        with suppress(NotFound, InvalidInput):  # The pod has just gone, or its container is between runs.
            async for chunk in self._open(pod, tail, follow=False):
                kept = (kept + chunk)[-_MAX_BYTES_PER_POD:]
        return kept.decode(errors="replace").removesuffix("\n") + "\n" if kept else ""

    async def _follow(self, function: Json, tail: int) -> AsyncGenerator[bytes]:
        namespace = function["metadata"]["namespace"]
        lines: asyncio.Queue[bytes | None] = asyncio.Queue(16)
        deadline = time.monotonic() + _FOLLOW_SECONDS
        finder = asyncio.create_task(self._follow_each_pod(function, tail, lines))
        self._followers[namespace] += 1
        try:
            with suppress(TimeoutError):
                while chunk := await asyncio.wait_for(lines.get(), deadline - time.monotonic()):
                    yield chunk
        finally:
            self._followers -= Counter([namespace])
            finder.cancel()

    async def _follow_each_pod(self, function: Json, tail: int, lines: asyncio.Queue[bytes | None]) -> None:
        copying: dict[str, asyncio.Task[None]] = {}
        try:
            async with aclosing(self._cluster.watch(POD, function["metadata"]["namespace"], pods_of(function))) as pods:
                async for event, item in pods:
                    for pod in filter(has_started, item["items"] if event == "SYNC" else [item]):
                        if (run := f"{pod['metadata']['uid']}/{restarts_of(pod)}") not in copying:
                            copying[run] = asyncio.create_task(self._copy(pod, tail, lines))
        except FissionError:
            await lines.put(None)
        finally:
            for task in copying.values():
                task.cancel()

    async def _copy(self, pod: Json, tail: int, lines: asyncio.Queue[bytes | None]) -> None:
        unfinished = b""
        with suppress(FissionError):
            async with aclosing(self._open(pod, tail, follow=True)) as chunks:
                async for chunk in chunks:
                    whole, newline, unfinished = (unfinished + chunk).rpartition(b"\n")
                    if len(unfinished) > _MAX_BYTES_PER_POD:
                        newline, unfinished = newline + unfinished, b""
                    if newline:
                        await lines.put(whole + newline)
        if unfinished:
            await lines.put(unfinished + b"\n")

    def _open(self, pod: Json, tail: int, *, follow: bool) -> AsyncGenerator[bytes]:
        metadata = pod["metadata"]
        return self._cluster.logs(
            metadata["namespace"], metadata["name"], user_container(pod), follow=follow, tail=tail
        )
