"""The real kube-apiserver is killed and started again, during a `pulumi up` and under console load."""

import itertools
import json
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import unquote

import httpx
import pytest

from fission_local.config import ClusterFolder
from fission_local.processes import Processes
from tests.console.harness import running_console
from tests.console.samples import create, leftovers, ok, says, serves, zipped
from tests.provider.stacks import Stack
from tests.support import CRD_FOLDERS, LocalCluster, eventually

PROGRAM = """
for name in NAMES:
    fission.App(name, language="python", source_dir="src", route=f"/{name}", env_vars={"A": "b"})
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its own, so that no other test meets the restart."""
    crds = CRD_FOLDERS["v1.27.0"]
    own = LocalCluster.start(tmp_path_factory.mktemp("cluster"), *(["--crds", crds] if crds else []))
    yield own
    own.stop()


@contextmanager
def killed(processes, name):
    process = processes.find(name)
    argv, env = process.cmdline(), process.environ()
    processes.stop(name, grace=0)
    try:
        yield
    finally:
        processes.start(name, argv, env)


def restart_api_server(cluster, meanwhile):
    processes = Processes(ClusterFolder(cluster.dir))

    def is_back():
        if not processes.find("kube-apiserver"):
            raise processes.failure("kube-apiserver", "stopped while starting")
        try:
            return cluster.api.get("/readyz").is_success
        except httpx.TransportError:
            return False

    # The controller manager restarts too, as one does that loses its lease. Otherwise a ReplicaSet can create a pod
    # that is taken before its watch has resumed, and wait five minutes to see that pod before it refills the pool.
    with killed(processes, "kube-controller-manager"):
        with killed(processes, "kube-apiserver"):
            meanwhile()
        eventually(is_back, timeout=240)


def wait_for_a_new_package(cluster, namespace, known):
    """By a watch, since polling could miss the whole update."""
    params = {"watch": "true", "resourceVersion": "0", "timeoutSeconds": "240"}
    with cluster.api.stream("GET", cluster.url("Package", namespace), params=params, timeout=300) as events:
        assert any(json.loads(line)["object"]["metadata"]["name"] not in known for line in events.iter_lines())


def large(text):
    """Too large for a literal, so that archives can be lost or orphaned too."""
    return {"main.py": says(text), "model.txt": secrets.token_hex(300_000)}


def declare(stack, names, version):
    files = {f"src/{path}": content for path, content in large(version).items()}
    return stack.write(PROGRAM.replace("NAMES", repr(names)), files)


def assert_storage_matches_packages(cluster):
    slots = [package["spec"].get(slot, {}) for package in cluster.list("Package") for slot in ("source", "deployment")]
    named = {unquote(slot["url"]).rpartition("/")[2] for slot in slots if slot.get("url")}
    assert {path.name for path in (cluster.dir / "archives").rglob("*") if path.is_file()} == named


class Editor:
    """Updates one function, and creates and deletes others. After a failure it tries once more, and no more."""

    def __init__(self, user, name):
        self.user, self.name = user, name
        self.is_back, self.stop = threading.Event(), threading.Event()
        self.version = name
        self.url = create(user, name)["url"]

    def work(self):
        for number in itertools.count():
            version, passing = f"{self.name}-{number}", f"/functions/{self.name}-{number}"
            upload = {"archive": ("code.zip", zipped(large(version)))}
            self._send("PUT", f"/functions/{self.name}/archive", files=upload)
            self.version = version
            wanted = {"name": version, "language": "python", "code": says(version), "env_vars": {"A": "b"}}
            self._send("POST", "/functions", json=wanted, was_done=409)
            self._send("DELETE", passing, was_done=404)
            if self.stop.is_set():
                return

    def _send(self, method, path, was_done=None, **options):
        first = self.user.request(method, path, **options)
        if not first.is_success:
            # Without the API server Fission can start no pod either.
            assert first.status_code in (502, 503, 504) or "it got no pod" in first.text, first.text
            assert self.is_back.wait(300)
            second = self.user.request(method, path, **options)
            assert second.is_success or second.status_code == was_done, f"{first.text}, then {second.text}"


def test_one_retry_converges_and_nothing_is_orphaned_or_lost(cluster, tmp_path):
    namespace, router = cluster.new_namespace(), httpx.Client(base_url=cluster.router_url, timeout=120)
    stack = Stack(tmp_path / "project", cluster, namespace)
    with running_console(cluster, tmp_path / "console") as console, console.user() as user, router:
        editors = [Editor(user, name) for name in ("left", "right")]
        steady = create(user, "steady")["url"]
        declare(stack, ["updated", "also-updated", "deleted"], "one").up()
        serves(console.http, steady, "steady")
        declare(stack, ["updated", "also-updated", "created", "also-created"], "two")

        def gateway_serves_on():
            assert interrupted.poll() is None, "the update was over before the API server stopped"
            assert console.http.get(steady).text == "steady"

        with ThreadPoolExecutor() as pool:
            working = [pool.submit(editor.work) for editor in editors]
            known = {package["metadata"]["name"] for package in cluster.list("Package", namespace)}
            interrupted = stack.start("up", "--yes", "--skip-preview")
            try:
                wait_for_a_new_package(cluster, namespace, known)
                restart_api_server(cluster, gateway_serves_on)
            finally:
                for editor in editors:
                    editor.stop.set()
                    editor.is_back.set()
                output, _ = interrupted.communicate(timeout=300)
            for work in working:
                work.result()
        assert "Traceback" not in output, output

        stack.up()
        assert set(stack.resources()) == {"updated", "also-updated", "created", "also-created"}
        for name in ("updated", "created"):
            serves(router, f"/{name}", "two")
        for name, resource in stack.resources().items():
            function = cluster.get("Function", namespace, name)
            assert function["spec"]["package"]["packageref"]["name"] == resource["outputs"]["packageName"]
        assert len(cluster.list("Function", namespace)) == 4
        assert len(cluster.list("Package", namespace)) == 6, "the two that were updated keep a revision"
        for editor in editors:
            serves(console.http, editor.url, editor.version)
        assert_storage_matches_packages(cluster)

        # The console's watches have resumed: its gateway learns of a new route.
        serves(console.http, create(user, "later")["url"], "later")
        assert {function["name"] for function in ok(user.get("/functions"))} == {"left", "right", "steady", "later"}
        for name in ("left", "right", "steady", "later"):
            ok(user.delete(f"/functions/{name}"))
        stack.destroy()
        eventually(lambda: not leftovers(cluster, namespace) and not leftovers(cluster, user.namespace))
        assert_storage_matches_packages(cluster)
        assert "Traceback" not in console.log
