"""`/fn/` and `/fission-function/`, between strangers."""

import json
import select
import socket
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from console_api.gateway.headers import RequestFilter
from console_api.settings import ConsoleSettings
from pulumi_fission.core.router.requests import forwardable
from tests.console.harness import retire, unique
from tests.console.samples import as_the_go_service_wrote_it, create, ok, refusal, says, serves
from tests.support import eventually

ECHO = """import os, time
import flask

def main():
    request = flask.request
    if flag := request.args.get("until"):
        def lines():
            yield "first\\n"
            while not os.path.exists(flag):
                time.sleep(0.05)
            yield "second\\n"
        return flask.Response(lines(), mimetype="text/event-stream")
    seen = {
        "method": request.method,
        "query": request.query_string.decode(),
        "size": len(request.get_data()),
        "headers": {name.lower(): value for name, value in request.headers.items()},
    }
    headers = {"Set-Cookie": "a=b", "Clear-Site-Data": '"*"', "Content-Security-Policy": "img-src *", "X-Mine": "yes"}
    return seen, int(request.args.get("status", 200)), headers
"""
SLOW = "import time\ndef main():\n    time.sleep(60)\n"


@pytest.fixture(scope="module")
def echo(console, cluster):
    with console.user() as user:
        route = f"/{unique('echo')}"
        made = create(user, "echo", ECHO, route=f"{route}/{{id}}", methods=["get", "POST", "PUT"])
        cluster.settle_new_function(user.namespace, "echo")
        url = made["url"].replace("{id}", "7")
        eventually(lambda: console.http.get(url).is_success)
        by_name = f"/fission-function/{user.namespace}/echo"
        yield SimpleNamespace(user=user, url=url, short=f"/fn{route}/7", by_name=by_name)
        retire(cluster, user.namespace)


def test_method_query_body_headers_and_status_pass(console, echo):
    query = "status=418&q=a%26b+c&q=%C3%A9"
    reply = console.http.put(f"{echo.short}?{query}", content=iter([b"x" * 300_000] * 3), headers={"X-Custom": "kept"})
    seen = reply.json()
    assert (reply.status_code, reply.headers["X-Mine"]) == (418, "yes")
    assert (seen["method"], seen["query"], seen["size"]) == ("PUT", query, 900_000)
    assert (seen["headers"]["x-custom"], seen["headers"]["x-fission-params-id"]) == ("kept", "7")
    assert console.http.post(echo.url, content=b"x" * 900_000).json()["size"] == 900_000
    wrong = console.http.delete(echo.url)
    assert (refusal(wrong), wrong.headers["Allow"]) == ((405, "method_not_allowed"), "GET, POST, PUT")
    assert refusal(console.http.get(f"{echo.url}/more")) == (404, "not_found")


def test_no_credential_of_the_consoles_or_fissions_reaches_a_function(console, echo):
    token = ok(echo.user.post("/gateway-token"))["token"]
    sent = {"X-Test-Sub": "private", "Cookie": "session=private", "X-Fission-Function-Name": "private"}
    views = [
        console.http.get(echo.url, headers=sent | {"Authorization": "Bearer private"}).json(),
        console.http.get(echo.by_name, headers=sent | {"Authorization": f"Bearer {token}"}).json(),
        console.http.get(echo.by_name, auth=("", token)).json(),
        json.loads(ok(echo.user.post("/functions/echo/invoke", headers={"Authorization": "Bearer private"}))["body"]),
    ]
    for seen in views:
        assert not [name for name in seen["headers"] if name.startswith(("authorization", "x-fission-auth", "x-test"))]
        assert "private" not in str(seen)
    own = console.http.get(echo.url, headers={"X-Function-Authorization": "Bearer mine"}).json()
    assert own["headers"]["authorization"] == "Bearer mine"
    for sending in ({"auth": ("", "fct_private")}, {"headers": {"X-Function-Authorization": "Bearer fct_private"}}):
        assert "authorization" not in console.http.get(echo.url, **sending).json()["headers"]
    assert console.http.get(echo.url, auth=("a", "b")).json()["headers"]["authorization"] == "Basic YTpi"


