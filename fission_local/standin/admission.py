"""Fission's admission webhooks, which check the rules that its CRDs do not."""

import base64
import json
import re
from collections.abc import Iterator

from aiohttp import web

from fission_local.config import Json
from fission_local.standin import cron, go_types
from fission_local.standin.buildermgr import initial_status
from fission_local.standin.objects import dig

LITERAL_LIMIT = 256 * 1024
_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"}
_WATCHED_TYPES = ("pod", "service", "replicationcontroller", "job")
_KEDA_QUEUES = (
    "kafka",
    "aws-sqs-queue",
    "aws-kinesis-stream",
    "gcp-pubsub",
    "stan",
    "rabbitmq",
    "redis",
    "nats-jetstream",
)
_KAFKA_TOPIC = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9._-]{0,247}[a-zA-Z0-9]")
_QUEUE_POD_FIELDS = {"containers", "nodeSelector", "tolerations", "affinity", "runtimeClassName"}
_HOST_ACCESS = ("hostNetwork", "hostPID", "hostIPC", "serviceAccountName", "serviceAccount")


class Admission:
    """Answers the API server's AdmissionReviews: it validates Fission's objects and fills in a Package's defaults."""

    def __init__(self, modern: bool, main_branch: bool) -> None:
        self._modern, self._main_branch = modern, main_branch

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        review = json.loads(await request.content.read())
        item = review["request"]["object"]
        response: Json = {"uid": review["request"]["uid"], "allowed": True}
        if request.path == "/mutate":
            patch = base64.b64encode(json.dumps(_default_patch(item)).encode()).decode()
            response |= {"patchType": "JSONPatch", "patch": patch}
        elif problems := list(self._problems(item)):
            message = f"Invalid fission {item['kind']} objects:\n" + "".join(f"* {each}\n" for each in problems)
            # controller-runtime denies with 403, the code of a missing permission.
            response |= {"allowed": False, "status": {"code": 403, "reason": "Forbidden", "message": message}}
        return web.json_response({"apiVersion": review["apiVersion"], "kind": "AdmissionReview", "response": response})

    def _problems(self, item: Json) -> Iterator[str]:
        kind, spec, namespace = item["kind"], item["spec"], item["metadata"]["namespace"]
        if kind == "Package":
            for field in ("source", "deployment"):
                if len(base64.b64decode(dig(spec, f"{field}.literal", ""))) > LITERAL_LIMIT:
                    yield "Package literal larger than 262 kB"
        for field in ("secrets", "configmaps") if kind == "Function" else ():
            for reference in dig(spec, field, []):
                if reference["namespace"] != namespace:
                    yield f"spec.{field}: {reference['name']} must be in the function's namespace, {namespace}"
        if kind == "Environment":
            for container in dig(spec, "runtime.podspec.containers", []):
                is_runtime = not container.get("command") and container.get("image") == spec["runtime"]["image"]
                if is_runtime and container["name"] != item["metadata"]["name"]:
                    yield "a podspec container with the runtime's image must have the environment's name"
        if kind == "KubernetesWatchTrigger":
            # Fission reports every entry as invalid, whatever it holds.
            for label in dig(spec, "labelselector", {}):
                yield f"KubernetesWatchTriggerSpec.LabelSelector.Key: Invalid value: {label}: []"
        if kind == "MessageQueueTrigger":
            yield from self._queue_problems(spec)
        yield from self._problems_on_1_27(kind, spec, namespace) if self._modern else _problems_on_1_22(item)

    def _queue_problems(self, spec: Json) -> Iterator[str]:
        queue, keda = spec.get("messageQueueType"), spec.get("mqtkind") == "keda"
        if queue not in (_KEDA_QUEUES if keda else ("kafka", "statestore") if self._main_branch else ("kafka",)):
            yield f"MessageQueueTriggerSpec.MessageQueueType: {queue}: not a supported message queue type"
        elif queue == "kafka" and not keda:
            topics = filter(None, (spec["topic"], spec.get("respTopic")))
            yield from (f"{topic}: not a valid topic" for topic in topics if not _KAFKA_TOPIC.fullmatch(topic))

    def _problems_on_1_27(self, kind: str, spec: Json, namespace: str) -> Iterator[str]:
        for field in ("environment.namespace", "package.packageref.namespace", "namespace"):
            if dig(spec, field, namespace) != namespace:
                yield f"spec.{field} must equal {namespace}: a cross-namespace reference is not allowed"
        if kind == "MessageQueueTrigger":
            for field in sorted(dig(spec, "podspec", {}).keys() - _QUEUE_POD_FIELDS):
                yield f"spec.podspec contains a disallowed field: {field}"
        for section in (spec, dig(spec, "runtime"), dig(spec, "builder")):
            yield from _pod_security_problems(dig(section, "podspec", {}), dig(section, "container", {}))
        if self._main_branch and kind == "Function" and (spec.get("env") or spec.get("envFrom")):
            executor = dig(spec, "InvokeStrategy.ExecutionStrategy.ExecutorType", "poolmgr")
            yield from ["env and envFrom are not supported with the poolmgr executor"] * (executor == "poolmgr")


