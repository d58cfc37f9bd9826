"""The stand-in's parser for the schedules of TimeTriggers."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fission_local.standin import cron


def due(schedule, moment):
    return cron.parse(schedule).is_due(int(datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp()), since=0)


@pytest.mark.parametrize(
    ("schedule", "yes", "no"),
    [
        ("30 9 * * *", "2026-03-02 09:30:00", "2026-03-02 09:30:01"),
        ("30 9 * * * *", "2026-03-02 17:09:30", "2026-03-02 09:30:00"),
        ("0 0 13 * FRI", "2026-03-06 00:00:00", "2026-03-07 00:00:00"),
        ("0 0 ? mar mon-tue", "2026-03-03 00:00:00", "2026-03-04 00:00:00"),
        ("10/20 * * * *", "2026-03-02 00:50:00", "2026-03-02 00:00:00"),
        ("CRON_TZ=Asia/Tokyo @daily", "2026-03-01 15:00:00", "2026-03-02 00:00:00"),
        ("@every 1m30.9s", "1970-01-01 00:03:00", "1970-01-01 00:02:00"),
        ("@every 10ms", "1970-01-01 00:00:01", "1970-01-01 00:00:00"),
    ],
)
def test_when_a_schedule_is_due(schedule, yes, no):
    assert due(schedule, yes) and not due(schedule, no)


@pytest.mark.parametrize(
    "schedule", ["", "* * * *", "* * * * 7", "5-1 * * * *", "*/0 * * * *", "@every 1d", "@reboot", "TZ=Mars * * * * *"]
)
def test_what_fission_refuses(schedule):
    with pytest.raises(ValueError):
        cron.parse(schedule)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.datetimes(datetime(2001, 1, 1), datetime(2099, 1, 1)))
def test_a_moment_spelled_out_is_due_then_and_not_a_second_later(moment):
    second = int(moment.replace(tzinfo=UTC).timestamp())
    schedule = cron.parse(f"{moment:%S %M %H %d %m} *")
    assert schedule.is_due(second, since=0) and not schedule.is_due(second + 1, since=0)
