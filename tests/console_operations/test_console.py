"""The real console process, on PostgreSQL and the local cluster."""

import asyncio
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import aiohttp
import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.console.harness import CONSOLE, console_env, running_console
from tests.console_operations.grafana_mock import ADMIN
from tests.console_operations.sqs import ACCESS_KEY, SECRET_KEY
from tests.support import eventually

# Logs its calls, and fails the first delivery of a message that asks for it.
RECORDER = """
import json
from flask import request

def main():
    headers = {name.lower(): value for name, value in request.headers}
    print("CALL " + json.dumps({"body": request.get_data(as_text=True), **headers}), flush=True)
    failing = request.data == b"fail once" and request.headers["X-SQS-Receive-Count"] == "1"
    return {"status": 500 if failing else 200, "body": "done"}
"""


@pytest.fixture(scope="module")
def settings(postgres, grafana_server):
    return {
        "BILLING_DSN": postgres.new_database(),
        "TENANT_MAX_TRIGGERS": 2,
        "ROUTER_METRICS_INTERVAL": "500ms",
        "CONSOLE_IMAGE": "fission-console:test",
        "GRAFANA_INTERNAL_URL": grafana_server.url,
        "GRAFANA_ADMIN_PASSWORD": ADMIN[1],
    }


@pytest.fixture(scope="module")
def console(cluster, tmp_path_factory, settings):
    with running_console(cluster, tmp_path_factory.mktemp("console"), **settings) as running:
        yield running


@pytest.fixture(scope="module")
def user(console):
    with console.user() as client:
        yield client


@pytest.fixture(scope="module")
def stranger(console):
    with console.user() as client:
        yield client


@pytest.fixture(scope="module")
def idle(user):
    ok(user.post("/functions", json={"name": "idle", "language": "python", "code": "def main():\n    return 'ok'\n"}))
    return "idle"


def ok(response):
    assert response.is_success, response.text
    return response.json()


def recording_function(cluster, user, name):
    ok(user.post("/functions", json={"name": name, "language": "python", "code": RECORDER}))
    cluster.settle_new_function(user.namespace, name)

    def calls():
        return list(map(json.loads, re.findall(r"CALL (.*)\n", ok(user.get(f"/functions/{name}/logs"))["logs"])))

    return calls


def calls_of(user, function, trigger_type):
    return ok(user.get("/usage", params={"function": function, "trigger_type": trigger_type}))["totals"]["calls"]


def metric(console, name, **labels):
    samples = (
        s for family in text_string_to_metric_families(console.http.get("/metrics").text) for s in family.samples
    )
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_a_cron_and_a_watch_trigger_fire_and_are_counted_from_the_router(user, cluster):
    checked = {"code": "def main():\n    return 'checked'\n", "checks": [{"contains": "checked"}]}
    ok(user.post("/functions", json={"name": "checked", "language": "python", **checked}))
    ok(user.put("/functions/checked/code", json=checked | {"code": checked["code"] + "\n"}))
    ticks, events = recording_function(cluster, user, "ticks"), recording_function(cluster, user, "events")
    ok(user.post("/timetriggers", json={"name": "tick", "functionName": "ticks", "cron": "@every 1s"}))
    watch = {"name": "watch", "functionName": "events", "resourceType": "Services", "labelSelector": "app=other"}
    assert "ignores the label selector" in ok(user.post("/kwtriggers", json=watch))["warning"]
    assert not cluster.get("KubernetesWatchTrigger", user.namespace, "watch")["spec"].get("labelselector")
    eventually(lambda: ok(user.get("/kwtriggers/watch"))["ready"])
    service = {"metadata": {"name": "seen", "namespace": user.namespace}, "spec": {"clusterIP": "None"}}
    cluster.apply({"apiVersion": "v1", "kind": "Service", **service})

    assert eventually(ticks, timeout=120)[0]["x-fission-timer-name"] == "tick"
    (event,) = eventually(lambda: [each for each in events() if '"seen"' in each["body"]], timeout=120)
    assert event["x-kubernetes-event-type"] == "ADDED"
    eventually(lambda: calls_of(user, "ticks", "cron") and calls_of(user, "events", "event"))
    assert {each["recorded_by"] for each in ok(user.get("/usage/calls", params={"function": "ticks"}))} == {"router"}
    counted = {each["function_name"] for each in ok(user.get("/usage/calls", params={"trigger_type": "http"}))}
    assert counted == set(), "verifying a deploy is not usage"
    ok(user.delete("/timetriggers/tick"))
    ok(user.delete("/kwtriggers/watch"))

    def counted_runs():
        totals = ok(user.get("/usage", params={"function": "ticks"}))["totals"]
        return totals["calls"] - totals["errors"]

    eventually(lambda: counted_runs() == len(ticks()), timeout=120)


