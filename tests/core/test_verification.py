"""New code gets traffic only after it has loaded, and has answered its checks."""

import asyncio
import json
import socket

import pytest

from pulumi_fission.core.apps.verification import pools
from pulumi_fission.core.errors import Conflict, FissionError, InvalidInput, LoadFailed, SmokeTestFailed
from pulumi_fission.core.lifecycle import Lifecycle
from pulumi_fission.core.packaging import PROBE_HEADER, REVISION_HEADER
from tests.core.deploying import Resource, answering, call, connect, contents
from tests.support import eventually

GO = "func Handler(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, `good`) }\n"
# Code that works. Then code that does not parse, does not import, or lacks its handler, each with part of its cause.
LANGUAGES = {
    "python": (
        answering("good"),
        ("def main(:\n", "main.py.*line 1"),
        ("import os\nimport absent\ndef main(): pass\n", r'"main.py", line 2.*No module named .absent'),
        ("def main(): pass\ndel main\n", "main"),
    ),
    "nodejs": (
        "module.exports = () => 'good';",
        ("\nmodule.exports = () => {;)", r"main.js:2.*SyntaxError"),
        ("require('absent');\nmodule.exports = () => 1;", "Cannot find module 'absent'"),
        ("module.exports = {};", "main.js.? exports no"),
    ),
    "ruby": (
        "def handler = 'good'\n",
        ("\ndef handler(\n", "handler.rb:2"),
        ("require 'absent'\ndef handler = 1\n", "cannot load such file -- absent"),
        ("def other = 1\n", "handler"),
    ),
    "php": (
        "<?php function handler() { return 'good'; }",
        ("<?php\nfunction handler() { return ; ) }", r"main.php(:| on line )2"),
        ("<?php require 'absent.php'; function handler() {}", "absent.php"),
        ("<?php if (false) { function handler() {} }", "no function named handler"),
    ),
    "perl": (
        "sub handler { 'good' }",
        ("\nsub handler { ) }", "main.pl line 2"),
        ("use Absent;\nsub handler { 1 }", "Can't locate Absent.pm"),
        ("sub other { 1 }\n1;", "no sub named handler"),
    ),
    "go": (
        GO,
        (GO + "func {", r"main.go:2"),
        ('package main\nimport _ "function/absent"\n' + GO, "function/absent"),
        (GO.replace("Handler", "one") + GO.replace("Handler", "two"), "Handler"),
    ),
}
NEEDS_A_KEY = """import os
if os.environ["KEY"] != "right":
    raise RuntimeError("refused " + os.environ["KEY"])
def main():
    with open(os.environ["CALLS"], "a") as calls:
        calls.write("x")
    return "good"
"""
ORDERS = """import flask
def main():
    print("an order for", flask.request.get_json(silent=True), flush=True)
    return ({"id": 7}, STATUS) if flask.request.method == "POST" else "list"
"""


async def failure_of(app, fission, **arguments):
    """The message of the preview, or else of the deploy."""
    if problems := (await Lifecycle(fission).check(app.kind, arguments, app.name)).problems:
        return InvalidInput(str(problems[0]))
    with pytest.raises(FissionError) as failed:
        await app.up(fission, **arguments)
    return failed.value


def running_pods(cluster, namespace):
    return [pod["metadata"]["labels"]["functionName"] for pod in cluster.list("Pod", namespace, "functionName")]


@pytest.mark.parametrize("language", LANGUAGES)
async def test_code_that_cannot_load_fails_with_its_cause_on_create_and_on_update(
    cluster, namespace, fission, language
):
    good, *broken = LANGUAGES[language]
    usual = {"language": language, "route": f"/{namespace}"}
    app = await Resource("App", "app").up(fission, **usual, code=good)
    before = contents(cluster, namespace)
    for code, cause in broken:
        for each, route in ((Resource("App", "new"), {"route": f"/{namespace}/new"}), (app, {})):
            error = await failure_of(each, fission, **usual | route, code=code)
            with pytest.raises(FissionError, match=f"(?s){cause}"):
                raise error
            outcome = "Revision 1 is still serving." if each is app else "Nothing was deployed."
            assert isinstance(error, InvalidInput) or str(error).endswith(outcome)
    reply = await call(cluster, f"/{namespace}")
    assert (reply.text, reply.headers[REVISION_HEADER], app.state["revision"]) == ("good", "1", "1")
    assert contents(cluster, namespace) == before


