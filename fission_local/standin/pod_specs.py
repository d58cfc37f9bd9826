"""The manifests of the Deployments and Pods that Fission creates.

They have Fission's labels and resource requests, so that selectors and quotas apply as on a real cluster.
"""

import json

from fission_local.config import NODE_NAME, Json
from fission_local.kube import manifest
from fission_local.standin.kubelet import START_DELAY
from fission_local.standin.objects import dig, owned_by

BUILDER_DELAY = "fission-local/builder-delay"
_FETCHER: Json = {
    "name": "fetcher",
    "image": "ghcr.io/fission/fetcher",
    "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}},
}


def strategy(function: Json, field: str) -> int:
    """A number from the Function's ExecutionStrategy, or 0 if it is not set."""
    return int(dig(function, f"spec.InvokeStrategy.ExecutionStrategy.{field}", 0))


def executor_type(function: Json) -> str:
    return str(dig(function, "spec.InvokeStrategy.ExecutionStrategy.ExecutorType", "poolmgr"))


def pool_size(environment: Json) -> int:
    if dig(environment, "spec.allowedFunctionsPerContainer") == "infinite":
        return 1
    return 3 if environment["spec"]["version"] < 3 else int(dig(environment, "spec.poolsize", 0))


def identity_labels(kind: str, item: Json) -> Json:
    """The labels that tie a pod to a Function or an Environment.

    They are `functionName`, `functionNamespace` and `functionUid`, or `environmentName`, `environmentNamespace` and
    `environmentUid`.
    """
    return {kind + field.title(): item["metadata"][field] for field in ("name", "namespace", "uid")}


def pool(environment: Json) -> Json:
    metadata = environment["metadata"]
    name = f"poolmgr-{metadata['name'][:18]}-{metadata['namespace'][:18]}-{metadata['uid'][:8]}".replace(".", "-")
    selector = identity_labels("environment", environment) | {"executorType": "poolmgr", "managed": "true"}
    template = {
        "metadata": {"labels": dig(environment, "metadata.labels", {}) | selector},
        "spec": _pod_spec("fission-fetcher", runtime_container(environment), _fetcher(environment, "runtime")),
    }
    return _deployment(environment, name, pool_size(environment), selector, template)


def builder_labels(environment: Json) -> Json:
    metadata = environment["metadata"]
    return {
        "owner": "buildermgr",
        "envName": metadata["name"],
        "envNamespace": metadata["namespace"],
        "envResourceVersion": metadata["resourceVersion"],
    }


def builder(environment: Json) -> Json:
    labels = builder_labels(environment)
    delay = dig(environment, "metadata.annotations", {}).get(BUILDER_DELAY)
    container = _merge_container({"name": "builder"}, environment["spec"]["builder"])
    template = {
        "metadata": {"labels": labels, "annotations": {START_DELAY: delay} if delay else {}},
        "spec": _pod_spec("fission-builder", container, _fetcher(environment, "builder")),
    }
    return _deployment(environment, f"{labels['envName']}-{labels['envResourceVersion']}", 1, labels, template)


def dedicated_pod(function: Json, environment: Json | None) -> Json:
    """The pod of a newdeploy Function, or without an Environment that of a container Function."""
    kind, metadata = executor_type(function), function["metadata"]
    labels = identity_labels("function", function) | {"executorType": kind}
    if environment is None:
        image = dig(function, "spec.podspec.containers", [{}])[0].get("image") or "unknown"
        containers = [{"name": metadata["name"], "image": image, "resources": dig(function, "spec.resources", {})}]
    else:
        labels |= identity_labels("environment", environment)
        container = runtime_container(environment)
        container["resources"] = _resources(container["resources"], dig(function, "spec.resources", {}))
        container["env"] += dig(function, "spec.env", [])
        container["envFrom"] += dig(function, "spec.envFrom", [])
        fetch = {"package": dig(function, "spec.package.packageref"), "secretList": dig(function, "spec.secrets")}
        command = ["/fetcher", "-specialize-on-startup", "-specialize-request", json.dumps({"FetchReq": fetch})]
        containers = [container, _fetcher(environment, "runtime") | {"command": command}]
    pod = manifest("Pod", metadata["namespace"], "", labels, spec=_pod_spec("fission-fetcher", *containers))
    pod["metadata"]["generateName"] = f"{kind}-{metadata['name'][:40]}-"
    return owned_by("Function", function, pod)


def runtime_container(environment: Json) -> Json:
    base = {"name": environment["metadata"]["name"], "resources": dig(environment, "spec.resources", {})}
    return _merge_container(base, environment["spec"]["runtime"])


def _fetcher(environment: Json, section: str) -> Json:
    """The fetcher sidecar. Fission merges the podspec after adding it, so a podspec can set its resources."""
    named = [each for each in dig(environment, f"spec.{section}.podspec.containers", []) if each["name"] == "fetcher"]
    return _FETCHER | {"resources": _resources(*(dig(part, "resources", {}) for part in (_FETCHER, *named)))}


def _merge_container(base: Json, section: Json) -> Json:
    """A container with what the Environment's `container` and `podspec` add to it."""
    named = [each for each in dig(section, "podspec.containers", []) if each["name"] == base["name"]]
    parts = [base, dig(section, "container", {}), *named]
    return {
        "name": base["name"],
        "image": section["image"],
        "resources": _resources(*(dig(part, "resources", {}) for part in parts)),
        **{field: [entry for part in parts for entry in dig(part, field, [])] for field in ("env", "envFrom")},
    }


def _resources(*layers: Json) -> Json:
    return {
        field: {name: amount for layer in layers for name, amount in dig(layer, field, {}).items()}
        for field in ("requests", "limits")
    }


def _pod_spec(account: str, *containers: Json) -> Json:
    return {
        "containers": list(containers),
        "serviceAccountName": account,
        "automountServiceAccountToken": False,
        "nodeName": NODE_NAME,
        "terminationGracePeriodSeconds": 0,
    }


def _deployment(environment: Json, name: str, replicas: int, selector: Json, template: Json) -> Json:
    spec = {"replicas": replicas, "selector": {"matchLabels": selector}, "template": template}
    deployment = manifest("Deployment", environment["metadata"]["namespace"], name, selector, spec=spec)
    return owned_by("Environment", environment, deployment)
