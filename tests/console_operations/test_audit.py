"""The audit log's hash chain, and `verify-audit`."""

import asyncio

import pytest
from click.testing import CliRunner

from console_api.audit.chain import ChainBroken, verify
from console_api.audit.service import AuditLog
from console_api.cli import main
from pulumi_fission.core.errors import FissionError
from tests.console_operations.helpers import ALICE, BOB, count, sql


async def write(database, entries, actor="ann@example.com"):
    log = AuditLog(database)
    for number in range(entries):
        log.record(ALICE if number % 2 else BOB, actor, "function.update", f"f{number}", {"changed": "cöde\0"})
        await log.flush()


async def drop_the_guards(database):
    if database.sqlite_file:
        await sql(database, "DROP TRIGGER audit_log_no_update")
        await sql(database, "DROP TRIGGER audit_log_no_delete")
    else:
        await sql(database, "DROP TRIGGER audit_log_append_only ON audit_log")


async def verify_command(dsn, *arguments):
    return await asyncio.to_thread(CliRunner().invoke, main, ["verify-audit", *arguments], env={"BILLING_DSN": dsn})


async def test_replicas_build_one_chain_that_the_database_will_not_edit(dsn, database, replicas):
    await asyncio.gather(*(write(replicas(dsn), 15) for _ in range(3)))
    for statement in ("UPDATE audit_log SET actor = 'x'", "DELETE FROM audit_log"):
        with pytest.raises(FissionError) as refusal:
            await sql(database, statement)
        assert "append-only" in str(refusal.value.__cause__)
    assert (await database.read(verify)).id == await count(database, table="audit_log") == 45


async def test_every_kind_of_change_fails_verification(database):
    await write(database, 5)
    await drop_the_guards(database)
    columns = "at, namespace, actor, action, target, detail, hash"
    changes = {
        **{
            f"UPDATE audit_log SET {column} = '2020-01-01 00:00:00.000000' WHERE id = 3": "entry 3 was changed"
            for column in [*columns.split(", "), "function_name", "request_id"]
        },
        "DELETE FROM audit_log WHERE id = 1": "entry 1 was removed",
        "DELETE FROM audit_log WHERE id > 3": "from 4 on were removed",
        "DELETE FROM audit_head": "head was removed",
        f"INSERT INTO audit_log (id, {columns}) SELECT 6, {columns} FROM audit_log WHERE id = 5": "entry 6 was added",
    }
    for statement, finding in changes.items():

        def change_and_verify(connection, statement=statement):
            connection.exec_driver_sql(statement)
            return verify(connection)

        with pytest.raises(ChainBroken, match=finding):  # which also rolls the change back
            await database.run(change_and_verify)
    assert (await database.read(verify)).id == 5


async def test_the_command_finds_a_changed_row_and_with_an_earlier_head_a_rewritten_log(dsn, database):
    await write(database, 3)
    intact = await verify_command(dsn)
    assert intact.exit_code == 0 and "3 entries" in intact.output
    head = intact.output.split()[-1]
    await write(database, 1)
    assert (await verify_command(dsn, "--expect", head)).exit_code == 0

    await drop_the_guards(database)
    await sql(database, "UPDATE audit_log SET actor = 'somebody else' WHERE id = 2")
    changed = await verify_command(dsn)
    assert (changed.exit_code, changed.output) == (1, "Error: Audit entry 2 was changed.\n")

    await sql(database, "DELETE FROM audit_log")
    await sql(database, "UPDATE audit_head SET last_id = 0, last_hash = ''")
    await write(database, 4, actor="somebody else")
    rewritten = await verify_command(dsn, "--expect", head)
    assert rewritten.exit_code == 1 and "rewritten" in rewritten.output


async def test_the_command_does_not_call_a_missing_database_intact(tmp_path):
    result = await verify_command(f"sqlite:///{tmp_path}/typo.db")
    assert result.exit_code == 1 and "does not exist" in result.output
    assert not list(tmp_path.iterdir())
