"""Whose a call is: which trigger made it, and which of the functions that had its name got it."""

import random
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

from console_api.usage.attribution import Attribution
from console_api.usage.deduplication import RouterCount, Series
from console_api.usage.rows import InvocationRow
from console_api.usage.service import Selection, recent_calls, report
from console_api.usage.trigger_history import TriggerVersion
from pulumi_fission.core import cron
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.kinds import timers
from tests.console_operations.helpers import ALICE, call, recorder_for, sql
from tests.console_operations.test_router_calls import Installation, rounds, trigger

KEY = (ALICE, "f", "POST")
BEGAN = 1_800_000_000


def counted(calls, since, seen_at, status=200, method="POST"):
    return RouterCount(
        series=Series(ALICE, "f", "", method, status), calls=calls, mean_ms=1, since=since, seen_at=seen_at
    )


def test_a_schedule_and_a_watch_get_their_own_totals_however_slow_failing_or_spread_their_calls():
    rng = random.Random(14)
    for _ in range(30):
        edited, ended, watched = (BEGAN + rng.uniform(*span) for span in [(40, 90), (120, 200), (30, 220)])
        versions = [
            TriggerVersion("a/1", KEY, cron.parse("*/5 * * * * *"), BEGAN, edited),
            TriggerVersion("a/2", KEY, cron.parse("@every 7s"), int(edited), ended),
            TriggerVersion("w/1", KEY, None, BEGAN + 20, watched),
        ]
        runs = [*range(BEGAN + 5, int(edited) + 1, 5), *range(int(edited) + 7, int(ended) + 1, 7)]
        events = [rng.uniform(BEGAN + 20, watched) for _ in range(rng.randrange(40))]
        # When the router counts each, which router does, and with what status.
        calls = [(at + rng.choice([0.1, 3, 20]), rng.choice("ab"), rng.choice([200, 500])) for at in runs + events]
        matched, totals = {}, Counter()
        for since in range(BEGAN, BEGAN + 300, 15):
            attribution = Attribution(versions=versions, matched=matched, matching_since=BEGAN)
            seen = Counter((router, status) for at, router, status in calls if since < at <= since + 15)
            for (_, status), number in seen.items():
                totals.update(attribution.split(counted(number, since, since + 15, status)))
        assert +totals == +Counter(cron=len(runs), event=len(events))


def test_a_schedule_with_another_method_is_told_apart_exactly_and_a_deploys_probe_is_no_run():
    attribution = Attribution([trigger("f", cron="@yearly", method="GET")], [trigger("f")])
    assert attribution.split(counted(3, BEGAN, BEGAN + 15, method="GET")) == {"cron": 3}
    assert attribution.split(counted(4, BEGAN, BEGAN + 15)) == {"event": 4}
    assert attribution.split(counted(1, BEGAN, BEGAN + 15, status=226, method="GET")) == {}


def test_a_paused_schedule_gets_no_calls():
    paused = trigger("f")
    timers.set_schedule(paused, "@every 1s", paused=True)
    assert Attribution([paused], [trigger("f")]).split(counted(4, BEGAN, BEGAN + 15)) == {"event": 4}


async def test_the_last_calls_of_a_deleted_trigger_are_still_its_own_and_date_from_its_end(database):
    fission = Installation()
    counter, router, list_all = fission.counter(database), fission.routers["a"], fission.list
    await counter.count()
    router.serve(2)
    await rounds(counter)

    async def list_no_triggers(api, *arguments):
        return await list_all(api, *arguments) if api == apis.POD else []

    fission.list = list_no_triggers
    await counter.triggers.versions()
    deleted_at = time.time()
    router.serve(3)
    router.serve(4, function="watcher")
    await rounds(counter)
    rows = await sql(database, "SELECT function_name, trigger_type FROM invocations")
    assert Counter(rows) == {("hello", "cron"): 5, ("watcher", "event"): 4}
    calls = await database.read(lambda c: recent_calls(c, Selection(ALICE), datetime.fromtimestamp(0, UTC), 50))
    assert max(each.started_at.timestamp() for each in calls) < deleted_at + 0.001


async def test_a_new_function_has_none_of_the_calls_of_a_deleted_one_with_its_name(database):
    recorder, made = recorder_for(database), datetime(2026, 5, 4, 12, tzinfo=UTC)
    # `again` was deleted and made anew within one second; another tool did the same to `outside`.
    offsets = {"again": [-60, 0.1, 0.7, 9], "outside": [-30, 2], "gone": [-5], "old": [-60, 5]}
    for function, seconds in offsets.items():
        for offset in seconds:
            call(
                recorder,
                function=function,
                trigger="cron" if offset < 0 else "http",
                started_at=made.timestamp() + offset,
            )
    recorder.add(InvocationRow(ALICE, "again", "console", "", "", made.timestamp() + 0.3, 0, 200, event_type="delete"))
    await recorder.flush()
    created = {"again": made, "outside": made, "old": made - timedelta(days=1)}
    start, end = made - timedelta(hours=1), made + timedelta(hours=1)

    def figures(functions):
        return {each.name: (each.totals.calls, each.deleted) for each in functions}

    usage = await database.read(lambda c: report(c, Selection(ALICE, created=created), start, end, 300))
    assert figures(usage.functions) == {
        "again": (2, False),
        "outside": (1, False),
        "old": (2, False),
        "gone": (1, True),
    }
    assert figures(usage.replaced_functions) == {"again": (2, True), "outside": (1, True)}
    assert (usage.totals.calls, usage.sources) == (9, {"http": 5, "cron": 4})

    again = Selection(ALICE, "again", created={"again": made})
    assert (await database.read(lambda c: report(c, again, start, end, 300))).totals.calls == 2
    assert len(await database.read(lambda c: recent_calls(c, again, start, 50))) == 2
