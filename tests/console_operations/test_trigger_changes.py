"""Changes of triggers through a real console, whose calls to Kubernetes can be held or refused."""

import base64
import json
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from pulumi_fission.core.export import export_project
from tests.console.api_spy import ApiSpy
from tests.console.harness import retire, running_console
from tests.console_operations.sqs import ACCESS_KEY, SECRET_KEY
from tests.console_operations.test_console import ok
from tests.support import eventually
from tests.support.clients import connect

CODE = """
from flask import request

def main():
    print("CALL", "cron" if "X-Fission-Timer-Name" in request.headers else "event", flush=True)
    return {"status": 500 if request.data == b"fail" else 200, "body": "done"}
"""


@pytest.fixture(scope="module")
def spy(cluster, tmp_path_factory):
    with ApiSpy(cluster, tmp_path_factory.mktemp("spy")) as running:
        yield running


@pytest.fixture(scope="module")
def user(cluster, spy, tmp_path_factory):
    settings = {"CONSOLE_IMAGE": "fission-console:test", "ROUTER_METRICS_INTERVAL": "500ms", "API_RATE_LIMIT": "off"}
    folder = tmp_path_factory.mktemp("console")
    with running_console(cluster, folder, KUBECONFIG=spy.kubeconfig, **settings) as console, console.user() as client:
        ok(client.post("/functions", json={"name": "work", "language": "python", "code": CODE}))
        cluster.settle_new_function(client.namespace, "work")
        yield client
        retire(cluster, client.namespace)


@pytest.fixture(autouse=True)
def nothing_is_intercepted_afterwards(spy):
    yield
    spy.intercept = lambda call: None


@pytest.fixture(scope="module")
def guarded_sqs(sqs):
    """Stands before moto, and answers the operations in `refused` with that error."""
    guard = SimpleNamespace(refused={})

    @Request.application
    def answer(request):
        if error := guard.refused.get(request.headers["X-Amz-Target"].rpartition(".")[2]):
            return Response(json.dumps(error), 400, content_type="application/x-amz-json-1.0")
        reply = httpx.post(sqs.url, content=request.get_data(), headers=dict(request.headers), timeout=60)
        return Response(reply.content, reply.status_code, content_type=reply.headers["Content-Type"])

    server = make_server("127.0.0.1", 0, answer, threaded=True)
    guard.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield guard
    server.shutdown()


def new_queue_trigger(user, sqs, name, **fields):
    usual = {"queue": "missing", "sqsEndpoint": sqs.url, "accessKey": "old-id", "secretKey": "old-key"}
    return ok(user.post("/mqtriggers", json={"name": name, "functionName": "work", **usual | fields}))


def keys_in_use(cluster, user, name):
    """What a new pod of the consumer would be given."""
    pod = cluster.get("Deployment", user.namespace, f"sqs-consumer-{name}")["spec"]["template"]["spec"]
    references = [each["valueFrom"]["secretKeyRef"] for each in pod["containers"][0]["env"] if "valueFrom" in each]
    stored = (cluster.get("Secret", user.namespace, each["name"])["data"][each["key"]] for each in references)
    return [base64.b64decode(key).decode() for key in stored]


def secrets_of(cluster, user, name):
    found = cluster.list("Secret", user.namespace, f"fission-console/mq-trigger={name}")
    return {each["metadata"]["name"]: each["data"] for each in found}


def is_write(call, name):
    return call.method != "GET" and name.encode() in call.path.encode() + call.body


@pytest.mark.parametrize(
    ("route", "noun", "fields", "change"),
    [
        ("timetriggers", "Schedule", {"cron": "@yearly", "paused": True}, {"cron": "@monthly"}),
        ("kwtriggers", "Watch trigger", {"resourceType": "job"}, {"labelSelector": "app=web"}),
        ("mqtriggers", "Queue trigger", None, {"secretKey": "theirs"}),
    ],
)
def test_a_change_or_a_delete_of_an_older_version_is_a_conflict(route, noun, fields, change, user, sqs):
    fields = fields or {"queue": "missing", "sqsEndpoint": sqs.url, "accessKey": "id", "secretKey": "key"}
    new, path = {"name": "shared", "functionName": "work", **fields}, f"/{route}/shared"
    mine = {"If-Match": ok(user.post(f"/{route}", json=new))["etag"]}
    assert user.post(f"/{route}", json=new).json()["detail"].startswith(f"{noun} shared was already made")
    assert user.post(f"/{route}", json=new | change).json()["detail"].startswith(f"{noun} shared already exists.")
    theirs = ok(user.put(path, json=change, headers=mine))["etag"]
    for refused in (user.put(path, json=fields, headers=mine), user.delete(path, headers=mine)):
        assert (refused.status_code, refused.json()["detail"].split(" by ")[0]) == (412, f"{noun} shared was changed")
    assert ok(user.get(path))["etag"] == theirs
    ok(user.delete(path, headers={"If-Match": f"W/{theirs}"}))
    assert {user.request(method, path, json={}).json()["detail"] for method in ("GET", "PUT", "DELETE")} == {
        f"{noun} shared does not exist."
    }


