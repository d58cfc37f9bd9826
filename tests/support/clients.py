"""Clients for a test cluster, and small servers on loopback for the faults that it does not have."""

import base64
import secrets
from contextlib import asynccontextmanager

from aiohttp import web

from pulumi_fission.core.fission import Fission
from pulumi_fission.core.settings import Settings
from tests.support.waiting import eventually

URL_VARIABLES = ("FISSION_ROUTER_URL", "FISSION_ROUTER_INTERNAL_URL", "FISSION_STORAGESVC_URL")


def connect(cluster, *, urls=True, **settings):
    """With `urls=False` the client is told no address, as on a real cluster."""
    known = {"kubeconfig": str(cluster.kubeconfig)}
    if urls:
        known |= {name: getattr(cluster, name) for name in ("router_url", "router_internal_url", "storage_url")}
    return Fission(Settings(**known | settings))


@asynccontextmanager
async def serve(handler, tls=None):
    app = web.Application(client_max_size=64 << 20)
    app.router.add_route("*", "/{path:.*}", handler)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def fission_object(kind, namespace, name, spec, **metadata):
    metadata |= {"name": name, "namespace": namespace}
    return {"apiVersion": "fission.io/v1", "kind": kind, "metadata": metadata, "spec": spec}


def python_function(namespace, name, code):
    """An Environment, a Package and a Function, as `fission function create` leaves them."""
    environment = {"name": "python", "namespace": namespace}
    literal = {"type": "literal", "literal": base64.b64encode(code.encode()).decode()}
    runtime = {"version": 3, "poolsize": 1, "runtime": {"image": "ghcr.io/fission/python-env"}}
    strategy = {"ExecutorType": "poolmgr", "SpecializationTimeout": 120}
    function = {
        "functionTimeout": 60,
        "environment": environment,
        "package": {"packageref": {"name": f"{name}-pkg", "namespace": namespace}, "functionName": ""},
        "InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": strategy},
    }
    return [
        fission_object("Environment", namespace, "python", runtime),
        fission_object("Package", namespace, f"{name}-pkg", {"environment": environment, "deployment": literal}),
        fission_object("Function", namespace, name, function),
    ]


def route(namespace, function, path):
    spec = {"relativeurl": path, "methods": ["GET", "POST"], "functionref": {"type": "name", "name": function}}
    return fission_object("HTTPTrigger", namespace, f"{function}-route", spec)


def serve_gateway_kind(cluster, kind, version="v1"):
    """Installs a kind of the Gateway API, without its schema. Returns a function that creates one."""
    group, plural = "gateway.networking.k8s.io", f"{kind.lower()}s"
    served = {"name": version, "served": True, "storage": True}
    served["schema"] = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    metadata = {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"}}
    crd = {"group": group, "scope": "Namespaced", "names": {"plural": plural, "kind": kind}, "versions": [served]}
    cluster.api.post(cluster.url("CustomResourceDefinition"), json={"metadata": metadata, "spec": crd})

    def create(namespace, name, spec):
        body = {"apiVersion": f"{group}/{version}", "kind": kind, "metadata": {"name": name}, "spec": spec}
        url = f"/apis/{group}/{version}/namespaces/{namespace}/{plural}"
        eventually(lambda: cluster.api.post(url, json=body).is_success)

    return create


def limited_kubeconfig(cluster, namespace, *rules):
    """Credentials with these rules in one namespace, and nothing anywhere else."""
    name = f"user-{secrets.token_hex(3)}"
    common = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name, "namespace": namespace}}
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
    }
    cluster.apply(common | {"kind": "Role", "rules": list(rules)}, common | {"kind": "RoleBinding"} | binding)
    return str(cluster.kubeconfig_for(namespace, name))
