"""The function routes: what they take, what they refuse, and that a refusal changes nothing."""

import io
import json
import random
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.console.samples import HANDLERS, create, leftovers, ok, refusal, says, serves, stored_archives, zipped
from tests.console.storage import still_stored
from tests.support import eventually

MIB = 1024 * 1024


@pytest.fixture(scope="module")
def idle(console, cluster):
    """A user of whose requests none may make anything."""
    with console.user() as user:
        yield user
        assert leftovers(cluster, user.namespace) == set()


def upload(user, content, filename="code.zip", **fields):
    return user.post("/functions", data={"name": "zipped"} | fields, files={"archive": (filename, content)})


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"name": "Hello"}, "name"),
        ({"name": "hello\n"}, "name"),
        ({"name": "a" * 58}, "57"),
        ({"language": "cobol"}, "python"),
        ({"language": None}, "language"),
        ({"language": None, "environment": "missing"}, "missing"),
        ({"code": " \n"}, "code"),
        ({"code": "\ud800"}, "Unicode"),
        ({"route": "/a/../b"}, "route"),
        ({"route": "/a?b"}, "route"),
        ({"route": "/specialize"}, "route"),
        ({"methods": ["FETCH"]}, "methods"),
        ({"timeout": -1}, "timeout"),
        ({"timeout": True}, "timeout"),
        ({"ttl": "soon"}, "1h30m"),
        ({"ttl": 60}, "ttl"),
        ({"env_vars": {"NOT A NAME": "x"}}, "NOT A NAME"),
        ({"language": "perl", "deps": "JSON"}, "dependencies"),
        ({"route": "/café/😀"}, "it cannot hold '😀' (U+1F600)."),
        ({"route": "/a b?c\u200b"}, "it cannot hold ' ', '?', '\\u200b' (U+200B)."),
        ({"route": "/a/{b-c}"}, "where a variable is a whole part"),
        ({"route": "/a//b"}, "no part that is empty"),
        ({"name": "My_café"}, "name: use lower-case letters, digits and inner hyphens; it cannot hold 'M', '_', 'é'"),
    ],
)
def test_bad_input_is_refused_by_name(idle, fields, named):
    reply = idle.post(
        "/functions", content=json.dumps({"name": "hello", "language": "python", "code": says("")} | fields)
    )
    assert refusal(reply) == (400, "invalid_input")
    assert named in reply.json()["detail"]


