"""The stand-in for Fission's Go images."""

import httpx
import pytest

from tests.runtimes.pods import build, running

pytestmark = pytest.mark.slow

LANGUAGE = "go"
HANDLERS = """package main

import (
	"context"
	"fmt"
	"net/http"
)

func Handler(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Method, r.URL.Path) }

func WithContext(_ context.Context, w http.ResponseWriter, r *http.Request) { Handler(w, r) }

var Variable http.Handler = http.HandlerFunc(Handler)

func NoHandler() {}
"""


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    done, built = build("go", tmp_path_factory.mktemp("build"), HANDLERS)
    assert done.returncode == 0, done.stdout
    return built


@pytest.mark.parametrize("symbol", ["Handler", "WithContext", "Variable"])
def test_handler_forms(plugin, pod, symbol):
    assert pod.specialize_from(plugin, symbol) == 200
    assert pod.patch("/below").text == "PATCH/below"
    assert pod.specialize_from(plugin, symbol) == 400


def test_the_entrypoint_is_an_exported_handler(plugin, pod):
    assert [pod.specialize_from(plugin, symbol) for symbol in ("", "main.Handler")] == [500, 500]
    assert pod.specialize_from(plugin.with_name("missing"), "Handler") == 404
    assert pod.specialize(HANDLERS, "Handler") == 500
    with pytest.raises(httpx.TransportError):
        pod.specialize_from(plugin, "NoHandler")


def test_of_a_folder_the_first_file_is_opened(plugin, tmp_path):
    with running("go", tmp_path) as pod:
        assert pod.specialize_v1({"a": plugin.read_bytes(), "b": "not a plugin"}) == 200


@pytest.mark.parametrize(
    ("package", "complaint"),
    [
        ({"main.go": "func Handler() {}"}, "expected 'package'"),
        ({"main.go": 'package main\nimport "os"'}, "not used"),
        ({"main.go": "package other"}, "exactly one main package"),
        ({"top/main.go": HANDLERS}, "no Go files"),
    ],
)
def test_builds_that_fail(tmp_path, package, complaint):
    done, built = build("go", tmp_path, package)
    assert done.returncode != 0 and complaint in done.stdout
    assert not built.exists()