def test_a_queues_messages_reach_the_function_and_come_back_when_it_fails(user, console, cluster, sqs):
    calls, queue = recording_function(cluster, user, "worker"), sqs.new_queue()
    keys = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}
    trigger = {"name": "jobs", "functionName": "worker", "queue": queue.name, "sqsEndpoint": sqs.url, **keys}
    ok(user.post("/mqtriggers", json=trigger))
    queue.send("first")
    eventually(lambda: queue.size() == 0, timeout=180)
    ok(user.post("/gateway-token"))
    queue.send("fail once")
    eventually(lambda: queue.size() == 0, timeout=120)

    eventually(lambda: sorted(each["body"] for each in calls()) == ["fail once", "fail once", "first"])
    assert not any("authorization" in each for each in calls())
    eventually(lambda: calls_of(user, "worker", "event") == 3)
    eventually(lambda: ok(user.get("/mqtriggers/jobs"))["ready"])
    assert "Delivered a message" in user.get("/mqtriggers/jobs/logs").text
    shown = [user.get(path).text for path in ("/mqtriggers", "/mqtriggers/jobs", "/mqtriggers/jobs/logs", "/audit")]
    everything = "".join([*shown, console.log, json.dumps(cluster.list("Deployment", user.namespace))])
    assert ACCESS_KEY not in everything and SECRET_KEY not in everything

    ok(user.delete("/functions/worker"))
    labelled = "app=sqs-consumer"
    eventually(
        lambda: not any(cluster.list(k, user.namespace, labelled) for k in ("Deployment", "Secret")), timeout=120
    )


QUEUE = {"queue": "jobs", "sqsEndpoint": "http://127.0.0.1:9", "accessKey": "id", "secretKey": "key"}
KINDS = {
    "timetriggers": (
        "TimeTrigger",
        "{}",
        {"cron": "@yearly", "subpath": "/a"},
        {"cron": "0 0 29 2 *", "method": "GET"},
    ),
    "kwtriggers": ("KubernetesWatchTrigger", "{}", {"resourceType": "job"}, {"labelSelector": {"app": "web"}}),
    "mqtriggers": ("Deployment", "sqs-consumer-{}", QUEUE, {"queue": "other.fifo", "concurrency": 2}),
}


