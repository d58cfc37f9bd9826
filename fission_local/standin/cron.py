"""Parses a TimeTrigger's schedule as Fission does.

That is the syntax of robfig/cron v3, with an optional first field for seconds, and descriptors such as `@daily`.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

_DESCRIPTORS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_BOUNDS = ((0, 59, ()), (0, 59, ()), (0, 23, ()), (1, 31, ()), (1, 12, _MONTHS), (0, 6, _DAYS))
_UNITS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = rf"([0-9]+\.?[0-9]*|\.[0-9]+)({'|'.join(_UNITS)})"


@dataclass(frozen=True)
class Field:
    """The values that one field of a cron expression allows, and whether it was a wildcard."""

    values: frozenset[int]
    is_wildcard: bool


@dataclass(frozen=True)
class IntervalSchedule:
    """A schedule such as `@every 90s`, which counts from the moment that the trigger was registered."""

    seconds: int

    def is_due(self, second: int, since: int) -> bool:
        return second > since and (second - since) % self.seconds == 0


@dataclass(frozen=True)
class CronSchedule:
    """A cron expression's six fields, and the time zone that they are read in."""

    fields: tuple[Field, ...]
    zone: tzinfo

    def is_due(self, second: int, since: int) -> bool:
        seconds, minutes, hours, days, months, weekdays = self.fields
        if second <= since or second % 60 not in seconds.values:
            return False
        moment = datetime.fromtimestamp(second, self.zone)
        day_matches = moment.day in days.values, moment.isoweekday() % 7 in weekdays.values
        # With both day fields restricted, either is enough.
        on_day = all(day_matches) if days.is_wildcard or weekdays.is_wildcard else any(day_matches)
        return (
            on_day and moment.minute in minutes.values and moment.hour in hours.values and moment.month in months.values
        )


Schedule = IntervalSchedule | CronSchedule


def parse(text: str) -> Schedule:
    """Raises ValueError for what Fission's parser refuses."""
    zone: tzinfo = UTC
    if text.startswith(("TZ=", "CRON_TZ=")):
        prefix, _, text = text.partition(" ")
        name, text = prefix.partition("=")[2], text.strip()
        try:
            zone = UTC if name in ("", "Local") else ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"unknown time zone {name}") from None
    if text.startswith("@every "):
        return IntervalSchedule(max(_whole_seconds(text.removeprefix("@every ")), 1))
    if text.startswith("@") and text not in _DESCRIPTORS:
        raise ValueError(f"unrecognized descriptor: {text}")
    fields = _DESCRIPTORS.get(text, text).split()
    if len(fields) not in (5, 6):
        raise ValueError(f"expected 5 to 6 fields, found {len(fields)}")
    fields = ["0", *fields][-6:]
    return CronSchedule(tuple(_field(field, *bounds) for field, bounds in zip(fields, _BOUNDS, strict=True)), zone)


def _whole_seconds(duration: str) -> int:
    if not re.fullmatch(rf"[-+]?(0|({_DURATION_PART})+)", duration):
        raise ValueError(f"failed to parse duration {duration}")
    total = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_DURATION_PART, duration))
    return 0 if duration.startswith("-") else int(total)


def _field(text: str, lowest: int, highest: int, names: tuple[str, ...]) -> Field:
    def number(word: str, named: tuple[str, ...] = names) -> int:
        if word.lower() in named:
            return lowest + named.index(word.lower())
        if not re.fullmatch(r"\+?[0-9]+", word):
            raise ValueError(f"failed to parse int from {word!r}")
        return int(word)

    values: set[int] = set()
    is_wildcard = False
    for part in filter(None, text.split(",")):
        span, slash, stride = part.partition("/")
        first, dash, last = span.partition("-")
        step = number(stride, ()) if slash else 1
        if first in ("*", "?"):
            start, end = lowest, highest
            is_wildcard |= step == 1
        else:
            start = number(first)
            end = number(last) if dash else highest if slash else start
        if not lowest <= start <= end <= highest or step == 0:
            raise ValueError(f"{part} is not within {lowest}-{highest}")
        values.update(range(start, end + 1, step))
    return Field(frozenset(values), is_wildcard)
