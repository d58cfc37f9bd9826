"""Counting from the router's metrics. The routers here are prometheus_client's own exposition of Fission's series."""

import asyncio
import random
import time
import tracemalloc
from collections import Counter
from datetime import UTC, datetime, timedelta

import httpx
import prometheus_client as prometheus
import pytest
from prometheus_client import REGISTRY

from console_api.usage.attribution import Attribution
from console_api.usage.deduplication import RouterCount, Series
from console_api.usage.router_calls import RouterCallCounter
from console_api.usage.router_metrics import RouterScraper, parse_reading
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.errors import Unreachable
from tests.console_operations.helpers import ALICE, call, count, recorder_for, sql

LABELS = ["function_namespace", "function_name", "function_version", "path", "method", "code"]
LONG_AGO = 1_700_000_000


class Router:
    """Stands in for one router process and its metrics."""

    def __init__(self, started=LONG_AGO):
        self.restart(started)
        self.answers = True

    def restart(self, started=None):
        self.started = started or max(time.time(), self.started) + 10
        self.registry = prometheus.CollectorRegistry()
        self._calls = prometheus.Counter("fission_function_calls_total", "", LABELS, registry=self.registry)
        self._seconds = prometheus.Histogram("fission_function_overhead_seconds", "", LABELS, registry=self.registry)

    def serve(self, calls=1, function="hello", path="", code=200, seconds=0.04, namespace=ALICE, version=""):
        labels = (namespace, function, version, path, "POST", code)
        for _ in range(calls):
            self._calls.labels(*labels).inc()
            self._seconds.labels(*labels).observe(seconds)


def trigger(function, **spec):
    metadata = {"namespace": ALICE, "creationTimestamp": "2026-01-01T00:00:10Z"}
    return {"metadata": metadata, "spec": {"functionref": {"name": function}, **spec}}


class Installation:
    """The router's pods and the triggers, as the API server lists them."""

    def __init__(self):
        self.routers = {"a": Router(), "b": Router()}
        self.before_reply = None
        self.api_is_down = False

    async def list(self, api, namespace, labels=""):
        if self.api_is_down:
            raise Unreachable("Kubernetes does not answer.")
        if api == apis.POD:
            return [self._pod(name, router) for name, router in self.routers.items()]
        return [trigger("hello", cron="@every 1s")] if api == apis.TIME_TRIGGER else [trigger("watcher")]

    def _pod(self, name, router):
        state = {"running": {"startedAt": datetime.fromtimestamp(router.started, UTC).isoformat()}}
        return {
            "metadata": {"uid": name},
            "spec": {"containers": [{"name": "router", "ports": [{"name": "metrics", "containerPort": 8080}]}]},
            "status": {"phase": "Running", "podIP": name, "containerStatuses": [{"name": "router", "state": state}]},
        }

    async def scrape(self, request):
        router = self.routers[request.url.host]
        response = httpx.Response(200 if router.answers else 503, content=prometheus.generate_latest(router.registry))
        if pause := self.before_reply:
            self.before_reply = None
            await pause()
        return response

    def counter(self, database):
        routers = RouterScraper(httpx.AsyncClient(transport=httpx.MockTransport(self.scrape)), self, "fission", ())
        return RouterCallCounter(database, self, routers, timedelta(0), settle_s=0)


@pytest.fixture
def fission():
    return Installation()


async def rounds(counter, number=3):
    for _ in range(number):
        await counter.count()


async def test_direct_calls_become_rows_and_forwarded_ones_do_not(database, fission):
    counter, recorder, (a, b) = fission.counter(database), recorder_for(database), fission.routers.values()
    a.serve(100)  # before the console first looked
    await counter.count()
    a.serve(2, seconds=0.1)
    a.serve(1, seconds=0.1, version="hello-v2")
    b.serve(1, code=500)
    b.serve(2, function="watcher")
    a.serve(5, path="/hello")
    a.serve(9, namespace="default")
    for _ in range(4):
        call(recorder, sent_to="route")
    b.serve(1, code=499)
    call(recorder, status_code=504, error_msg="timed out")
    call(recorder, status_code=503, error_msg="no router", sent_to=None)
    await recorder.flush()
    await rounds(counter)
    columns = "function_name, trigger_type, route, status_code, duration_ms"
    assert Counter(await sql(database, f"SELECT {columns} FROM invocations WHERE recorded_by = 'router'")) == {
        ("hello", "cron", "", 200, 100): 3,
        ("hello", "cron", "", 500, 40): 1,
        ("watcher", "event", "", 200, 40): 2,
        ("hello", "http", "/hello", 200, 40): 1,
    }


async def test_restarts_new_pods_and_silent_pods(database, fission):
    counter, (a, b) = fission.counter(database), fission.routers.values()
    await counter.count()
    a.serve(3)
    await counter.count()
    a.restart()
    a.serve(5)  # more than before, so only the start time tells
    fission.routers["c"] = Router(started=time.time())
    fission.routers["c"].serve(2)
    b.answers = False
    b.serve(7)
    recorder = recorder_for(database)
    call(recorder)
    b.serve(1)
    await recorder.flush()
    await rounds(counter, 4)
    b.answers = True
    del fission.routers["c"]
    await rounds(counter)
    assert await count(database) == 3 + 5 + 2 + 7 + 1


