"""The stand-in for Fission's Node.js images."""

import gzip
import json

import httpx
import pytest

from tests.runtimes.pods import build, running

pytestmark = pytest.mark.slow

LANGUAGE = "nodejs"


def says(word):
    return f"async () => ({{status: 200, body: '{word}'}})"


COMMONJS = f"module.exports = {says('main')}"
HANDLERS = """
const { Readable } = require("node:stream");
module.exports = ({ request, response }) => ({
  "/echo": () => ({ status: 200, body: { query: request.query, who: request.get("x-WHO"), body: request.body } }),
  "/text": () => ({ status: 201, body: "é", headers: { "X-Made": 1 } }),
  "/bytes": () => ({ status: 200, body: Buffer.from([0, 255]) }),
  "/stream": () => ({ status: 200, body: Readable.from(["a", "b"]) }),
  "/direct": () => { response.status(418).cookie("a", "b c").json([1]); return {}; },
  "/no-status": () => ({ body: "lost" }),
  "/text-status": () => ({ status: "200", body: "x" }),
  "/undefined": () => {},
  "/rejects": () => Promise.reject(new Error("late")),
  "/throws": () => { throw new Error("early"); },
})[request.path]();
"""


@pytest.fixture(scope="module")
def handlers(tmp_path_factory):
    with running("nodejs", tmp_path_factory.mktemp("pod")) as pod:
        assert pod.specialize({"main.js": HANDLERS}) == 202
        yield pod


@pytest.mark.parametrize(
    ("package", "entrypoint"),
    [
        (COMMONJS, ""),
        (f"export default {says('main')}", ""),
        ({"main.js": COMMONJS}, "main.default"),
        ({"main.js": f"exports.handler = {says('main')}"}, "main.handler"),
        ({"app/main.js": COMMONJS}, "app/main"),
        ({"index.js": COMMONJS, "main.js": "", "a.js": ""}, ""),
        ({"index.js": "", "z.mjs": f"export default {says('main')}", "package.json": '{"main": "z.mjs"}'}, ""),
    ],
)
def test_entrypoints_that_load(pod, package, entrypoint):
    assert pod.specialize(package, entrypoint) == 202
    assert pod.get("/any/path").text == "main"
    assert pod.specialize(package, entrypoint) == 400


def test_entrypoints_that_fail(pod):
    package = {"main.js": COMMONJS, "app/main.js": COMMONJS, "broken.js": "(", "express.js": "require('express')"}
    package |= {"named.js": f"exports.main = {says('x')}", "default.js": f"exports.default = {says('x')}"}
    entrypoints = ["main.js", "main.main", "named", "default", "default.default", "app.main", "broken", "express"]
    assert {name: pod.specialize(package, name) for name in entrypoints} == dict.fromkeys(entrypoints, 500)
    assert "SyntaxError" in pod.log
    assert pod.get("/").status_code == 500


def test_a_manifest_above_the_pod_does_not_count(tmp_path):
    (tmp_path / "package.json").write_text('{"type": "module"}')
    with running("nodejs", tmp_path / "pod") as pod:
        assert pod.specialize_v1(COMMONJS) == 202


def test_two_parameters_mean_a_callback(pod):
    assert pod.specialize("module.exports = (context, done) => done(201, context.request.method, {A: 'b'})") == 202
    reply = pod.patch("/")
    assert (reply.status_code, reply.text, reply.headers["A"]) == (201, "PATCH", "b")


def test_bodies_are_parsed_by_type(handlers):
    def echo(content, content_type, **headers):
        reply = handlers.post("/echo", content=content, headers={"Content-Type": content_type, **headers})
        return reply.json().get("body", "undefined") if reply.is_success else reply.status_code

    assert echo('{"n": 1}', "application/json") == {"n": 1}
    assert echo(gzip.compress(b"[1]"), "application/json", **{"Content-Encoding": "gzip"}) == [1]
    assert echo("a=1&a=2", "application/x-www-form-urlencoded") == {"a": ["1", "2"]}
    assert echo("é", "text/csv") == "é"
    assert echo(b"\x01", "application/octet-stream") == {"type": "Buffer", "data": [1]}
    assert echo("<a/>", "application/xml") == "undefined"
    assert echo("{", "application/json") == echo("7", "application/json") == 400
    assert echo("x" * (2**20 + 1), "text/plain") == 413
    assert handlers.get("/echo?a[b]=1", headers={"X-Who": "me"}).json() == {"query": {"a[b]": "1"}, "who": "me"}


def test_replies_follow_express(handlers):
    text, direct = handlers.get("/text"), handlers.get("/direct")
    assert (text.status_code, text.text, text.headers["X-Made"]) == (201, "é", "1")
    assert text.headers["Content-Type"] == "text/html; charset=utf-8"
    assert (direct.status_code, direct.json(), direct.headers["Set-Cookie"]) == (418, [1], "a=b%20c; Path=/")
    assert handlers.get("/bytes").content == b"\x00\xff"
    assert handlers.get("/stream").text == "ab"


@pytest.mark.parametrize("path", ["/undefined", "/rejects", "/throws", "/text-status"])
def test_failures_give_500(handlers, path):
    assert handlers.get(path).status_code == 500


def test_a_reply_without_status_is_never_sent(handlers):
    with pytest.raises(httpx.ReadTimeout):
        handlers.get("/no-status", timeout=httpx.Timeout(60, read=0.5))


def test_build_installs_dependencies_and_keeps_npms_links(tmp_path, pod):
    package = {
        "main.js": "module.exports = require('tool')",
        "package.json": json.dumps({"dependencies": {"tool": "file:tool"}}),
        ".npmrc": "install-links=true",
        "tool/package.json": json.dumps({"name": "tool", "version": "1.0.0", "bin": "index.js"}),
        "tool/index.js": COMMONJS,
    }
    done, built = build("nodejs", tmp_path, package)
    assert done.returncode == 0, done.stdout
    assert (built / "node_modules/.bin/tool").is_symlink()
    assert pod.specialize_from(built) == 202


def test_build_fails_without_a_manifest_and_leaves_the_project_above_alone(tmp_path):
    (tmp_path / "package.json").write_text("{}")
    done, _ = build("nodejs", tmp_path, {"main.js": COMMONJS})
    assert done.returncode != 0 and "package.json" in done.stdout
    assert not (tmp_path / "package-lock.json").exists()
