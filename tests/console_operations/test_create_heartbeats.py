"""The rows by which a running create shows that it is alive, on both databases."""

from datetime import UTC, datetime
from functools import partial

from sqlalchemy import insert, select

from console_api.database.tables import jobs
from console_api.functions.repeats import _count_up


async def test_a_create_counts_up_and_clears_away_only_the_rows_of_old_creates(database):
    old = [{"name": name, "turn": 7, "due_at": datetime(2020, 1, 1, tzinfo=UTC)} for name in ("create:old", "other")]
    await database.run(lambda connection: connection.execute(insert(jobs), old))
    for job in ("create:a", "create:b", "create:a"):
        await database.run(partial(_count_up, job))
    rows = await database.read(lambda connection: connection.execute(select(jobs.c.name, jobs.c.turn)).all())
    assert dict(rows) == {"create:a": 2, "create:b": 1, "other": 7}
