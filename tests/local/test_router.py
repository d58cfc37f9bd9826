"""Routes, headers, signatures and triggers on Fission 1.27."""

import asyncio
import json

import aiohttp
import pytest

from tests.local.objects import (
    ECHO,
    by_name,
    code_returning,
    core_object,
    deploy,
    function,
    http,
    logs_of,
    reason,
    resource,
    signed,
    trigger,
)
from tests.support import eventually


@pytest.fixture(scope="module")
def echo(cluster, ns):
    return deploy(cluster, ns, "echo", ECHO)


def admitted(cluster, *triggers):
    for each in triggers:
        cluster.apply(each)
    for each in triggers:
        metadata = each["metadata"]
        eventually(lambda m=metadata: reason(cluster, "HTTPTrigger", m["namespace"], m["name"]) == "RouteAdmitted")


def test_a_function_sees_the_root_path_and_fissions_headers(cluster, ns, echo):
    headers = {"Connection": "X-Private", "X-Private": "1", "Authorization": "Bearer mine"}
    response = http.post(f"{echo}?a=%20b", content="hello", headers=headers)
    seen = response.json()
    assert (seen["path"], seen["query"], seen["body"]) == ("/", "a=%20b", "hello")
    assert seen["headers"]["X-Fission-Function-Name"] == "echo"
    assert seen["headers"]["X-Fission-Full-Url"] == f"/{ns}/echo?a=%20b"
    assert seen["headers"]["Authorization"] == "Bearer mine"
    assert "X-Private" not in seen["headers"]
    assert seen["headers"]["X-Fission-Request-Id"] == response.headers["X-Fission-Request-ID"]
    eventually(lambda: reason(cluster, "Function", ns, "echo") == "Available")
    labels = f'code="200",function_name="echo",function_namespace="{ns}",method="POST",path="/{ns}/echo"'
    assert f"fission_function_calls_total{{{labels}}} 1.0" in http.get(cluster.metrics_url).text


def test_prefixes_variables_and_hosts(cluster, ns, echo):
    deploy(cluster, ns, "other", code_returning("other"))
    admitted(
        cluster,
        trigger(ns, "short", "echo", relativeurl="", prefix=f"/{ns}/a"),
        trigger(ns, "kept", "echo", relativeurl="", prefix=f"/{ns}/a/b", keepPrefix=True),
        trigger(ns, "exact", "other", relativeurl=f"/{ns}/a/b/c", methods=["GET"]),
        trigger(ns, "hosted", "other", relativeurl="", prefix=f"/{ns}/", host="example.test"),
        trigger(ns, "variable", "echo", relativeurl=f"/{ns}/users/{{id:[0-9]{{2}}}}"),
    )
    base = f"{cluster.router_url}/{ns}"
    assert http.get(f"{base}/a").json()["path"] == "/"
    assert http.get(f"{base}/a/x/y").json()["path"] == "/x/y"
    assert http.get(f"{base}/ab").status_code == 404
    assert http.get(f"{base}/a/b/x").json()["path"] == f"/{ns}/a/b/x"
    assert http.get(f"{base}/a/b/c").text == "other"
    assert http.post(f"{base}/a/b/c").json()["path"] == f"/{ns}/a/b/c"
    assert http.get(f"{base}/a", headers={"Host": "example.test"}).text == "other"
    assert http.get(f"{base}/users/42").json()["headers"]["X-Fission-Params-Id"] == "42"
    assert http.get(f"{base}/users/421").status_code == 404

    weights = {"type": "function-weights", "name": "", "functionweights": {"echo": 50, "other": 50}}
    admitted(cluster, trigger(ns, "split", functionref=weights))
    assert {http.get(f"{base}/split").text == "other" for _ in range(40)} == {True, False}


