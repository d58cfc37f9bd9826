"""The baseline manifests that every tenant's namespace gets: role bindings, quota, limits and network policies."""

import ipaddress
from collections.abc import Iterable
from typing import NamedTuple

from console_api.rbac import RBAC, role_binding, service_account_subject, tenant_role
from console_api.tenants.settings import TenantSettings
from pulumi_fission.core.cluster.apis import SECRET, SERVICE_ACCOUNT, Api
from pulumi_fission.core.documents import Json

ROLE_BINDING = Api(f"{RBAC}/v1", "rolebindings", "RoleBinding")
RESOURCE_QUOTA = Api("v1", "resourcequotas", "ResourceQuota")
LIMIT_RANGE = Api("v1", "limitranges", "LimitRange")
NETWORK_POLICY = Api("networking.k8s.io/v1", "networkpolicies", "NetworkPolicy")

QUOTA_NAME = "fission-console"
FUNCTION_COUNT = "count/functions.fission.io"
COMPONENTS = ("executor", "router", "buildermgr", "kubewatcher", "timer")
DEFAULT_LIMITS = {"cpu": "500m", "memory": "256Mi"}
# Without them a container requests its limit, and one pod would use up the requested CPU.
DEFAULT_REQUESTS = {"cpu": "10m", "memory": "32Mi"}
_SIDECARS = ("fetcher", "builder")
_NODE_LOCAL_DNS = "169.254.20.10/32"


class Manifest(NamedTuple):
    """A Kubernetes object and the API that it belongs to."""

    api: Api
    body: Json


def _manifest(api: Api, namespace: str, name: str, **fields: object) -> Manifest:
    metadata = {"name": name, "namespace": namespace, "labels": {"managed-by": "fission-console"}}
    return Manifest(api, {"metadata": metadata, **fields})


def binding(namespace: str, component: str, subjects: list[Json]) -> Manifest:
    role = tenant_role(component)
    return Manifest(ROLE_BINDING, role_binding(role, namespace, "ClusterRole", role, subjects))


def fission_access(
    namespace: str, system_namespace: str, observers: Iterable[str], master: Json | None
) -> list[Manifest]:
    """List the accounts, bindings and Secret that Fission needs in the namespace.

    Its tenant controller, where there is one, leaves out kubewatcher and the router.
    """
    manifests = [_manifest(SERVICE_ACCOUNT, namespace, f"fission-{sidecar}") for sidecar in _SIDECARS]
    accounts = {sidecar: [service_account_subject(namespace, f"fission-{sidecar}")] for sidecar in _SIDECARS}
    accounts |= {name: [service_account_subject(system_namespace, f"fission-{name}")] for name in COMPONENTS}
    accounts["observer"] = [service_account_subject(system_namespace, name) for name in observers]
    manifests += [binding(namespace, component, subjects) for component, subjects in accounts.items()]
    if master:
        manifests.append(_manifest(SECRET, namespace, master["metadata"]["name"], data=master["data"]))
    return manifests


def limits(namespace: str, system_namespace: str, settings: TenantSettings) -> list[Manifest]:
    """List the quota, default limits and network policies that isolate a tenant from the others."""
    hard = {
        "requests.cpu": settings.tenant_cpu_request,
        "limits.cpu": settings.tenant_cpu_limit,
        "requests.memory": settings.tenant_memory_request,
        "limits.memory": settings.tenant_memory_limit,
        "pods": str(settings.tenant_max_pods),
        FUNCTION_COUNT: str(settings.tenant_max_functions),
    }
    container = {"type": "Container", "default": DEFAULT_LIMITS, "defaultRequest": DEFAULT_REQUESTS}
    allowed_namespaces = [
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}
        for name in (system_namespace, "kube-system")
    ]
    ingress = {
        "podSelector": {},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": [{"podSelector": {}}, *allowed_namespaces]}],
    }
    egress = {"podSelector": {}, "policyTypes": ["Egress"], "egress": _egress_rules(settings.tenant_blocked_cidrs)}
    return [
        _manifest(RESOURCE_QUOTA, namespace, QUOTA_NAME, spec={"hard": hard}),
        _manifest(LIMIT_RANGE, namespace, "fission-console", spec={"limits": [container]}),
        _manifest(NETWORK_POLICY, namespace, "deny-cross-tenant", spec=ingress),
        _manifest(NETWORK_POLICY, namespace, "restrict-egress", spec=egress),
    ]


def _egress_rules(blocked: Iterable[str]) -> list[Json]:
    networks = [ipaddress.ip_network(cidr) for cidr in blocked]
    if not networks:
        return [{}]
    # Some network plugins never match a pod by its address, so pods are allowed by name.
    peers: list[Json] = [{"namespaceSelector": {}}]
    for everything in map(ipaddress.ip_network, ("0.0.0.0/0", "::/0")):
        excluded = [str(network) for network in networks if network.version == everything.version]
        if str(everything) not in excluded:
            peers.append({"ipBlock": {"cidr": str(everything)} | ({"except": excluded} if excluded else {})})
    dns = [{"port": 53, "protocol": protocol} for protocol in ("UDP", "TCP")]
    return [{"to": peers}, {"to": [{"ipBlock": {"cidr": _NODE_LOCAL_DNS}}], "ports": dns}]
