"""Keeps a call from being recorded twice, by subtracting the console's own calls from the router's counts.

The router counts every call, including those that the console forwarded and has already recorded. So each batch of the
console's rows also stores forwarded counts. The two arrive at different times. A router count waits one round for its
forwarded count, and a forwarded count waits one round for the router's. One that comes later still (a long response, an
outage) deletes the rows that were made from the router's count.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, delete, insert, literal_column, select

from console_api.database.tables import forwarded_calls, invocations
from console_api.usage.rows import InvocationRow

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


class RouterCount(BaseModel):
    """Calls that the router counted between two readings."""

    series: Series
    calls: int
    mean_ms: int
    since: float
    seen_at: float


class ForwardedCount(BaseModel):
    """Calls that the console forwarded to the router.

    `status_code` is None where the console made up the status, as for a timeout, since the router's is then unknown.
    """

    namespace: str
    function_name: str
    routed: bool
    http_method: str
    status_code: int | None
    calls: int
    first_started: float
    rounds_waited: int = 0


class DeduplicationState(BaseModel):
    """The last readings, and the counts that still wait for a match.

    It is stored as JSON with the job's lease, so that it changes together with the rows that it accounts for.
    """

    began: float
    readings: dict[str, Reading] = {}
    counted: list[RouterCount] = []
    forwarded: list[ForwardedCount] = []
    # See Attribution.
    matched_runs: dict[str, float] = {}
    matching_since: float | None = None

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
                    RouterCount(series=series, calls=new, mean_ms=mean_ms, since=since, seen_at=reading.seen_at)
                )

    def subtract_forwarded(self, connection: Connection, *, read_every_router: bool) -> None:
        fresh = connection.execute(delete(forwarded_calls).returning(forwarded_calls)).mappings()
        forwarded_counts = _merge([*self.forwarded, *(ForwardedCount.model_validate(dict(row)) for row in fresh)])
        candidates: dict[tuple[str, str, bool, str], list[RouterCount]] = defaultdict(list)
        for counted in self.counted:
            namespace, function_name, path, method, _ = counted.series
            candidates[namespace, function_name, bool(path), method].append(counted)
        for sent in sorted(forwarded_counts, key=lambda sent: sent.status_code is None):
            matching = candidates[sent.namespace, sent.function_name, sent.routed, sent.http_method]
            if sent.status_code is None:
                matching = sorted(matching, key=lambda counted: _LIKELIEST_FIRST.get(counted.series.status_code, 3))
            for counted in matching:
                if sent.status_code in (None, counted.series.status_code):
                    both = min(sent.calls, counted.calls)
                    sent.calls -= both
                    counted.calls -= both
            if sent.calls and not sent.rounds_waited:
                sent.calls -= _delete_router_rows(connection, sent)
            sent.rounds_waited += read_every_router
        self.counted = [counted for counted in self.counted if counted.calls]
        # A forwarded call that a later reading lacks was never counted: the router restarted, say.
        self.forwarded = [sent for sent in forwarded_counts if sent.calls and sent.rounds_waited < 2]

    def forget_matched_runs(self, longest_call_s: float) -> None:
        """Drop those that are too old to be matched with any call that is still to be attributed."""
        times = [*(each.since for each in self.counted), *(each.seen_at for each in self.readings.values())]
        oldest = min(times, default=0) - longest_call_s
        self.matched_runs = {version: run for version, run in self.matched_runs.items() if run >= oldest}

    def pop_older_than(self, seen_before: float) -> list[RouterCount]:
        older = [counted for counted in self.counted if counted.seen_at < seen_before]
        self.counted = [counted for counted in self.counted if counted.seen_at >= seen_before]
        return older


def store_forwarded_counts(connection: Connection, rows: Sequence[InvocationRow]) -> None:
    starts: dict[tuple[str, str, bool, str, int | None], list[float]] = defaultdict(list)
    for row in rows:
        if row.sent_to:
            status = None if row.error_msg else row.status_code
            starts[row.namespace, row.function_name, row.sent_to == "route", row.http_method, status].append(
                row.started_at
            )
    names = ("namespace", "function_name", "routed", "http_method", "status_code")
    forwarded_counts = [
        {**dict(zip(names, key, strict=True)), "calls": len(times), "first_started": min(times)}
        for key, times in starts.items()
    ]
    if forwarded_counts:
        connection.execute(insert(forwarded_calls), forwarded_counts)


def delete_invocations(connection: Connection, conditions: Sequence[ColumnElement[bool]], limit: int) -> int:
    """Deletes at most `limit` matching rows, and returns how many."""
    address: ColumnElement[Any] = literal_column("ctid" if connection.dialect.name == "postgresql" else "rowid")
    chosen = select(address).select_from(invocations).where(*conditions).limit(limit).correlate(None)
    # The conditions again, since each partition of an inherited table numbers its rows by itself.
    return connection.execute(delete(invocations).where(address.in_(chosen), *conditions)).rowcount


def _delete_router_rows(connection: Connection, sent: ForwardedCount) -> int:
    row = invocations.c
    conditions = [
        row.namespace == sent.namespace,
        row.started_at >= datetime.fromtimestamp(sent.first_started - _CLOCK_SKEW_S, UTC),
        row.function_name == sent.function_name,
        row.recorded_by == "router",
        row.http_method == sent.http_method,
        row.route != "" if sent.routed else row.route == "",
    ]
    if sent.status_code is not None:
        conditions.append(row.status_code == sent.status_code)
    # Beside a watch trigger, a schedule has only as many rows as it had runs, so the surplus is among the others.
    deleted = delete_invocations(connection, [*conditions, row.trigger_type != "cron"], sent.calls)
    return deleted + (delete_invocations(connection, conditions, sent.calls - deleted) if deleted < sent.calls else 0)


def _merge(forwarded_counts: Iterable[ForwardedCount]) -> list[ForwardedCount]:
    merged: dict[tuple[object, ...], ForwardedCount] = {}
    for sent in forwarded_counts:
        key = (sent.namespace, sent.function_name, sent.routed, sent.http_method, sent.status_code, sent.rounds_waited)
        if (first := merged.setdefault(key, sent)) is not sent:
            first.calls += sent.calls
            first.first_started = min(first.first_started, sent.first_started)
    return list(merged.values())


def _by_series(reading: Reading) -> dict[Series, tuple[int, float]]:
    return {series: (calls, seconds) for series, calls, seconds in reading.counters}


def _was_reset(previous: Reading, reading: Reading) -> bool:
    # A process's start time is derived from the boot time, which moves a little when the clock is adjusted.
    if previous.started and reading.started and abs(previous.started - reading.started) > _CLOCK_SKEW_S:
        return True
    now = _by_series(reading)
    return any(now.get(series, (0, 0.0))[0] < calls for series, calls, _ in previous.counters)