def test_a_caller_cannot_have_its_address_left_out():
    sent = [("connection", "X-Hop, X-Forwarded-For"), ("x-hop", "1")]
    passed = [*RequestFilter(ConsoleSettings()).for_function(sent), ("x-forwarded-for", "192.0.2.1")]
    assert dict(forwardable(passed)) == {"x-forwarded-for": "192.0.2.1"}


def test_a_reply_cannot_script_the_consoles_origin_or_set_its_cookies(console, echo):
    reply = console.http.get(echo.url)
    ours, its = reply.headers.get_list("Content-Security-Policy")
    assert (ours.split()[0], its) == ("sandbox", "img-src *")
    assert "allow-same-origin" not in ours
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert not {"set-cookie", "clear-site-data"} & set(reply.headers)
    as_script = {"Sec-Fetch-Site": "same-origin", "Sec-Fetch-Dest": "script"}
    assert console.http.get(echo.url, headers=as_script).status_code == 403


def test_any_page_may_call_a_function(console, echo):
    asked = {"Origin": "https://app.example", "Access-Control-Request-Method": "PUT"}
    assert console.http.options(echo.url, headers=asked).headers["Access-Control-Allow-Methods"] == "PUT"
    assert console.http.get(echo.url).headers["Access-Control-Allow-Origin"] == "*"


def test_a_reply_is_passed_on_as_it_comes(console, echo, tmp_path):
    with console.http.stream("GET", echo.url, params={"until": str(tmp_path / "go-on")}) as reply:
        lines = reply.iter_lines()
        assert next(lines) == "first"
        (tmp_path / "go-on").touch()
        assert list(lines) == ["second"]


def test_the_test_call_takes_method_path_and_headers(echo):
    params, headers = {"method": "PUT", "path": "?status=404"}, {"X-Invoke-Header-Authorization": "Bearer mine"}
    called = ok(echo.user.post("/functions/echo/invoke", params=params, headers=headers, content=b"\xff\x00{"))
    seen = json.loads(called["body"])
    assert (called["status"], called["headers"]["X-Mine"], called["cold_start"]) == (404, "yes", False)
    assert (seen["method"], seen["size"], seen["headers"]["authorization"]) == ("PUT", 3, "Bearer mine")
    assert called["invoke_url"].endswith(echo.by_name)
    assert 0 < called["latency_ms"] <= called["duration_ms"]


def test_a_token_is_good_for_one_tenant_until_it_is_rotated(console, echo, user, spied):
    def status(token):
        return console.http.post(echo.by_name, headers={"X-Gateway-Token": token}).status_code

    first, foreign = (ok(each.post("/gateway-token"))["token"] for each in (echo.user, user))
    assert [status(first), status(foreign), status(""), status(echo.user.sub)] == [200, 401, 401, 401]
    with spied.console.user(echo.user.sub) as at_other_replica:
        second = ok(at_other_replica.post("/gateway-token"))["token"]
    assert [status(second), status(first)] == [200, 401]
    assert second not in console.log
    assert spied.console.http.get(echo.by_name).status_code == 200, "GATEWAY_ALLOW_ANONYMOUS reopens it"
    assert spied.console.http.get("/fission-function/default/anything").status_code == 404


def test_specialize_and_the_routers_own_paths_are_out_of_reach(console, cluster, echo):
    prefix, namespace = f"/{unique('api')}", echo.user.namespace
    cluster.apply(*as_the_go_service_wrote_it(namespace, "old", says("old"), prefix=prefix, methods=["GET", "POST"]))
    serves(console.http, f"/fn{prefix}/", "old")
    token = {"X-Gateway-Token": ok(echo.user.post("/gateway-token"))["token"]}
    for tail in ("/specialize", "/v2/specialize", "/%73pecialize", "/x/%2e%2e/specialize"):
        assert refusal(console.http.post(f"/fn{prefix}{tail}")) == (400, "invalid_input")
        assert refusal(console.http.post(f"{echo.by_name}{tail}", headers=token)) == (400, "invalid_input")
        assert refusal(echo.user.post("/functions/echo/invoke", params={"path": tail})) == (400, "invalid_input")
    for path in (echo.by_name, "/_version", "/router-healthz"):
        assert refusal(console.http.get(f"/fn{path}")) == (404, "not_found")


