"""The database on SQLite and PostgreSQL: migrations, batched writes, outages and retention."""

import asyncio
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import aclosing, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from pydantic import ValidationError

from console_api.assist.budget import TokenBudget
from console_api.audit.chain import verify
from console_api.database import Database, DatabaseSettings, tables
from console_api.database.dsn import parse_dsn
from console_api.database.migrate import VERSION_TABLE
from console_api.usage.deduplication import DeduplicationState
from console_api.usage.retention import prune
from console_api.usage.service import Selection, recent_calls, report
from pulumi_fission.core.errors import Unreachable
from tests.console_operations.helpers import ALICE, BOB, call, count, dropped, recorder_for, sql
from tests.console_operations.postgres import free_port

OPEN_ON_SIGNAL = """
import asyncio, sys
import console_api.database.migrate
from console_api.database import Database, DatabaseSettings
database = Database(DatabaseSettings(billing_dsn=sys.argv[1]))
print(flush=True), input()
asyncio.run(database.read(lambda connection: None))
"""

INHERITED = """
CREATE TABLE invocations (
    id SERIAL PRIMARY KEY, namespace VARCHAR(63) NOT NULL, function_name VARCHAR(63) NOT NULL,
    trigger_type VARCHAR(16) NOT NULL, route VARCHAR(20), http_method VARCHAR(10), started_at TIMESTAMP NOT NULL,
    duration_ms DOUBLE PRECISION NOT NULL, status_code SMALLINT, cold_start BOOLEAN NOT NULL DEFAULT false,
    request_bytes INT, response_bytes INT, error_msg TEXT, cost NUMERIC NOT NULL DEFAULT 0
);
INSERT INTO invocations (namespace, function_name, trigger_type, started_at, duration_ms, status_code)
VALUES ('fission-aaaaaaaaaaaaaaaa', 'old', 'http', now() AT TIME ZONE 'UTC' - interval '5 minutes', 41.6, 500)
"""


async def last_hour(database):
    now = datetime.now(UTC)
    return await database.read(lambda c: report(c, Selection(ALICE), now - timedelta(hours=1), now, 60))


@pytest.mark.parametrize(
    "text",
    [
        "postgres://u:p%40ss@db:5433/billing",
        "PostgreSQL+psycopg://u:p%40ss@db:5433/billing\n",
        "host=db port=5433 user=u password='p@ss' dbname=billing",
    ],
)
def test_dsn_is_read_in_every_usual_spelling(text):
    assert parse_dsn(text) == {"host": "db", "port": "5433", "user": "u", "password": "p@ss", "dbname": "billing"}


