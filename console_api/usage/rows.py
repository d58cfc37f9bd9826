"""Rows of `invocations`, and the fastest way to insert many."""

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple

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


def _statement(values: dict[str, str], element: str, source: str) -> str:
    selected = (values.get(name, "{}").format(element.format(index)) for index, name in enumerate(_COLUMNS))
    return f"INSERT INTO invocations ({', '.join(_COLUMNS)}) SELECT {', '.join(selected)} FROM {source}"


_INSERT = {
    "postgresql": text(_statement(_POSTGRES_VALUES, "r ->> {}", "jsonb_array_elements(CAST(:rows AS jsonb)) r")),
    "sqlite": text(_statement(_SQLITE_VALUES, "json_extract(value, '$[{}]')", "json_each(:rows)")),
}


def insert_invocations(connection: Connection, rows: Sequence[InvocationRow]) -> None:
    # One JSON parameter: binding row by row would keep taking the interpreter lock from the gateway.
    connection.execute(_INSERT[connection.dialect.name], {"rows": json.dumps(rows, allow_nan=False)})
