"""The doctor's check of the database, on SQLite and on a real PostgreSQL."""

import psycopg
import pytest

from console_api.database.migrate import VERSION_TABLE, revisions
from console_api.doctor.database import check_database
from console_api.settings import ConsoleSettings
from tests.console_operations.helpers import sql

GRAFANA = {"grafana_internal_url": "http://grafana"}


async def check(dsn, **settings):
    return ": ".join(await check_database(ConsoleSettings(billing_dsn=dsn, **settings)))


async def test_the_revision_is_reported_and_nothing_is_migrated(dsn, database):
    for _ in range(2):
        found = await check(dsn)
        assert found.startswith("ok") and found.endswith("The console will make its tables.")
    head, *_, first = revisions()
    for revision, says in ((head, f"revision {head}."), (first, f"migrate it to {head}."), ("9999", "can use.")):
        await sql(database, f"UPDATE {VERSION_TABLE} SET version_num = '{revision}'")
        found = await check(dsn)
        assert found.startswith("ok") and found.endswith(says)


async def test_sqlite_needs_a_folder_a_sound_file_and_no_grafana(tmp_path):
    (tmp_path / "file").write_text("not a database, though long enough to have a header")
    assert (await check(f"sqlite:///{tmp_path}/file/console.db")).startswith("failed: The console cannot write")
    assert (await check(f"sqlite:///{tmp_path}/file")).startswith("failed: SQLite cannot read")
    assert (await check(f"sqlite:///{tmp_path}/new.db", **GRAFANA)).startswith("failed: Grafana stays off")


@pytest.mark.slow
async def test_a_wrong_password_is_not_printed(postgres):
    found = await check(postgres.new_database().replace("db-s3cret", "wr0ng-s3cret"))
    assert found.startswith("failed") and "authentication failed" in found and "s3cret" not in found


@pytest.mark.slow
async def test_a_user_that_may_not_migrate_or_write_is_told_what_to_grant(postgres, replicas):
    owner = postgres.new_database()
    name = owner.rpartition("/")[2]
    guest = owner.replace(f"//{name}", f"//{name}_guest")
    assert (await check(owner, **GRAFANA)).startswith("ok")
    assert "read-only" in await check(f"{owner}?options=-cdefault_transaction_read_only%3Don")
    assert "names no schema" in await check(f"{owner}?options=-csearch_path%3Dnowhere")
    with psycopg.connect(owner, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {name}_guest LOGIN PASSWORD 'db-s3cret'")
        connection.execute("CREATE TABLE invocations (namespace text, function_name text, started_at timestamptz)")
        found = await check(guest, **GRAFANA)
        assert found.startswith("failed")
        assert all(fix in found for fix in ("GRANT CREATE ON SCHEMA", "invocations OWNER TO", "CREATEROLE"))

        await sql(replicas(owner), "SELECT 1")
        connection.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {name}_guest")
        assert "lacks USAGE on forwarded_calls_id_seq." in await check(guest)
        connection.execute(f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {name}_guest")
        connection.execute(f"REVOKE INSERT, DELETE ON audit_log FROM {name}_guest")
        assert "lacks INSERT on audit_log." in await check(guest)
        connection.execute(f"GRANT INSERT ON audit_log TO {name}_guest")
        assert (await check(guest)).startswith("ok")
