"""The figures in a usage report."""

import math
import random
from datetime import UTC, datetime, timedelta

from console_api.usage.service import Selection, default_step, report
from tests.console_operations.helpers import ALICE, BOB, call, recorder_for

END = datetime(2026, 5, 4, 12, 7, 30, tzinfo=UTC)
START = END - timedelta(hours=1)


def nearest_rank(durations, percent):
    if not durations:
        return None
    exact = sorted(durations)[math.ceil(len(durations) * percent / 100) - 1]
    unit = 10 ** max(len(str(exact)) - 2, 0)
    return (exact + unit // 2) // unit * unit


def figures(calls):
    durations = [each["duration_ms"] for each in calls]
    errors = sum(each["status_code"] >= 400 for each in calls)
    return [len(calls), errors, *(nearest_rank(durations, percent) for percent in (50, 95, 99))]


async def test_the_report_agrees_with_counting_by_hand(database):
    rng, recorder = random.Random(5), recorder_for(database)
    calls = [
        {
            "namespace": rng.choice([ALICE, ALICE, BOB]),
            "function": rng.choice(["a", "b", "b", "c"]),
            "trigger": rng.choice(["http", "cron"]),
            "started_at": END.timestamp() + rng.choice([rng.randint(-4000, -1500), rng.randint(-600, 60)]) + 0.999,
            "duration_ms": int(10 ** rng.uniform(0, 5.5)),
            "status_code": rng.choice([200, 200, 302, 404, 500]),
        }
        for _ in range(3000)
    ]
    for each in calls:
        call(recorder, **each)
    await recorder.flush()
    mine = [c for c in calls if c["namespace"] == ALICE and START.timestamp() <= c["started_at"] < END.timestamp()]

    usage = await database.read(lambda c: report(c, Selection(ALICE), START, END, 300))

    assert usage.times == [START.replace(minute=5, second=0) + timedelta(minutes=5 * n) for n in range(13)]
    assert usage.functions[0].name == "b" and len(usage.functions) == 3
    assert 0 in usage.series.calls
    for line, own in [(usage, mine), *((f, [c for c in mine if c["function"] == f.name]) for f in usage.functions)]:
        assert list(line.totals.model_dump().values())[:5] == figures(own)
        assert abs(line.totals.last_call_at.timestamp() - max(c["started_at"] for c in own)) < 0.002
        steps = [[c for c in own if 0 <= c["started_at"] - begins.timestamp() < 300] for begins in usage.times]
        assert [list(step) for step in zip(*line.series.model_dump().values(), strict=True)] == list(
            map(figures, steps)
        )

    narrowed = await database.read(lambda c: report(c, Selection(ALICE, "a", "cron"), START, END, 300))
    assert narrowed.totals.calls == sum(c["function"] == "a" and c["trigger"] == "cron" for c in mine)


def test_every_window_gets_a_readable_number_of_steps():
    for window in (timedelta(minutes=5), timedelta(hours=1), timedelta(days=1), timedelta(days=366)):
        assert 12 <= window.total_seconds() / default_step(window) <= 60
