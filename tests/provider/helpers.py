"""What the provider's tests ask of a cluster."""

import base64
import os
import socket
import sysconfig
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support import http_get

SCRIPTS = Path(sysconfig.get_path("scripts"))
IMAGE, BUILDER = "ghcr.io/fission/python-env", "ghcr.io/fission/python-builder"
OWNER = "pulumi-fission/owner"
CRD_KINDS = (
    "Environment",
    "Package",
    "Function",
    "HTTPTrigger",
    "TimeTrigger",
    "MessageQueueTrigger",
    "KubernetesWatchTrigger",
    "CanaryConfig",
)


def handler(answer):
    return f"def main():\n    return {answer!r}\n"


def literal(content):
    return {"type": "literal", "literal": base64.b64encode(content).decode()}


def manifest(kind, namespace, name, spec, **more):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "fission.io/v1", "kind": kind, "metadata": metadata, "spec": spec, **more}


def environment(namespace, name):
    return manifest("Environment", namespace, name, {"version": 3, "poolsize": 1, "runtime": {"image": IMAGE}})


def call(cluster, path):
    return http_get(cluster.router_url + path).text


def everything_in(cluster, namespace):
    """{"Kind/name": object} for Fission's kinds, and for the Secrets that the provider made."""
    found = {f"{kind}/{each['metadata']['name']}": each for kind in CRD_KINDS for each in cluster.list(kind, namespace)}
    secrets = (each for each in cluster.list("Secret", namespace) if OWNER in each["metadata"].get("annotations", {}))
    return found | {f"Secret/{each['metadata']['name']}": each for each in secrets}


def hold_builders(cluster, namespace):
    """No builder starts in the namespace until the function that this returns is called."""
    metadata, spec = {"name": "no-builders", "namespace": namespace}, {"hard": {"count/deployments.apps": "0"}}
    cluster.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec})
    return lambda: cluster.delete("ResourceQuota", namespace, "no-builders")


def gated_build(gate):
    """A build script that waits for the file `gate`, and fails with the text in it if there is any."""
    return f"""touch {gate}.reached
n=0; while [ ! -e {gate} ] && [ $n -lt 3000 ]; do sleep 0.1; n=$((n + 1)); done
if [ -s {gate} ]; then cat {gate}; exit 1; fi
cp -r "$SRC_PKG" "$DEPLOY_PKG"
"""


def without_our_scripts(path):
    return os.pathsep.join(folder for folder in path.split(os.pathsep) if Path(folder) != SCRIPTS)


@contextmanager
def offline(env):
    """Sends what `env`'s processes would fetch to a proxy that serves nothing. Yields the requests that it got."""
    asked = []

    def refuse():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    asked.append(connection.recv(1000).partition(b"\r\n")[0].decode())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, daemon=True).start()
        proxy = f"http://127.0.0.1:{listener.getsockname()[1]}"
        for name in ("http_proxy", "https_proxy", "no_proxy"):
            env[name] = env[name.upper()] = "127.0.0.1,localhost" if name == "no_proxy" else proxy
        yield asked


def kill_with_children(process):
    """As `kill -9` of a CI job does. Pulumi's plugins have process groups of their own."""
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
