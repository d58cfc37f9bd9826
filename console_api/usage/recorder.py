"""Records what the console itself sees, off the request's path."""

import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager

from sqlalchemy import Connection

from console_api.database import Database
from console_api.database.writer import BatchWriter, storable
from console_api.usage.ledger import note_forwarded
from console_api.usage.rows import Change, Invocation, SentTo, TriggerType, insert_invocations
from console_api.usage.settings import UsageSettings


class UsageRecorder:
    def __init__(self, database: Database, settings: UsageSettings) -> None:
        self._counts_router = settings.router_metrics_enabled
        self._writer = BatchWriter(database, "usage", self._insert)

    def record_call(
        self,
        namespace: str,
        function_name: str,
        trigger_type: TriggerType,
        *,
        started_at: float,
        duration_ms: float,
        status_code: int,
        http_method: str,
        route: str = "",
        request_bytes: int = 0,
        response_bytes: int = 0,
        cold_start: bool | None = None,
        error_msg: str | None = None,
        sent_to: SentTo | None = "function",
    ) -> None:
        """`sent_to` is the kind of router path that was called, if any; the router's own count is reduced by it."""
        self._writer.add(
            Invocation(
                namespace,
                function_name,
                trigger_type,
                storable(route, 1024),
                http_method,
                started_at,
                round(duration_ms),
                status_code,
                cold_start,
                request_bytes,
                response_bytes,
                storable(error_msg, 1024) if error_msg else "",
                "console",
                "invoke",
                sent_to,
            )
        )

    def record_change(self, namespace: str, function_name: str, change: Change) -> None:
        self._writer.add(
            Invocation(
                namespace, function_name, "console", "", "", time.time(), 0, 200, None, 0, 0, "", "console", change
            )
        )

    async def flush(self) -> None:
        await self._writer.flush()

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._writer.running()

    def _insert(self, connection: Connection, rows: Sequence[Invocation]) -> None:
        insert_invocations(connection, rows)
        if self._counts_router:
            note_forwarded(connection, rows)
