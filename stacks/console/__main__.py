"""Deploys the console, as charts/fission-console does. docs/operating.md lists the configuration."""

from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from console_api import rbac
from pulumi_fission.core.secret_names import LOGIN_SECRET, MASTER_SECRET

NAME = "fission-console"
PORT = 8090
LABELS = {"app.kubernetes.io/name": NAME}
# /metrics and /readyz stay inside the cluster.
PUBLIC_PATHS = ("/console", "/cron", "/fn", "/fission-function", "/health")

config = pulumi.Config()
image = config.require("image")
host = config.require("host")
tls_secret = config.get("tlsSecret")
existing_secret = config.get("existingSecret")
namespace_name = config.get("namespace") or NAME
fission_namespace = config.get("fissionNamespace") or "fission"
tenancy = (config.get("tenancy") or "static").lower()
if tenancy not in ("static", "dynamic", "cluster"):
    raise pulumi.RunError(f"tenancy: {tenancy!r} is none of static, dynamic and cluster. Give Fission's tenancy mode.")
has_ingress = config.get_bool("ingress", True)
for key in ("ingressClass", "ingressAnnotations", "tlsSecret"):
    if config.get(key) and not has_ingress:
        raise pulumi.RunError(f"{key} would be ignored, because ingress is false. Leave one of them out.")
url = f"https://{host}" if config.get_bool("https", True) else f"http://{host}"
service_host = f"{NAME}.{namespace_name}.svc"


def as_variables(values: dict[str, Any] | None) -> dict[str, str]:
    """`pulumi config set --path` makes numbers and booleans of what looks like them."""
    return {name: str(v).lower() if isinstance(v, bool) else str(v) for name, v in (values or {}).items()}


