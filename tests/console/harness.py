"""Runs the real console process, under its own role, against a test cluster."""

import hashlib
import os
import socket
import subprocess
import sys
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from console_api import rbac
from tests.support import PLAIN_HTTP, eventually

CONSOLE = [sys.executable, "-m", "console_api"]


def namespace_of(sub, prefix="fission-test-"):
    return prefix + hashlib.sha256(sub.encode()).hexdigest()[:16]


def unique(stem):
    return f"{stem}-{uuid.uuid4().hex[:8]}"


class User(httpx.Client):
    """A signed-in test user. Paths are relative to /console/api."""

    def __init__(self, url, sub):
        # A machine's first Go function compiles the standard library, beside other tests.
        super().__init__(base_url=f"{url}/console/api", headers={"X-Test-Sub": sub}, timeout=550, **PLAIN_HTTP)
        self.sub = sub
        self.namespace = namespace_of(sub)
        self.team = None

    def join(self, team, group=None):
        """From here on, the user works in the team's workspace."""
        self.headers.update({"X-Test-Groups": group or team, "X-Workspace": team})
        self.team, self.namespace = team, self.get("/ns/status").raise_for_status().json()["namespace"]


@dataclass
class Console:
    """A running console process."""

    url: str
    process: subprocess.Popen
    log_file: Path
    http: httpx.Client  # anonymous, with paths from the root

    def user(self, sub=None):
        return User(self.url, sub or unique("user"))

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")


def retire(cluster, namespace):
    """Frees a tenant's routes and processes, and takes it off the reapers' rounds."""
    if cluster.get("namespace", None, namespace):
        cluster.patch("namespace", None, namespace, {"metadata": {"labels": {"managed-by": None}}})
        cluster.discard_namespace(namespace)
        cluster.api.delete(cluster.url("Environment", namespace))


def console_kubeconfig(cluster):
    """Applies the RBAC that the console ships, and returns credentials with nothing more."""
    executor = cluster.get("deployment", "fission", "executor")
    variables = executor["spec"]["template"]["spec"]["containers"][0].get("env", [])
    tenancy = next((v["value"] for v in variables if v["name"] == "FISSION_TENANCY_MODE"), "static")
    home = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "fission-console"}}
    cluster.apply(home, *rbac.manifests(tenancy=tenancy))
    return cluster.kubeconfig_for("fission-console", "fission-console")


def console_env(cluster, folder, **settings):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    if "KUBECONFIG" not in settings:
        settings["KUBECONFIG"] = console_kubeconfig(cluster)
    defaults = {
        "HOST": "127.0.0.1",
        "PORT": port,
        "CONSOLE_URL": f"http://127.0.0.1:{port}",
        "FISSION_TEST_MODE": "true",
        "BILLING_DSN": f"sqlite:///{folder / 'console.db'}",
        "TENANT_BATCH_WINDOW": "300ms",
        "STARTUP_CHECKS": "false",
    }
    variables = {**os.environ, **cluster.env, **cluster.ca_env, **defaults, **settings}
    return {name: str(value) for name, value in variables.items()}


@contextmanager
def running_console(cluster, folder, command=CONSOLE, **settings):
    """A console in test mode. Other keyword arguments are its environment variables."""
    folder.mkdir(parents=True, exist_ok=True)
    env = console_env(cluster, folder, **settings)
    log_file = folder / f"console-{env['PORT']}.log"
    with log_file.open("wb") as log:
        process = subprocess.Popen(command, env=env, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
    url = f"http://127.0.0.1:{env['PORT']}"
    console = Console(url, process, log_file, httpx.Client(base_url=url, timeout=120, **PLAIN_HTTP))

    def settled():
        try:
            return process.poll() is not None or console.http.get("/readyz").is_success
        except httpx.TransportError:
            return False

    try:
        eventually(settled, timeout=180)
        assert process.poll() is None, console.log
        yield console
    finally:
        console.http.close()
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()
