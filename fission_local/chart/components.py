"""Builds the Deployments, Services, Secrets and webhooks that Fission's Helm chart would install.

Clients read these objects to find Fission and learn its settings. One stand-in process does the work of all the pods.
"""

import base64
import json
from secrets import token_hex

from fission_local import pki
from fission_local.config import NODE_NAME, SYSTEM_NAMESPACE, ClusterFolder, Config, Json
from fission_local.kube import manifest

MASTER_SECRET = "fission-internal-auth"
LOGIN_SECRET = "router"
LOGIN_PATH = "/auth/login"
TOKEN_LIFETIME = 120
# The components that watch Fission's objects in each namespace.
WATCHERS = ("executor", "router", "buildermgr", "timer", "kubewatcher")
# A component's container ports, and the stand-in's listener behind each.
LISTENERS = {
    "router": {8888: "router", 8889: "router_internal", 8080: "metrics"},
    "storagesvc": {8000: "storage"},
}
_APPLICATIONS = {
    "router": "fission-router",
    "storagesvc": "fission-storage",
    "tenantcontroller": "fission-tenant-controller",
}
_LOGIN_VARIABLES = {"AUTH_USERNAME": "username", "AUTH_PASSWORD": "password", "JWT_SIGNING_KEY": "jwtSigningKey"}


def release(config: Config) -> str:
    return f"{config.fission_version}.0"


def secrets(config: Config) -> list[Json]:
    found = []
    if config.modern:
        master = {"secret": token_hex(16)}
        namespaces = [SYSTEM_NAMESPACE] + ["default"] * (config.tenancy == "static")
        found += [manifest("Secret", namespace, MASTER_SECRET, stringData=master) for namespace in namespaces]
    if config.router_auth:
        login = {"username": "admin", "password": token_hex(10), "jwtSigningKey": token_hex(16)}
        found.append(manifest("Secret", SYSTEM_NAMESPACE, LOGIN_SECRET, stringData=login))
    return found


def features(config: Config) -> Json:
    """The ConfigMap in which the chart switches optional features, such as the router's login, on or off."""
    auth = {"enabled": True, "authUriPath": LOGIN_PATH, "jwtExpiryTime": TOKEN_LIFETIME, "jwtIssuer": "fission"}
    lines = ["canary:", "  enabled: false", "auth:"]
    lines += [f"  {key}: {json.dumps(v)}" for key, v in (auth if config.router_auth else {"enabled": False}).items()]
    encoded = base64.b64encode("\n".join(lines).encode()).decode()
    return manifest("ConfigMap", SYSTEM_NAMESPACE, "feature-config", data={"config.yaml": encoded})


def router_login(config: Config) -> Json:
    """The router's login variables. They are applied at every start, because --router-auth may have changed."""
    env = [_from_secret(name, LOGIN_SECRET, key) for name, key in _LOGIN_VARIABLES.items() if config.router_auth]
    template = {"spec": {"containers": [{"name": "router", "env": env}]}}
    return manifest("Deployment", SYSTEM_NAMESPACE, "router", spec={"template": template})


def services(config: Config) -> list[Json]:
    def service(name: str, component: str, port: int, target: int, kind: str = "ClusterIP") -> Json:
        spec = {"type": kind, "selector": {"svc": component}, "ports": [{"port": port, "targetPort": target}]}
        labels = _labels(component) | _chart_labels(config) | {"svc": name}
        return manifest("Service", SYSTEM_NAMESPACE, name, labels, spec=spec)

    return [
        service("executor", "executor", 80, 8888),
        service("router", "router", 80, 8888, "LoadBalancer"),
        service("storagesvc", "storagesvc", 80, 8000),
    ] + [service("router-internal", "router", 8889, 8889)] * config.modern


def deployments(config: Config) -> list[Json]:
    names = [*WATCHERS, "storagesvc"] + ["tenantcontroller"] * (config.tenancy != "static")
    return [_deployment(name, config) for name in names]


def webhooks(folder: ClusterFolder, config: Config) -> list[Json]:
    def hook(prefix: str, action: str, kind: str) -> Json:
        creates_only = kind == "environment" and not config.modern
        operations = ["CREATE"] if creates_only else ["CREATE", "UPDATE"]
        rule = {"apiGroups": ["fission.io"], "apiVersions": ["v1"], "operations": operations, "resources": [f"{kind}s"]}
        address = {"url": f"{config.url('webhook', 'https')}/{action}", "caBundle": pki.read_b64(folder, "ca.crt")}
        return {
            "name": f"{prefix}{kind}.fission.io",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": address,
            "rules": [rule],
        }

    kinds = ["environment", "function", "kuberneteswatchtrigger", "messagequeuetrigger", "package"]
    kinds += [] if config.modern else ["httptrigger", "timetrigger"]
    validating = [hook("v", "validate", kind) for kind in kinds]
    mutating = [hook("m", "mutate", "package")]
    return [
        manifest("ValidatingWebhookConfiguration", None, "fission-validating-webhooks", webhooks=validating),
        manifest("MutatingWebhookConfiguration", None, "fission-mutating-webhooks", webhooks=mutating),
    ]


def _deployment(name: str, config: Config) -> Json:
    values = {
        "FISSION_BUILDER_NAMESPACE": "",
        "FISSION_FUNCTION_NAMESPACE": "",
        "FISSION_DEFAULT_NAMESPACE": "default",
        "FISSION_RESOURCE_NAMESPACES": "default",
    }
    if name in ("executor", "buildermgr"):
        values["HELM_RELEASE_NAME"] = "fission"
    if name == "storagesvc":
        values |= {"PRUNE_ENABLED": "false", "PRUNE_INTERVAL": "60"}
    if config.modern:
        values["FISSION_TENANCY_MODE"] = config.tenancy
    env: list[Json] = [{"name": variable, "value": value} for variable, value in values.items()]
    env += [_from_secret("FISSION_INTERNAL_AUTH_SECRET", MASTER_SECRET, "secret")] * config.modern
    ports = [port for port in LISTENERS.get(name, ()) if config.modern or port != 8889]
    container = {
        "name": name,
        "image": f"ghcr.io/fission/fission-bundle:v{release(config)}",
        "command": ["/fission-bundle"],
        "env": env,
        "ports": [{"containerPort": port} for port in ports],
    }
    pod = {
        "containers": [container],
        "serviceAccountName": "fission-tenant-controller" if name == "tenantcontroller" else f"fission-{name}",
        "nodeName": NODE_NAME,
        "terminationGracePeriodSeconds": 0,
    }
    labels = _labels(name)
    spec = {
        "replicas": 1,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    return manifest("Deployment", SYSTEM_NAMESPACE, name, labels | _chart_labels(config), spec=spec)


def _labels(component: str) -> Json:
    return {"svc": component} | ({"application": _APPLICATIONS[component]} if component in _APPLICATIONS else {})


def _chart_labels(config: Config) -> Json:
    return {"chart": f"fission-all-{release(config)}", "app.kubernetes.io/managed-by": "Helm"}


def _from_secret(variable: str, secret: str, key: str) -> Json:
    return {"name": variable, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}
