"""Deletes old records, a few at a time, so that recording never waits long. The audit log is kept for ever."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, delete

from console_api.database import Database
from console_api.database.leases import acquire_lease
from console_api.database.tables import invocations, token_spending, written_batches
from console_api.usage.deduplication import delete_invocations

PRUNE_INTERVAL = timedelta(hours=1)
_ROWS_AT_ONCE = 5000
# A batch's ID must outlast any outage during which a replica still retries it.
_KEEP_BOOKKEEPING = timedelta(days=7)


async def prune(database: Database, retention: timedelta | None) -> None:
    if not await database.run(lambda connection: acquire_lease(connection, "retention", PRUNE_INTERVAL * 0.9)):
        return
    now = datetime.now(UTC)

    def prune_bookkeeping(connection: Connection) -> None:
        connection.execute(delete(written_batches).where(written_batches.c.written_at < now - _KEEP_BOOKKEEPING))
        connection.execute(delete(token_spending).where(token_spending.c.day < (now - _KEEP_BOOKKEEPING).date()))

    await database.run(prune_bookkeeping)
    if retention:
        expired = [invocations.c.started_at < now - retention]
        while await database.run(lambda connection: delete_invocations(connection, expired, _ROWS_AT_ONCE)):
            pass