def test_an_exact_route_that_matches_a_direct_path_is_trimmed_as_one(cluster, ns, echo):
    admitted(cluster, trigger(ns, "wide", "echo", relativeurl=f"/{{first}}/{ns}/{{rest:echo/wide.*}}"))
    assert http.get(f"{cluster.router_url}/other/{ns}/echo/wide/x").json()["path"] == "/"
    assert http.get(f"{cluster.router_url}/fission-function/{ns}/echo/wide/x").json()["path"] == "/wide/x"


def test_conditions_tell_why_a_route_does_not_serve(cluster, ns, echo):
    def state(name):
        return reason(cluster, "HTTPTrigger", ns, name, "RouteAdmitted")

    admitted(cluster, trigger(ns, "first", "echo"))
    cluster.apply(trigger(ns, "second", "late", relativeurl=f"/{ns}/first"))
    eventually(lambda: state("second") == "FunctionNotFound")
    cluster.apply(function(ns, "late", "echo"))
    eventually(lambda: state("second") == "RouteConflict")
    cluster.delete("HTTPTrigger", ns, "first")
    eventually(lambda: state("second") == "RouteAdmitted")


def test_direct_calls_need_the_internal_listener_and_a_signature(cluster, ns, echo):
    path = f"/fission-function/{ns}/echo/sub?x=1"
    url = cluster.router_internal_url + path
    assert http.get(cluster.router_url + path).status_code == 404
    assert http.get(url).status_code == 401
    assert http.send(signed(cluster, "router-internal", "POST", url, content="hi")).json()["path"] == "/sub"
    assert http.send(signed(cluster, "storagesvc", "GET", url)).status_code == 401
    assert http.send(signed(cluster, "router-internal", "GET", url, age=90)).status_code == 401
    for_other_body = signed(cluster, "router-internal", "POST", url, content="hi").headers
    assert http.post(url, content="ho", headers=for_other_body).status_code == 401
    assert http.send(signed(cluster, "router-internal", "GET", url.replace("echo", "echoes"))).status_code == 404


def test_a_slow_function_times_out(cluster, ns):
    url = deploy(cluster, ns, "slow", "import time\ndef main():\n    time.sleep(60)\n", functionTimeout=1)
    response = http.get(url)
    assert (response.status_code, response.json()["reason"]) == (500, "function_error")  # as Fission 1.27.0 answers


async def test_ninety_connections_at_once(echo):
    async def call(session, number):
        async with session.post(echo, data=str(number)) as response:
            return (await response.json())["body"]

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=90)) as session:
        assert await asyncio.gather(*(call(session, n) for n in range(270))) == [str(n) for n in range(270)]


def test_the_timer_fires_and_reports_a_bad_schedule(cluster, ns, echo):
    cluster.apply(
        resource("TimeTrigger", ns, "tick", cron="* * * * * *", functionref=by_name("echo"), subpath="/tock"),
        resource("TimeTrigger", ns, "bad", cron="* * * * 7", functionref=by_name("echo")),
    )
    eventually(lambda: "called POST /tock? tick" in logs_of(cluster, ns, "echo"))
    cluster.delete("TimeTrigger", ns, "tick")
    assert reason(cluster, "TimeTrigger", ns, "bad") == "InvalidCron"


def test_a_watch_trigger_fires_and_takes_no_label_selector(cluster, ns):
    code = "from flask import request\ndef main():\n    return str(print(request.headers, request.json, flush=True))"
    deploy(cluster, ns, "watcher", code)
    spec = {"namespace": ns, "type": "Service", "functionref": by_name("watcher")}
    with pytest.raises(AssertionError, match="LabelSelector"):
        cluster.apply(resource("KubernetesWatchTrigger", ns, "services", labelselector={"app": "a"}, **spec))
    cluster.apply(resource("KubernetesWatchTrigger", ns, "services", **spec))
    cluster.kubectl(
        "create", "-f", "-", input=json.dumps(core_object("Service", ns, "noticed", spec={"clusterIP": "None"}))
    )
    eventually(lambda: "'name': 'noticed'" in logs_of(cluster, ns, "watcher"))
    assert "X-Kubernetes-Event-Type: ADDED" in logs_of(cluster, ns, "watcher")
