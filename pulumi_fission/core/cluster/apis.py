"""The Kubernetes collections that this project reads and writes."""

from typing import NamedTuple
from urllib.parse import quote

from pulumi_fission.core.errors import InvalidInput


class Api(NamedTuple):
    """One kind of Kubernetes object: its group, version and plural, and the paths that follow from them."""

    group_version: str
    plural: str
    kind: str
    namespaced: bool = True

    def path(self, namespace: str | None = None, name: str | None = None, subresource: str | None = None) -> str:
        parts = ["apis" if "/" in self.group_version else "api", self.group_version]
        if self.namespaced and namespace is not None:
            parts += ["namespaces", _segment(namespace)]
        parts.append(self.plural)
        parts += [_segment(part) for part in (name, subresource) if part is not None]
        return "/" + "/".join(parts)

    def describe(self, namespace: str | None, name: str | None = None) -> str:
        """How messages name an object, or a collection."""
        scoped = self.namespaced and namespace
        if name:
            return f"{self.kind} {namespace}/{name}" if scoped else f"{self.kind} {name}"
        return f"{self.kind}s in {namespace}" if scoped else f"{self.kind}s"


def _segment(text: str) -> str:
    # An empty or dotted segment would address the collection, or its parent.
    if text in ("", ".", "..") or "/" in text:
        raise InvalidInput(f"{text!r} is not a Kubernetes name.")
    return quote(text, safe="")


FISSION = "fission.io/v1"
ENVIRONMENT = Api(FISSION, "environments", "Environment")
PACKAGE = Api(FISSION, "packages", "Package")
FUNCTION = Api(FISSION, "functions", "Function")
HTTP_TRIGGER = Api(FISSION, "httptriggers", "HTTPTrigger")
TIME_TRIGGER = Api(FISSION, "timetriggers", "TimeTrigger")
MESSAGE_QUEUE_TRIGGER = Api(FISSION, "messagequeuetriggers", "MessageQueueTrigger")
WATCH_TRIGGER = Api(FISSION, "kuberneteswatchtriggers", "KubernetesWatchTrigger")
CANARY_CONFIG = Api(FISSION, "canaryconfigs", "CanaryConfig")
FISSION_TENANT = Api(FISSION, "fissiontenants", "FissionTenant", namespaced=False)
TRIGGERS = (HTTP_TRIGGER, TIME_TRIGGER, MESSAGE_QUEUE_TRIGGER, WATCH_TRIGGER)

GATEWAY = Api("gateway.networking.k8s.io/v1", "gateways", "Gateway")
NAMESPACE = Api("v1", "namespaces", "Namespace", namespaced=False)
POD = Api("v1", "pods", "Pod")
SECRET = Api("v1", "secrets", "Secret")
CONFIG_MAP = Api("v1", "configmaps", "ConfigMap")
SERVICE = Api("v1", "services", "Service")
SERVICE_ACCOUNT = Api("v1", "serviceaccounts", "ServiceAccount")
DEPLOYMENT = Api("apps/v1", "deployments", "Deployment")