async def test_new_variables_are_verified_without_a_call_and_stay_out_of_the_cause(
    cluster, namespace, fission, tmp_path
):
    calls = tmp_path / "calls"
    app, usual = Resource("App", "app"), {"language": "python", "code": NEEDS_A_KEY, "route": f"/{namespace}"}
    await app.up(fission, **usual, env_vars={"KEY": "right", "CALLS": str(calls)})
    with pytest.raises(LoadFailed, match=r"(?s)line 3.*RuntimeError: refused \[secret\]\nRevision 1 is still serving"):
        await app.up(fission, **usual, env_vars={"KEY": "wrong-key", "CALLS": str(calls)})
    await app.up(fission, **usual, env_vars={"KEY": "right", "CALLS": str(calls), "MORE": "1"})
    assert not calls.exists()
    assert (await call(cluster, f"/{namespace}")).headers[REVISION_HEADER] == app.state["revision"] == "2"
    assert calls.read_text() == "x"


async def test_code_that_ends_its_pod_fails_with_the_pods_log(cluster, namespace, fission):
    code = "import os, time\nprint('the last words', flush=True)\ntime.sleep(0.5)\nos._exit(3)\ndef main(): pass\n"
    with pytest.raises(LoadFailed, match=r"(?s)did not start.*the last words.*Nothing was deployed"):
        await Resource("App", "app").up(fission, language="python", code=code, route="")
    assert contents(cluster, namespace) == []


async def test_unverified_code_that_cannot_load_tells_callers_nothing_and_keeps_one_pod(cluster, namespace, fission):
    code = "import absent\ndef main(): pass\n"
    await Resource("App", "app").up(fission, language="python", code=code, route=f"/{namespace}", verify=False)
    cluster.settle_new_function(namespace, "app")
    replies = [await call(cluster, f"/{namespace}") for _ in range(3)]
    replies.append(await call(cluster, f"/{namespace}", headers={PROBE_HEADER: "a-guess"}))
    assert [reply.status_code for reply in replies] == [500, 500, 500, 226]
    assert not any("absent" in reply.text for reply in replies)
    (pod,) = cluster.list("Pod", namespace, "functionName=app")
    assert (
        "No module named 'absent'"
        in cluster.api.get(cluster.url("Pod", namespace, pod["metadata"]["name"]) + "/log?container=app-python").text
    )


async def test_checks_run_once_before_the_switch_and_a_failure_shows_the_answer_and_the_log(
    cluster, namespace, fission
):
    order = {"path": f"/{namespace}", "body": json.dumps({"item": "tea"}), "status": 201, "contains": "id"}
    app, usual = Resource("App", "shop"), {"language": "python", "route": f"/{namespace}", "methods": ["GET", "POST"]}
    await app.up(fission, **usual, code=ORDERS.replace("STATUS", "201"), checks=[{"contains": "list"}, order])
    before, written = contents(cluster, namespace), cluster.get("Function", namespace, "shop")["spec"]
    with pytest.raises(SmokeTestFailed) as failed:
        await app.up(fission, **usual, code=ORDERS.replace("STATUS", "200"), checks=[order])
    assert f'check 1, POST /{namespace}, answered 200, not 201: {{"id":7}}' in str(failed.value)
    assert str(failed.value).count("an order for {'item': 'tea'}") == 1
    # A new check runs although the code is the same.
    with pytest.raises(SmokeTestFailed, match="without 'total'"):
        await app.up(fission, **usual, code=ORDERS.replace("STATUS", "201"), checks=[order | {"contains": "total"}])
    assert (contents(cluster, namespace), cluster.get("Function", namespace, "shop")["spec"]) == (before, written)


async def test_a_check_fills_the_routes_variables_and_may_expect_an_error(namespace, fission):
    code = "def main(event):\n    return 'user ' + event['pathParameters']['userId'], 503\n"
    check = {"path": f"/{namespace}/caf%C3%A9/7", "status": 503, "contains": "user café"}
    app = Resource("App", "users")
    await app.up(
        fission, language="python", code=code, route=f"/{namespace}/{{userId}}/{{n:[0-9]{{1,3}}}}", checks=[check]
    )
    assert app.state["revision"] == "1"


async def test_a_create_that_was_killed_before_it_was_verified_is_verified_by_the_next(cluster, namespace, fission):
    usual = {"language": "python", "code": "import absent\ndef main(): pass\n"}
    await Resource("App", "app").up(fission, **usual, route="", verify=False)
    again = Resource("App", "app")
    for _ in ("with no state", "with unfinished state"):
        with pytest.raises(FissionError, match=r"(?s)absent.*no trigger leads to it"):
            await again.up(fission, **usual, route=f"/{namespace}")
    await again.destroy(fission)
    assert contents(cluster, namespace) == []


