"""Minimal manifests for a function with a route, which kubectl, Terraform and the bare plugin send."""

import base64

from pulumi_fission.core.documents import Json

IMAGE = "ghcr.io/fission/python-env"


def environment(namespace: str) -> Json:
    return _manifest("Environment", namespace, "python", {"version": 3, "poolsize": 3, "runtime": {"image": IMAGE}})


def function_with_route(namespace: str, name: str, code: str) -> list[Json]:
    python = {"name": "python", "namespace": namespace}
    package = {
        "environment": python,
        "deployment": {"type": "literal", "literal": base64.b64encode(code.encode()).decode()},
    }
    function = {
        "environment": python,
        "package": {"packageref": {"name": name, "namespace": namespace}},
        "InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "poolmgr"}},
    }
    route = {"functionref": {"type": "name", "name": name}, "relativeurl": f"/{namespace}/{name}", "methods": ["GET"]}
    specs = {"Package": package, "Function": function, "HTTPTrigger": route}
    return [_manifest(kind, namespace, name, spec) for kind, spec in specs.items()]


def _manifest(kind: str, namespace: str, name: str, spec: Json) -> Json:
    return {
        "apiVersion": "fission.io/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }
