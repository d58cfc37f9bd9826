"""Rows of `invocations`, and the fastest way to insert many."""

import json
import sqlite3
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import Literal, NamedTuple, cast

from sqlalchemy import Connection, text

TriggerType = Literal["http", "cron", "console", "event"]
Change = Literal["create", "update", "clone", "delete"]
SentTo = Literal["function", "route"]


class InvocationRow(NamedTuple):
    """One row of `invocations`: a call of a function, or a change to one."""

    namespace: str
    function_name: str
    trigger_type: str
    route: str
    http_method: str
    started_at: float
    duration_ms: int
    status_code: int
    cold_start: bool | None = None
    request_bytes: int = 0
    response_bytes: int = 0
    error_msg: str = ""
    recorded_by: str = "console"
    event_type: str = "invoke"
    sent_to: SentTo | None = None
    """The kind of router path that the console called, if any. It is not a column: it corrects the router's count."""


_COLUMNS = InvocationRow._fields[: InvocationRow._fields.index("sent_to")]
_POSTGRES_VALUES = {
    "started_at": "to_timestamp(CAST({} AS float8))",
    "duration_ms": "CAST({} AS bigint)",
    "status_code": "CAST({} AS integer)",
    "cold_start": "CAST({} AS boolean)",
    "request_bytes": "CAST({} AS bigint)",
    "response_bytes": "CAST({} AS bigint)",
}
_SQLITE_VALUES = {"started_at": "strftime('%Y-%m-%d %H:%M:%f000', {}, 'unixepoch')"}


def _row(values: dict[str, str], element: str) -> str:
    return ", ".join(values.get(name, "{}").format(element.format(index)) for index, name in enumerate(_COLUMNS))


_INSERT = f"INSERT INTO invocations ({', '.join(_COLUMNS)})"
_POSTGRES_INSERT = text(
    f"{_INSERT} SELECT {_row(_POSTGRES_VALUES, 'r ->> {}')} FROM jsonb_array_elements(CAST(:rows AS jsonb)) r"
)
_SQLITE_ROW = f"({_row(_SQLITE_VALUES, '?')})"
_SQLITE_MAX_ROWS = 512
_column_values = itemgetter(slice(len(_COLUMNS)))


def insert_invocations(connection: Connection, rows: Sequence[InvocationRow]) -> None:
    # Few statements: one for each row would keep taking the interpreter lock from the gateway.
    if connection.dialect.name == "postgresql":
        connection.execute(_POSTGRES_INSERT, {"rows": json.dumps(rows, allow_nan=False)})
    else:
        _insert_into_sqlite(connection, rows)


def _insert_into_sqlite(connection: Connection, rows: Sequence[InvocationRow]) -> None:
    """Bind the values, since SQLite would spend more on reading JSON than on storing it."""
    driver = cast("sqlite3.Connection", connection.connection.driver_connection)
    most = min(_SQLITE_MAX_ROWS, driver.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // len(_COLUMNS))
    start = 0
    while left := len(rows) - start:
        # A power of two, so that a few prepared statements serve every batch.
        count = 1 << (min(left, most).bit_length() - 1)
        values = tuple(chain.from_iterable(map(_column_values, rows[start : start + count])))
        connection.exec_driver_sql(f"{_INSERT} VALUES {', '.join([_SQLITE_ROW] * count)}", values)
        start += count