namespace = k8s.core.v1.Namespace(
    NAME, metadata={"name": namespace_name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
)
metadata: Any = {"name": NAME, "namespace": namespace.metadata.name, "labels": LABELS}


def declare(manifest: dict[str, Any]) -> pulumi.Resource:
    group, _, version = manifest["apiVersion"].rpartition("/")
    kind = getattr(getattr(getattr(k8s, group.partition(".")[0] or "core"), version), manifest["kind"])
    arguments = {key.replace("roleRef", "role_ref"): manifest[key] for key in manifest.keys() - {"apiVersion", "kind"}}
    options = pulumi.ResourceOptions(depends_on=[namespace], retain_on_delete=rbac.outlives_console(manifest))
    resource: pulumi.Resource = kind(manifest["metadata"]["name"], **arguments, opts=options)
    return resource


permissions = [
    declare(manifest)
    for manifest in rbac.manifests(
        namespace=namespace_name,
        service_account=NAME,
        system_namespace=fission_namespace,
        tenancy=tenancy,
        admission_policy=bool(config.get_bool("admissionPolicy", True)),
        internal_auth_secret=config.get("internalAuthSecret") or MASTER_SECRET,
        router_auth_secret=config.get("routerAuthSecret") or LOGIN_SECRET,
    )
]

# Replicas cannot share a SQLite file, so the DSN is required.
dsn = config.get_secret("billingDsn") if existing_secret else config.require_secret("billingDsn")
secret_settings = config.get_secret_object("secrets")
secret_names: list[pulumi.Input[str]] = [existing_secret] if existing_secret else []
if dsn is not None or secret_settings is not None:
    # Pulumi names it, and names it anew when it changes, which restarts the pods.
    secret = k8s.core.v1.Secret(
        NAME,
        metadata={"namespace": namespace.metadata.name, "labels": LABELS},
        immutable=True,
        string_data=pulumi.Output.all(dsn, secret_settings).apply(
            lambda given: as_variables(given[1]) | ({"BILLING_DSN": given[0]} if given[0] else {})
        ),
    )
    secret_names.append(secret.metadata.name)

settings = {
    "CONSOLE_URL": url,
    "CONSOLE_INTERNAL_URL": f"http://{service_host}",
    "CONSOLE_IMAGE": image,
    "CONSOLE_SERVICE_ACCOUNT": f"{namespace_name}/{NAME}",
    "FISSION_SYSTEM_NAMESPACE": fission_namespace,
    "FISSION_ROUTER_URL": f"http://router.{fission_namespace}.svc.cluster.local",
    **as_variables(config.get_object("settings")),
    "PORT": str(PORT),
}


def environment() -> list[Any]:
    # Kubernetes would expand $(NAME).
    values = {name: value.replace("$", "$$") for name, value in sorted(settings.items())}
    variables: list[Any] = []
    if values.get("ALLOWED_HOSTS"):
        # The probes name the host, queue consumers the Service, and Prometheus the pod's IPv4 or IPv6 address.
        values["ALLOWED_HOSTS"] += f",{host},{service_host},$(POD_IP),[$(POD_IP)]"
        variables.append({"name": "POD_IP", "value_from": {"field_ref": {"field_path": "status.podIP"}}})
    variables += [{"name": name, "value": value} for name, value in values.items()]
    if dsn is None:
        # By its key, so that Kubernetes says so if the Secret lacks it.
        key = {"name": existing_secret, "key": "BILLING_DSN"}
        variables.append({"name": "BILLING_DSN", "value_from": {"secret_key_ref": key}})
    for variable in config.get_object("extraEnv", []):
        if variable["name"] in (*values, "BILLING_DSN"):
            raise pulumi.RunError(f"extraEnv: another key sets {variable['name']} too. Take it out of extraEnv.")
        variables.append(variable | (as_variables({"value": variable["value"]}) if "value" in variable else {}))
    return variables


def probe(path: str, period_seconds: int, failure_threshold: int) -> k8s.core.v1.ProbeArgsDict:
    # The Host header, so that probes pass where ALLOWED_HOSTS is set.
    return {
        "http_get": {"path": path, "port": "http", "http_headers": [{"name": "Host", "value": host}]},
        "period_seconds": period_seconds,
        "timeout_seconds": 3,
        "failure_threshold": failure_threshold,
    }


container: k8s.core.v1.ContainerArgsDict = {
    "name": "console",
    "image": image,
    "image_pull_policy": config.get("imagePullPolicy"),
    "ports": [{"name": "http", "container_port": PORT}],
    "env": environment(),
    "env_from": [{"secret_ref": {"name": name}} for name in secret_names],
    "startup_probe": probe("/health", 2, 60),
    "liveness_probe": probe("/health", 10, 6),
    "readiness_probe": probe("/readyz", 5, 3),
    # Requests keep arriving until every proxy has heard that the pod is going.
    "lifecycle": {"pre_stop": {"exec_": {"command": ["sleep", "5"]}}},
    "resources": config.get_object("resources")
    or {"requests": {"cpu": "250m", "memory": "384Mi"}, "limits": {"memory": "1536Mi"}},
    "security_context": {
        "allow_privilege_escalation": False,
        "read_only_root_filesystem": True,
        "capabilities": {"drop": ["ALL"]},
    },
    "volume_mounts": [{"name": "tmp", "mount_path": "/tmp"}, *config.get_object("extraVolumeMounts", [])],
}

deployment = k8s.apps.v1.Deployment(
    NAME,
    metadata=metadata,
    spec={
        "replicas": config.get_int("replicas", 2),
        "selector": {"match_labels": LABELS},
        "strategy": {"rolling_update": {"max_unavailable": 0, "max_surge": 1}},
        "template": {
            "metadata": {
                "labels": as_variables(config.get_object("podLabels")) | LABELS,
                "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": str(PORT)}
                | as_variables(config.get_object("podAnnotations")),
            },
            "spec": {
                "service_account_name": NAME,
                "enable_service_links": False,
                # The pause above, SHUTDOWN_TIMEOUT, and DATABASE_FLUSH_TIMEOUT twice.
                "termination_grace_period_seconds": 60,
                "security_context": {
                    "run_as_non_root": True,
                    "run_as_user": 65532,
                    "seccomp_profile": {"type": "RuntimeDefault"},
                },
                "topology_spread_constraints": [
                    {
                        "max_skew": 1,
                        "topology_key": "kubernetes.io/hostname",
                        "when_unsatisfiable": "ScheduleAnyway",
                        "label_selector": {"match_labels": LABELS},
                    }
                ],
                "node_selector": as_variables(config.get_object("nodeSelector")) or None,
                "tolerations": config.get_object("tolerations"),
                "affinity": config.get_object("affinity"),
                "priority_class_name": config.get("priorityClassName"),
                "containers": [container],
                "volumes": [
                    {"name": "tmp", "empty_dir": {"size_limit": "4Gi"}},
                    *config.get_object("extraVolumes", []),
                ],
            },
        },
    },
    opts=pulumi.ResourceOptions(depends_on=permissions),
)

k8s.policy.v1.PodDisruptionBudget(
    NAME, metadata=metadata, spec={"max_unavailable": 1, "selector": {"match_labels": LABELS}}
)

service = k8s.core.v1.Service(
    NAME, metadata=metadata, spec={"selector": LABELS, "ports": [{"name": "http", "port": 80, "target_port": "http"}]}
)

backend: k8s.networking.v1.IngressBackendArgsDict = {
    "service": {"name": service.metadata.name, "port": {"name": "http"}}
}
paths: Any = [{"path": path, "path_type": "Prefix", "backend": backend} for path in PUBLIC_PATHS]
if has_ingress:
    k8s.networking.v1.Ingress(
        NAME,
        metadata=metadata | {"annotations": as_variables(config.get_object("ingressAnnotations"))},
        spec=k8s.networking.v1.IngressSpecArgs(
            ingress_class_name=config.get("ingressClass"),
            tls=[{"hosts": [host], "secret_name": tls_secret}] if tls_secret else None,
            rules=[
                {"host": host, "http": {"paths": [*paths, {"path": "/", "path_type": "Exact", "backend": backend}]}}
            ],
        ),
    )

pulumi.export("url", f"{url}/console/")