@pytest.mark.parametrize("route", KINDS)
def test_a_trigger_is_listed_changed_audited_and_deleted_by_its_tenant_alone(route, user, stranger, idle, cluster):
    kind, object_name, fields, change = KINDS[route]
    trigger, path = {"name": "mine", "functionName": idle, **fields}, f"/{route}/mine"
    ok(user.post(f"/{route}", json=trigger))
    again, other = user.post(f"/{route}", json=trigger), user.post(f"/{route}", json=trigger | change)
    assert (again.status_code, again.headers["Already-Made"], "was already made" in again.text) == (409, "true", True)
    assert (other.status_code, "Already-Made" in other.headers) == (409, False)
    assert stranger.post(f"/{route}", json=trigger).status_code == 404
    assert {stranger.request(method, path, json=change).status_code for method in ("GET", "PUT", "DELETE")} == {404}
    assert ok(stranger.get(f"/{route}")) == []
    assert user.put(path, json={"functionName": "missing"}).status_code == 404
    assert user.put(path, json={"name": "renamed"}).status_code == 400

    ok(user.put(path, json=change))
    (listed,) = (each for each in ok(user.get(f"/{route}")) if each["name"] == "mine")
    expected = {key: value for key, value in (trigger | change).items() if not key.endswith("Key")}
    assert expected.items() <= listed.items()

    def set_owner(owner):
        patch = {"metadata": {"annotations": {"pulumi-fission/owner": owner}}}
        cluster.patch(kind, user.namespace, object_name.format("mine"), patch)

    set_owner("urn:pulumi:dev::shop::fission:index:TimeTrigger::mine#1")
    assert ok(user.get(path))["read_only"]
    assert {user.request(method, path, json=fields).json()["error"] for method in ("PUT", "DELETE")} == {"read_only"}
    set_owner(None)
    ok(user.delete(path))
    assert user.get(path).status_code == 404

    def latest():
        entries = ok(user.get("/audit", params={"function": idle, "limit": 3}))["entries"]
        return [(each["action"], each["target"]) for each in entries]

    eventually(lambda: latest() == [(f"{route[:-1]}.{verb}", "mine") for verb in ("delete", "update", "create")])
    assert ok(stranger.get("/audit", params={"function": idle}))["entries"] == []


@pytest.mark.parametrize("route", KINDS)
def test_triggers_stay_within_their_quota_however_many_are_asked_for_at_once(route, user, idle):
    def create(name):
        return user.post(f"/{route}", json={"name": name, "functionName": idle, **KINDS[route][2]})

    ok(create("first"))
    with ThreadPoolExecutor(4) as pool:
        statuses = [reply.status_code for reply in pool.map(create, ["a", "b", "c", "d"])]
    assert set(statuses) <= {201, 403} and statuses.count(201) <= 1
    if 201 not in statuses:
        ok(create("second"))
    assert (create("third").json()["error"], create("first").json()["error"]) == ("quota_exceeded", "already_exists")
    kept = ok(user.get(f"/{route}"))
    assert len(kept) == 2
    for trigger in kept:
        ok(user.delete(f"/{route}/{trigger['name']}"))


def test_new_keys_restart_the_consumer_and_the_others_stay(user, idle, cluster):
    ok(user.post("/mqtriggers", json={"name": "keys", "functionName": idle, **QUEUE}))
    before = cluster.get("Deployment", user.namespace, "sqs-consumer-keys")["spec"]["template"]
    ok(user.put("/mqtriggers/keys", json={"secretKey": "new\n", "accessKey": ""}))
    assert cluster.get("Deployment", user.namespace, "sqs-consumer-keys")["spec"]["template"] != before
    stored = cluster.get("Secret", user.namespace, "sqs-consumer.keys")["data"]
    assert stored == {"SQS_ACCESS_KEY": "aWQ=", "SQS_SECRET_KEY": "bmV3"}
    ok(user.delete("/mqtriggers/keys"))
    assert cluster.get("Secret", user.namespace, "sqs-consumer.keys") is None


