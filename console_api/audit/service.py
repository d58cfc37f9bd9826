"""Writes and reads the audit log."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from sqlalchemy import select

from console_api.audit.chain import Entry, append
from console_api.audit.schemas import AuditEntry, AuditPage
from console_api.database import Database
from console_api.database.tables import audit_log
from console_api.database.writer import BatchWriter, to_storable_text
from console_api.observability.logs import request_id
from pulumi_fission.core.operation import Effect, if_unanswered

NO_WORKSPACE = ""
"""The namespace of an entry that belongs to no workspace, and that only the operator can read."""

# Operators select the audit lines by this name.
log = logging.getLogger("console_api.audit.log")


class AuditLog(BatchWriter[Entry]):
    """Records who changed what, without making the request wait for the database, and reads it back."""

    def __init__(self, database: Database) -> None:
        super().__init__(database, "audit", append)

    def record(
        self,
        namespace: str,
        actor: str,
        action: str,
        target: str,
        detail: Mapping[str, object] | None = None,
        effect: Effect = "done",
    ) -> None:
        """Queue an entry, whose `action` is `<kind>.<verb>`.

        `detail` must hold no secret; its `function` ties a trigger to its function.
        """
        outcome = {} if effect == "done" else {"outcome": effect}
        detail = {**(detail or {}), **outcome}
        function_name = target if action.startswith("function.") else detail.get("function")
        entry = Entry(
            at=datetime.now(UTC),
            namespace=namespace,
            actor=to_storable_text(actor, 512),
            action=action,
            target=to_storable_text(target, 512),
            function_name=to_storable_text(str(function_name), 512) if function_name else None,
            detail=json.dumps(detail, default=str),
            request_id=request_id.get(),
        )
        # Also in the process's log, which outlives a buffer lost to a crash.
        fields = {"namespace": namespace, "actor": entry.actor, "action": action, "target": entry.target}
        log.info("audit", extra={"fields": fields | outcome})
        self.add(entry)

    @contextmanager
    def recording(
        self, namespace: str, actor: str, action: str, target: str, detail: Mapping[str, object] | None = None
    ) -> Iterator[None]:
        """Record the block's one write, unless it is refused. One that gets no answer may have gone through."""
        with if_unanswered(partial(self.record, namespace, actor, action, target, detail, "unknown")):
            yield
        self.record(namespace, actor, action, target, detail)

    async def read_page(self, namespace: str, function: str | None, before: int | None, limit: int) -> AuditPage:
        query = select(audit_log).where(audit_log.c.namespace == namespace)
        if function:
            query = query.where(audit_log.c.function_name == function)
        if before:
            query = query.where(audit_log.c.id < before)
        query = query.order_by(audit_log.c.id.desc()).limit(limit + 1)
        rows = await self._database.read_for(namespace, lambda connection: connection.execute(query).mappings().all())
        entries = [AuditEntry.model_validate({**row, "detail": json.loads(row["detail"])}) for row in rows[:limit]]
        return AuditPage(entries=entries, next_before=entries[-1].id if len(rows) > limit else None)
