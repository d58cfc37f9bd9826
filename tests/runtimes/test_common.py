"""What holds for every language, and the installer behind them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from fission_local import runtimes, tools
from fission_local.runtimes.base import Toolchain
from tests.runtimes.pods import running

pytestmark = pytest.mark.slow

BINARY = {"Content-Type": "application/octet-stream"}
ECHO = {
    "python": "import flask\nmain = lambda: flask.request.get_data()",
    "nodejs": "module.exports = (context) => ({status: 200, body: context.request.body})",
    "php": "<?php function handler($c) { $c['response']->getBody()->write((string) $c['request']->getBody()); }",
    "ruby": "def handler(context) = context.request.body.read",
    "perl": "use Dancer2; sub { content_type 'application/octet-stream'; $_[0]->body }",
}


@pytest.mark.parametrize(
    ("image", "language"),
    [
        ("ghcr.io/fission/python-env", "python"),
        ("ghcr.io/fission/python-builder:1.35.0", "python"),
        ("fission/node-env-22@sha256:00ff", "nodejs"),
        ("registry.example:5000/mirror/go-builder-1.26:1.34.0", "go"),
        ("php-env", "php"),
        ("ruby-env:latest", "ruby"),
        ("perl-env", "perl"),
        ("ghcr.io/fission/python-fastapi-env", None),
        ("ghcr.io/fission/jvm-env", None),
        ("python-env/nginx", None),
        ("", None),
    ],
)
def test_images(image, language):
    assert runtimes.for_image(image) is runtimes.RUNTIMES.get(language)


@pytest.mark.parametrize("language", ECHO)
def test_bytes_survive_concurrent_calls_on_loopback(language, tmp_path):
    def echo(number):
        sent = bytes(range(256)) * number
        return pod.post("/", content=sent, headers=BINARY).content == sent

    with running(language, tmp_path) as pod:
        assert pod.specialize_v1(ECHO[language]) < 300
        with ThreadPoolExecutor(8) as pool:
            assert all(pool.map(echo, range(1, 200, 7)))
        assert {each.laddr.ip for each in psutil.Process(pod.process.pid).net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("language", "status", "echoed"),
    [("python", 200, "abc"), ("nodejs", 200, "abc"), ("php", 200, "abc"), ("ruby", 200, ""), ("perl", 400, None)],
)
def test_ruby_and_perl_cannot_read_a_chunked_body(language, status, echoed, tmp_path):
    with running(language, tmp_path) as pod:
        pod.specialize_v1(ECHO[language])
        reply = pod.post("/", content=iter([b"ab", b"c"]), headers=BINARY)
    assert (reply.status_code, reply.text if reply.is_success else None) == (status, echoed)


def test_a_server_gets_none_of_the_developers_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "private")
    assert "KUBECONFIG" not in runtimes.RUNTIMES["python"].server(tmp_path, 1).env


def test_a_toolchain_is_installed_only_when_the_probe_fails():
    assert Toolchain(["true"], ["no-such-package"]).folders == tools.ensure(["sh"], ["no-such-package"]) == []
    for probe in ("false", "no-such-program"):
        (folder,) = Toolchain([probe], ["bzip2"]).folders
        assert (folder / "bzip2").is_file()


def test_a_package_without_the_program_is_an_error():
    with pytest.raises(tools.ToolError, match="no-such-program: not on PATH"):
        tools.ensure(["no-such-program"], ["bzip2"])


def test_a_dependency_can_be_left_out_with_what_only_it_needs(tmp_path, monkeypatch):
    monkeypatch.setenv("FISSION_LOCAL_CACHE", str(tmp_path))
    prefix = tools.install(["bzip2"], without=["libgcc"]).parent
    assert [path.name.partition("-")[0] for path in prefix.glob("conda-meta/*.json")] == ["bzip2"]


def test_an_unusable_cache_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FISSION_LOCAL_CACHE", str(tmp_path / "file"))
    with pytest.raises(tools.ToolError, match=f"Could not install bzip2 from conda-forge into {tmp_path}"):
        tools.install(["bzip2"])


def test_one_caller_fills_a_folder_and_a_failed_attempt_leaves_nothing(tmp_path):
    folder, barrier = tmp_path / "tool", threading.Barrier(8)
    with pytest.raises(RuntimeError), tools.fill_once(folder):
        (folder / "half").touch()
        raise RuntimeError

    def use(_):
        barrier.wait(60)
        with tools.fill_once(folder) as needed:
            if needed:
                (folder / "whole").touch()
        assert [file.name for file in folder.glob("[!.]*")] == ["whole"]
        return needed

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(use, range(8))) == 1
