"""Starts the local cluster and makes the namespaces that the deploy benchmarks run in."""

import json
import os
import secrets
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

_FISSION_LOCAL = Path(sysconfig.get_path("scripts"), "fission-local")


@contextmanager
def local_cluster(running: str | None, crds: str | None) -> Iterator[dict[str, str]]:
    """Gives the environment for the cluster in the folder `running`, or for a new one."""

    def local(*arguments: str) -> str:
        command = [str(_FISSION_LOCAL), *arguments, "--dir", running or folder]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=1800).stdout

    with tempfile.TemporaryDirectory() as folder:
        try:
            if not running:
                local("up", *(["--crds", crds] if crds else []))
            yield os.environ | json.loads(local("env", "--json"))
        finally:
            if not running:
                local("down")


def new_namespace(env: dict[str, str]) -> str:
    """One that Fission serves."""
    name = f"bench-{secrets.token_hex(3)}"
    for arguments in (
        ("create", "namespace", name),
        ("label", "namespace", name, "fission.io/enabled=true"),
        ("wait", "--for=create", "--timeout=60s", f"fissiontenant/{name}"),
        ("wait", "--for=condition=Ready", "--timeout=60s", f"fissiontenant/{name}"),
    ):
        subprocess.run(["kubectl", *arguments], env=env, stdout=subprocess.DEVNULL, check=True, timeout=120)
    return name


def wait_until_quiet() -> None:
    """So that the cluster's work on one run is not charged to the next."""
    for _ in range(10):
        if psutil.cpu_percent(interval=0.5) < 15:
            return
