"""Writes records to the database in the background, so that no request waits for it."""

import asyncio
import contextlib
import logging
import time
import uuid
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Generic, TypeVar

from sqlalchemy import Connection

from console_api.database.service import Database, RowRejected, insert_if_absent
from console_api.database.tables import written_batches
from console_api.observability import metrics
from console_api.shared.tasks import background_tasks
from pulumi_fission.core.errors import Unreachable

log = logging.getLogger(__name__)
Row = TypeVar("Row")

_BATCH_ROWS = 2000
_FLUSH_EVERY_S = 0.25
_RETRY_EVERY_S = 1.0


class BatchWriter(Generic[Row]):
    """Buffers a bounded number of rows and writes them in batches, each exactly once, retrying through outages."""

    def __init__(self, database: Database, kind: str, insert: Callable[[Connection, Sequence[Row]], None]) -> None:
        self._database = database
        self._kind = kind
        self._insert = insert
        self._capacity = database.settings.database_buffer_rows
        self._queue: deque[Row] = deque()
        # A batch keeps its ID across retries. That is how a commit whose reply was lost is recognised.
        self._batches: deque[tuple[str, list[Row]]] = deque()
        self._waiting = 0
        self._flushing = asyncio.Lock()
        self._written = metrics.RECORDS_WRITTEN.labels(kind)
        self._dropped = {why: metrics.RECORDS_DROPPED.labels(kind, why) for why in ("full", "rejected", "shutdown")}
        metrics.RECORDS_WAITING.labels(kind).set_function(lambda: self._waiting)

    def add(self, row: Row) -> None:
        if self._waiting >= self._capacity:
            self._dropped["full"].inc()
            return
        self._waiting += 1
        self._queue.append(row)

    async def flush(self) -> None:
        """Writes what was added before the call, or raises `Unreachable` and keeps the rest."""
        async with self._flushing:
            remaining = self._waiting
            while remaining > 0:
                if not self._batches:
                    count = min(len(self._queue), _BATCH_ROWS)
                    self._batches.append((uuid.uuid4().hex, [self._queue.popleft() for _ in range(count)]))
                done = await self._write_first_batch()
                self._waiting -= done
                remaining -= done

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with background_tasks(self._keep_flushing()):
                yield
        finally:
            await self._drain()

    async def _write_first_batch(self) -> int:
        batch_id, rows = self._batches[0]
        try:
            await self._database.run(partial(self._insert_once, batch_id, rows))
        except (RowRejected, ValueError, TypeError, OverflowError) as error:
            self._batches.popleft()
            if len(rows) > 1:
                # Halve it until the bad row stands alone.
                half = len(rows) // 2
                self._batches.extendleft([(uuid.uuid4().hex, rows[half:]), (uuid.uuid4().hex, rows[:half])])
                return 0
            log.error("Dropped one %s record. %s", self._kind, error)
            self._dropped["rejected"].inc()
            return 1
        self._batches.popleft()
        self._written.inc(len(rows))
        return len(rows)

    def _insert_once(self, batch_id: str, rows: Sequence[Row], connection: Connection) -> None:
        if insert_if_absent(connection, written_batches, id=batch_id, written_at=datetime.now(UTC)):
            self._insert(connection, rows)

    async def _keep_flushing(self) -> None:
        while True:
            pause = _RETRY_EVERY_S
            try:
                await self.flush()
                pause = _FLUSH_EVERY_S
            except Unreachable:
                pass
            except Exception:
                log.exception("Writing %s records failed.", self._kind)
            await asyncio.sleep(pause)

    async def _drain(self) -> None:
        deadline = time.monotonic() + self._database.settings.database_flush_timeout.total_seconds()
        while self._waiting and (left := deadline - time.monotonic()) > 0:
            try:
                await asyncio.wait_for(self.flush(), left)
            except (Unreachable, TimeoutError):
                await asyncio.sleep(_FLUSH_EVERY_S)
        if self._waiting:
            self._dropped["shutdown"].inc(self._waiting)
            log.error("Dropped %d %s records: the database was down at shutdown.", self._waiting, self._kind)


def to_storable_text(text: str, limit: int) -> str:
    """Cut text to `limit`, and replace what a database would refuse: NUL, and lone surrogates."""
    text = text[:limit]
    if text.isascii() and "\0" not in text:
        return text
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
