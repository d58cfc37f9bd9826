"""Parses a TimeTrigger's cron schedule, and computes when it runs.

It reads schedules as Fission's timer does: robfig/cron v3, with an optional leading seconds field.
"""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from fractions import Fraction
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pulumi_fission.core.cron.words import CalendarWords, interval_in_words

_SEARCH_YEARS = 5  # The timer gives up on a schedule with no run in this many years.
_DESCRIPTORS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9}
_NANOSECONDS["h"] = 3600 * 10**9
_DURATION_PART = re.compile(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h)")


class Schedule(ABC):
    """When a TimeTrigger fires."""

    def next_runs(self, after: datetime, count: int) -> list[datetime]:
        """The next `count` runs in UTC; fewer when the schedule never fires. A naive `after` is taken as UTC."""
        start = (after.astimezone(UTC) if after.tzinfo else after.replace(tzinfo=UTC)).replace(microsecond=0)
        runs: list[datetime] = []
        with suppress(OverflowError):  # Past the year 9999.
            while len(runs) < count and (run := self._next(runs[-1] if runs else start)):
                runs.append(run)
        return runs

    def upcoming(self, began: datetime, now: datetime, count: int) -> list[datetime]:
        """The next runs of a trigger that the timer started at `began`. Only `@every` counts from that time."""
        return self.next_runs(now, count)

    @abstractmethod
    def in_words(self) -> str:
        """Such as "At 09:00, Monday through Friday (UTC)"."""

    def pitfalls(self) -> list[str]:
        """A sentence for each way in which the timer may read the text otherwise than its writer meant."""
        return []

    @abstractmethod
    def _next(self, after: datetime) -> datetime | None: ...


@dataclass(frozen=True)
class _Interval(Schedule):
    """An `@every <duration>` schedule."""

    every: timedelta

    def upcoming(self, began: datetime, now: datetime, count: int) -> list[datetime]:
        return self.next_runs(now - (now - began) % self.every, count)

    def in_words(self) -> str:
        return interval_in_words(self.every)

    def _next(self, after: datetime) -> datetime:
        return after + self.every


@dataclass(frozen=True)
class _Values:
    """The values that one cron field allows, and whether it was written as `*` or `?`."""

    allowed: frozenset[int]
    wildcard: bool
    pitfalls: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Calendar(Schedule):
    """A schedule of six cron fields in a time zone."""

    zone: tzinfo
    second: _Values
    minute: _Values
    hour: _Values
    day: _Values
    month: _Values
    weekday: _Values
    starts_with_seconds: bool = False

    def in_words(self) -> str:
        seconds, minutes, hours, days, months, weekdays = (sorted(field.allowed) for field in self._fields())
        either_day = not (self.day.wildcard or self.weekday.wildcard)
        return CalendarWords(seconds, minutes, hours, days, months, weekdays, either_day, str(self.zone)).sentence()

    def pitfalls(self) -> list[str]:
        six = ["Of six fields, the first is the second. There is no field for the year."] * self.starts_with_seconds
        return six + [pitfall for field in self._fields() for pitfall in field.pitfalls]

    def _fields(self) -> tuple[_Values, ...]:
        return self.second, self.minute, self.hour, self.day, self.month, self.weekday

    def _next(self, after: datetime) -> datetime | None:
        day = after.astimezone(self.zone).date()
        last_year = day.year + _SEARCH_YEARS
        while day.year <= last_year:
            if self._runs_on(day) and (run := self._first_on(day, after)):
                return run
            day += timedelta(days=1)
        return None

    def _runs_on(self, day: date) -> bool:
        if day.month not in self.month.allowed:
            return False
        matches = (day.day in self.day.allowed, day.isoweekday() % 7 in self.weekday.allowed)
        return all(matches) if self.day.wildcard or self.weekday.wildcard else any(matches)

    def _first_on(self, day: date, after: datetime) -> datetime | None:
        # Walks real minutes, so a time that the clocks skip never fires, and one that they repeat fires twice.
        minute = max(datetime.combine(day, time(), self.zone).astimezone(UTC), after.replace(second=0))
        while (local := minute.astimezone(self.zone)).date() <= day:
            if local.hour in self.hour.allowed and local.minute in self.minute.allowed:
                for second in sorted(self.second.allowed):
                    if (run := minute + timedelta(seconds=second)) > after:
                        return run
            minute += timedelta(minutes=1)
        return None