def test_bad_triggers_are_refused_with_the_cause_and_leave_nothing(user, idle):
    refusals = [
        ("timetriggers", {"cron": "61 * * * *"}, "minute"),
        ("timetriggers", {"cron": "0 0 30 2 *"}, "never runs"),
        ("timetriggers", {"cron": "@daily", "method": "TRACE"}, "method"),
        *(
            ("timetriggers", {"cron": "@daily", "subpath": subpath}, "subpath")
            for subpath in ("/../other", "/%2e%2E/other", "/v2/specialize", "/a b")
        ),
        ("kwtriggers", {"namespace": "kube-system"}, "only your own"),
        ("kwtriggers", {"resourceType": "secret"}, "resourceType"),
        ("kwtriggers", {"labelSelector": "app in (a)"}, "app=web"),
        ("kwtriggers", {"labelSelector": "app=" + " " * 20_000 + "="}, "fewer labels"),
        ("mqtriggers", QUEUE | {"queue": "$(SQS_SECRET_KEY)"}, "name or its URL"),
        ("mqtriggers", QUEUE | {"sqsEndpoint": "http://user:password@127.0.0.1:9"}, "no password"),
        ("mqtriggers", QUEUE | {"secretKey": " "}, "secretKey"),
    ]
    for route, fields, cause in refusals:
        response = user.post(f"/{route}", json={"name": "bad", "functionName": idle, **fields})
        assert response.status_code == 400 and cause in response.json()["detail"], (fields, response.text)
        assert user.get(f"/{route}/bad").status_code == 404


def test_schedules_give_their_next_runs(user, idle):
    preview = ok(user.get("/cron/preview", params={"cron": "CRON_TZ=Asia/Tokyo 30 0 9 * * *", "count": 2}))
    first, second = map(datetime.fromisoformat, preview["next_runs"])
    assert (first.astimezone(UTC).strftime("%H:%M:%S"), second - first) == ("00:00:30", timedelta(days=1))
    refused = ok(user.get("/cron/preview", params={"cron": "* * *"}))
    assert not refused["valid"] and "field" in refused["cause"]
    made = ok(user.post("/timetriggers", json={"name": "slow", "functionName": idle, "cron": " @every 2h\r\n"}))
    assert datetime.fromisoformat(made["next_runs"][0]) - datetime.fromisoformat(made["created_at"]) == timedelta(
        hours=2
    )
    ok(user.delete("/timetriggers/slow"))


def test_signing_in_starts_the_grafana_dashboard(console, user, grafana):
    ok(console.http.post("/console/api/auth", json={"token": user.sub}))
    share = eventually(lambda: (found := grafana.named(user.namespace)) and found.shares.get("fission-usage"))
    assert ok(user.get("/stats/dashboard-url")) == {"url": f"{grafana.url}/public-dashboards/{share['accessToken']}"}


def test_one_request_id_ties_the_response_the_log_and_the_audit_entry_together(console, user, idle):
    for number in range(3):
        trigger = {"name": f"traced-{number}", "functionName": idle, "cron": "@yearly"}
        response = user.post("/timetriggers?key=s3cret", json=trigger, headers={"X-Request-ID": f"trace-{number}"})
        assert response.headers["X-Request-ID"] == f"trace-{number}"
        ok(user.delete(f"/timetriggers/traced-{number}"))
    assert len(user.get("/audit", headers={"X-Request-ID": "not usable"}).headers["X-Request-ID"]) == 32

    eventually(lambda: user.get("/audit", params={"limit": 2}).text.count("traced-2") == 2)
    whole, paged, before = ok(user.get("/audit", params={"limit": 500}))["entries"], [], {}
    while before is not None:
        page = ok(user.get("/audit", params={"limit": 4, **before}))
        paged += page["entries"]
        before = page["next_before"] and {"before": page["next_before"]}
    assert paged == whole
    assert [e["target"] for e in whole if e["request_id"] == "trace-1"] == ["traced-1"]

    lines = [json.loads(line) for line in console.log.splitlines()]
    (line,) = (each for each in lines if each.get("request_id") == "trace-1" and each["message"] == "request")
    assert (line["path"], line["status"], line["namespace"]) == ("/console/api/timetriggers", 201, user.namespace)
    assert "s3cret" not in console.log
    assert (
        metric(console, "fission_console_requests_total", handler="/console/api/timetriggers/{name}", status="200") >= 3
    )
    assert user.namespace not in console.http.get("/metrics").text


