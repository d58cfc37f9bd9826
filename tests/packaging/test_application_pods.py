"""An application's pod through its life: loading, the reload paths, a container restart and SIGTERM."""

import signal
import socket

import pytest

from pulumi_fission.core.packaging import Tree, language
from tests.packaging.test_handlers import unzipped
from tests.runtimes.pods import build, lay_out, running
from tests.support.specialize import ask_to_load_other

pytestmark = pytest.mark.slow

# Each leaves a thread or timer running, has a stream that never ends, and says when it is shut down.
WSGI = """
import threading, time, flask, werkzeug
threading.Thread(target=time.sleep, args=[999]).start()
app = flask.Flask(__name__)
app.add_url_rule("/", "home", lambda: "mine")
app.add_url_rule("/endless", "endless", lambda: (time.sleep(0.05) or "." for _ in iter(int, 1)))
app.add_url_rule("/versions", "versions", lambda: [flask.__version__, werkzeug.__version__])
"""
ASGI = """
import asyncio, os, threading, time
threading.Thread(target=time.sleep, args=[999]).start()
async def app(scope, receive, send):
    if scope["type"] == "lifespan":
        await receive()
        if os.path.exists(os.environ["USERFUNCVOL"] + "/no-database"):
            return await send({"type": "lifespan.startup.failed", "message": "the cause"})
        await send({"type": "lifespan.startup.complete"})
        await receive()
        print("shut down")
        return await send({"type": "lifespan.shutdown.complete"})
    await send({"type": "http.response.start", "status": 200})
    while scope["path"] == "/endless":
        await send({"type": "http.response.body", "body": b".", "more_body": True})
        await asyncio.sleep(0.05)
    await send({"type": "http.response.body", "body": b"mine"})
"""
NODE = """
const server = require("http").createServer((req, res) =>
  req.url === "/endless" ? setInterval(() => res.write("."), 50) : res.end("mine"));
server.on("upgrade", (req, socket) => socket.end("HTTP/1.1 101 Mine\\r\\n\\r\\n"));
server.listen(3000);
process.on("SIGTERM", () => server.close(() => console.log("shut down")));
"""
RACK = """
endless = Enumerator.new { |out| loop { out << '.'; sleep 0.05 } }
run ->(env) { [200, {}, env['PATH_INFO'] == '/endless' ? endless : ['mine']] }
"""
SOURCES = {
    "wsgi": ("python", {"app.py": WSGI, "requirements.txt": "flask==2.3.3\nwerkzeug==2.3.8\n"}),
    "asgi": ("python", {"app.py": ASGI}),
    "nodejs": ("nodejs", {"server.js": NODE}),
    "rack": ("ruby", {"config.ru": RACK}),
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    built = {}

    def specialize(pod, kind):
        name, files = SOURCES[kind]
        bundle = language(name).bundle(Tree.from_files(files))
        if kind not in built:
            root, package = tmp_path_factory.mktemp(kind), unzipped(bundle.archive())
            if bundle.needs_build:
                done, built[kind] = build(name, root, package, bundle.build_command)
                assert done.returncode == 0, done.stdout
            else:
                built[kind] = lay_out(root, package)
        return pod.specialize_from(built[kind], bundle.entrypoint)

    return specialize


@pytest.mark.parametrize("kind", SOURCES)
def test_it_loads_nothing_else_and_ends_on_sigterm_in_the_middle_of_a_stream(kind, load, tmp_path):
    name = SOURCES[kind][0]
    with running(name, tmp_path) as pod:
        assert load(pod, kind) < 300, pod.log
        ask_to_load_other(pod.base_url, name, tmp_path)
        assert load(pod, kind) < 300  # a restarted fetcher
        assert pod.get("/").text == "mine"
        with pod.stream("GET", "/endless") as reply:
            assert next(pieces := reply.iter_raw()) and pieces
            pod.process.send_signal(signal.SIGTERM)
            pod.process.wait(timeout=25)  # Kubernetes kills it after 30 s.
        assert ("shut down" in pod.log) == (kind in ("asgi", "nodejs"))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_python_application_comes_back_after_a_container_restart(ending, load, tmp_path):
    with running("python", tmp_path) as pod:
        assert load(pod, "asgi") < 300, pod.log
        pod.process.send_signal(ending)
        pod.process.wait(timeout=25)
    with running("python", tmp_path, pod.base_url.port) as restarted:
        ask_to_load_other(restarted.base_url, "python", tmp_path)
        assert restarted.get("/").text == "mine"


def test_its_own_flask_and_werkzeug_win_and_a_dropped_stream_frees_its_thread(load, tmp_path):
    with running("python", tmp_path) as pod:
        assert load(pod, "wsgi") < 300, pod.log
        for _ in range(40):  # More than it has threads.
            with pod.stream("GET", "/endless") as reply:
                assert reply.status_code == 200
        assert pod.get("/versions").json() == ["2.3.3", "2.3.8"]


def test_a_failed_lifespan_gives_its_message_as_the_cause(load, tmp_path):
    with running("python", tmp_path) as pod:
        lay_out(tmp_path / "userfunc/no-database", "")
        assert load(pod, "asgi") < 300
        assert pod.get("/").status_code == 500
        assert pod.log.count("the cause") == 1


def test_a_nodejs_application_gets_its_upgrades(load, tmp_path):
    with running("nodejs", tmp_path) as pod:
        assert load(pod, "nodejs") < 300, pod.log
        with socket.create_connection(("127.0.0.1", pod.base_url.port), timeout=30) as connection:
            connection.sendall(b"GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
            assert connection.recv(100).startswith(b"HTTP/1.1 101 Mine")
