"""Batches of usage rows are stored whole and in order, whatever their size."""

import sqlite3

import pytest

from console_api.usage.rows import InvocationRow, insert_invocations
from tests.console_operations.helpers import ALICE, call, dropped, recorder_for, sql


async def durations(database):
    return [duration for (duration,) in await sql(database, "SELECT duration_ms FROM invocations ORDER BY id")]


async def test_a_batch_of_any_size_is_stored_in_order(database):
    recorder, sizes = recorder_for(database), (1, 3, 512, 1023, 2001)
    for size in sizes:
        for number in range(size):
            call(recorder, duration_ms=number)
        await recorder.flush()
    assert await durations(database) == [number for size in sizes for number in range(size)]


@pytest.mark.parametrize("bad", [{"started_at": float("nan")}, {"request_bytes": 2**70}, {"function": None}])
async def test_a_row_that_cannot_be_stored_is_dropped_alone(database, bad):
    recorder, rejected = recorder_for(database), dropped("rejected")
    for number in range(5):
        call(recorder, duration_ms=number, **bad if number == 2 else {})
    await recorder.flush()
    assert (await durations(database), dropped("rejected")) == ([0, 1, 3, 4], rejected + 1)


async def test_a_sqlite_that_takes_only_999_values_gets_every_row(tmp_path, replicas):
    def insert(connection):
        connection.connection.driver_connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        insert_invocations(connection, [InvocationRow(ALICE, "f", "http", "", "GET", 0, n, 200) for n in range(600)])

    database = replicas(f"sqlite:///{tmp_path}/console.db")
    await database.run(insert)
    assert await durations(database) == list(range(600))