def _default_patch(package: Json) -> list[Json]:
    if not isinstance(package.get("spec"), dict):
        return []
    patch = [{"op": "add", "path": "/spec", "value": go_types.package_spec(package["spec"])}]
    if not dig(package, "status.buildstatus"):
        # Where Package has a status subresource, the API server drops this again.
        status, log = initial_status(package["spec"])
        value = {"buildstatus": status} | ({"buildlog": log} if log else {})
        patch.append({"op": "add", "path": "/status", "value": value})
    return patch


def _pod_security_problems(pod: Json, container: Json) -> Iterator[str]:
    yield from (f"podspec.{field} is not allowed" for field in _HOST_ACCESS if pod.get(field))
    yield from ("hostPath volumes are not allowed" for volume in dig(pod, "volumes", []) if "hostPath" in volume)
    for each in (container, *dig(pod, "containers", []), *dig(pod, "initContainers", [])):
        for field in ("privileged", "allowPrivilegeEscalation"):
            if dig(each, f"securityContext.{field}"):
                yield f"securityContext.{field}=true is not allowed"
        if set(dig(each, "securityContext.capabilities.add", [])) - {"NET_BIND_SERVICE"}:
            yield "securityContext.capabilities.add may only contain NET_BIND_SERVICE"


def _problems_on_1_22(item: Json) -> Iterator[str]:
    """Rules that later releases moved into the CRDs, or dropped."""
    kind, spec = item["kind"], item["spec"]
    names = [item["metadata"]["name"]] + [dig(spec, "environment.name", "")] * (kind == "Package")
    names += [dig(spec, "functionref.name", "")] * (dig(spec, "functionref.type") == "name")
    yield from (
        f"Invalid value: {name!r}: must be an RFC 1123 label" for name in names if not _DNS_LABEL.fullmatch(name)
    )
    if kind.endswith("Trigger") and dig(spec, "functionref.type") not in ("name", "function-weights"):
        yield "FunctionReference.Type: not a valid function reference type"
    if kind == "Environment" and (spec["version"] not in (1, 2, 3) or dig(spec, "poolsize", 0) < 0):
        yield "EnvironmentSpec: the version must be 1, 2 or 3, and the poolsize at least 0"
    if kind == "Package":
        for archive in (spec["source"], spec["deployment"]):
            if any(archive["checksum"].values()) and archive["checksum"].get("type") != "sha256":
                yield "Checksum.Type: not a valid checksum type"
            if dig(archive, "type", "url") not in ("literal", "url"):
                yield "Archive.Type: not a valid archive type"
    if kind == "Function" and any(spec["InvokeStrategy"].values()):
        yield from _strategy_problems(spec)
    if kind == "HTTPTrigger":
        methods = {*dig(spec, "methods", []), dig(spec, "method", "GET")}
        yield from (f"{method}: not a valid HTTP method" for method in sorted(methods - _METHODS))
    if kind == "KubernetesWatchTrigger" and spec["type"].lower() not in _WATCHED_TYPES:
        yield f"KubernetesWatchTriggerSpec.Type: {spec['type']}: not a valid supported type"
    if kind == "TimeTrigger":
        try:
            cron.parse(spec["cron"])
        except ValueError:
            yield f"TimeTriggerSpec.Cron: Invalid value: {spec['cron']}: not a valid cron spec"


def _strategy_problems(spec: Json) -> Iterator[str]:
    execution = dig(spec, "InvokeStrategy.ExecutionStrategy", {})
    executor = execution.get("ExecutorType")
    min_scale, max_scale = execution.get("MinScale", 0), execution.get("MaxScale", 0)
    if dig(spec, "InvokeStrategy.StrategyType") != "execution":
        yield "InvokeStrategy.StrategyType: not a valid strategy"
    if executor not in ("poolmgr", "newdeploy", "container"):
        yield "ExecutionStrategy.ExecutorType: not a valid executor type"
    elif executor != "poolmgr" and not (0 <= min_scale <= max_scale and max_scale > 0):
        yield "ExecutionStrategy: maximum scale must be greater than 0, and not below minimum scale"
    if executor == "container" and not spec.get("podspec"):
        yield "executor type container requires a pod spec"
