"""Builds reports on a tenant's calls. Each reads one range of one index, so older history costs nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, case, cast, extract, func, literal, literal_column, select

from console_api.database import Database
from console_api.database.tables import invocations
from console_api.usage.lifetimes import CREATION_SLACK, Created, beginnings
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
    created: Created | None = None

    def conditions(self, connection: Connection) -> list[ColumnElement[bool]]:
        row = invocations.c
        # Rows from before `event_type` existed are all calls.
        conditions = [row.namespace == self.namespace, func.coalesce(row.event_type, "invoke") == "invoke"]
        if self.function:
            conditions.append(row.function_name == self.function)
            if began := beginnings(connection, self.namespace, self.created or {}).get(self.function):
                conditions.append(row.started_at >= began)
        if self.trigger_type:
            conditions.append(row.trigger_type == self.trigger_type)
        return conditions


class _Group(NamedTuple):
    """The calls that have the same function, source, step and rounded duration."""

    name: str
    trigger_type: str | None
    step: int
    duration_ms: int | None
    calls: int
    errors: int
    first: datetime
    latest: datetime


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

    def add(self, group: _Group) -> None:
        self.whole.add(group.duration_ms, group.calls, group.errors)
        self.steps[group.step].add(group.duration_ms, group.calls, group.errors)
        self.last_call_at = max(self.last_call_at or group.latest, group.latest)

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
    row, created = invocations.c, selection.created
    conditions = [*selection.conditions(connection), row.started_at >= start, row.started_at < end]
    groups = _groups(connection, conditions, step_s)
    everything, sources = _Timeline(), Counter[str]()
    for group in groups:
        everything.add(group)
        sources[group.trigger_type or "unknown"] += group.calls

    # Few names have had another function, so only theirs are read again.
    earlier: list[_Group] = []
    if reused := _reused_names(connection, selection, groups):
        conditions.append(row.function_name.in_(reused))
        began = case({name: literal(at, row.started_at.type) for name, at in reused.items()}, value=row.function_name)
        earlier = _groups(connection, [*conditions, row.started_at < began], step_s)
        groups = [group for group in groups if group.name not in reused]
        groups += _groups(connection, [*conditions, row.started_at >= began], step_s)

    numbers = range(int(start.timestamp()) // step_s, math.ceil(end.timestamp() / step_s))
    return Usage(
        start=start,
        end=end,
        step_seconds=step_s,
        times=[datetime.fromtimestamp(number * step_s, UTC) for number in numbers],
        totals=everything.totals(),
        series=everything.series(numbers),
        functions=_by_function(groups, numbers, created),
        replaced_functions=_by_function(earlier, numbers, {}),
        sources=dict(sources.most_common()),
    )


def _groups(connection: Connection, conditions: Sequence[ColumnElement[bool]], step_s: int) -> list[_Group]:
    row = invocations.c
    query = (
        select(
            row.function_name,
            row.trigger_type,
            (_epoch_seconds(connection) // step_s).label("step"),
            _rounded_duration().label("rounded_ms"),
            func.count(),
            func.count(case((row.status_code >= 400, 1))),
            func.min(row.started_at),
            func.max(row.started_at),
        )
        .where(*conditions)
        .group_by(row.function_name, row.trigger_type, literal_column("step"), literal_column("rounded_ms"))
    )
    return [_Group(*values) for values in connection.execute(query)]


def _reused_names(connection: Connection, selection: Selection, groups: list[_Group]) -> dict[str, datetime]:
    """The names with calls from before their present function, and when that began."""
    created = selection.created or {}
    early = [each for each in groups if each.name in created and each.first < created[each.name] + CREATION_SLACK]
    began = beginnings(connection, selection.namespace, {each.name: created[each.name] for each in early})
    return {each.name: began[each.name] for each in early if each.first < began[each.name]}


def _by_function(groups: list[_Group], numbers: range, present: Created | None) -> list[FunctionUsage]:
    timelines = defaultdict[str, _Timeline](_Timeline)
    for group in groups:
        timelines[group.name].add(group)
    return [
        FunctionUsage(
            name=name,
            deleted=None if present is None else name not in present,
            totals=timeline.totals(),
            series=timeline.series(numbers),
        )
        for name, timeline in sorted(timelines.items(), key=lambda item: (-item[1].whole.calls, item[0]))
    ]


def recent_calls(connection: Connection, selection: Selection, since: datetime, limit: int) -> list[Call]:
    row = invocations.c
    columns = [cast(row[name], BigInteger) if name == "duration_ms" else row[name] for name in Call.model_fields]
    query = select(*columns).where(*selection.conditions(connection), row.started_at >= since)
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
