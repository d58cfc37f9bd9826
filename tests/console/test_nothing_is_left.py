"""Creates that fail or die, and reapers that race."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.console.api_spy import ApiSpy
from tests.console.harness import running_console
from tests.console.samples import create, leftovers, ok, says, serves
from tests.support import eventually

STEPS = range(1, 8)


@pytest.fixture(scope="module")
def slow_reaper(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reaper")
    settings = {"REAPER_INTERVAL": "500ms", "TENANT_RECONCILE_INTERVAL": "1h"}
    with ApiSpy(cluster, folder) as spy, running_console(cluster, folder, KUBECONFIG=spy.kubeconfig, **settings):
        yield spy


def wanted(name):
    return {"name": name, "language": "python", "code": says(name), "env_vars": {"A": "b"}}


def is_write(call, text):
    return call.method != "GET" and text.encode() in call.body + call.path.encode()


def assert_whole_or_absent(cluster, user, names):
    """Each name is a function that works and can be deleted, or has left nothing."""
    listed = [function for function in ok(user.get("/functions")) if function["name"] in names]
    for function in listed:
        serves(user, function["url"], function["name"])
        assert ok(user.get(f"/functions/{function['name']}/envvars")) == {"env_vars": {"A": "b"}}
        ok(user.delete(f"/functions/{function['name']}"))
    eventually(lambda: leftovers(cluster, user.namespace) == set())
    return len(listed)


def test_a_create_that_is_refused_at_any_step_leaves_nothing(cluster, spied, users):
    user, writes, outcomes = users(spied.console), Counter(), []
    ok(user.get("/ns/status"))

    def refuse_one(call):
        if is_write(call, name):
            writes[name] += 1
            return 403 if writes[name] == step else None
        return None

    try:
        for step in itertools.count(1):
            name = f"refused-at-{step}"
            spied.spy.intercept = refuse_one
            outcomes.append(user.post("/functions", json=wanted(name)).is_success)
            spied.spy.intercept = lambda call: None
            assert assert_whole_or_absent(cluster, user, [name]) == outcomes[-1]
            if writes[name] < step:
                break
    finally:
        spied.spy.intercept = lambda call: None
    assert outcomes[-1]
    assert outcomes.count(False) >= 4, "Package, Secret, Function and HTTPTrigger"


def test_a_create_that_is_killed_at_any_step_is_swept_away(cluster, user, tmp_path):
    names = {f"killed-at-{step}": step for step in STEPS}
    writes, held, killed = Counter(), set(), threading.Event()

    def hold_each_at_its_step(call):
        for name, step in names.items():
            if is_write(call, name):
                writes[name] += 1
                if writes[name] >= step:
                    held.add(name)
                    killed.wait(300)
                    return 503
        return None

    with ApiSpy(cluster, tmp_path) as spy, running_console(cluster, tmp_path, KUBECONFIG=spy.kubeconfig) as doomed:
        spy.intercept = hold_each_at_its_step
        with doomed.user(user.sub) as client, ThreadPoolExecutor(len(names)) as pool:
            creates = {name: pool.submit(client.post, "/functions", json=wanted(name)) for name in names}
            eventually(lambda: all(name in held or request.done() for name, request in creates.items()))
            doomed.process.kill()
            doomed.process.wait()
            killed.set()
    assert any(name.startswith("Package/killed") for name in leftovers(cluster, user.namespace))
    finished = set(names) - held
    with running_console(cluster, tmp_path, REAPER_INTERVAL="1s", SWEEP_GRACE="3s"):
        eventually(lambda: {function["name"] for function in ok(user.get("/functions"))} == finished, timeout=120)
        assert_whole_or_absent(cluster, user, names)


@pytest.mark.parametrize("rescue", ["given more time", "kept for ever", "made again"])
def test_the_reaper_spares_a_function_that_changes_under_it(cluster, user, slow_reaper, rescue):
    """The reaper has seen the function expire, and is held just before its first write to it."""
    reached, go_on = threading.Event(), threading.Event()

    def hold(call):
        if call.method != "GET" and f"{user.namespace}/" in call.path:
            reached.set()
            go_on.wait(300)

    def rounds():
        return sum("/namespaces?" in call.path for call in slow_reaper.calls)

    slow_reaper.intercept = hold
    url = create(user, "spared", ttl="1h")["url"]
    ok(user.put("/functions/spared/ttl", json={"ttl": "1ms"}))
    assert reached.wait(120)
    if rescue == "made again":
        ok(user.delete("/functions/spared"))
        create(user, "spared")
    else:
        ok(user.put("/functions/spared/ttl", json={"ttl": "1h" if rescue == "given more time" else None}))
    parts, before = leftovers(cluster, user.namespace), rounds()
    go_on.set()
    eventually(lambda: rounds() > before + 1, timeout=120)
    assert leftovers(cluster, user.namespace) == parts
    assert bool(ok(user.get("/functions/spared"))["expires_at"]) == (rescue == "given more time")
    serves(user, url, "spared")
