"""A queue trigger's Deployment and Secret. Their names and the annotation are stored in clusters, and never change."""

import base64
from collections.abc import Mapping

from pydantic import BaseModel

from console_api.gateway.tokens import CONSUMER_KEY, CONSUMER_SECRET
from console_api.triggers.settings import TriggerSettings
from pulumi_fission.core.cluster.apis import DEPLOYMENT, FUNCTION, Api
from pulumi_fission.core.documents import Json, at

CONTAINER = "sqs-consumer"
TRIGGER_LABEL = "fission-console/mq-trigger"
SPEC_ANNOTATION = "fission-console/mq-trigger"
KEYS_ANNOTATION = "fission-console/keys-changed"
ACCESS_KEY, SECRET_KEY = "SQS_ACCESS_KEY", "SQS_SECRET_KEY"

_TOKEN_FOLDER = "/var/run/secrets/fission-console"
_STATE_FOLDER = "/run/sqs-consumer"
_USER = 65532


class QueueSpec(BaseModel):
    """A queue trigger's settings, as stored in an annotation of its Deployment."""

    function_name: str
    queue: str
    sqs_endpoint: str = ""
    region: str = ""
    concurrency: int = 1


def deployment_name(trigger: str) -> str:
    return f"sqs-consumer-{trigger}"


def secret_name(trigger: str) -> str:
    # No function's name has a dot, so this cannot be the Secret of a function's variables.
    return f"sqs-consumer.{trigger}"


def labels(trigger: str) -> dict[str, str]:
    return {"app": "sqs-consumer", "managed-by": "fission-console", TRIGGER_LABEL: trigger}


def deployment(trigger: str, spec: QueueSpec, function: Json, settings: TriggerSettings, console_url: str) -> Json:
    namespace = function["metadata"]["namespace"]
    # None of these can hold a `$`, which Kubernetes would expand.
    variables = {
        "SQS_QUEUE": spec.queue,
        "SQS_ENDPOINT": spec.sqs_endpoint,
        "SQS_REGION": spec.region,
        "SQS_CONCURRENCY": str(spec.concurrency),
        "FUNCTION_URL": f"{console_url}/fission-function/{namespace}/{spec.function_name}",
        "GATEWAY_TOKEN_FILE": f"{_TOKEN_FOLDER}/{CONSUMER_KEY}",
        "READY_FILE": f"{_STATE_FOLDER}/ready",
    }
    container = {
        "name": CONTAINER,
        "image": settings.console_image,
        "command": ["fission-console", "sqs-consumer"],
        "env": [
            *({"name": name, "value": value} for name, value in variables.items() if value),
            *(
                {"name": key, "valueFrom": {"secretKeyRef": {"name": secret_name(trigger), "key": key}}}
                for key in (ACCESS_KEY, SECRET_KEY)
            ),
        ],
        "resources": {
            "requests": {"cpu": settings.consumer_cpu_request, "memory": settings.consumer_memory_request},
            "limits": {"cpu": settings.consumer_cpu_limit, "memory": settings.consumer_memory_limit},
        },
        "readinessProbe": {"exec": {"command": ["test", "-e", variables["READY_FILE"]]}, "periodSeconds": 5},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": "token", "mountPath": _TOKEN_FOLDER, "readOnly": True},
            {"name": "state", "mountPath": _STATE_FOLDER},
        ],
    }
    pod = {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        # Time for the call in progress to finish.
        "terminationGracePeriodSeconds": (function["spec"].get("functionTimeout") or 60) + 30,
        "securityContext": {"runAsNonRoot": True, "runAsUser": _USER, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": [
            {"name": "token", "secret": {"secretName": CONSUMER_SECRET}},
            {"name": "state", "emptyDir": {"sizeLimit": "1Mi"}},
        ],
    }
    return {
        "metadata": {
            "name": deployment_name(trigger),
            "namespace": namespace,
            "labels": labels(trigger),
            "annotations": {SPEC_ANNOTATION: spec.model_dump_json()},
            "ownerReferences": [_owner(FUNCTION, function)],
        },
        "spec": {
            "replicas": 1,
            "revisionHistoryLimit": 1,
            # A rolling update would keep reading the old queue for as long as the new one cannot be read.
            "strategy": {"type": "Recreate"},
            "selector": {"matchLabels": {TRIGGER_LABEL: trigger}},
            "template": {"metadata": {"labels": labels(trigger)}, "spec": pod},
        },
    }


def secret(trigger: str, owner: Json, keys: Mapping[str, str]) -> Json:
    return {
        "metadata": {
            "name": secret_name(trigger),
            "namespace": owner["metadata"]["namespace"],
            "labels": labels(trigger),
            "ownerReferences": [_owner(DEPLOYMENT, owner)],
        },
        "data": {name: base64.b64encode(value.encode()).decode() for name, value in keys.items()},
    }


def secret_in_use(deployment: Json) -> str:
    """The name of the Secret that a consumer's keys come from."""
    return next((str(reference["name"]) for reference in _key_references(deployment)), "")


def use_secret(deployment: Json, name: str) -> None:
    for reference in _key_references(deployment):
        reference["name"] = name


def _key_references(deployment: Json) -> list[Json]:
    containers = deployment["spec"]["template"]["spec"]["containers"]
    keys = (each for c in containers for each in c.get("env") or () if each["name"] in (ACCESS_KEY, SECRET_KEY))
    return [reference for key in keys if (reference := at(key, "valueFrom.secretKeyRef"))]


def _owner(api: Api, obj: Json) -> Json:
    metadata = obj["metadata"]
    return {"apiVersion": api.group_version, "kind": api.kind, "name": metadata["name"], "uid": metadata["uid"]}
