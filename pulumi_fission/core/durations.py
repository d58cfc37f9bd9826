"""Parses durations as people write them: `20s`, `1h30m`, `7d`."""

import re
from datetime import timedelta

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?) ?(ms|s|m|h|d) ?")
_MAX_DURATION = timedelta(days=36500)


def parse_duration(text: str) -> timedelta:
    """Read a positive duration, or raise ValueError with the cause."""
    compact = text.strip().lower()
    if not compact or len(compact) > 64 or _PART.sub("", compact):
        raise ValueError(f"{text[:64]!r} is not a duration. Write it like 20s, 2m, 1h30m or 7d")
    seconds = sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in _PART.findall(compact))
    if not 0.001 <= seconds <= _MAX_DURATION.total_seconds():
        raise ValueError(f"{text!r} is out of range: a duration is above zero and at most {_MAX_DURATION.days}d")
    return timedelta(seconds=seconds)
