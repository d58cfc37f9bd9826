"""The chart's ServiceAccounts, roles and bindings, for a release named `fission`."""

from fission_local.config import SYSTEM_NAMESPACE, Config, Json
from fission_local.kube import manifest

POD_ACCOUNTS = ("fission-fetcher", "fission-builder")
_READ = "get list watch"
_WRITE = "create get list watch update patch delete"


def _rule(group: str, resources: str, verbs: str) -> Json:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


_LEASES = [_rule("coordination.k8s.io", "leases", _WRITE), _rule("", "events", "create patch")]
_CRDS = _rule("apiextensions.k8s.io", "customresourcedefinitions", _READ)
# For each component: the kinds it uses besides environments, functions and packages, and those whose status it writes.
_FISSION_KINDS = {
    "executor": ("", "functions"),
    "buildermgr": ("", "functions packages"),
    "router": ("httptriggers", "httptriggers"),
    "timer": ("timetriggers", "timetriggers"),
    "kubewatcher": ("kuberneteswatchtriggers", "kuberneteswatchtriggers"),
}
_KUBERNETES_RULES = {
    "executor": [
        _rule("", "pods services replicationcontrollers", "create delete get list watch patch"),
        _rule("", "events", "create get list watch patch"),
        _rule("", "configmaps secrets", _READ),
        _rule("", "serviceaccounts", "create get"),
        _rule("authorization.k8s.io", "localsubjectaccessreviews", "create"),
        _rule("rbac.authorization.k8s.io", "rolebindings roles", "create"),
        _rule("apps", "deployments deployments/scale replicasets", _WRITE),
        _rule("autoscaling", "horizontalpodautoscalers", _WRITE),
        _rule("metrics.k8s.io", "pods", "get list"),
        _CRDS,
    ],
    "buildermgr": [
        _rule("", "pods services", "create delete get list watch patch"),
        _rule("", "configmaps secrets", _READ),
        _rule("apps", "deployments", "list create delete"),
        _CRDS,
    ],
    "kubewatcher": [
        _rule("", "configmaps pods secrets services replicationcontrollers events", _READ),
        _rule("batch", "jobs", _READ),
        _CRDS,
    ],
    "timer": [],
}
_POD_READS = [_rule("", "configmaps secrets", "get"), _rule("fission.io", "packages", "get")]
_WEBSOCKET = [_rule("", "events", "get list watch create update patch"), _rule("", "pods", "get")]


def objects(config: Config) -> list[Json]:
    components = [*_FISSION_KINDS, "storagesvc", "webhook"] + ["tenant-controller"] * (config.tenancy != "static")
    accounts = [manifest("ServiceAccount", SYSTEM_NAMESPACE, f"fission-{name}") for name in components]
    ingresses = [_rule("networking.k8s.io", "ingresses", _WRITE), _CRDS]
    return [
        *accounts,
        *_grant(SYSTEM_NAMESPACE, "fission-router", ingresses, SYSTEM_NAMESPACE, "fission-router"),
        *for_namespace("default", config),
        *(_cluster_wide(config) if config.tenancy != "static" else []),
    ]


def for_namespace(namespace: str, config: Config) -> list[Json]:
    """The ServiceAccounts, roles and bindings that the chart creates in each watched namespace."""
    found = [manifest("ServiceAccount", namespace, name) for name in POD_ACCOUNTS]
    roles = [("storagesvc", "-fission-cr", [_rule("fission.io", "packages", "get list")])]
    roles += [(name, "-fission-cr", _fission_rules(name, config)) for name in _FISSION_KINDS]
    roles += [(name, "", _kubernetes_rules(name, config)) for name in _KUBERNETES_RULES]
    if config.modern:
        endpoints = [_rule("discovery.k8s.io", "endpointslices", _READ), _rule("", "services", _READ)]
        roles.append(("router", "-dataplane", endpoints))
    for component, suffix, rules in roles:
        found += _grant(namespace, f"fission-{component}{suffix}", rules, SYSTEM_NAMESPACE, f"fission-{component}")
    for name, (account, rules) in _pod_roles(config).items():
        found += _grant(namespace, f"fission-{name}", rules, namespace, account)
    return found


def for_tenant(namespace: str, config: Config) -> list[Json]:
    """The ServiceAccounts and bindings that the tenant controller creates in a tenant's namespace."""
    found = [manifest("ServiceAccount", namespace, name) for name in POD_ACCOUNTS]
    for name, (account, _) in _pod_roles(config).items():
        found.append(_binding(namespace, name, "ClusterRole", f"{name}-tenant-workload", namespace, account))
    for name in ("fission-executor", "fission-buildermgr"):
        role = f"{name}-tenant-workload"
        found.append(_binding(namespace, f"{name}-workload", "ClusterRole", role, SYSTEM_NAMESPACE, name))
    return found


def _cluster_wide(config: Config) -> list[Json]:
    found: list[Json] = []
    for component in _FISSION_KINDS:
        rules = [*_fission_rules(component, config), _rule("fission.io", "fissiontenants", _READ)]
        account = f"fission-{component}"
        found += _grant(None, f"{account}-fission-cr-cluster", rules, SYSTEM_NAMESPACE, account)
    workloads = {name: rules for name, (_, rules) in _pod_roles(config).items()}
    workloads |= {f"fission-{name}": _kubernetes_rules(name, config) for name in ("executor", "buildermgr")}
    return found + [manifest("ClusterRole", None, f"{n}-tenant-workload", rules=r) for n, r in workloads.items()]


def _fission_rules(component: str, config: Config) -> list[Json]:
    kinds, reported = _FISSION_KINDS[component]
    statuses = _rule("fission.io", " ".join(f"{kind}/status" for kind in reported.split()), "get update patch")
    return [_rule("fission.io", f"environments functions packages {kinds}", _WRITE)] + [statuses] * config.modern


def _kubernetes_rules(component: str, config: Config) -> list[Json]:
    if not config.modern:
        return _KUBERNETES_RULES[component]
    return _KUBERNETES_RULES[component] + _LEASES + [_rule("", "services", "update")] * (component == "executor")


def _pod_roles(config: Config) -> dict[str, tuple[str, list[Json]]]:
    return {
        "fission-fetcher": ("fission-fetcher", _POD_READS + [_rule("", "serviceaccounts", "get")] * config.modern),
        "fission-builder": ("fission-builder", _POD_READS),
        "fission-fetcher-websocket": ("fission-fetcher", _WEBSOCKET),
    }


def _grant(namespace: str | None, name: str, rules: list[Json], account_namespace: str, account: str) -> list[Json]:
    """A role with these rules, and its binding to a ServiceAccount. Cluster-wide if `namespace` is None."""
    kind = "Role" if namespace else "ClusterRole"
    role = manifest(kind, namespace, name, rules=rules)
    return [role, _binding(namespace, name, kind, name, account_namespace, account)]


def _binding(namespace: str | None, name: str, role_kind: str, role: str, account_namespace: str, account: str) -> Json:
    return manifest(
        "RoleBinding" if namespace else "ClusterRoleBinding",
        namespace,
        name,
        roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": role_kind, "name": role},
        subjects=[{"kind": "ServiceAccount", "name": account, "namespace": account_namespace}],
    )