async def test_a_reading_that_finds_no_router_counts_as_failed(database, fission):
    def failures():
        return REGISTRY.get_sample_value("fission_console_router_scrapes_total", {"result": "failed"})

    counter, before = fission.counter(database), failures()
    fission.api_is_down = True
    await counter.count()
    fission.api_is_down = False
    fission.routers.clear()
    await counter.count()
    assert failures() == before + 2


async def test_nothing_is_lost_or_piles_up_while_kubernetes_is_down(database, fission):
    counter, recorder = fission.counter(database), recorder_for(database)
    await counter.count()
    fission.api_is_down = True
    fission.routers["a"].serve(3)
    call(recorder)
    await recorder.flush()
    await rounds(counter)
    assert await count(database, table="forwarded_calls") == 0
    fission.api_is_down = False
    await rounds(counter)
    assert await count(database) == 3


async def test_a_record_that_comes_late_takes_the_routers_row_back(database, fission):
    counter, recorder = fission.counter(database), recorder_for(database)
    await counter.count()
    call(recorder)
    fission.routers["a"].serve(3)
    await rounds(counter)
    await recorder.flush()
    await counter.count()
    assert [await count(database, f"recorded_by = '{by}'") for by in ("console", "router")] == [1, 2]


async def test_a_call_that_the_router_never_counted_hides_no_later_one(database, fission):
    counter, recorder = fission.counter(database), recorder_for(database)
    call(recorder)
    await recorder.flush()
    await rounds(counter)
    fission.routers["a"].serve()
    await rounds(counter)
    assert await count(database, "recorded_by = 'router'") == 1


async def test_a_replica_that_stalls_past_its_turn_counts_nothing(dsn, database, replicas, fission):
    slow, quick = fission.counter(database), fission.counter(replicas(dsn))
    await quick.count()
    fission.routers["a"].serve(4)

    async def overtake():
        await sql(database, "UPDATE console_jobs SET due_at = '2020-01-01 00:00:00.000000'")
        fission.routers["a"].serve(2)
        await quick.count()

    fission.before_reply = overtake
    await slow.count()
    await rounds(quick)
    assert await count(database) == 6


async def test_rows_equal_calls_in_any_order_of_events(dsn, database, replicas, fission):
    rng, databases = random.Random(7), [database, replicas(dsn)]
    counters, recorders = [fission.counter(each) for each in databases], [recorder_for(each) for each in databases]
    await counters[0].count()
    made = Counter()
    for _ in range(250):
        event = rng.choices(["direct", "forwarded", "flush", "count"], [6, 6, 1, 2])[0]
        if event == "flush":
            await rng.choice(recorders).flush()
        elif event == "count":
            await asyncio.gather(*(counter.count() for counter in counters))
        else:
            path, code = rng.choice(["", "/hello"]), rng.choice([200, 500])
            if event == "forwarded":
                call(rng.choice(recorders), status_code=code, sent_to="route" if path else "function")
            rng.choice(list(fission.routers.values())).serve(path=path, code=code)
            made["console" if event == "forwarded" else "router", code] += 1
    for recorder in recorders:
        await recorder.flush()
    await rounds(counters[1])
    assert Counter(await sql(database, "SELECT recorded_by, status_code FROM invocations")) == made


async def test_a_long_page_of_metrics_is_never_held_whole():
    router = Router()
    router.serve(calls=3)
    page = prometheus.generate_latest(router.registry)
    page = 30_000 * next(line for line in page.splitlines(keepends=True) if b"_bucket" in line) + page

    async def parts():
        for start in range(0, len(page), 65536):
            yield page[start : start + 65536]

    http = httpx.AsyncClient(transport=httpx.MockTransport(lambda _: httpx.Response(200, content=parts())))
    tracemalloc.start()
    try:
        (reading,) = (await RouterScraper(http, None, "fission", ["http://router"]).read()).values()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [calls for _, calls, _ in reading.counters] == [3]
    assert peak < len(page) / 4


async def test_a_web_page_is_no_reading():
    http = httpx.AsyncClient(transport=httpx.MockTransport(lambda _: httpx.Response(200, text="\n <html>")))
    assert await RouterScraper(http, None, "fission", ["http://router"]).read() == {"http://router": None}


def test_fission_1_22s_summary_is_read():
    labels = f'code="200",function_name="f",function_namespace="{ALICE}",method="GET",path="/a\\"b"'
    reading = parse_reading(
        f"# TYPE fission_function_calls_total counter\nfission_function_calls_total{{{labels}}} 1.2e+06\n"
        f'fission_function_overhead_seconds{{{labels},quantile="0.5"}} NaN\n'
        f"fission_function_overhead_seconds_sum{{{labels}}} 1.5\nprocess_start_time_seconds 1.7e+09\n"
    )
    assert (reading.started, reading.counters) == (1.7e9, [(Series(ALICE, "f", '/a"b', "GET", 200), 1_200_000, 1.5)])


@pytest.mark.parametrize(("cron", "scheduled"), [("*/20 * * * * *", 3), ("@every 25s", 2), ("@daily", 0), ("bad", 0)])
def test_a_function_with_both_kinds_of_trigger_gets_as_many_cron_calls_as_were_due(cron, scheduled):
    since = datetime(2026, 1, 1, 0, 1, 1, tzinfo=UTC).timestamp()
    counted = RouterCount(
        series=Series(ALICE, "f", "", "POST", 200), calls=5, mean_ms=1, since=since, seen_at=since + 60
    )
    split = Attribution([trigger("f", cron=cron)], [trigger("f")]).split(counted)
    assert split == {"cron": scheduled, "event": 5 - scheduled}