def test_bodies_past_their_limit_are_refused(idle, console):
    too_large = (413, "too_large")
    wanted = {"name": "big", "language": "python", "code": "é" * (MIB // 2) + "x"}
    assert refusal(idle.post("/functions", json=wanted)) == too_large
    assert refusal(idle.put("/functions/big/code", json=wanted)) == too_large
    assert refusal(idle.put("/functions/big/code", content=iter([b" " * MIB] * 9))) == too_large
    assert refusal(upload(idle, b"PK" + bytes(32 * MIB - 1))) == too_large
    assert refusal(upload(idle, b"PK" + bytes(34 * MIB))) == too_large
    assert refusal(console.http.post("/console/api/auth", content=b" " * MIB)) == too_large


def test_zips_that_are_broken_or_unsafe_are_refused(idle):
    large = io.BytesIO()
    with (
        zipfile.ZipFile(large, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("main.py", "w") as f,
    ):
        for _ in range(257):
            f.write(bytes(MIB))
    cases = {
        "not a zip": b"def main(): pass",
        "zip": b"PK\x03\x04 and nothing more",
        "../": zipped({"main.py": says(""), "../outside.py": ""}),
        "256 MiB": large.getvalue(),
        "50,000": zipped({str(number): "" for number in range(50_001)}),
    }
    for named, content in cases.items():
        reply = upload(idle, content, language="python")
        assert refusal(reply)[0] in (400, 413)
        assert named in reply.json()["detail"]


def test_json_as_other_tools_write_it_is_read(user):
    code = "\ufeff" + says("hello").replace("\n", "\r\n")
    document = {"Name": "hello", "LANGUAGE": "Python", "code": code, "route": "greet", "methods": "get, put"}
    document |= {"environment": "", "deps": None, "timeout": "30", "ttl": "", "unknown": 1}
    as_form = {"Content-Type": "application/x-www-form-urlencoded"}
    made = ok(user.post("/functions", content=json.dumps(document).encode("utf-8-sig"), headers=as_form))
    read = ok(user.get("/functions/hello"))
    assert (read["code"], read["route"], read["methods"], read["timeout"]) == (code, "/greet", ["GET", "PUT"], 30)
    serves(user, made["url"], "hello")
    (environment,) = ok(user.get("/environments"))
    assert (environment["language"], environment["functions"], environment["poolsize"]) == ("python", ["hello"], 1)
    assert environment["builder_image"] is None
    assert [(t["name"], t["route"], t["url"]) for t in ok(user.get("/httptriggers"))] == [
        ("hello-route", "/greet", made["url"])
    ]
    again = {"name": "other", "environment": environment["name"], "code": says("other")}
    assert refusal(user.post("/functions", json=again | {"name": "hello"})) == (409, "already_exists")
    assert refusal(user.post("/functions", json=again | {"route": "/greet"})) == (409, "already_exists")
    serves(user, ok(user.post("/functions", json=again))["url"], "other")


def test_a_large_zip_from_a_desktop_is_stored_cloned_replaced_and_removed(cluster, user):
    files = {
        "Projekt\\main.py": "from lib import grüße\ndef main():\n    return grüße.TEXT\n",
        "Projekt\\lib\\grüße.py": "TEXT = 'from a zip'\n",
        "Projekt\\weights.bin": random.Random(1).randbytes(MIB),
        "__MACOSX/Projekt/._main.py": b"\x00\x05\x16\x07",
    }
    made = ok(upload(user, zipped(files), "Mein Projekt.zip", methods="GET,PUT", ttl="7d", timeout="45"))
    serves(user, made["url"], "from a zip")
    read = ok(user.get("/functions/zipped"))
    assert (read["source_type"], read["archive_filename"], read["timeout"]) == ("archive", "Mein Projekt.zip", 45)
    assert read["raw"]["metadata"]["annotations"]["fission-console/source-type"] == "archive"
    assert read["raw"]["metadata"]["annotations"]["expires_at"] == made["expires_at"]
    assert {file["path"]: file["text"] for file in read["files"]} == {
        "main.py": files["Projekt\\main.py"],
        "lib/grüße.py": files["Projekt\\lib\\grüße.py"],
        "weights.bin": None,
    }
    copy = ok(user.post("/functions/zipped/clone", json={"new_name": "copy", "route": "/elsewhere"}))
    archives = stored_archives(cluster, user.namespace)
    assert len(archives) == 2

    ok(user.put("/functions/zipped/archive", files={"archive": ("next.zip", zipped({"main.py": says("next")}))}))
    serves(user, made["url"], "next")
    ok(user.put("/functions/zipped/code", json={"code": says("typed")}))
    revisions = ok(user.get("/functions/zipped/revisions"))
    assert [revision["archive_filename"] for revision in revisions] == [None, "next.zip", "Mein Projekt.zip"]
    assert ok(user.get("/functions/zipped"))["source_type"] == "code"
    ok(user.delete("/functions/zipped"))
    serves(user, copy["url"], "from a zip")
    ok(user.delete("/functions/copy"))
    assert (leftovers(cluster, user.namespace), still_stored(cluster, user.namespace, archives)) == (set(), set())
    assert refusal(user.delete("/functions/copy")) == (404, "not_found")


def test_of_two_editors_with_one_etag_only_one_wins(cluster, user):
    url = create(user, "shared")["url"]
    etag = user.get("/functions/shared").headers["ETag"]
    serves(user, url, "shared")

    def edit(text):
        return user.put("/functions/shared/code", json={"code": says(text)}, headers={"If-Match": etag})

    with ThreadPoolExecutor() as pool:
        replies = dict(zip("ab", pool.map(edit, "ab"), strict=True))
    assert sorted(reply.status_code for reply in replies.values()) == [200, 412]
    winner = next(text for text, reply in replies.items() if reply.is_success)
    assert ok(user.get("/functions/shared"))["code"] == says(winner)
    assert len(cluster.list("Package", user.namespace)) == 2

    stale = {"If-Match": etag}
    for path, body in {"timeout": {"timeout": 5}, "envvars": {"env_vars": {}}, "ttl": {"ttl": "1s"}}.items():
        assert refusal(user.put(f"/functions/shared/{path}", json=body, headers=stale)) == (412, "stale")
    assert refusal(user.delete("/functions/shared", headers=stale)) == (412, "stale")

    etag = replies[winner].headers["ETag"]
    edits = [("envvars", {"env_vars": {"A": "1"}}), ("envvars", {"env_vars": {"A": "2"}}), ("route", {"route": "/new"})]
    for path, body in [*edits, ("ttl", {"ttl": "1h"})]:
        reply = user.put(f"/functions/shared/{path}", json=body, headers={"If-Match": f"W/{etag}"})
        assert ok(reply) and reply.headers["ETag"] != etag
        etag = reply.headers["ETag"]
    before = cluster.get("Function", user.namespace, "shared")["spec"]
    ok(user.put("/functions/shared/timeout", json={"timeout": 7}, headers={"If-Match": etag}))
    after = cluster.get("Function", user.namespace, "shared")["spec"]
    assert after["secrets"].pop(0)["name"].startswith("shared-max-")  # It tells the adapter the new timeout.
    assert after == before | {"functionTimeout": 7}


def test_ten_revisions_are_kept(cluster, user):
    create(user, "busy")
    for number in range(11):
        ok(user.put("/functions/busy/code", json={"code": says(number)}))
    revisions = ok(user.get("/functions/busy/revisions"))
    assert len(revisions) == len(cluster.list("Package", user.namespace)) == 10
    assert ok(user.get(f"/functions/busy/revisions/{revisions[-1]['revision']}"))["code"] == says(1)
    assert refusal(user.post("/functions/busy/rollback", json={"revision": 1})) == (404, "not_found")


def test_an_edit_installs_nothing_again(user):
    url = create(user, "built", deps="--no-index\n")["url"]
    ok(user.put("/functions/built/code", json={"code": says("edited"), "deps": "--no-index\n"}))
    serves(user, url, "edited")
    assert "Reused the dependencies" in ok(user.get("/packages"))[0]["build_log"]


def test_a_failed_build_shows_its_progress_and_leaves_the_old_code_serving(cluster, user):
    broken = {"code": says("new"), "deps": "not a requirement!\n"}
    url = create(user, "steady")["url"]
    with ThreadPoolExecutor() as pool:
        update = pool.submit(user.put, "/functions/steady/code", json=broken)
        eventually(lambda: ok(user.get("/functions/steady/build"))["state"] != "idle")
    assert refusal(update.result()) == (422, "build_failed")
    assert "not a requirement" in update.result().json()["detail"]
    assert ok(user.get("/functions/steady/build"))["state"] == "idle"
    assert ok(user.get("/functions/steady"))["code"] == says("steady")
    serves(user, url, "steady")
    ok(user.delete("/functions/steady"))
    assert refusal(user.post("/functions", json={"name": "never", "language": "python"} | broken))[0] == 422
    assert leftovers(cluster, user.namespace) == set()


def test_logs_can_be_followed_from_before_the_first_pod(cluster, user):
    url = create(user, "chatty", HANDLERS["python"])["url"]
    cluster.settle_new_function(user.namespace, "chatty")
    assert ok(user.get("/functions/chatty/logs")) == {"name": "chatty", "pods": [], "logs": ""}
    with user.stream("GET", "/functions/chatty/logs", params={"follow": "true"}) as stream:
        serves(user, url, "VERSION -")
        assert any("log line" in line for line in stream.iter_lines())


def test_a_full_quota_is_a_clear_refusal_and_listing_costs_the_same(cluster, spied, users):
    user = users(spied.console)

    def calls_to_list():
        before = len(spied.spy.calls)
        ok(user.get("/functions"))
        return len([call for call in spied.spy.calls[before:] if f"{user.namespace}/" in call.path])

    create(user, "a")
    for_one = calls_to_list()
    create(user, "b"), create(user, "c")
    assert calls_to_list() == for_one
    before = leftovers(cluster, user.namespace)
    reply = user.post("/functions", json={"name": "d", "language": "nodejs", "code": HANDLERS["nodejs"]})
    assert refusal(reply) == (403, "quota_exceeded")
    assert leftovers(cluster, user.namespace) == before
    assert {"resource": "functions", "used": "3", "hard": "3"} in ok(user.get("/ns/status"))["quota"]

    # New code is still verified aside, and that leaves no place free.
    broken = {"code": "import absent\ndef main(): pass\n"}
    with ThreadPoolExecutor() as pool:
        for reply in pool.map(lambda name: user.put(f"/functions/{name}/code", json=broken), "ab"):
            assert refusal(reply) == (422, "load_failed")
            assert reply.json()["detail"].endswith("Revision 1 is still serving.")
    assert "warnings" not in ok(user.put("/functions/a/code", json={"code": says("new")}))
    reply = user.post("/functions", json={"name": "d", "language": "python", "code": says("d")})
    assert refusal(reply) == (403, "quota_exceeded")


def test_each_operation_and_each_kind_of_call_is_recorded_once(console, user):
    url = create(user, "seen", env_vars={"KEY": "a secret value"})["url"]
    issued = ok(user.post("/gateway-token"))
    console.http.get(url).raise_for_status()
    console.http.post(f"{issued['url']}/seen", auth=("", issued["token"]), content=b"abc").raise_for_status()
    ok(user.post("/functions/seen/invoke"))
    ok(user.put("/functions/seen/envvars", json={"env_vars": {"KEY": "another secret value"}}))
    ok(user.post("/functions/seen/clone", json={"new_name": "copy"}))
    ok(user.delete("/functions/seen"))

    def recorded():
        with closing(sqlite3.connect(console.log_file.with_name("console.db"))) as database:
            columns = "event_type, trigger_type, request_bytes, response_bytes"
            query = f"SELECT {columns} FROM invocations WHERE namespace = ? AND recorded_by = 'console' ORDER BY id"
            rows = database.execute(query, [user.namespace]).fetchall()
        assert [row[0] for row in rows] == ["create", "invoke", "invoke", "invoke", "update", "clone", "delete"]
        assert [row[1:] for row in rows[1:4]] == [("http", 0, 4), ("event", 3, 4), ("console", 0, 4)]
        entries = ok(user.get("/audit"))["entries"]
        actions = ["function.delete", "function.clone", "function.update", "gateway-token.rotate", "function.create"]
        assert [(entry["actor"], entry["action"]) for entry in entries] == [(user.sub, action) for action in actions]
        return entries

    assert "secret value" not in str(eventually(recorded)) + console.log
