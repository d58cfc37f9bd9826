"""The console's chart on a local cluster. No node there runs its pods, so this does the kubelet's part."""

import base64
import re
from contextlib import contextmanager

from integration.helm import Helm
from tests.console.harness import User, namespace_of, running_console, unique
from tests.console.sign_in_servers import AUDIENCE
from tests.console_operations.deployments import CHART, REQUIRED
from tests.console_operations.postgres import free_port
from tests.support import eventually

NAME = "fission-console"
NAMESPACE = "console-home"
POD_IP = "127.0.0.1"


class ConsoleRelease:
    """A Helm release of the console, in a namespace that enforces the `restricted` Pod Security Standard."""

    def __init__(self, major, cluster, issuer, dsn):
        self.helm, self._cluster, self._issuer = Helm(major, cluster), cluster, issuer
        self.port = free_port()
        settings = {"OIDC_ISSUER": issuer.url, "OIDC_AUDIENCE": AUDIENCE, "TENANT_BATCH_WINDOW": "300ms"}
        self.settings = settings | {"FISSION_ROUTER_URL": cluster.router_url, "ALLOWED_HOSTS": "other.example"}
        self.values = REQUIRED | {"billingDsn": dsn, "replicas": 1, "tenancy": cluster.config.tenancy}
        metadata = {"name": NAMESPACE, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})

    def deploy(self, *flags, settings=None, **values):
        """Installs or upgrades, and returns what Helm prints."""
        values = self.values | values | {"settings": self.settings | (settings or {})}
        return self.helm.run("upgrade", "--install", NAME, CHART, "--namespace", NAMESPACE, *flags, values=values)

    def uninstall(self):
        return self.helm.run("uninstall", NAME, "--namespace", NAMESPACE)

    def pod(self):
        """The pod that Kubernetes made of the Deployment's latest template."""

        def find():
            deployment = self._cluster.get("Deployment", NAMESPACE, NAME)
            assert deployment["status"].get("observedGeneration") == deployment["metadata"]["generation"]
            key = "deployment.kubernetes.io/revision"
            revision = deployment["metadata"]["annotations"][key]
            sets = self._cluster.list("ReplicaSet", NAMESPACE)
            latest = [each["metadata"]["uid"] for each in sets if each["metadata"]["annotations"][key] == revision]
            pods = self._cluster.list("Pod", NAMESPACE)
            return next((pod for pod in pods if pod["metadata"]["ownerReferences"][0]["uid"] in latest), None)

        return eventually(find)

    def environment(self, pod):
        """The container's variables, and its ServiceAccount's token in a kubeconfig."""
        (container,) = pod["spec"]["containers"]
        # Unsets what the harness would add, and a pod does not have.
        addresses = [name for name in self._cluster.env if name.startswith("FISSION_")]
        env = dict.fromkeys([*addresses, "FISSION_TEST_MODE", "STARTUP_CHECKS"], "")
        for source in container.get("envFrom", []):
            env |= self._secret(source["secretRef"]["name"])
        for variable in container["env"]:
            match variable:
                case {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}:
                    value = POD_IP
                case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                    value = self._secret(name)[key]
                case _:
                    value = re.sub(r"\$\$|\$\((\w+)\)", lambda m: env[m[1]] if m[1] else "$", variable["value"])
            env[variable["name"]] = value
        assert self._cluster.get("ServiceAccount", NAMESPACE, pod["spec"]["serviceAccountName"])
        kubeconfig = self._cluster.kubeconfig_for(NAMESPACE, pod["spec"]["serviceAccountName"])
        return env | {"KUBECONFIG": str(kubeconfig), "HOST": POD_IP, "PORT": str(self.port)}

    @contextmanager
    def running(self, folder):
        """A console process in the place of the latest pod. It listens on `self.port`."""
        pod = self.pod()
        with running_console(self._cluster, folder, **self.environment(pod)) as console:
            status = {"phase": "Running", "podIP": POD_IP, "podIPs": [{"ip": POD_IP}]}
            status["conditions"] = [{"type": "Ready", "status": "True"}]
            self._cluster.patch("Pod", NAMESPACE, pod["metadata"]["name"], {"status": status}, "status")
            yield console

    def user(self):
        """A new user, with the issuer's token, who comes through the Ingress."""
        user = User(f"http://{POD_IP}:{self.port}", unique("user"))
        user.headers = {"Host": self.values["host"], "Authorization": f"Bearer {self._issuer.token(user.sub)}"}
        user.namespace = namespace_of(user.sub, "fission-")
        return user

    def _secret(self, name):
        data = self._cluster.get("Secret", NAMESPACE, name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}
