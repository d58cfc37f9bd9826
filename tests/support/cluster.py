"""A running local cluster, as tests see it."""

import json
import os
import secrets
import subprocess
import sysconfig
from functools import cache
from pathlib import Path

import httpx

from fission_local.cluster import down, environment
from fission_local.config import ClusterFolder
from fission_local.pki import client_context
from tests.support.tenancy import onboard
from tests.support.waiting import eventually

LAG = 0.1
FISSION_LOCAL = str(Path(sysconfig.get_path("scripts")) / "fission-local")
_GROUPS = (
    "/api/v1",
    "/apis/fission.io/v1",
    "/apis/apps/v1",
    "/apis/rbac.authorization.k8s.io/v1",
    "/apis/networking.k8s.io/v1",
    "/apis/batch/v1",
    "/apis/policy/v1",
    "/apis/apiextensions.k8s.io/v1",
    "/apis/admissionregistration.k8s.io/v1",
    "/apis/coordination.k8s.io/v1",
    "/apis/autoscaling/v2",
)


def fission_local(*args, check=True, env=None):
    command = [FISSION_LOCAL, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=580, env=os.environ | (env or {}))
    assert not check or done.returncode == 0, done.stderr
    return done


class LocalCluster:
    def __init__(self, directory):
        self.dir = Path(directory)
        self._folder = ClusterFolder(self.dir.resolve())
        self.env = environment(self._folder)
        # For processes that call only loopback: Python loads this file for each TLS context, and the usual one is slow.
        self.ca_env = {"SSL_CERT_FILE": str(self._folder.pki("ca.crt"))}
        self.config = self._folder.load()
        self.kubeconfig = Path(self.env["KUBECONFIG"])
        self.router_url = self.env["FISSION_ROUTER_URL"]
        self.router_internal_url = self.env["FISSION_ROUTER_INTERNAL_URL"]
        self.storage_url = self.env["FISSION_STORAGESVC_URL"]
        self.metrics_url = self.env["FISSION_ROUTER_METRICS_URL"]
        # The API server as admin. Far cheaper than a kubectl process for each call.
        self.api = httpx.Client(
            base_url=self.config.url("api", "https"),
            verify=client_context(self._folder),
            timeout=90,
            trust_env=False,
        )
        self._resources = cache(lambda group: self.api.get(group).raise_for_status().json()["resources"])

    @classmethod
    def start(cls, directory, *options):
        fission_local("up", "--dir", directory, "--lag", LAG, *options)
        return cls(directory)

    def stop(self):
        self.api.close()
        down(self._folder)

    def kubectl(self, *args, input=None):
        command = [str(self.dir / "bin" / "kubectl"), *map(str, args)]
        done = subprocess.run(
            command, input=input, capture_output=True, text=True, env=os.environ | self.env, timeout=180
        )
        assert done.returncode == 0, f"kubectl {' '.join(command[1:])}: {done.stderr}"
        return done.stdout

    def url(self, kind, namespace=None, name=None):
        """The API path for a kind, given as kubectl takes it: `Function`, `functions`, `fn`, `functions.fission.io`."""
        wanted = kind.lower().partition(".")[0]
        for group in _GROUPS:
            for resource in self._resources(group):
                names = [resource["name"], resource["kind"].lower(), *resource.get("shortNames", [])]
                if wanted in names and "/" not in resource["name"]:
                    scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
                    return f"{group}{scope}/{resource['name']}" + (f"/{name}" if name else "")
        raise AssertionError(f"the cluster has no kind {kind}")

    def get(self, kind, namespace, name):
        response = self.api.get(self.url(kind, namespace, name))
        return None if response.status_code == 404 else _body(response)

    def list(self, kind, namespace=None, labels=""):
        return _body(self.api.get(self.url(kind, namespace), params={"labelSelector": labels}))["items"]

    def apply(self, *objects):
        """Server-side apply with strict field validation, as `kubectl apply --server-side --force-conflicts` does."""
        params = {"fieldManager": "kubectl", "force": "true", "fieldValidation": "Strict"}
        headers = {"Content-Type": "application/apply-patch+yaml"}
        stored = []
        for item in objects:
            url = self.url(item["kind"], item["metadata"].get("namespace", "default"), item["metadata"]["name"])
            stored.append(_body(self.api.patch(url, content=json.dumps(item), params=params, headers=headers)))
        return stored

    def patch(self, kind, namespace, name, patch, subresource=None):
        url = self.url(kind, namespace, name) + (f"/{subresource}" if subresource else "")
        headers = {"Content-Type": "application/merge-patch+json"}
        return _body(self.api.patch(url, content=json.dumps(patch), headers=headers))

    def delete(self, kind, namespace, name):
        response = self.api.delete(self.url(kind, namespace, name))
        assert response.status_code == 404 or response.is_success, response.text

    def new_namespace(self, watched=True):
        name = f"test-{secrets.token_hex(5)}"
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        if watched:
            onboard(self, name)
        return name

    def discard_namespace(self, name):
        """Frees the namespace's routes, timers and processes. Deleting it would cost a hundred more API calls."""
        for kind in ("HTTPTrigger", "TimeTrigger", "KubernetesWatchTrigger", "Function"):
            self.api.delete(self.url(kind, name))

    def settle_new_function(self, namespace, name):
        """Fission's finalizer bumps a new Function's generation: a pod taken before that is replaced, log and all."""

        def finalized(name):
            eventually(lambda: self.get("Function", namespace, name)["metadata"].get("finalizers"))
            return self.get("Function", namespace, name)

        if self.config.modern:
            # The executor sees changes in order, so once it has acted on a later one, it has seen its own write.
            marker = f"marker-{secrets.token_hex(4)}"
            self.apply(finalized(name) | {"metadata": {"name": marker, "namespace": namespace}})
            finalized(marker)
            self.delete("Function", namespace, marker)
            eventually(lambda: not self.get("Function", namespace, marker))

    def token_for(self, namespace, service_account):
        url = self.url("ServiceAccount", namespace, service_account) + "/token"
        return _body(self.api.post(url, json={"spec": {"expirationSeconds": 6 * 3600}}))["status"]["token"]

    def kubeconfig_for(self, namespace, service_account):
        """A kubeconfig that signs in as the ServiceAccount, which is made if it is missing."""
        metadata = {"name": service_account, "namespace": namespace}
        if not self.get("ServiceAccount", namespace, service_account):
            self.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
        document = json.loads(self.kubeconfig.read_text())
        document["users"][0]["user"] = {"token": self.token_for(namespace, service_account)}
        document["contexts"][0]["context"]["namespace"] = namespace
        path = self.dir / "kubeconfigs" / f"{namespace}-{service_account}-{secrets.token_hex(3)}"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(document))
        return path


def _body(response):
    assert response.is_success, f"{response.request.method} {response.url.path}: {response.text}"
    return response.json()