def test_each_operation_on_a_function_is_a_row_and_an_audit_entry(console, user, settings):
    ok(user.post("/functions", json={"name": "brief", "language": "python", "code": "def main():\n    return 'ok'\n"}))
    ok(user.post("/functions/brief/invoke", content="12345"))
    ok(user.put("/functions/brief/timeout", json={"timeout": 30}))
    ok(user.post("/functions/brief/clone", json={"new_name": "brief-copy"}))
    ok(user.delete("/functions/brief"))
    query = "SELECT event_type FROM invocations WHERE function_name LIKE 'brief%' AND recorded_by = 'console'"
    with psycopg.connect(settings["BILLING_DSN"], autocommit=True) as connection:
        expected = {("create",), ("invoke",), ("update",), ("clone",), ("delete",)}
        eventually(lambda: set(connection.execute(query)) == expected)
    (call,) = ok(user.get("/usage/calls", params={"function": "brief", "trigger_type": "console"}))
    assert (call["status_code"], call["request_bytes"], call["response_bytes"]) == (200, 5, 2)
    eventually(lambda: "function.delete" in user.get("/audit", params={"function": "brief"}).text)
    assert {each["actor"] for each in ok(user.get("/audit"))["entries"]} == {user.sub}
    ok(user.delete("/functions/brief-copy"))


def test_a_mistaken_setting_stops_the_console_with_a_sentence(cluster, tmp_path):
    env = console_env(cluster, tmp_path, USAGE_RETENTION="a while")
    done = subprocess.run(CONSOLE, env=env, capture_output=True, text=True, timeout=180)
    assert done.returncode == 1 and done.stderr.startswith("Error: USAGE_RETENTION: 'a while' is not a duration")


async def send(urls, calls):
    async def caller(session, numbers):
        for number in numbers:
            async with session.get(urls[number % len(urls)]) as response:
                assert (response.status, await response.text()) == (200, "ok")

    numbers = iter(range(calls))
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(caller(session, numbers) for _ in range(4)))


async def test_rows_equal_calls_across_a_database_restart_and_a_sigterm(
    console, user, cluster, postgres, settings, tmp_path
):
    code = "module.exports = async () => ({ body: 'ok' })"
    ok(user.post("/functions", json={"name": "busy", "language": "nodejs", "code": code}))
    path = f"/fn/{user.namespace}/busy"

    def rows():
        query = "SELECT recorded_by, count(*) FROM invocations WHERE function_name = 'busy' AND event_type = 'invoke'"
        with psycopg.connect(settings["BILLING_DSN"]) as connection:
            return dict(connection.execute(f"{query} GROUP BY 1"))

    eventually(lambda: console.http.get(path).is_success, timeout=180)
    eventually(lambda: 200 in [each["status_code"] for each in ok(user.get("/usage/calls?function=busy"))])
    warm_up = rows()["console"]

    await asyncio.gather(send([console.url + path], 3000), asyncio.to_thread(postgres.stop, "immediate"))
    try:
        assert user.get("/usage").status_code == 503
        with running_console(cluster, tmp_path, **settings) as second:  # which starts with the database down
            urls = [console.url + path, second.url + path]
            await send(urls, 2000)
            assert metric(second, "fission_console_records_waiting", kind="usage") == 1000
            await asyncio.gather(send(urls, 3000), asyncio.to_thread(postgres.start))
            await send(urls[1:], 2000)
            second.process.terminate()
            second.process.wait(120)
    finally:
        if not postgres.is_running:
            postgres.start()

    # A few more readings of the router, which counted the same 10,000 calls.
    readings = metric(console, "fission_console_router_scrapes_total", result="ok")
    eventually(
        lambda: metric(console, "fission_console_router_scrapes_total", result="ok") >= readings + 7, timeout=120
    )
    assert rows() == {"console": warm_up + 10_000}
    assert metric(console, "fission_console_records_dropped_total") == 0
    assert ok(user.get("/usage?function=busy"))["totals"]["calls"] == warm_up + 10_000
    assert "db-s3cret" not in console.log + second.log
