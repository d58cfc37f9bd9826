"""Finds the calls that the router counted and the console did not forward.

The router counts every call, the console's too. So each batch of the console's rows also notes what it forwarded,
and the two cancel out. They arrive at different times: a router count waits a round for its note, a note waits a
round for its count, and a note that comes later still (a long response, an outage) takes the router's row back.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, delete, insert, literal_column, select

from console_api.database.tables import forwarded_calls, invocations
from console_api.usage.rows import Invocation

_CLOCK_SKEW_S = 2
# How the router counts a call that the console gave up on: the client left, or it gave up too.
_LIKELIEST_FIRST = {499: 0, 504: 1, 502: 2}


class Series(NamedTuple):
    """The labels of one of the router's counters. `path` is empty for calls to /fission-function/."""

    namespace: str
    function_name: str
    path: str
    http_method: str
    status_code: int


class Reading(BaseModel):
    """One router process's counters: (series, calls, seconds spent)."""

    started: float | None = None
    counters: list[tuple[Series, int, float]] = []
    seen_at: float = 0


class Counted(BaseModel):
    """Calls that the router counted between two readings."""

    series: Series
    calls: int
    mean_ms: int
    since: float
    seen_at: float


class Forwarded(BaseModel):
    """Calls that the console forwarded. Its own status, such as a timeout's, says nothing of the router's: None."""

    namespace: str
    function_name: str
    routed: bool
    http_method: str
    status_code: int | None
    calls: int
    first_started: float
    rounds_waited: int = 0


class Ledger(BaseModel):
    """Stored with the job's turn, so that it changes together with the rows it accounts for."""

    began: float
    readings: dict[str, Reading] = {}
    counted: list[Counted] = []
    forwarded: list[Forwarded] = []

    def add_reading(self, source: str, reading: Reading) -> None:
        previous = self.readings.get(source)
        self.readings[source] = reading
        if previous is None and (reading.started is None or reading.started < self.began):
            return  # What a router counted before the console first looked is not known to be unrecorded.
        before = {} if previous is None or _was_reset(previous, reading) else _by_series(previous)
        since = previous.seen_at if previous else reading.started or reading.seen_at
        for series, calls, seconds in reading.counters:
            calls_before, seconds_before = before.get(series, (0, 0.0))
            if (new := calls - calls_before) > 0:
                mean_ms = round(max(seconds - seconds_before, 0) * 1000 / new)
                self.counted.append(
                    Counted(series=series, calls=new, mean_ms=mean_ms, since=since, seen_at=reading.seen_at)
                )

    def cancel_out(self, connection: Connection, *, read_every_router: bool) -> None:
        fresh = connection.execute(delete(forwarded_calls).returning(forwarded_calls)).mappings()
        notes = _merged([*self.forwarded, *(Forwarded.model_validate(dict(row)) for row in fresh)])
        candidates: dict[tuple[str, str, bool, str], list[Counted]] = defaultdict(list)
        for counted in self.counted:
            namespace, function_name, path, method, _ = counted.series
            candidates[namespace, function_name, bool(path), method].append(counted)
        for note in sorted(notes, key=lambda note: note.status_code is None):
            matching = candidates[note.namespace, note.function_name, note.routed, note.http_method]
            if note.status_code is None:
                matching = sorted(matching, key=lambda counted: _LIKELIEST_FIRST.get(counted.series.status_code, 3))
            for counted in matching:
                if note.status_code in (None, counted.series.status_code):
                    both = min(note.calls, counted.calls)
                    note.calls -= both
                    counted.calls -= both
            if note.calls and not note.rounds_waited:
                note.calls -= _take_back(connection, note)
            note.rounds_waited += read_every_router
        self.counted = [counted for counted in self.counted if counted.calls]
        # A note that outlives a reading begun after it was written was never counted: the router restarted, say.
        self.forwarded = [note for note in notes if note.calls and note.rounds_waited < 2]

    def take_settled(self, seen_before: float) -> list[Counted]:
        settled = [counted for counted in self.counted if counted.seen_at < seen_before]
        self.counted = [counted for counted in self.counted if counted.seen_at >= seen_before]
        return settled


def note_forwarded(connection: Connection, rows: Sequence[Invocation]) -> None:
    starts: dict[tuple[str, str, bool, str, int | None], list[float]] = defaultdict(list)
    for row in rows:
        if row.sent_to:
            status = None if row.error_msg else row.status_code
            starts[row.namespace, row.function_name, row.sent_to == "route", row.http_method, status].append(
                row.started_at
            )
    names = ("namespace", "function_name", "routed", "http_method", "status_code")
    notes = [
        {**dict(zip(names, key, strict=True)), "calls": len(times), "first_started": min(times)}
        for key, times in starts.items()
    ]
    if notes:
        connection.execute(insert(forwarded_calls), notes)


def delete_invocations(connection: Connection, conditions: Sequence[ColumnElement[bool]], limit: int) -> int:
    """Deletes at most `limit` matching rows, and returns how many."""
    address: ColumnElement[Any] = literal_column("ctid" if connection.dialect.name == "postgresql" else "rowid")
    chosen = select(address).select_from(invocations).where(*conditions).limit(limit).correlate(None)
    # The conditions again, since each partition of an inherited table numbers its rows by itself.
    return connection.execute(delete(invocations).where(address.in_(chosen), *conditions)).rowcount


def _take_back(connection: Connection, note: Forwarded) -> int:
    row = invocations.c
    conditions = [
        row.namespace == note.namespace,
        row.started_at >= datetime.fromtimestamp(note.first_started - _CLOCK_SKEW_S, UTC),
        row.function_name == note.function_name,
        row.recorded_by == "router",
        row.http_method == note.http_method,
        row.route != "" if note.routed else row.route == "",
    ]
    if note.status_code is not None:
        conditions.append(row.status_code == note.status_code)
    return delete_invocations(connection, conditions, note.calls)


def _merged(notes: Iterable[Forwarded]) -> list[Forwarded]:
    merged: dict[tuple[object, ...], Forwarded] = {}
    for note in notes:
        key = (note.namespace, note.function_name, note.routed, note.http_method, note.status_code, note.rounds_waited)
        if (first := merged.setdefault(key, note)) is not note:
            first.calls += note.calls
            first.first_started = min(first.first_started, note.first_started)
    return list(merged.values())


def _by_series(reading: Reading) -> dict[Series, tuple[int, float]]:
    return {series: (calls, seconds) for series, calls, seconds in reading.counters}


def _was_reset(previous: Reading, reading: Reading) -> bool:
    # A process's start time is derived from the boot time, which moves a little when the clock is adjusted.
    if previous.started and reading.started and abs(previous.started - reading.started) > _CLOCK_SKEW_S:
        return True
    now = _by_series(reading)
    return any(now.get(series, (0, 0.0))[0] < calls for series, calls, _ in previous.counters)
