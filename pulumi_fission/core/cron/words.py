"""Describes a parsed cron schedule in words.

It reads the values that each field allows, and never the text, so the words say what the timer will do.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta

_WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_MOST_LISTED_TIMES = 4


def interval_in_words(every: timedelta) -> str:
    minutes, seconds = divmod(int(every.total_seconds()), 60)
    amounts = zip((*divmod(minutes, 60), seconds), ("hour", "minute", "second"), strict=True)
    parts = [f"{amount} {unit}{'s' * (amount > 1)}" for amount, unit in amounts if amount]
    return f"Every {parts[0].removeprefix('1 ') if len(parts) == 1 else ' '.join(parts)}"


@dataclass(frozen=True)
class CalendarWords:
    """Words the sorted values of six cron fields. With `either_day`, a match of `days` or of `weekdays` is enough."""

    seconds: list[int]
    minutes: list[int]
    hours: list[int]
    days: list[int]
    months: list[int]
    weekdays: list[int]
    either_day: bool
    zone: str

    def sentence(self) -> str:
        dates = self._dates()
        words = ", ".join([self._times(), *(["every day"] if self._lists_times() and not dates else dates)])
        needs_zone = dates or len(self.hours) < 24 or self.zone != "UTC"
        return words[0].upper() + words[1:] + (f" ({self.zone})" if needs_zone else "")

    def _times(self) -> str:
        if len(self.seconds) == 1 and len(self.minutes) == 1 and len(self.hours) > _MOST_LISTED_TIMES:
            return self._hourly()
        if self._lists_times():
            return "at " + _joined(self._clock(hour, minute) for hour in self.hours for minute in self.minutes)
        within_hour = self._within_hour()
        if len(self.hours) == 24:
            return within_hour
        return f"{within_hour}, " + _joined(f"from {a:02}:00 through {b:02}:59" for a, b in _runs(self.hours))

    def _lists_times(self) -> bool:
        return len(self.seconds) == 1 and len(self.minutes) * len(self.hours) <= _MOST_LISTED_TIMES

    def _hourly(self) -> str:
        (minute,), (second,) = self.minutes, self.seconds
        if len(self.hours) == 24:
            if not minute and not second:
                return "every hour, on the hour"
            return f"every hour, at minute {minute}" + (f" and second {second}" if second else "")
        first, last = self._clock(self.hours[0], minute), self._clock(self.hours[-1], minute)
        step = self.hours[1] - self.hours[0]
        if self.hours == list(range(self.hours[0], self.hours[-1] + 1, step)):
            return f"{_every(step, 'hour')} from {first} through {last}"
        return "at " + _joined(self._clock(hour, minute) for hour in self.hours)

    def _within_hour(self) -> str:
        minute_step, second_step = _even_step(self.minutes), _even_step(self.seconds)
        minutes = f"{_numbered('minute', self.minutes)} of each hour"
        if self.seconds == [0]:
            return _every(minute_step, "minute") if minute_step else f"at {minutes}"
        if second_step:
            return _every(second_step, "second") + ("" if minute_step == 1 else f" during {minutes}")
        return f"at {_numbered('second', self.seconds)} of {'each minute' if minute_step == 1 else minutes}"

    def _clock(self, hour: int, minute: int) -> str:
        return f"{hour:02}:{minute:02}" + (f":{self.seconds[0]:02}" if self.seconds[0] else "")

    def _dates(self) -> list[str]:
        days = []
        if len(self.days) < 31:
            days.append(f"on {_numbered('day', self.days)} of the month")
        if len(self.weekdays) < 7:
            names = _spans(self.weekdays, _WEEKDAYS.__getitem__)
            days.append(names if "through" in names and not days else f"on {names}")
        if self.either_day and len(days) < 2:
            days = []  # The other field allows every day.
        months = [f"in {_spans(self.months, lambda month: _MONTHS[month - 1])}"] if len(self.months) < 12 else []
        return ([" and also ".join(days)] if days else []) + months


def _every(step: int, unit: str) -> str:
    return f"every {unit}" if step == 1 else f"every {step} {unit}s"


def _even_step(values: list[int]) -> int | None:
    """The gap between seconds or minutes, if it is the same all the way round the clock."""
    step = 60 // len(values)
    return step if len(values) > 1 and values == list(range(0, 60, step)) and 60 % step == 0 else None


def _numbered(unit: str, values: Collection[int]) -> str:
    return f"{unit}{'s' * (len(values) > 1)} {_spans(values, str)}"


def _spans(values: Iterable[int], name: Callable[[int], str]) -> str:
    parts: list[str] = []
    for first, last in _runs(values):
        parts += [f"{name(first)} through {name(last)}"] if last - first > 1 else map(name, range(first, last + 1))
    return _joined(parts)


def _runs(values: Iterable[int]) -> list[tuple[int, int]]:
    """The first and the last of each run of consecutive values."""
    runs: list[tuple[int, int]] = []
    for value in values:
        runs.append((runs.pop()[0] if runs and runs[-1][1] == value - 1 else value, value))
    return runs


def _joined(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last
