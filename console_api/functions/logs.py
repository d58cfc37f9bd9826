"""Reads and follows the logs of a function's pods."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Literal

from console_api.functions.schemas import Logs
from console_api.shared.errors import RateLimited
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.logs import FunctionLogs, LogLine

LineFormat = Literal["text", "json"]

_MAX_BYTES_PER_POD = 1024 * 1024
_MAX_FOLLOWERS = 16
_FOLLOW_SECONDS = 3600

log = logging.getLogger(__name__)


class LogReader:
    """Reads functions' logs, within limits on their size and on each tenant's open streams."""

    def __init__(self, fission: Fission) -> None:
        self._fission = fission
        self._followers: Counter[str] = Counter()

    async def recent(self, function: Json, tail: int) -> Logs:
        logs = self._logs(function)
        pods = await logs.pods()
        text = "".join(f"{line.text}\n" for line in await logs.read(tail=tail, pods=pods))
        return Logs(name=function["metadata"]["name"], pods=[pod["metadata"]["name"] for pod in pods], logs=text)

    def follow(self, function: Json, tail: int, line_format: LineFormat = "text") -> AsyncGenerator[bytes]:
        """Stream the lines of every pod, later ones included, until the caller leaves or an hour has passed."""
        if self._followers[function["metadata"]["namespace"]] >= _MAX_FOLLOWERS:
            raise RateLimited("open log streams", 10)
        return self._follow(function, tail, line_format)

    async def _follow(self, function: Json, tail: int, line_format: LineFormat) -> AsyncGenerator[bytes]:
        namespace, deadline = function["metadata"]["namespace"], time.monotonic() + _FOLLOW_SECONDS
        self._followers[namespace] += 1
        try:
            async with aclosing(self._logs(function).follow(tail=tail)) as lines:
                with suppress(TimeoutError, FissionError):
                    while (left := deadline - time.monotonic()) > 0:
                        async with asyncio.timeout(left):
                            line = await anext(lines)
                        yield f"{_as_json(line) if line_format == 'json' else line.text}\n".encode()
        finally:
            self._followers -= Counter([namespace])

    def _logs(self, function: Json) -> FunctionLogs:
        return FunctionLogs(self._fission, function, warn=log.info, bytes_per_pod=_MAX_BYTES_PER_POD)


def _as_json(line: LogLine) -> str:
    # Times of one length sort as text, which a browser needs: its dates have no microseconds.
    return json.dumps({"time": line.time.isoformat(timespec="microseconds"), "pod": line.pod, "text": line.text})