@dataclass(frozen=True)
class _Field:
    """The range and the value names of one cron field."""

    name: str
    low: int
    high: int
    names: str = ""
    within: str = ""
    """For a unit that `@every` has too, the next larger one."""

    def parse(self, text: str) -> _Values:
        ranges = [self._range(part) for part in text.split(",") if part]
        if not ranges:
            raise ValueError(f"the {self.name} field has no value")
        allowed = frozenset[int]().union(*(r.allowed for r in ranges))
        return _Values(allowed, any(r.wildcard for r in ranges), tuple(p for r in ranges for p in r.pitfalls))

    def _range(self, text: str) -> _Values:
        span, *steps = text.split("/")
        first, *rest = span.split("-")
        if len(steps) > 1 or len(rest) > 1:
            raise ValueError(f"{text!r} in the {self.name} field is not a value, a range (1-5) or a step (*/5)")
        step = self._number(steps[0]) if steps else 1
        if step == 0:
            raise ValueError(f"the step of {text!r} in the {self.name} field must be above 0")
        if first in ("*", "?"):
            return _Values(frozenset(range(self.low, self.high + 1, step)), step == 1, self._step_pitfalls(text, step))
        start = self._value(first)
        end = self._value(rest[0]) if rest else self.high if steps else start
        if start > end:
            raise ValueError(f"the range {text!r} in the {self.name} field runs backwards")
        return _Values(frozenset(range(start, end + 1, step)), wildcard=False)

    def _step_pitfalls(self, text: str, step: int) -> tuple[str, ...]:
        if not self.within or (self.high + 1) % step == 0:
            return ()
        restarts = f"{text} starts again at 0 each {self.within}, so it is not every {step} {self.name}s."
        return (f"{restarts} For that, write @every {step}{self.name[0]}.",)

    def _value(self, text: str) -> int:
        names = self.names.split()
        value = self.low + names.index(text.lower()) if text.lower() in names else self._number(text)
        if not self.low <= value <= self.high:
            raise ValueError(f"the {self.name} must be from {self.low} to {self.high}, not {value}")
        return value

    def _number(self, text: str) -> int:
        if not re.fullmatch(r"\+?[0-9]{1,18}", text):
            raise ValueError(f"{text!r} in the {self.name} field is not a number")
        return int(text)


_FIELDS = (
    _Field("second", 0, 59, within="minute"),
    _Field("minute", 0, 59, within="hour"),
    _Field("hour", 0, 23, within="day"),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    _Field("day of the week", 0, 6, "sun mon tue wed thu fri sat"),
)


def parse(text: str) -> Schedule:
    """Read a schedule, or raise ValueError with the cause. Without `CRON_TZ=` it is in UTC, as the timer's pod is."""
    zone: tzinfo = UTC
    if text.startswith(("TZ=", "CRON_TZ=")):
        prefix, _, text = text.partition(" ")
        zone, text = _zone(prefix.partition("=")[2]), text.strip()
    if text.startswith("@every "):
        return _Interval(_interval(text.removeprefix("@every ")))
    if text.startswith("@"):
        if text not in _DESCRIPTORS:
            raise ValueError(f"{text!r} is none of {', '.join(_DESCRIPTORS)} or '@every <duration>'")
        text = _DESCRIPTORS[text]
    fields = re.findall(r"[^\t\n\v\f\r \x85\xa0]+", text)
    if len(fields) not in (5, 6):
        raise ValueError(f"a schedule has 5 fields, or 6 with seconds first, and this has {len(fields)}")
    second, minute, hour, day, month, weekday = (
        field.parse(value) for field, value in zip(_FIELDS, ["0", *fields][-6:], strict=True)
    )
    return _Calendar(zone, second, minute, hour, day, month, weekday, starts_with_seconds=len(fields) == 6)


def _zone(name: str) -> tzinfo:
    if name in ("", "UTC", "Local"):
        return UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone such as Europe/Paris") from None


def _interval(text: str) -> timedelta:
    """Parse a duration in Go's syntax. The timer rounds it down to whole seconds, and up to at least one."""
    unsigned = text[1:] if text.startswith(("+", "-")) else text
    parts = _DURATION_PART.findall(unsigned) if len(unsigned) < 200 else []
    if unsigned != "0" and (not parts or "".join(number + unit for number, unit in parts) != unsigned):
        raise ValueError(f"{text!r} is not a duration such as 30s, 5m or 1h30m (there is no unit above h)")
    nanoseconds = sum(int(Fraction(number) * _NANOSECONDS[unit]) for number, unit in parts)
    if nanoseconds >= 2**63:
        raise ValueError(f"the duration {text!r} is too long")
    return timedelta(seconds=1 if text.startswith("-") else max(1, nanoseconds // 10**9))
