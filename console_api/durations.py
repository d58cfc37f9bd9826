"""Durations and rates as settings and requests spell them: `20s`, `1h30m`, `7d`, `600/1m`."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator
from pydantic_settings import NoDecode

from pulumi_fission.core.durations import parse_duration

__all__ = ["Duration", "Rate", "RateLimit", "parse_duration", "parse_rate"]


@dataclass(frozen=True)
class Rate:
    """Up to `count` at once, and `count` more in every `period`."""

    count: int
    period: timedelta


def parse_rate(text: str) -> Rate | None:
    """Read `600/1m`; `off` gives None."""
    if text.strip().lower() in {"off", "0"}:
        return None
    count, slash, period = text.partition("/")
    if not slash or not count.strip().isdecimal() or int(count) < 1:
        raise ValueError(f"{text!r} is not a rate. Write it like 600/1m, or off")
    return Rate(int(count), parse_duration(period))


Duration = Annotated[timedelta, BeforeValidator(lambda v: parse_duration(v) if isinstance(v, str) else v)]
RateLimit = Annotated[Rate | None, NoDecode, BeforeValidator(lambda v: parse_rate(v) if isinstance(v, str) else v)]
