"""A change from the console is verified before it gets traffic, and the reaper waits for one that is slow."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from tests.console.harness import running_console
from tests.console.samples import create, leftovers, ok, refusal, says, zipped
from tests.provider.helpers import BUILDER, IMAGE, hold_builders, literal, manifest
from tests.support import eventually

NEEDS_A_KEY = "import os\nKEY = os.environ['KEY']\ndef main():\n    return KEY\n"


def test_what_cannot_load_is_refused_with_its_cause_and_the_old_code_serves_on(cluster, console, user):
    new = user.post("/functions", json={"name": "f", "language": "python", "code": NEEDS_A_KEY})
    assert refusal(new) == (422, "load_failed")
    assert 'File "main.py", line 2' in new.json()["detail"]
    assert leftovers(cluster, user.namespace) == set()

    url = create(user, "f", NEEDS_A_KEY, env_vars={"KEY": "one"})["url"]
    before = leftovers(cluster, user.namespace)
    upload = {"archive": ("code.zip", zipped({"main.py": says("other")}))}
    replies = (
        user.put("/functions/f/envvars", json={"env_vars": {}}),
        user.put("/functions/f/code", json={"code": "def main(:\n"}),
        user.put("/functions/f/archive", files=upload, data={"checks": json.dumps([{"contains": "one"}])}),
    )
    assert list(map(refusal, replies)) == [(422, "load_failed"), (400, "invalid_input"), (422, "smoke_test_failed")]
    assert leftovers(cluster, user.namespace) == before
    reply = console.http.get(url)
    assert (reply.text, reply.headers["X-App-Revision"]) == ("one", "1")

    ok(user.put("/functions/f/envvars", json={"env_vars": {"KEY": "two"}}))
    assert console.http.get(url).text == "two"
    ok(user.put("/functions/f/envvars", json={"env_vars": {}, "verify": False}))
    reply = console.http.get(url, headers={"X-Fission-App-Probe": "any"})
    assert reply.status_code == 500
    assert "KEY" not in reply.text


def test_a_delete_during_verification_ends_it_at_once(cluster, user):
    create(user, "f")
    with ThreadPoolExecutor() as pool:
        slow = {"code": "import time\ntime.sleep(1)\n" + says("slow")}
        change = pool.submit(user.put, "/functions/f/code", json=slow)
        eventually(lambda: cluster.list("Function", user.namespace, "pulumi-fission/phase=trial"))
        ok(user.delete("/functions/f"))
        assert refusal(change.result()) in ((409, "conflict"), (404, "not_found"))
    broken = {"name": "g", "language": "python", "code": "import absent\n" + says("x")}
    assert refusal(user.post("/functions", json=broken)) == (422, "load_failed")


def test_a_syntax_error_does_not_make_it_serve_another_file(user):
    files = {"api.py": "def handle(): return 'api'\n", "main.py": says("main")}
    fields = {"name": "f", "language": "python", "entrypoint": "api.handle", "verify": "false"}
    ok(user.post("/functions", files={"archive": ("code.zip", zipped(files))}, data=fields))
    reply = user.put(
        "/functions/f/archive", files={"archive": ("code.zip", zipped(files | {"api.py": "def handle(:"}))}
    )
    assert refusal(reply) == (400, "invalid_input")
    assert "api.py" in reply.json()["detail"]


def test_the_reaper_spares_code_that_takes_longer_to_load_than_its_grace(cluster, users, tmp_path):
    slow = "import time\ntime.sleep(6)\n"
    with running_console(cluster, tmp_path, REAPER_INTERVAL="1s", SWEEP_GRACE="4s") as console:
        user = users(console)
        create(user, "changed")
        with ThreadPoolExecutor() as pool:
            made = pool.submit(create, user, "made", slow + says("made"), env_vars={"A": "b"})
            ok(user.put("/functions/changed/code", json={"code": slow + says("slow")}))
            assert console.http.get(made.result()["url"]).text == "made"


def test_the_reaper_gives_a_build_as_long_as_build_timeout(cluster, users, tmp_path):
    def start_a_build(name):
        """No builder ever takes it up."""
        hold_builders(cluster, user.namespace)
        pool = {"version": 3, "poolsize": 0, "runtime": {"image": IMAGE}, "builder": {"image": BUILDER}}
        cluster.apply(manifest("Environment", user.namespace, "held", pool))
        spec = {"environment": {"name": "held", "namespace": user.namespace}, "source": literal(b"x")}
        package = manifest("Package", user.namespace, name, spec)
        package["metadata"]["labels"] = {"pulumi-fission/app": name}
        cluster.apply(package)

    with running_console(cluster, tmp_path, REAPER_INTERVAL="500ms", SWEEP_GRACE="1s", BUILD_TIMEOUT="5s") as console:
        ok((user := users(console)).get("/ns/status"))
        start_a_build("stuck")
        created = datetime.fromisoformat(
            cluster.get("Package", user.namespace, "stuck")["metadata"]["creationTimestamp"]
        )
        eventually(lambda: not cluster.get("Package", user.namespace, "stuck"))
        assert datetime.now(UTC) - created >= timedelta(seconds=6)


def test_calls_are_answered_after_one_that_outlived_a_new_timeout(cluster, console, user):
    code = "import time\ndef main(event):\n    time.sleep(int(event['query'].get('sleep', 0)))\n    return 'answered'\n"
    url = create(user, "f", code, env_vars={"KEY": "one"})["url"]
    before = leftovers(cluster, user.namespace)
    ok(user.put("/functions/f/timeout", json={"timeout": 2}))
    assert console.http.get(url, params={"sleep": 600}).status_code == 504
    reply = console.http.get(url)
    assert (reply.text, reply.headers["X-App-Revision"]) == ("answered", "1")
    ok(user.put("/functions/f/timeout", json={"timeout": None}))
    assert leftovers(cluster, user.namespace) == before
