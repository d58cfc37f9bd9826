"""Everything the console may do in Kubernetes, as plain objects.

Across the cluster it only reads routes and makes namespaces. Secrets, code and logs are reached through a binding
that it makes in each tenant's namespace, and an admission policy keeps it from making one anywhere else.
"""

from pulumi_fission.core.documents import Json
from pulumi_fission.core.secret_names import LOGIN_SECRET, MASTER_SECRET

TENANT_NAMESPACE_PATTERN = "^fission-(test-)?[0-9a-f]{16}$"
RBAC = "rbac.authorization.k8s.io"

_READ = "get list watch"
_WRITE = "get list watch create update patch delete"


def _rule(group: str, resources: str, verbs: str, names: str = "") -> Json:
    rule = {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
    return rule | {"resourceNames": names.split()} if names else rule


def _component_rules(kinds: str, statuses: str) -> list[Json]:
    return [
        _rule("fission.io", f"environments functions packages {kinds}", _WRITE),
        _rule("fission.io", " ".join(f"{kind}/status" for kind in statuses.split()), "get update patch"),
        _rule("coordination.k8s.io", "leases", _WRITE),
        _rule("", "events", "get list watch create patch"),
    ]


_FETCH_PACKAGES = [_rule("fission.io", "packages", "get"), _rule("", "configmaps secrets", "get")]

# The roles that are bound in each tenant's namespace. All but the first are Fission's needs there: what its chart
# grants for an additional namespace, in any supported release.
TENANT_ROLES: dict[str, list[Json]] = {
    "tenant": [
        _rule("fission.io", "environments functions packages httptriggers timetriggers", _WRITE),
        _rule("fission.io", "kuberneteswatchtriggers", _WRITE),
        _rule("fission.io", "messagequeuetriggers canaryconfigs", "get list delete"),
        _rule("fission.io", "packages/status", "get update patch"),
        _rule("", "secrets configmaps", "get list create update patch delete"),
        _rule("", "serviceaccounts", "get create"),
        _rule("", "resourcequotas limitranges", "get create update"),
        # So that verifying new code neither needs a free place in the quota, nor keeps a pod in it.
        _rule("", "resourcequotas/status", "patch"),
        _rule("", "pods", f"{_READ} delete"),
        _rule("", "pods/log", "get"),
        _rule("", "events", "list"),
        _rule("apps", "deployments", "get list create update patch delete"),
        _rule("networking.k8s.io", "networkpolicies", "get create update delete"),
    ],
    "executor": [
        *_component_rules("", "functions"),
        _rule("fission.io", "functionversions functionaliases", _READ),
        _rule("", "pods services replicationcontrollers", _WRITE),
        _rule("", "configmaps secrets", _READ),
        _rule("", "serviceaccounts", "get"),
        _rule("authorization.k8s.io", "localsubjectaccessreviews", "create"),
        _rule("apps", "deployments deployments/scale replicasets", _WRITE),
        _rule("autoscaling", "horizontalpodautoscalers", _WRITE),
        _rule("metrics.k8s.io", "pods", "get list"),
    ],
    "buildermgr": [
        *_component_rules("", "functions packages functionaliases"),
        _rule("fission.io", "functionversions", f"{_READ} create delete"),
        _rule("fission.io", "functionaliases", f"{_READ} update"),
        _rule("", "pods services", f"{_READ} create patch delete"),
        _rule("", "configmaps secrets", _READ),
        _rule("apps", "deployments", "list create update delete"),
    ],
    "router": [
        *_component_rules("httptriggers", "httptriggers"),
        _rule("fission.io", "functionversions functionaliases", _READ),
        _rule("", "services", _READ),
        _rule("discovery.k8s.io", "endpointslices", _READ),
    ],
    "kubewatcher": [
        *_component_rules("kuberneteswatchtriggers", "kuberneteswatchtriggers"),
        _rule("", "pods services replicationcontrollers", _READ),
        _rule("batch", "jobs", _READ),
    ],
    "timer": _component_rules("timetriggers", "timetriggers"),
    "fetcher": [
        *_FETCH_PACKAGES,
        _rule("", "serviceaccounts pods", "get"),
        _rule("", "events", f"{_READ} create update patch"),
    ],
    "builder": _FETCH_PACKAGES,
    # For storagesvc, whose pruner must see Packages, and optional components, which stall on a kind they cannot list.
    "observer": [_rule("fission.io", "*", _READ)],
}

# What the console works without, as (resource, verb): roles of earlier releases lack these. See docs/operating.md.
OPTIONAL_RIGHTS = {
    ("pods", "delete"),
    ("resourcequotas/status", "patch"),
    ("timetriggers", "watch"),
    ("kuberneteswatchtriggers", "watch"),
    ("clusterroles", "get"),
    ("ingresses", "list"),
    ("httproutes", "list"),
    ("referencegrants", "list"),
}


def tenant_role(component: str) -> str:
    return f"fission-console-{component}"


def outlives_console(manifest: Json) -> bool:
    """Whether it is a role that Fission needs in tenants' namespaces, so that removing the console must leave it."""
    return manifest["metadata"]["name"] in {tenant_role(role) for role in TENANT_ROLES if role != "tenant"}


def role_binding(name: str, namespace: str | None, role_kind: str, role: str, subjects: list[Json]) -> Json:
    return {
        **_object("RoleBinding" if namespace else "ClusterRoleBinding", name, namespace),
        "roleRef": {"apiGroup": RBAC, "kind": role_kind, "name": role},
        "subjects": subjects,
    }


def service_account_subject(namespace: str, name: str) -> Json:
    return {"kind": "ServiceAccount", "name": name, "namespace": namespace}


def manifests(
    *,
    namespace: str = "fission-console",
    service_account: str = "fission-console",
    system_namespace: str = "fission",
    tenancy: str = "static",
    admission_policy: bool = True,
    internal_auth_secret: str = MASTER_SECRET,
    router_auth_secret: str = LOGIN_SECRET,
) -> list[Json]:
    """The console's ServiceAccount (in `namespace`, which must exist), roles, bindings and admission policy."""
    name = "fission-console"
    console = [service_account_subject(namespace, service_account)]
    cluster_rules = [
        _rule("", "namespaces", "get list watch create patch"),
        _rule(RBAC, "rolebindings", "get create update"),
        _rule(RBAC, "clusterroles", "get bind", " ".join(map(tenant_role, TENANT_ROLES))),
        _rule("fission.io", "functions httptriggers", "list watch"),
        _rule("fission.io", "timetriggers kuberneteswatchtriggers", "list watch"),
        _rule("fission.io", "fissiontenants", "get list"),
    ]
    system_namespace_rules = [
        _rule("apps", "deployments", "get list patch" if tenancy == "static" else "get list"),
        _rule("", "services pods", "get list"),
        _rule("", "secrets", "get", f"{internal_auth_secret} {router_auth_secret}"),
        _rule("", "configmaps", "get", "feature-config"),
        # The chart's NetworkPolicies admit only Fission's own pods to its internal ports.
        _rule("", "pods/portforward", "get create"),
        # For the doctor, which looks for ways to the router that go round the console.
        _rule("networking.k8s.io", "ingresses", "list"),
        _rule("gateway.networking.k8s.io", "httproutes referencegrants", "list"),
    ]
    if tenancy != "static":
        # To list tenants for the archive pruner. Not used while that is off.
        system_namespace_rules.append(_rule("apps", "deployments", "patch", "storagesvc"))
    return [
        _object("ServiceAccount", service_account, namespace, "v1"),
        _object("ClusterRole", name) | {"rules": cluster_rules},
        role_binding(name, None, "ClusterRole", name, console),
        _object("Role", name, system_namespace) | {"rules": system_namespace_rules},
        role_binding(name, system_namespace, "Role", name, console),
        # For the doctor, which counts the replicas that would each have a SQLite file of their own.
        _object("Role", f"{name}-self", namespace) | {"rules": [_rule("apps", "deployments", "list")]},
        role_binding(f"{name}-self", namespace, "Role", f"{name}-self", console),
        *(_object("ClusterRole", tenant_role(role)) | {"rules": rules} for role, rules in TENANT_ROLES.items()),
        *(_admission_policy(name, f"system:serviceaccount:{namespace}:{service_account}") if admission_policy else ()),
    ]


def _admission_policy(name: str, user: str) -> list[Json]:
    version = "admissionregistration.k8s.io/v1"
    target = "(request.resource.resource == 'namespaces' ? object.metadata.name : request.namespace)"
    guarded = [
        {"apiGroups": [group], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": [resource]}
        for group, resource in (("", "namespaces"), (RBAC, "rolebindings"))
    ]
    policy = {
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": guarded},
        "matchConditions": [{"name": "console", "expression": f"request.userInfo.username == '{user}'"}],
        "validations": [
            {
                "expression": f"{target}.matches('{TENANT_NAMESPACE_PATTERN}')",
                "message": "the console writes only to its tenants' namespaces",
                "reason": "Forbidden",
            }
        ],
    }
    return [
        _object("ValidatingAdmissionPolicy", name, None, version) | {"spec": policy},
        _object("ValidatingAdmissionPolicyBinding", name, None, version)
        | {"spec": {"policyName": name, "validationActions": ["Deny"]}},
    ]


def _object(kind: str, name: str, namespace: str | None = None, version: str = f"{RBAC}/v1") -> Json:
    metadata: Json = {"name": name, "labels": {"managed-by": "fission-console"}}
    return {"apiVersion": version, "kind": kind, "metadata": metadata | ({"namespace": namespace} if namespace else {})}