async def test_without_the_router_a_run_warns_once_and_deploys(cluster, namespace):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with connect(cluster, namespace, router_internal_url=f"127.0.0.1:{closed.getsockname()[1]}") as fission:
            apps = [Resource("App", name) for name in ("one", "two")]
            for text in ("first", "second"):
                usual = {"language": "python", "code": answering(text)}
                await asyncio.gather(*(app.up(fission, **usual, route=f"/{namespace}/{app.name}") for app in apps))
    (warning,) = [warning for app in apps for warning in app.warnings]
    assert "router cannot be reached" in warning
    assert (await call(cluster, f"/{namespace}/one")).text == "second"


async def test_many_apps_are_verified_side_by_side_within_a_small_quota(cluster, namespace, fission, tmp_path):
    # Each waits, as it loads, until another is loading too.
    code = f"""import os, time
open("{tmp_path}/%s" % os.getpid(), "w").close()
while len(os.listdir("{tmp_path}")) < 2:
    time.sleep(0.05)
def main(): return "VERSION"
"""
    hard = {"pods": "7", "count/functions.fission.io": "9"}
    metadata = {"name": "small", "namespace": namespace}
    cluster.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": hard}})
    eventually(lambda: len(cluster.get("ResourceQuota", namespace, "small").get("status", {}).get("used", ())) == 2)
    apps = [Resource("App", f"app{number}") for number in range(8)]
    for version in ("one", "two"):
        usual = {"language": "python", "code": code.replace("VERSION", version), "route": ""}
        await asyncio.gather(*(app.up(fission, **usual) for app in apps))
        assert [app.warnings for app in apps] == [[]] * len(apps)
        eventually(lambda: len(running_pods(cluster, namespace)) <= pools.MOST_LEFT_WARM)


async def test_a_switch_waits_for_the_pool_unless_it_is_told_not_to(cluster, namespace, fission, monkeypatch):
    waits = []

    async def wait_for_refill(self, record, wanted, op):
        waits.append(wanted)

    monkeypatch.setattr(pools.PoolLimiter, "wait_for_refill", wait_for_refill)
    usual = {"language": "python", "route": f"/{namespace}"}
    app = await Resource("App", "app").up(fission, **usual, code=answering("one"))
    assert (await call(cluster, f"/{namespace}")).text == "one"
    inputs, _ = await app.changes(fission, **usual, code=answering("two"))
    op = app.operation()
    op.waits_for_pool = False
    app.state = (await Lifecycle(fission).update(app.kind, app.id, app.state, inputs, op)).state
    assert ((await call(cluster, f"/{namespace}")).text, waits) == ("two", [])
    await app.up(fission, **usual, code=answering("three"))
    assert len(waits) == 1


async def test_with_no_room_for_a_trial_the_change_is_tested_live_and_undone(cluster, namespace, fission):
    metadata, spec = {"name": "full", "namespace": namespace}, {"hard": {"count/functions.fission.io": "1"}}
    cluster.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec})
    eventually(lambda: cluster.get("ResourceQuota", namespace, "full").get("status", {}).get("used"))
    usual = {"language": "python", "route": f"/{namespace}"}
    app = await Resource("App", "app").up(fission, **usual, code=answering("good"))
    with pytest.raises(LoadFailed, match=r"(?s)absent.*revision 1 is serving again"):
        await app.up(fission, **usual, code="import absent\ndef main(): pass\n")
    assert "no room for one more Function" in app.warnings[0]
    assert (await call(cluster, f"/{namespace}")).text == "good"


async def test_an_old_pod_that_fission_leaves_running_is_ended(cluster, namespace, fission):
    app = await Resource("App", "app").up(fission, language="python", code=answering("one"), route="")
    metadata = {"name": "old", "namespace": namespace, "labels": {"functionUid": app.state["uid"]}}
    spec = {"containers": [{"name": "code", "image": "any"}]}
    cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    await app.up(fission, language="python", code=answering("two"), route="")
    assert cluster.get("Pod", namespace, "old") is None


async def test_a_deployment_is_verified_and_one_that_fission_could_not_update_is_refused(cluster, namespace, fission):
    usual = {"language": "python", "route": f"/{namespace}", "executor": "newdeploy"}
    app = Resource("App", "app")
    for text in ("one", "two"):
        await app.up(fission, **usual, code=answering(text))
        assert (await call(cluster, f"/{namespace}")).text == text
    with pytest.raises(Conflict, match="the old code would go on answering"):
        await app.up(fission, **usual, code=answering("three"), labels={"team": "a"})
    assert running_pods(cluster, namespace) == ["app"]
