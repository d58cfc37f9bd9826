"""Records changes without making the request wait for the database."""

import json
import logging
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime

from console_api.audit.chain import Entry, append
from console_api.database import Database
from console_api.database.writer import BatchWriter, storable
from console_api.observability.logs import request_id

log = logging.getLogger(__name__)


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._writer = BatchWriter(database, "audit", append)

    def record(
        self, namespace: str, actor: str, action: str, target: str, detail: Mapping[str, object] | None = None
    ) -> None:
        """`action` is `<kind>.<verb>`. `detail` holds no secret; its `function` ties a trigger to its function."""
        detail = detail or {}
        function_name = target if action.startswith("function.") else detail.get("function")
        entry = Entry(
            at=datetime.now(UTC),
            namespace=namespace,
            actor=storable(actor, 512),
            action=action,
            target=storable(target, 512),
            function_name=storable(str(function_name), 512) if function_name else None,
            detail=json.dumps(dict(detail), default=str),
            request_id=request_id.get(),
        )
        # Also in the process's log, which outlives a buffer lost to a crash.
        fields = {"namespace": namespace, "actor": entry.actor, "action": action, "target": entry.target}
        log.info("audit", extra={"fields": fields})
        self._writer.add(entry)

    async def flush(self) -> None:
        await self._writer.flush()

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._writer.running()
