"""Cron schedules: their next runs, and the messages for bad ones."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_fission.core import cron

FRIDAY = datetime(2026, 3, 27, 12, 0, 30, 500, tzinfo=UTC)


def runs(text, count=2, after=FRIDAY):
    return [f"{run:%y-%m-%d %H:%M:%S}" for run in cron.parse(text).next_runs(after, count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("*/15 * * * *", ["26-03-27 12:15:00", "26-03-27 12:30:00"]),
        ("*/20 * * * * *", ["26-03-27 12:00:40", "26-03-27 12:01:00"]),
        ("0 9 ? * MON-tue", ["26-03-30 09:00:00", "26-03-31 09:00:00"]),
        ("50/5 12 * * *", ["26-03-27 12:50:00", "26-03-27 12:55:00"]),
        ("0 0 1 * sat", ["26-03-28 00:00:00", "26-04-01 00:00:00"]),  # Either day field is enough.
        ("0 0 29 feb *", ["28-02-29 00:00:00", "32-02-29 00:00:00"]),
        ("0 0 30 2 *", []),
        ("@weekly", ["26-03-29 00:00:00", "26-04-05 00:00:00"]),
        ("@every 1h30m", ["26-03-27 13:30:30", "26-03-27 15:00:30"]),
        ("@every 10ms", ["26-03-27 12:00:31", "26-03-27 12:00:32"]),
        ("CRON_TZ=Europe/Paris 30 2 * * *", ["26-03-28 01:30:00", "26-03-30 00:30:00"]),  # The clocks skip one.
    ],
)
def test_next_runs(text, expected):
    assert runs(text) == expected


def test_an_hour_that_the_clocks_repeat_fires_twice():
    assert runs("TZ=Europe/Paris 30 2 * * *", after=datetime(2026, 10, 24, 12)) == [
        "26-10-25 00:30:00",
        "26-10-25 01:30:00",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has 0"),
        ("* * * *", "has 4"),
        ("60 * * * *", "minute must be from 0 to 59"),
        ("0 0 * * 7", "from 0 to 6"),
        ("0 0 L * *", "not a number"),
        ("5-1 * * * *", "backwards"),
        ("*/0 * * * *", "above 0"),
        ("@every 1d", "no unit above h"),
        ("@reboot", "none of"),
        ("CRON_TZ=Mars/Base * * * * *", "not a time zone"),
        ("CRON_TZ=UTC", "has 0"),
    ],
)
def test_bad_schedules_name_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        cron.parse(text)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["*", "*", "*", "1", "2-5", "*/7", "3,4", "jan", "-", "/", "٣"]), min_size=4, max_size=7)
)
def test_any_text_is_refused_or_gives_rising_runs(fields):
    with suppress(ValueError):
        found = cron.parse(" ".join(fields)).next_runs(FRIDAY, 3)
        assert found == sorted(set(found))
        assert found[0] > FRIDAY