def test_two_tenants_with_one_route_each_reach_their_own(console, users):
    first, second, route = users(), users(), f"/{unique('shared')}"
    create(second, "mine", says("second"), route=f"/{unique('before')}")
    url = create(first, "mine", says("first"), route=route)["url"]
    moved = ok(second.put("/functions/mine/route", json={"route": route, "methods": ["GET", "DELETE"]}))
    serves(console.http, url, "first")
    serves(console.http, moved["url"], "second")
    assert console.http.get(f"/fn{route}").text == "first"
    assert console.http.delete(f"/fn{route}").status_code == 405
    assert moved["short_url"] is None
    assert ok(first.get("/functions/mine"))["short_url"] == f"{console.url}/fn{route}"
    theirs = second.put("/functions/mine/route", json={"route": f"/{first.namespace}{route}"})
    assert refusal(theirs) == (400, "invalid_input")
    ok(first.delete("/functions/mine"))
    serves(console.http, f"/fn{route}", "second")


def test_existing_triggers_keep_their_route_and_cannot_shadow_anothers(console, cluster, users):
    old, new, route = users(), users(), f"/{unique('kept')}"
    ok(old.get("/ns/status"))
    cluster.apply(*as_the_go_service_wrote_it(old.namespace, "old", says("old"), route=route))
    cluster.apply(*as_the_go_service_wrote_it(old.namespace, "wide", says("wide"), prefix=f"/{new.namespace}"))
    cluster.apply(*as_the_go_service_wrote_it(old.namespace, "exact", says("exact"), route=f"/{new.namespace}{route}"))
    url = create(new, "new", says("new"), route=route)["url"]
    assert console.http.get(url).text == "new"
    assert refusal(console.http.get(f"/fn/{new.namespace}/unused")) == (404, "not_found")
    serves(console.http, f"/fn{route}", "old")
    serves(console.http, f"/fn/{old.namespace}{route}", "old")

    cluster.apply(*as_the_go_service_wrote_it(new.namespace, "twin", says("twin"), route=route))
    serves(console.http, f"/fn/{old.namespace}{route}", "old")
    ok(new.delete("/functions/new"))
    serves(console.http, url, "twin")
    assert console.http.get(f"/fn{route}").text == "old"


def test_a_function_is_given_its_own_timeout(console, user):
    url = create(user, "slow", SLOW, timeout=1)["url"]
    eventually(lambda: console.http.get(url).status_code == 504)
    assert ok(user.post("/functions/slow/invoke"))["status"] == 504


def test_calls_ask_kubernetes_nothing_and_end_at_the_tenants_limits(spied, users, echo):
    user, http = users(spied.console), spied.console.http
    url = create(user, "quick")["url"]
    serves(http, url, "quick")
    assert refusal(http.post(url, content=b"x" * 1025)) == (413, "too_large")
    assert refusal(http.post(url, content=iter([b"x" * 1000] * 2))) == (413, "too_large")
    before = len(spied.spy.calls)
    replies = [http.get(url) for _ in range(200)]
    assert [call.path for call in spied.spy.calls[before:] if user.namespace in call.path] == []
    assert len(spied.spy.calls) - before < 20
    assert (replies[100].status_code, refusal(replies[-1])) == (200, (429, "rate_limited"))
    assert int(replies[-1].headers["Retry-After"]) > 0
    assert http.get(echo.short).status_code == 200


def test_small_unfinished_uploads_end_at_the_tenants_limit_of_calls(spied, echo):
    """`test_memory.py` has the limit of bytes, which small bodies do not count against."""
    http, size, room = spied.console.http, 1000, 8
    head = f"POST {echo.short} HTTP/1.1\r\nHost: console\r\nTransfer-Encoding: chunked\r\n\r\n"
    with ExitStack() as stack:
        address = (http.base_url.host, http.base_url.port)
        callers = [stack.enter_context(socket.create_connection(address)) for _ in range(room + 1)]
        for caller in callers:
            caller.sendall(f"{head}{size:x}\r\n{'x' * size}\r\n".encode())
        (refused,) = select.select(callers, [], [], 30)[0]
        assert refused.recv(12) == b"HTTP/1.1 429"
    eventually(lambda: http.post(echo.short, content=iter([b"x" * 500] * 2)).status_code == 200)