def test_an_update_that_another_overtakes_leaves_the_keys_as_they_were(user, spy, cluster, sqs):
    new_queue_trigger(user, sqs, "raced")
    before = secrets_of(cluster, user, "raced")

    def overtake(call):
        if is_write(call, "raced"):
            spy.intercept = lambda call: None
            ok(user.put("/mqtriggers/raced", json={"concurrency": 5}))

    spy.intercept = overtake
    assert user.put("/mqtriggers/raced", json={"queue": "other", "secretKey": "new-key"}).status_code == 412
    assert (secrets_of(cluster, user, "raced"), keys_in_use(cluster, user, "raced")) == (before, ["old-id", "old-key"])
    assert {"queue": "missing", "concurrency": 5}.items() <= ok(user.get("/mqtriggers/raced")).items()
    ok(user.delete("/mqtriggers/raced"))


def test_a_queue_trigger_changes_whole_or_not_at_all_wherever_the_cluster_starts_to_refuse(user, spy, cluster, sqs):
    def refuse_after(allowed):
        writes = []

        def intercept(call):
            if is_write(call, "whole"):
                writes.append(call)
            return 403 if call in writes[allowed:] else None

        spy.intercept = intercept

    new_queue_trigger(user, sqs, "whole")
    expected, outcomes = ("missing", ["old-id", "old-key"]), []
    for allowed in (0, 1, 2, 3, 99):
        refuse_after(allowed)
        reply = user.put("/mqtriggers/whole", json={"queue": f"queue-{allowed}", "secretKey": f"key-{allowed}"})
        outcomes.append(reply.is_success)
        if reply.is_success:
            expected = (f"queue-{allowed}", ["old-id", f"key-{allowed}"])
        else:
            assert reply.json()["detail"].startswith("Queue trigger whole: ")
        assert (ok(user.get("/mqtriggers/whole"))["queue"], keys_in_use(cluster, user, "whole")) == expected
    assert outcomes[:3] == [False, False, True] and outcomes[-1]

    spy.intercept = lambda call: 403 if call.method == "DELETE" and "/deployments/" in call.path else None
    assert not user.delete("/mqtriggers/whole").is_success
    assert keys_in_use(cluster, user, "whole") == expected[1]
    spy.intercept = lambda call: None
    ok(user.delete("/mqtriggers/whole"))
    assert secrets_of(cluster, user, "whole") == {}


def test_a_queue_that_cannot_do_its_job_is_failing_with_the_latest_cause(user, sqs, guarded_sqs):
    def shows(state, cause=""):
        def matches():
            trigger = ok(user.get("/mqtriggers/jobs"))
            return trigger["state"] == state and cause in (trigger["message"] or "") and trigger

        return eventually(matches, timeout=120)

    queue = sqs.new_queue()
    queue.send("first")
    new_queue_trigger(
        user, guarded_sqs, "jobs", queue=queue.name, accessKey=ACCESS_KEY, secretKey=SECRET_KEY, concurrency=3
    )
    shows("active")
    guarded_sqs.refused["DeleteMessage"] = {"__type": "AccessDenied", "message": "no"}
    queue.send("undeletable")
    assert not shows("failing", "The key may not call sqs:DeleteMessage")["ready"]
    guarded_sqs.refused["DeleteMessage"] = {"__type": "Odd", "message": f"{ACCESS_KEY} and {SECRET_KEY}"}
    queue.send("undeletable too")
    shows("failing", "(Odd). [secret] and [secret]")
    guarded_sqs.refused.clear()
    queue.send("fine")
    shows("active")
    for _ in range(3):
        queue.send("fail")
    shows("failing", "deliveries failed. The function answered 500.")

    log = user.get("/mqtriggers/jobs/logs")
    assert ACCESS_KEY not in log.text and SECRET_KEY not in log.text
    assert "The function answered 500. The message comes back" in ok(log)["entries"][-1]["text"]
    ok(user.delete("/mqtriggers/jobs"))


