"""A test call by the route gives the function what its public URL gives it."""

import json
import re
from pathlib import Path

import pytest

from tests.console.harness import retire
from tests.console.samples import create, ok, refusal
from tests.support import eventually

ECHO = """def main(event, context):
    print("called", flush=True)
    names = ["x-fission-full-url", "x-fission-gateway-path", "x-forwarded-host", "x-forwarded-proto", "x-note"]
    seen = {key: event[key] for key in ["method", "path", "query", "params"]}
    return {"seen": seen | {"sent": event["body"]} | {name: event["headers"].get(name) for name in names}}
"""
# How each language's starter would read the variable `id`.
VARIABLE = {
    "python": 'request.headers["X-Fission-Params-Id"]',
    "nodejs": "ctx.request.params.id",
    "go": 'r.Header.Get("X-Fission-Params-Id")',
    "php": '$context["params"]["id"]',
    "ruby": 'context.request.params["id"]',
    "perl": '$request->header("X-Fission-Params-Id")',
}
STARTERS = Path(__file__).parents[2] / "console_api/web/src/pages/functions/templates.ts"


@pytest.fixture(scope="module")
def owner(console, cluster):
    with console.user() as user:
        create(user, "echo", ECHO, route="/items/{userId}/{order_id}")
        yield user
        retire(cluster, user.namespace)


def call(user, name, route, path="", method="GET", **options):
    return user.post(f"/functions/{name}/invoke", params={"route": route, "path": path, "method": method}, **options)


def assert_as_the_url(console, user, route, path):
    url = f"{console.url}/fn/{user.namespace}{route}{path}"
    eventually(lambda: console.http.post(url).is_success)
    public = console.http.post(url, content="sent", headers={"X-Note": "n"}).json()
    reply = ok(call(user, "echo", route, path, "POST", content="sent", headers={"X-Invoke-Header-X-Note": "n"}))
    assert json.loads(reply["body"]) == public
    assert reply["invoke_url"] == url.partition("?")[0]
    return public["seen"]


def test_variables_patterns_and_prefixes_arrive_as_from_the_url(console, cluster, owner):
    seen = assert_as_the_url(console, owner, "/items/caf%C3%A9/7", "?a=b%20c")
    assert (seen["params"]["userId"], seen["params"]["order_id"], seen["query"]) == ("café", "7", {"a": "b c"})

    # What the route would not take goes by name, as does a call without `route`.
    seen = json.loads(ok(call(owner, "echo", "/items/ada/7", "/below", "PUT"))["body"])["seen"]
    assert (seen["method"], seen["path"], seen["params"]["userId"]) == ("PUT", "/below", "ada")
    by_name = ok(owner.post("/functions/echo/invoke?path=/below"))
    seen = json.loads(by_name["body"])["seen"]
    assert (seen["path"], seen["params"], seen["x-fission-gateway-path"]) == ("/below", {}, None)
    assert by_name["invoke_url"].endswith(f"/fission-function/{owner.namespace}/echo")

    for other in ["/items/1", "/other/1/2", "/items/1/2/3", "/items/%2E%2E/%2E%2E"]:
        assert refusal(call(owner, "echo", other)) == (400, "invalid_input"), other
    # The router gives a path that two routes match to the older.
    create(owner, "shadowed", route="/items/me/1", verify=False)
    assert assert_as_the_url(console, owner, "/items/me/1", "")["params"]["userId"] == "me"
    taken = call(owner, "shadowed", "/items/me/1")
    assert refusal(taken) == (409, "route_taken")
    assert "function echo" in taken.json()["detail"]

    # Only Pulumi gives a variable a pattern.
    patterned = {"relativeurl": f"/{owner.namespace}/files/{{year:[0-9]{{4}}}}/{{rest:.*}}"}
    cluster.patch("HTTPTrigger", owner.namespace, "echo-route", {"spec": patterned})
    assert assert_as_the_url(console, owner, "/files/2026/a/b.txt", "")["params"] == {"year": "2026", "rest": "a/b.txt"}
    assert ok(call(owner, "echo", "/files/soon/a"))["status"] == 404

    ok(owner.put("/functions/echo/route", json={"route": "/shop", "match_prefix": True}))
    assert assert_as_the_url(console, owner, "/shop", "/a%20b/c?d=1")["path"] == "/a b/c"


def test_followed_lines_can_come_with_their_time_and_pod(owner):
    called = ok(owner.post("/functions/echo/invoke"))
    assert called["status"] == 200
    with owner.stream("GET", "/functions/echo/logs?follow=true&lines=json") as stream:
        assert stream.headers["content-type"] == "application/x-ndjson"
        line = next(line for line in map(json.loads, stream.iter_lines()) if line["text"] == "called")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00", line["time"])
    assert line["pod"] in ok(owner.get("/functions/echo/logs"))["pods"]


def starter_of(language):
    """The code that the UI offers for a new function."""
    [code] = re.findall(rf"^  {language}: {{.*?code: `(.*?)`,\n", STARTERS.read_text(), re.MULTILINE | re.DOTALL)
    return re.sub(r"\\([`$])", r"\1", code)


@pytest.mark.parametrize("language", VARIABLE)
def test_each_starter_answers_json_and_each_language_gets_the_variable(cluster, owner, language):
    code = starter_of(language).replace('"world"', VARIABLE[language])
    create(owner, language, code, language=language, route=f"/{language}/{{id}}", verify=False)
    cluster.settle_new_function(owner.namespace, language)
    # The first path is the test panel's placeholder.
    for path, greeting in [("?name=Ada", "Hello, Ada!"), ("", "Hello, 42!")]:
        reply = ok(call(owner, language, f"/{language}/42", path))
        assert (reply["status"], json.loads(reply["body"])["message"]) == (200, greeting)
        [content_type] = [value for name, value in reply["headers"].items() if name.lower() == "content-type"]
        assert content_type.partition(";")[0] == "application/json"
