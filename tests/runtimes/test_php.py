"""The stand-in for Fission's PHP images."""

import httpx
import pytest

from fission_local.runtimes import RUNTIMES
from tests.runtimes.pods import build

pytestmark = pytest.mark.slow

LANGUAGE = "php"
HANDLERS = r"""<?php
function describe(Psr\Http\Message\ServerRequestInterface $request) {
    $files = array_map(fn ($file) => (string) $file->getStream(), $request->getUploadedFiles());
    return [$request->getMethod(), $request->getQueryParams(), $request->getHeaderLine('x-WHO'),
            $request->getParsedBody(), $files, $request->getBody()->getSize()];
}
function handler($context) {
    $context['logger']->info('called');
    $context['response']->getBody()->write(json_encode(describe($context['request'])));
}
function returns($context) { echo 'printed'; return $context['response']->withStatus(404); }
function two($event, $context) {}
function quits() { exit; }
"""


def test_the_handler_gets_psr7_messages_and_a_logger(pod):
    assert pod.specialize({"app/main.php": HANDLERS}, "app/main.php::handler") == 201
    reply = pod.patch("/?a[]=1", headers={"X-Who": "me"}, data={"n": "é"})
    assert reply.json() == ["PATCH", {"a": ["1"]}, "me", {"n": "é"}, [], 8]
    assert pod.post("/", data={"n": "1"}, files={"f": b"x\r\ny"}).json()[3:5] == [{"n": "1"}, {"f": "x\r\ny"}]
    assert "Function.INFO: called" in pod.log
    assert pod.get("/below").status_code == pod.get("/healthz").status_code == 404


def test_a_body_above_64_kib_arrives_empty(pod):
    assert pod.specialize_v1(HANDLERS) == 201
    assert [pod.post("/", content=b"x" * size).json()[-1] for size in (65536, 65537)] == [65536, 0]


def test_what_the_handler_returns_or_prints_is_lost(pod):
    pod.specialize(HANDLERS, "any::returns")
    reply = pod.get("/")
    assert (reply.status_code, reply.text) == (200, "")


def test_mistakes_show_only_on_a_call(pod):
    package = {"main.php": HANDLERS, "broken.php": "<?php function ("}
    assert pod.specialize(package, "") == 400
    for entrypoint in ("main::handler", "main.php::missing", "main.php::two", "broken.php::handler"):
        assert pod.specialize(package, entrypoint) == 201
        assert [pod.get("/").status_code for _ in range(2)] == [500, 500], entrypoint


def test_exit_ends_the_server(pod):
    pod.specialize(HANDLERS, "main.php::quits")
    with pytest.raises(httpx.TransportError):
        pod.get("/")
    assert pod.process.wait(60) == 0


def test_a_script_runs_on_every_call_and_dies_if_it_declares_a_function(pod):
    pod.specialize({"main.php": "<?php function helper() {} echo $request->getMethod();"}, "main.php")
    assert pod.get("/").text == "GET"
    with pytest.raises(httpx.TransportError):
        pod.get("/")


def test_build_copies_a_package_without_a_manifest(tmp_path):
    done, built = build("php", tmp_path, {"main.php": HANDLERS})
    assert done.returncode == 0, done.stdout
    assert (built / "main.php").read_text() == HANDLERS


def test_build_says_how_to_get_composer(tmp_path):
    builder_only = str(RUNTIMES["php"].image / "bin")
    done, built = build("php", tmp_path, {"composer.json": "{}"}, PATH=builder_only)
    assert done.returncode != 0 and "install composer" in done.stdout
    assert not built.exists()
