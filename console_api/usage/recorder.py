"""Records the calls and changes that pass through the console."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection

from console_api.database import Database
from console_api.database.writer import BatchWriter, to_storable_text
from console_api.usage.deduplication import store_forwarded_counts
from console_api.usage.rows import Change, InvocationRow, insert_invocations
from console_api.usage.settings import UsageSettings

_MAX_TEXT = 1024


class UsageRecorder(BatchWriter[InvocationRow]):
    """Queues usage rows, which are written in the background."""

    def __init__(self, database: Database, settings: UsageSettings) -> None:
        self._counts_router = settings.router_metrics_enabled
        super().__init__(database, "usage", self._insert_rows)

    def record_call(self, call: InvocationRow) -> None:
        """Queue a row for a call. Its route and error are cut to a length that is safe to hold and store."""
        route = to_storable_text(call.route, _MAX_TEXT)
        if route != call.route or call.error_msg:
            call = call._replace(route=route, error_msg=to_storable_text(call.error_msg, _MAX_TEXT))
        self.add(call)

    def record_change(self, namespace: str, function_name: str, change: Change) -> None:
        self.add(InvocationRow(namespace, function_name, "console", "", "", time.time(), 0, 200, event_type=change))

    def _insert_rows(self, connection: Connection, rows: Sequence[InvocationRow]) -> None:
        insert_invocations(connection, rows)
        if self._counts_router:
            store_forwarded_counts(connection, rows)
