"""A real Keycloak from Maven, on loopback, with its default settings."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx
import psutil

from fission_local import tools
from tests.console_operations.postgres import free_port
from tests.support import eventually

VERSION = "26.7.3"
ADMIN = "admin"


def _download(env):
    folder = tools.cache_dir() / "keycloak" / VERSION
    with tools.fill_once(folder) as needed:
        if needed:
            artifact = f"-Dartifact=org.keycloak:keycloak-quarkus-dist:{VERSION}:tar.gz"
            command = [shutil.which("mvn", path=env["PATH"]), "-B", "-q", "dependency:copy", artifact]
            subprocess.run([*command, f"-DoutputDirectory={folder}"], env=env, check=True, timeout=900)
    return folder / f"keycloak-quarkus-dist-{VERSION}.tar.gz"


class Keycloak:
    """A running Keycloak, and its admin API."""

    def __init__(self, url):
        self.url = url

    def admin(self, method, path, **options):
        # The administrator's token lasts a minute.
        login = {"grant_type": "password", "client_id": "admin-cli", "username": ADMIN, "password": ADMIN}
        reply = httpx.post(f"{self.url}/realms/master/protocol/openid-connect/token", data=login, timeout=120)
        headers = {"Authorization": f"Bearer {reply.raise_for_status().json()['access_token']}"}
        reply = httpx.request(method, f"{self.url}/admin/realms{path}", headers=headers, timeout=120, **options)
        return reply.raise_for_status().json() if reply.content or reply.is_error else None


@contextmanager
def running_keycloak(folder):
    programs = tools.ensure(["java", "mvn"], ["openjdk=21", "maven"])
    env = os.environ | {"PATH": tools.path_with(programs)}
    env |= {"KC_BOOTSTRAP_ADMIN_USERNAME": ADMIN, "KC_BOOTSTRAP_ADMIN_PASSWORD": ADMIN}
    shutil.unpack_archive(_download(env), folder)
    port, log_file = free_port(), folder / "log"
    command = [folder / f"keycloak-{VERSION}/bin/kc.sh", "start-dev", "--http-host=127.0.0.1", f"--http-port={port}"]
    with log_file.open("wb") as log:
        process = psutil.Popen(command, env=env, stdout=log, stderr=subprocess.STDOUT)
    # Another site than the console's, as a real one is.
    keycloak = Keycloak(f"http://localhost:{port}")

    def is_up():
        with suppress(httpx.HTTPError):
            return process.poll() is not None or keycloak.admin("GET", "")

    try:
        eventually(is_up, timeout=900)
        assert process.poll() is None, log_file.read_text()
        yield keycloak
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                each.kill()
        process.wait(60)
