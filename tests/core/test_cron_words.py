"""Cron schedules in words, which must say what the timer does."""

import random
from datetime import UTC, datetime

import pytest

from pulumi_fission.core import cron
from pulumi_fission.core.kinds import timers


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0 9 * * ? *", "Every hour, at minute 9"),
        ("*/90 * * * *", "Every hour, on the hour"),
        ("*/45 * * * *", "At minutes 0 and 45 of each hour"),
        ("0 */5 * * *", "Every 5 hours from 00:00 through 20:00 (UTC)"),
        ("0 */36 * * *", "At 00:00, every day (UTC)"),
        ("@every 1m", "Every minute"),
        ("@every 1h30m0s", "Every 1 hour 30 minutes"),
        ("@every 90s", "Every 1 minute 30 seconds"),
        ("@every 1.9s", "Every second"),
        ("@every -5m", "Every second"),
        ("*/5 * * * *", "Every 5 minutes"),
        ("*/10 * * * * *", "Every 10 seconds"),
        ("* 5 * * * *", "Every second during minute 5 of each hour"),
        ("15 * * * * *", "At second 15 of each minute"),
        ("*/15 9-17 * * 1-5", "Every 15 minutes, from 09:00 through 17:59, Monday through Friday (UTC)"),
        ("0 9 * * 1-5", "At 09:00, Monday through Friday (UTC)"),
        ("30 0 9,17 * * sat,sun", "At 09:00:30 and 17:00:30, on Sunday and Saturday (UTC)"),
        ("0 0 13 * fri", "At 00:00, on day 13 of the month and also on Friday (UTC)"),
        ("0 0 1-31 * fri", "At 00:00, every day (UTC)"),
        ("@yearly", "At 00:00, on day 1 of the month, in January (UTC)"),
        ("CRON_TZ=Asia/Tokyo @daily", "At 00:00, every day (Asia/Tokyo)"),
        ("TZ=Asia/Kolkata @hourly", "Every hour, on the hour (Asia/Kolkata)"),
    ],
)
def test_words(text, words):
    assert cron.parse(text).in_words() == words


@pytest.mark.parametrize(
    ("text", "advice"),
    [("0 9 * * ? *", "first is the second"), ("*/90 * * * *", "@every 90m"), ("0 */5 * * *", "@every 5h")],
)
def test_what_other_crons_read_otherwise_is_pointed_out(text, advice):
    (pitfall,) = cron.parse(text).pitfalls()
    assert advice in pitfall


@pytest.mark.parametrize("text", ["*/15 */6 */2 * *", "@daily", "@every 90m"])
def test_plain_schedules_have_no_pitfalls(text):
    assert cron.parse(text).pitfalls() == []


def test_schedules_with_the_same_words_have_the_same_runs():
    rng, start, seen = random.Random(14), datetime(2026, 12, 31, 23, 58, tzinfo=UTC), {}
    choices = [
        ["0", "0", "*/90", "5", "*/30", "0,30"],
        ["*", "0", "*/90", "*/45", "0,45", "*/7", "0-59"],
        ["*", "?", "9", "*/5", "0-23", "1,2,3,5,8"],
        ["*", "?", "1-31", "13"],
        ["*", "1-12", "1"],
        ["*", "0-6", "5", "fri"],
    ]
    for _ in range(300):
        schedule = cron.parse(text := " ".join(map(rng.choice, choices)))
        runs = schedule.next_runs(start, 12)
        assert seen.setdefault(schedule.in_words(), runs) == runs, text
    assert 50 < len(seen) < 280


def test_a_paused_trigger_keeps_its_schedule_until_another_tool_sets_one():
    trigger = {"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}, "spec": {"cron": "@hourly"}}
    now = datetime(2026, 2, 1, tzinfo=UTC)
    timers.set_schedule(trigger, "@daily", paused=True)
    assert (timers.is_paused(trigger), timers.schedule_text(trigger)) == (True, "@daily")
    assert cron.parse(trigger["spec"]["cron"]).next_runs(now, 1) == timers.upcoming_runs(trigger, now, 1) == []
    trigger["spec"]["cron"] = "@weekly"
    assert (timers.is_paused(trigger), timers.schedule_text(trigger)) == (False, "@weekly")


def test_every_counts_from_the_last_change_of_the_spec_and_not_of_the_status():
    writers = [
        {"time": "2026-01-01T05:20:00Z", "fieldsV1": {"f:spec": {"f:cron": {}}}},
        {"time": "2026-01-01T05:45:00Z", "fieldsV1": {"f:status": {}}},
    ]
    metadata = {"creationTimestamp": "2026-01-01T00:00:00Z", "managedFields": writers}
    trigger, now = {"metadata": metadata, "spec": {"cron": "@every 2h"}}, datetime(2026, 1, 1, 8, tzinfo=UTC)
    assert timers.upcoming_runs(trigger, now, 1) == [datetime(2026, 1, 1, 9, 20, tzinfo=UTC)]