def test_the_default_is_a_sqlite_file(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert parse_dsn("") == tmp_path / "fission-console" / "console.db"


def test_a_bad_dsn_is_refused_without_repeating_its_password():
    with pytest.raises(ValidationError, match="not a connection string") as refusal:
        DatabaseSettings(billing_dsn="mysql://u:hunter2@db/billing")
    assert "hunter2" not in str(refusal.value)


async def test_replicas_that_start_together_migrate_once_to_the_declared_schema(dsn, database):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "bufsize": 0}
    processes = [subprocess.Popen([sys.executable, "-c", OPEN_ON_SIGNAL, dsn], **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    assert await count(database, table="audit_head") == 1
    assert [(process.communicate(timeout=120)[0], process.returncode) for process in processes] == [(b"", 0)] * 2

    def differences(connection):
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        return compare_metadata(context, tables.metadata)

    assert await database.read(differences) == []


async def test_a_new_sqlite_file_that_another_process_is_writing_is_waited_for(tmp_path, replicas, monkeypatch):
    database = replicas(f"sqlite:///{tmp_path}/new.db")
    with closing(sqlite3.connect(tmp_path / "new.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as patch, pytest.raises(Unreachable):
            patch.setattr("console_api.database.service._STATEMENT_TIMEOUT_S", 0.1)
            await count(database)
        waiting = asyncio.create_task(count(database))
        await asyncio.wait([waiting], timeout=0.3)
        assert not waiting.done()
    assert await waiting == 0
    assert await sql(database, "PRAGMA journal_mode") == [("wal",)]


async def test_a_console_runs_on_a_newer_consoles_schema(dsn, replicas):
    await sql(replicas(dsn), f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    assert await count(replicas(dsn)) == 0


async def test_an_inherited_table_keeps_its_rows_and_takes_new_ones(postgres, replicas):
    dsn = postgres.new_database()
    with psycopg.connect(dsn) as connection:
        connection.execute(INHERITED)
    database = replicas(dsn)
    recorder, rejected = recorder_for(database), dropped("rejected")
    for route in ["/a", "/b", "/longer-than-the-old-column-allows", "/c"]:
        call(recorder, route=route)
    await recorder.flush()

    usage = await last_hour(database)
    assert [(f.name, f.totals.calls, f.totals.errors, f.totals.p50_ms) for f in usage.functions] == [
        ("hello", 3, 0, 12),
        ("old", 1, 1, 42),
    ]
    assert dropped("rejected") == rejected + 1
    calls = await database.read(lambda c: recent_calls(c, Selection(ALICE), usage.start, 10))
    assert abs(calls[-1].started_at.timestamp() - (time.time() - 300)) < 120


async def test_a_batch_whose_reply_was_lost_is_not_written_twice(database, monkeypatch):
    recorder, commit = recorder_for(database), database.run

    async def commit_and_lose_the_reply(work):
        await commit(work)
        raise Unreachable("the connection broke")

    for _ in range(5):
        call(recorder)
    with monkeypatch.context() as patch, pytest.raises(Unreachable):
        patch.setattr(database, "run", commit_and_lose_the_reply)
        await recorder.flush()
    call(recorder)
    await recorder.flush()
    assert await count(database) == 6
    assert await sql(database, "SELECT sum(calls) FROM forwarded_calls") == [(6,)]


async def test_the_buffer_is_bounded_and_what_is_lost_is_counted(replicas):
    nobody_listens = f"postgres://u:p@127.0.0.1:{free_port()}/billing"
    recorder = recorder_for(replicas(nobody_listens, database_buffer_rows=10, database_flush_timeout="300ms"))
    full, at_shutdown = dropped("full"), dropped("shutdown")
    async with recorder.running():
        for _ in range(25):
            call(recorder)
    assert (dropped("full") - full, dropped("shutdown") - at_shutdown) == (15, 10)


async def test_shutdown_flushes_every_field_as_it_was_given(database):
    recorder = recorder_for(database)
    started = datetime(2026, 3, 1, 12, 0, 59, 250000, UTC)
    text = "'); DROP TABLE invocations; -- :rows %s é\0\ud800"
    async with recorder.running():
        await asyncio.sleep(0)
        fields = {"cold_start": True, "request_bytes": 2**33, "response_bytes": 7, "status_code": 504}
        call(recorder, trigger="event", started_at=started.timestamp(), route=text, error_msg=text, **fields)
        recorder.record_change(ALICE, "hello", "clone")
    (stored,) = await database.read(lambda c: recent_calls(c, Selection(ALICE), started, 10))
    kept = "'); DROP TABLE invocations; -- :rows %s é\ufffd?"
    assert stored.model_dump() == {
        "function_name": "hello",
        "trigger_type": "event",
        "route": kept,
        "http_method": "POST",
        "started_at": started,
        "duration_ms": 12,
        "error_msg": kept,
        "recorded_by": "console",
        **fields,
    }
    assert await count(database, "event_type = 'clone' AND trigger_type = 'console'") == 1


async def test_retention_deletes_only_what_is_older_however_many_replicas_try(dsn, database, replicas):
    recorder = recorder_for(database)
    for days in [31] * 6000 + [29] * 3:
        call(recorder, started_at=time.time() - days * 86400)
    await recorder.flush()
    await prune(database, None)
    assert await count(database) == 6003
    await sql(database, "DELETE FROM console_jobs")
    await asyncio.gather(prune(database, timedelta(days=30)), prune(replicas(dsn), timedelta(days=30)))
    assert await count(database) == 3


async def test_replicas_share_one_token_budget(dsn, replicas):
    budgets = [TokenBudget(replicas(dsn)) for _ in range(2)]
    asked = await asyncio.gather(*(budget.reserve(ALICE, 30, 100) for budget in budgets * 4))
    granted = [reservation for reservation in asked if reservation]
    assert len(granted) == 3
    await budgets[0].settle(granted[0], 5)
    assert [await budgets[1].spent(ALICE), await budgets[1].spent(BOB)] == [65, 0]
    assert await budgets[1].reserve(ALICE, 35, 100)


async def test_a_database_of_the_first_release_opens_whole(tmp_path, replicas):
    with sqlite3.connect(tmp_path / "old.db") as connection:
        connection.executescript((Path(__file__).with_name("fixtures") / "console-0.1.sql").read_text())
    connection.close()
    database = replicas(f"sqlite:///{tmp_path}/old.db")

    day = datetime(2026, 1, 5, tzinfo=UTC)
    usage = await database.read(lambda c: report(c, Selection(ALICE), day, day + timedelta(days=1), 3600))
    assert (usage.totals.calls, usage.totals.errors, usage.totals.p99_ms) == (3, 1, 900)
    assert (await database.read(verify)).id == 2
    ((state,),) = await sql(database, "SELECT state FROM console_jobs WHERE name = 'router-calls'")
    deduplication = DeduplicationState.model_validate_json(state)
    assert (len(deduplication.readings), deduplication.counted[0].calls, deduplication.forwarded[0].calls) == (1, 2, 1)
    added_since = {tables.sign_in_sessions, tables.api_tokens}
    for table in tables.metadata.sorted_tables:
        rows = await database.read(lambda c, table=table: c.execute(table.select()).all())
        assert bool(rows) is (table not in added_since), table.name


async def test_one_tenants_slow_reports_leave_readers_for_the_others(tmp_path):
    done = threading.Event()
    async with aclosing(Database(DatabaseSettings(billing_dsn=f"sqlite:///{tmp_path / 'console.db'}"))) as database:
        slow = asyncio.gather(*(database.read_for(ALICE, lambda _: done.wait(60)) for _ in range(10)))
        await asyncio.sleep(0)
        await database.read_for(BOB, lambda _: done.set())
        assert await slow == [True] * 10
