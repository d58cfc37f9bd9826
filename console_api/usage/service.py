"""Builds reports on a tenant's calls. Each reads one range of one index, so older history costs nothing."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Connection, case, cast, extract, func, literal_column, select

from console_api.database import Database
from console_api.database.tables import invocations
from console_api.usage.schemas import Call, FunctionUsage, Usage, UsageSeries, UsageTotals
from pulumi_fission.core.durations import parse_duration
from pulumi_fission.core.errors import InvalidInput

_STEPS_S = (10, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400)
_DEFAULT_POINTS = 60
_LONGEST_WINDOW = timedelta(days=366)
_MAX_STEPS = 500


@dataclass(frozen=True)
class Selection:
    """Which of a tenant's calls a report covers."""

    namespace: str
    function: str | None = None
    trigger_type: str | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        row = invocations.c
        # Rows from before `event_type` existed are all calls.
        conditions = [row.namespace == self.namespace, func.coalesce(row.event_type, "invoke") == "invoke"]
        if self.function:
            conditions.append(row.function_name == self.function)
        if self.trigger_type:
            conditions.append(row.trigger_type == self.trigger_type)
        return conditions


@dataclass
class _Histogram:
    calls: int = 0
    errors: int = 0
    durations: Counter[int] = field(default_factory=Counter)

    def add(self, duration_ms: int | None, calls: int, errors: int) -> None:
        self.calls += calls
        self.errors += errors
        if duration_ms is not None:
            self.durations[duration_ms] += calls

    def percentile(self, percent: int) -> int | None:
        rank = math.ceil(self.durations.total() * percent / 100)
        for duration_ms in sorted(self.durations):
            rank -= self.durations[duration_ms]
            if rank <= 0:
                return duration_ms
        return None

    def figures(self) -> dict[str, Any]:
        """The fields that UsageTotals and UsageSeries share."""
        percentiles = {f"p{percent}_ms": self.percentile(percent) for percent in (50, 95, 99)}
        return {"calls": self.calls, "errors": self.errors, **percentiles}


@dataclass
class _Timeline:
    whole: _Histogram = field(default_factory=_Histogram)
    steps: dict[int, _Histogram] = field(default_factory=lambda: defaultdict(_Histogram))
    last_call_at: datetime | None = None

    def totals(self) -> UsageTotals:
        return UsageTotals(**self.whole.figures(), last_call_at=self.last_call_at)

    def series(self, numbers: range) -> UsageSeries:
        no_calls = _Histogram().figures()
        steps = [self.steps[number].figures() if number in self.steps else no_calls for number in numbers]
        return UsageSeries(**{name: [step[name] for step in steps] for name in no_calls})


def parse_period(name: str, text: str) -> timedelta:
    try:
        duration = parse_duration(text)
    except ValueError as error:
        raise InvalidInput(f"{name}: {error}.") from None
    if duration > _LONGEST_WINDOW:
        raise InvalidInput(f"{name}: at most {_LONGEST_WINDOW.days}d.")
    return duration


async def read_usage(database: Database, selection: Selection, window: timedelta, step: str | None) -> Usage:
    step_s = max(round(parse_period("step", step).total_seconds()), 1) if step else default_step(window)
    if window.total_seconds() / step_s > _MAX_STEPS:
        raise InvalidInput(f"step: the window would have over {_MAX_STEPS} steps. Use a longer step.")
    end = datetime.now(UTC)
    return await database.read_for(selection.namespace, report, selection, end - window, end, step_s)


async def read_calls(database: Database, selection: Selection, window: timedelta, limit: int) -> list[Call]:
    return await database.read_for(selection.namespace, recent_calls, selection, datetime.now(UTC) - window, limit)


def default_step(window: timedelta) -> int:
    shortest = window.total_seconds() / _DEFAULT_POINTS
    return next((step for step in _STEPS_S if step >= shortest), 86400 * math.ceil(shortest / 86400))


def report(connection: Connection, selection: Selection, start: datetime, end: datetime, step_s: int) -> Usage:
    row = invocations.c
    query = (
        select(
            row.function_name,
            (_epoch_seconds(connection) // step_s).label("step"),
            _rounded_duration().label("rounded_ms"),
            func.count(),
            func.count(case((row.status_code >= 400, 1))),
            func.max(row.started_at),
        )
        .where(*selection.conditions(), row.started_at >= start, row.started_at < end)
        .group_by(row.function_name, literal_column("step"), literal_column("rounded_ms"))
    )
    everything, by_function = _Timeline(), defaultdict[str, _Timeline](_Timeline)
    for name, step, duration_ms, calls, errors, latest in connection.execute(query):
        for timeline in (everything, by_function[name]):
            timeline.whole.add(duration_ms, calls, errors)
            timeline.steps[step].add(duration_ms, calls, errors)
            timeline.last_call_at = max(timeline.last_call_at or latest, latest)
    numbers = range(int(start.timestamp()) // step_s, math.ceil(end.timestamp() / step_s))
    busiest_first = sorted(by_function.items(), key=lambda item: (-item[1].whole.calls, item[0]))
    return Usage(
        start=start,
        end=end,
        step_seconds=step_s,
        times=[datetime.fromtimestamp(number * step_s, UTC) for number in numbers],
        totals=everything.totals(),
        series=everything.series(numbers),
        functions=[
            FunctionUsage(name=name, totals=timeline.totals(), series=timeline.series(numbers))
            for name, timeline in busiest_first
        ],
    )


def recent_calls(connection: Connection, selection: Selection, since: datetime, limit: int) -> list[Call]:
    row = invocations.c
    columns = [cast(row[name], BigInteger) if name == "duration_ms" else row[name] for name in Call.model_fields]
    query = select(*columns).where(*selection.conditions(), row.started_at >= since)
    rows = connection.execute(query.order_by(row.started_at.desc()).limit(limit))
    return [Call.model_validate(dict(zip(Call.model_fields, values, strict=True))) for values in rows]


def _epoch_seconds(connection: Connection) -> ColumnElement[int]:
    started_at = invocations.c.started_at
    if connection.dialect.name == "postgresql":
        return cast(func.floor(extract("epoch", started_at)), BigInteger)
    return cast(func.strftime("%s", func.substr(started_at, 1, 19)), BigInteger)


def _rounded_duration() -> ColumnElement[Any]:
    """Round durations to two significant digits, so that the result is a small histogram for any number of calls."""
    exact = cast(invocations.c.duration_ms, BigInteger)
    digits = [(exact < 100 * unit, (exact + unit // 2) // unit * unit) for unit in (10, 100, 1000)]
    return case((exact < 100, exact), *digits, else_=(exact + 5000) // 10000 * 10000)
