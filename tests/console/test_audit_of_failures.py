"""A change that takes effect is audited, however its request ends."""

import sqlite3
import threading
from contextlib import closing

import pytest

from pulumi_fission.core.apps.record import PHASE
from tests.console.api_spy import ApiSpy
from tests.console.harness import retire, running_console
from tests.console.interruptions import holding, is_call, sent_by
from tests.console.samples import create, leftovers, ok, says, serves
from tests.support import eventually


@pytest.fixture(scope="module")
def owner(spied, cluster):
    with spied.console.user() as user:
        create(user, "kept", verify=False)
        yield user
    retire(cluster, user.namespace)


@pytest.fixture
def spy(spied):
    yield spied.spy
    spied.spy.intercept = spied.spy.loses_answer = lambda call: None


def assert_newest(user, *expected):
    def check():
        entries = ok(user.get("/audit", params={"limit": len(expected)}))["entries"]
        assert [(each["action"], each["target"], each["detail"].get("outcome")) for each in entries[::-1]] == [
            *expected
        ]
        return True

    eventually(check, timeout=30)


def test_a_delete_is_audited_as_it_begins_though_its_client_hangs_up_and_it_fails(owner, spy):
    create(owner, "doomed", verify=False)
    with holding(spy, is_call("DELETE", "/doomed-pkg"), then=403) as reached:
        with sent_by(owner, "DELETE", "/functions/doomed"):
            assert reached.wait(120)
        assert_newest(owner, ("function.create", "doomed", None), ("function.delete", "doomed", None))
    assert owner.get("/functions/doomed").status_code == 404


def test_a_change_that_was_live_and_is_taken_back_is_audited_twice(owner, spy):
    url = create(owner, "live", says("old"))["url"]
    serves(owner, url, "old")
    before, refusals = len(spy.calls), iter([400])

    def refuse_one_look_after_the_switch(call):
        has_switched = any(map(is_call("PUT", "/functions/live?"), spy.calls[before:]))
        return next(refusals, None) if has_switched and is_call("GET", f"{owner.namespace}/pods")(call) else None

    spy.intercept = refuse_one_look_after_the_switch
    assert owner.put("/functions/live/code", json={"code": says("new")}).is_error
    assert_newest(owner, ("function.update", "live", None), ("function.update", "live", "undone"))
    assert ok(owner.get("/functions/live"))["code"] == says("old")


def test_a_change_that_cannot_be_undone_is_audited_and_one_that_never_took_effect_is_not(owner, spy):
    writes = []

    def refuse_all_after_the_function(call):
        if call.method != "GET" and owner.namespace in call.path:
            writes.append(call)
            return 403 if len(writes) > 1 else None
        return None

    spy.intercept = lambda call: 403 if is_call("PUT", "/functions/kept")(call) else None
    assert owner.put("/functions/kept/ttl", json={"ttl": "1h"}).status_code == 502
    spy.intercept = refuse_all_after_the_function
    assert "could not be undone" in owner.put("/functions/kept/route", json={"methods": ["PUT"]}).text
    assert_newest(owner, ("function.update", "kept", "unknown"))
    assert "ttl" not in owner.get("/audit").text


def test_a_write_whose_answer_is_lost_is_audited(owner, spy):
    def lose(method, text, times):
        answers = iter(range(times))
        spy.loses_answer = lambda call: is_call(method, text)(call) and next(answers, None) is not None

    ok(owner.post("/timetriggers", json={"name": "tick", "functionName": "kept", "cron": "@yearly"}))
    lose("PUT", "/timetriggers/tick", 1)
    ok(owner.put("/timetriggers/tick", json={"cron": "@monthly"}))
    lose("DELETE", "/timetriggers/tick", 1)
    ok(owner.delete("/timetriggers/tick"))
    lose("PATCH", f"/namespaces/{owner.namespace}?", 99)
    assert owner.post("/gateway-token").status_code == 503
    triggers = [(f"timetrigger.{verb}", "tick", None) for verb in ("create", "update", "delete")]
    assert_newest(owner, *triggers, ("gateway-token.rotate", owner.namespace, "unknown"))


def test_changes_that_a_shutdown_cuts_short_are_undone_or_audited(cluster, user, tmp_path):
    for name in ("deleted", "called", "half-deleted"):
        create(user, name, verify=False)
    # As a killed replica leaves it. The next to start finishes that delete.
    cluster.patch("Function", user.namespace, "half-deleted", {"metadata": {"labels": {PHASE: "deleting"}}})
    steps = is_call("DELETE", "/deleted-pkg"), is_call("POST", "/timetriggers"), is_call("POST", "/httptriggers")
    waiting = threading.Semaphore(0)

    def is_step(call):
        return any(matches(call) for matches in steps) and not waiting.release()

    settings = {"SHUTDOWN_TIMEOUT": "1s", "REAPER_INTERVAL": "1h"}
    with (
        ApiSpy(cluster, tmp_path) as spy,
        running_console(cluster, tmp_path, KUBECONFIG=spy.kubeconfig, **settings) as stopping,
        stopping.user(user.sub) as client,
    ):
        assert_newest(client, ("function.delete", "half-deleted", None))
        (entry,) = ok(client.get("/audit"))["entries"]
        assert (entry["actor"], entry["detail"]) == ("reaper", {"reason": "unfinished"})
        new = {"name": "cut", "language": "python", "code": says("x"), "verify": False}
        with (
            holding(spy, is_step),
            sent_by(client, "DELETE", "/functions/deleted"),
            sent_by(
                client, "POST", "/timetriggers", json={"name": "tick", "functionName": "called", "cron": "@yearly"}
            ),
            sent_by(client, "POST", "/functions", json=new),
        ):
            assert all(waiting.acquire(timeout=120) for _ in steps)
            stopping.process.terminate()
            eventually(lambda: "graceful shutdown exceeded" in stopping.log)
        stopping.process.wait(60)
    with closing(sqlite3.connect(tmp_path / "console.db")) as database:
        query = "SELECT action, target FROM audit_log WHERE actor = ?"
        entries = database.execute(query, [user.sub]).fetchall()
    assert entries == [("function.delete", "deleted"), ("timetrigger.create", "tick")]
    assert not leftovers(cluster, user.namespace) & {"Function/cut", "Package/cut-pkg"}