async def test_a_paused_schedule_stops_and_it_and_a_watch_are_each_counted_as_their_own(user, cluster):
    def made(source):
        return ok(user.get("/functions/both/logs"))["logs"].count(f"CALL {source}")

    ok(user.post("/functions", json={"name": "both", "language": "python", "code": CODE}))
    cluster.settle_new_function(user.namespace, "both")
    ok(user.post("/kwtriggers", json={"name": "services", "functionName": "both", "resourceType": "service"}))
    ok(user.post("/timetriggers", json={"name": "tick", "functionName": "both", "cron": "* * * * * *"}))
    for number in range(8):
        metadata = {"name": f"seen-{number}", "namespace": user.namespace}
        cluster.apply({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"clusterIP": "None"}})
    eventually(lambda: made("cron") >= 2 and made("event") >= 8, timeout=120)

    paused = ok(user.put("/timetriggers/tick", json={"paused": True}))
    expected = {"paused": True, "state": "paused", "cron": "* * * * * *", "words": "Every second", "next_runs": []}
    assert expected.items() <= paused.items()
    ok(user.delete("/kwtriggers/services"))

    ok(user.post("/timetriggers", json={"name": "clock", "functionName": "work", "cron": "* * * * * *"}))

    def clock():
        return ok(user.get("/functions/work/logs"))["logs"].count("CALL cron")

    def stays_still_while_another_schedule_runs():
        runs, began = made("cron"), clock()
        eventually(lambda: clock() >= began + 3, timeout=120)
        return made("cron") == runs and runs

    stopped_at = eventually(stays_still_while_another_schedule_runs)
    ok(user.delete("/timetriggers/clock"))

    def sources():
        return ok(user.get("/usage", params={"function": "both"}))["sources"]

    eventually(lambda: sum(sources().values()) == made("cron") + made("event"), timeout=60)
    assert set(sources()) == {"cron", "event"}

    assert ok(user.put("/timetriggers/tick", json={"cron": "@every 1s"}))["paused"]
    async with connect(cluster) as fission:
        project = await export_project(fission, user.namespace)
    assert any("tick: its schedule is paused" in line and "'@every 1s'" in line for line in project.warnings)

    resumed = ok(user.put("/timetriggers/tick", json={"paused": False}))
    assert (resumed["paused"], resumed["cron"], len(resumed["next_runs"])) == (False, "@every 1s", 5)
    eventually(lambda: made("cron") > stopped_at)
    actions = [each["action"] for each in ok(user.get("/audit", params={"function": "both"}))["entries"]]
    assert "timetrigger.pause" in actions

    ok(user.delete("/functions/both"))
    assert ok(user.get("/usage", params={"function": "both"}))["functions"][0]["deleted"]
    ok(user.post("/functions", json={"name": "both", "language": "python", "code": CODE}))
    eventually(lambda: "function.delete" in user.get("/audit", params={"function": "both"}).text)
    assert [each["name"] for each in ok(user.get("/usage"))["replaced_functions"]] == ["both"]
    assert ok(user.get("/usage/calls", params={"function": "both"})) == []


def test_a_repeated_create_stores_the_keys_that_a_killed_one_did_not(cluster, spy, user, sqs):
    new_queue_trigger(user, sqs, "halfway")
    cluster.api.delete(cluster.url("Secret", user.namespace, *secrets_of(cluster, user, "halfway"))).raise_for_status()
    spy.intercept = lambda call: 403 if call.method != "GET" and "/secrets" in call.path else None
    with pytest.raises(AssertionError, match=r"403|orbidden"):
        new_queue_trigger(user, sqs, "halfway")
    spy.intercept = lambda call: None
    assert user.get("/mqtriggers/halfway").status_code == 200, "a repeat that fails leaves what the first made"
    new_queue_trigger(user, sqs, "halfway")
    assert keys_in_use(cluster, user, "halfway") == ["old-id", "old-key"]
    with pytest.raises(AssertionError, match=r"already_exists.*choose another name"):
        new_queue_trigger(user, sqs, "halfway", secretKey="another")
    ok(user.delete("/mqtriggers/halfway"))


def test_an_edited_every_counts_from_the_edit(user):
    made = ok(user.post("/timetriggers", json={"name": "slow", "functionName": "work", "cron": "@every 2h"}))
    later = datetime.fromisoformat(made["created_at"]) + timedelta(seconds=1)
    eventually(lambda: datetime.now(UTC) > later)
    edited = ok(user.put("/timetriggers/slow", json={"cron": "@every 3h"}))
    assert edited["words"] == "Every 3 hours"
    assert later <= datetime.fromisoformat(edited["next_runs"][0]) - timedelta(hours=3) <= datetime.now(UTC)
    ok(user.delete("/timetriggers/slow"))
