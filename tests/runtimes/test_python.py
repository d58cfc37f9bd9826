"""The stand-in for Fission's Python images."""

import zipfile

import pytest

from tests.runtimes.pods import build, running

pytestmark = pytest.mark.slow

LANGUAGE = "python"
HELLO = "def main():\n    return 'hello'\n"
HANDLERS = """
import sqlite3
from flask import request

made_at_import = sqlite3.connect(":memory:")

def imports(name):
    try:
        return __import__(name).__file__
    except ImportError:
        return "missing"

def main():
    return {
        "/echo": lambda: [request.method, request.args["q"], request.headers["X-Who"], request.get_json()],
        "/envelope": lambda: {"body": "gone", "status": 404},
        "/triple": lambda: ("made", 201, {"X-Made": "yes"}),
        "/stream": lambda: (part for part in ["a", "b"]),
        "/none": lambda: None,
        "/thread": lambda: str(made_at_import.execute("select 7").fetchone()[0]),
        "/import": lambda: imports(request.args["name"]),
    }[request.path]()
"""


@pytest.fixture(scope="module")
def handlers(tmp_path_factory):
    with running("python", tmp_path_factory.mktemp("pod")) as pod:
        assert pod.get("/").status_code == 500
        assert pod.specialize({"main.py": HANDLERS, "requests.py": "", "pydantic.py": ""}) == 200
        yield pod


def test_entrypoints(pod):
    package = {"main.py": HELLO, "hello.py": HELLO, "code.py": HELLO, "app/main.py": HELLO}
    package |= {"app/lonely.py": f"import sibling\n{HELLO}", "app/sibling.py": ""}
    loads = ["", "main", "main.main", "hello.main", "app.main.main"]
    fails = ["main.py", "main:main", "hello", "code.main", "app.lonely.main"]
    assert {name: pod.specialize(package, name) for name in loads + fails} == (
        dict.fromkeys(loads, 200) | dict.fromkeys(fails, 500)
    )


def test_a_raw_file_loads_under_any_module_name_and_under_version_1(pod):
    assert pod.specialize(HELLO, "anything.main") == 200
    assert pod.get("/").text == "hello"
    assert pod.specialize_v1(HELLO.replace("hello", "one")) == 200
    assert pod.get("/").text == "one"


def test_handlers_with_arguments_or_async_load_and_then_fail(pod):
    code = "def two(event, context):\n    return 'x'\nasync def later():\n    return 'x'\n"
    for entrypoint in ("two", "later"):
        assert pod.specialize({"main.py": code}, entrypoint) == 200
        assert pod.get("/").status_code == 500
    assert "missing 2 required positional arguments" in pod.log


def test_the_handler_reads_flasks_request(handlers):
    reply = handlers.put("/echo?q=%C3%A9", headers={"X-Who": "me"}, json={"n": 1})
    assert reply.json() == ["PUT", "é", "me", {"n": 1}]


def test_returns_follow_flask(handlers):
    envelope, triple = handlers.get("/envelope"), handlers.get("/triple")
    assert (envelope.status_code, envelope.json()) == (200, {"body": "gone", "status": 404})
    assert (triple.status_code, triple.text, triple.headers["X-Made"]) == (201, "made", "yes")
    assert handlers.head("/triple").content == b""
    assert handlers.get("/stream").text == "ab"
    assert handlers.get("/none").status_code == 500


def test_patch_and_healthz_never_reach_the_handler(handlers):
    assert handlers.patch("/triple").status_code == 405
    assert (handlers.get("/healthz").status_code, handlers.get("/healthz").text) == (200, "")


def test_calls_run_on_the_thread_that_loaded_the_code(handlers):
    assert handlers.get("/thread").text == "7"


def test_only_the_images_packages_are_there_and_they_shadow_the_functions(handlers):
    def origin(name):
        return handlers.get("/import", params={"name": name}).text

    assert origin("boto3") == origin("pulumi_fission") == "missing"
    assert "deployarchive" in origin("pydantic")
    assert "site-packages" in origin("requests")


def test_build_installs_requirements_beside_the_code(tmp_path, pod):
    wheel = tmp_path / "greeting-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("greeting.py", "TEXT = 'from a wheel'")
        archive.writestr("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        archive.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("greeting-1.0.dist-info/RECORD", "")
    package = {"main.py": "import greeting\nmain = lambda: greeting.TEXT", "requirements.txt": str(wheel)}
    done, built = build("python", tmp_path, package)
    assert done.returncode == 0, done.stdout
    assert pod.specialize_from(built) == 200
    assert pod.get("/").text == "from a wheel"


def test_build_fails_on_a_requirement_that_is_not_there(tmp_path):
    done, built = build("python", tmp_path, {"main.py": HELLO, "requirements.txt": "./no-such-folder"})
    assert done.returncode != 0 and "no-such-folder" in done.stdout
    assert not built.exists()
