"""A create that is sent again makes one function, and a different one with its name is still refused."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.console.api_spy import ApiSpy
from tests.console.harness import retire, running_console
from tests.console.interruptions import holding, is_call, sent_by
from tests.console.samples import leftovers, ok, refusal, says, serves, zipped
from tests.support import eventually

TAKEN = (409, "already_exists")


def wanted(name, **fields):
    usual = {"name": name, "language": "python", "code": says(name), "env_vars": {"A": "b"}, "verify": False}
    return usual | fields


def was_already_made(reply):
    assert reply.status_code == 201, reply.text
    return reply.headers.get("Already-Made") == "true"


def test_a_repeat_gets_the_first_answer_and_any_other_request_gets_409(user):
    checks = [{"path": "/", "headers": {"X-Key": "secret"}}]
    archive, form = zipped({"main.py": says("zip")}), {"name": "zip", "verify": "false"}
    files = wanted("files", code=None, files=[{"path": "main.py", "text": says("files")}])
    requests = [
        ("/functions", {"json": wanted("code", ttl="1h", checks=checks)}),
        ("/functions", {"json": files}),
        ("/functions", {"data": form, "files": {"archive": archive}}),
        ("/functions/zip/clone", {"json": {"new_name": "copy"}}),
    ]
    for path, content in requests:
        first, again = user.post(path, **content), user.post(path, **content)
        assert (was_already_made(first), was_already_made(again), again.json()) == (False, True, first.json())
    eventually(lambda: len(ok(user.get("/audit"))["entries"]) == len(requests))

    for change in ({"env_vars": {"A": "other"}}, {"timeout": 9}, {"files": [{"path": "main.py", "text": says("x")}]}):
        assert refusal(user.post("/functions", json=files | change)) == TAKEN
    assert refusal(user.post("/functions", data=form, files={"archive": zipped({"main.py": says("x")})})) == TAKEN
    assert refusal(user.post("/functions/files/clone", json={"new_name": "copy"})) == TAKEN
    ok(user.put("/functions/files/ttl", json={"ttl": "1h"}))
    assert refusal(user.post("/functions", json=files)) == TAKEN


def test_a_repeat_is_not_given_a_function_that_has_expired(user):
    assert not was_already_made(user.post("/functions", json=wanted("brief", ttl="1ms")))
    assert refusal(user.post("/functions", json=wanted("brief", ttl="1ms"))) == TAKEN


def test_a_repeated_token_says_that_it_was_already_made(user):
    token = ok(user.post("/tokens", json={"name": "ci"}))["token"]
    again, other = (
        user.post("/tokens", json={"name": "ci"}),
        user.post("/tokens", json={"name": "ci", "role": "viewer"}),
    )
    assert (refusal(again), refusal(other)) == (TAKEN, TAKEN)
    assert (again.headers["Already-Made"], "Already-Made" in other.headers) == ("true", False)
    assert "revoke the token and make it again" in again.text and token not in again.text


def test_a_repeat_waits_for_a_first_that_is_running_on_another_replica_and_takes_over_once_it_is_killed(
    cluster, spied, tmp_path
):
    shared = {"BILLING_DSN": f"sqlite:///{spied.console.log_file.with_name('console.db')}", "TENANT_MAX_FUNCTIONS": 3}
    with (
        ApiSpy(cluster, tmp_path) as spy,
        running_console(cluster, tmp_path, KUBECONFIG=spy.kubeconfig, CREATE_TAKEOVER_TIMEOUT="1s", **shared) as one,
        one.user() as first,
        spied.console.user(first.sub) as second,
        ThreadPoolExecutor(3) as pool,
    ):
        for name, refusal_of_first in (("slow", None), ("fails", 403)):
            with holding(spy, is_call("POST", "/httptriggers"), refusal_of_first) as reached:
                with sent_by(first, "POST", "/functions", json=wanted(name)):
                    assert reached.wait(120)
                repeat = pool.submit(second.post, "/functions", json=wanted(name))
                with pytest.raises(TimeoutError):
                    repeat.result(timeout=1 if refusal_of_first else 4)  # 4 s is past the time for a takeover.
            assert was_already_made(repeat.result()) == (refusal_of_first is None)
            ok(second.delete(f"/functions/{name}"))

        # One has only its Package, and the other everything but the last write.
        steps = {"early": is_call("POST", "/secrets"), "late": is_call("PATCH", "/functions/late")}

        def is_held(call):
            return any(name.encode() in call.body + call.path.encode() and at(call) for name, at in steps.items())

        with (
            holding(spy, is_held, 503),
            sent_by(first, "POST", "/functions", json=wanted("early")),
            sent_by(first, "POST", "/functions", json=wanted("late")),
        ):
            eventually(lambda: sum(map(is_held, spy.calls)) == len(steps))
            one.process.kill()
            one.process.wait()
        for name, reply in zip(
            steps, pool.map(lambda n: second.post("/functions", json=wanted(n)), steps), strict=True
        ):
            assert not was_already_made(reply)
            assert ok(second.get(f"/functions/{name}/envvars")) == {"env_vars": {"A": "b"}}
        serves(second, reply.json()["url"], "late")
        for name in steps:
            ok(second.delete(f"/functions/{name}"))
        eventually(lambda: leftovers(cluster, first.namespace) == set())
    retire(cluster, first.namespace)
