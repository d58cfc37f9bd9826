"""Fixtures of the acceptance suite, which tests the main user journeys on the cluster in KUBECONFIG.

docs/testing.md says what the suite needs, and what it changes.
"""

import hashlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import pytest

from acceptance.cluster_changes import ClusterChanges
from acceptance.target import TIMEOUT, TargetCluster, eventually
from pulumi_fission.core.errors import FissionError

RUN_NAME = f"fission-acceptance-{secrets.token_hex(4)}"
# The suite's console must not find the database, issuer or Grafana of one that is installed.
_INHERITED = ("PATH", "HOME", "TMPDIR", "SSL_CERT_FILE", "HTTPS_PROXY", "NO_PROXY", "https_proxy", "no_proxy")
_ADDRESSES = ("FISSION_SYSTEM_NAMESPACE", "FISSION_ROUTER_INTERNAL_URL", "FISSION_STORAGESVC_URL")


def pytest_collection_modifyitems(items):
    # Every wait has its own limit, and pytest-timeout's would cut the clean-up short.
    for item in items:
        item.add_marker(pytest.mark.timeout(0))


class User(httpx.Client):
    """A tenant of the console. Paths are relative to /console/api."""

    def __init__(self, url, role):
        sub = f"{RUN_NAME}-{role}-{secrets.token_hex(8)}"
        super().__init__(base_url=f"{url}/console/api", headers={"X-Test-Sub": sub}, timeout=TIMEOUT)
        self.console_url = url
        self.namespace = "fission-test-" + hashlib.sha256(sub.encode()).hexdigest()[:16]

    def ok(self, method, path, **options):
        reply = self.request(method, path, **options)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json()


@pytest.fixture(scope="session")
def target():
    if os.environ.get("ACCEPTANCE_TEST") != "1" or not os.environ.get("KUBECONFIG"):
        pytest.exit("This changes the cluster in KUBECONFIG. Set that, and ACCEPTANCE_TEST=1, to go ahead.", 2)
    if missing := [program for program in ("kubectl", "pulumi") if not shutil.which(program)]:
        pytest.exit(f"The acceptance suite needs {' and '.join(missing)} on PATH.", 2)
    # A cancelled CI job is cleaned up after, as Ctrl-C is.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(TargetCluster()) as connected:
        try:
            connected.run(connected.fission.installation.served())
        except FissionError as error:
            pytest.exit(str(error), 2)
        yield connected


@pytest.fixture(scope="session")
def tenants(target, tmp_path_factory):
    """Two namespaces that Fission serves. The console makes them, as it knows how to in every tenancy mode."""
    tenancy = target.run(target.fission.installation.tenancy_mode())
    assert tenancy, f"Fission's executor cannot be read in {target.system}. Check FISSION_SYSTEM_NAMESPACE."
    folder = tmp_path_factory.mktemp("console")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    users = {role: User(f"http://127.0.0.1:{port}", role) for role in ("console", "provider")}
    with ClusterChanges(target, RUN_NAME, [user.namespace for user in users.values()]) as changes:
        changes.install_console_role(tenancy)
        kubeconfig = changes.write_kubeconfig(folder / "kubeconfig")
        changes.enter_context(_console(folder, port, kubeconfig, target.open_router()))
        # Together, so that static tenancy restarts Fission once.
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda user: changes.enter_context(user).ok("GET", "/ns/status"), users.values()))
        changes.keep_tenants()
        yield users


@pytest.fixture(scope="session")
def user(tenants):
    return tenants["console"]


@pytest.fixture(scope="session")
def pulumi_user(tenants):
    """The tenant in whose namespace Pulumi deploys."""
    return tenants["provider"]


@contextmanager
def _console(folder, port, kubeconfig, router_url):
    env = {name: os.environ[name] for name in (*_INHERITED, *_ADDRESSES) if name in os.environ} | {
        "KUBECONFIG": str(kubeconfig),
        "HOST": "127.0.0.1",
        "PORT": str(port),
        "ALLOWED_HOSTS": f"127.0.0.1:{port}",
        "FISSION_TEST_MODE": "true",
        "FISSION_ROUTER_URL": router_url,
        "FISSION_INVOKE_TIMEOUT": f"{TIMEOUT:.0f}s",
        "TENANT_READY_TIMEOUT": f"{TIMEOUT / 2:.0f}s",
        "TENANT_BATCH_WINDOW": "1s",
        "REAPER_INTERVAL": "3s",
        "BILLING_DSN": f"sqlite:///{folder / 'console.db'}",
    }
    log = folder / "console.log"
    print(f"The console's log is {log}")
    with log.open("wb") as output:
        command = [sys.executable, "-m", "console_api"]
        process = subprocess.Popen(command, env=env, cwd=folder, stdout=output, stderr=output)

    def is_ready_or_exited():
        try:
            return process.poll() is not None or httpx.get(f"http://127.0.0.1:{port}/readyz").is_success
        except httpx.TransportError:
            return False

    try:
        eventually(is_ready_or_exited)
        assert process.poll() is None, log.read_text()
        yield
    finally:
        process.kill()
        process.wait()
