"""The stand-in for the kubelet of the cluster's one node."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing
from datetime import UTC, datetime
from time import time

from aiohttp import web

from fission_local.chart.components import LISTENERS
from fission_local.config import LOOPBACK, NODE_NAME, SYSTEM_NAMESPACE, Json
from fission_local.kube import manifest, path
from fission_local.standin import consumers, portforward, spdy
from fission_local.standin.containers import Log
from fission_local.standin.context import Context
from fission_local.standin.objects import Key, dig, key_of, now
from fission_local.standin.tasks import Requeue, WorkQueue

START_DELAY = "fission-local/start-delay"


class Kubelet:
    """Marks the node's pods as running, and serves their logs and port-forwards to the API server."""

    def __init__(self, context: Context) -> None:
        self._context, self._kube, self._pods = context, context.kube, context.informers["Pod"]
        self._logs: dict[Key, dict[str, Log]] = defaultdict(lambda: defaultdict(Log))
        self._consumers: dict[Key, consumers.Consumer] = {}
        self._queue = WorkQueue(self._reconcile)
        self._changes: dict[str, asyncio.Event] = {}
        self.function_ports: dict[Key, int] = {}
        self._pods.subscribe(self._pod_changed)
        context.informers["Secret"].subscribe(self._secret_changed)

    async def register(self) -> None:
        node = manifest("Node", None, NODE_NAME, {"kubernetes.io/hostname": NODE_NAME})
        await self._kube.ensure(node)
        status = {
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._context.config.port("kubelet")}},
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady", "lastHeartbeatTime": now()}],
        }
        await self._kube.patch("Node", node, {"status": status}, "status")

    def log(self, pod: Json, container: str) -> Log:
        return self._logs[key_of(pod)][container]

    def ready_pods(self, namespace: str, labels: Json) -> Iterator[Json]:
        """The pods with these labels that are running, and are not being deleted."""
        for pod in self._pods.within(namespace):
            is_ready = dig(pod, "status.phase") == "Running" and not dig(pod, "metadata.deletionTimestamp")
            if is_ready and labels.items() <= dig(pod, "metadata.labels", {}).items():
                yield pod

    def next_change(self, namespace: str) -> asyncio.Event:
        """Set when a pod of the namespace next changes."""
        return self._changes.setdefault(namespace, asyncio.Event())

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        match request.path.split("/")[1:]:
            case ["containerLogs", namespace, name, container] if pod := self._pods.get(namespace, name):
                return await self._serve_log(request, self.log(pod, container))
            case ["portForward", namespace, name, *_] if pod := self._pods.get(namespace, name):
                serve = spdy.serve if spdy.is_requested(request) else portforward.serve
                return await serve(request, lambda port: self._local_port(pod, port))
        raise web.HTTPNotFound(text="The local cluster's kubelet serves only logs and port-forwards of its pods.")

    def _pod_changed(self, key: Key, _old: Json | None, new: Json | None) -> None:
        if new is None:
            for log in self._logs.pop(key, {}).values():
                log.close()
        if event := self._changes.pop(key[0], None):
            event.set()
        self._queue.add(key)

    def _secret_changed(self, key: Key, _old: Json | None, new: Json | None) -> None:
        for (namespace, _), consumer in self._consumers.items():
            if new and namespace == key[0]:
                consumer.refresh(new)

    async def _reconcile(self, key: Key) -> None:
        pod = self._pods.get(*key)
        if pod is None or dig(pod, "metadata.deletionTimestamp"):
            if consumer := self._consumers.pop(key, None):
                await consumer.stop()
            if pod is not None and dig(pod, "metadata.deletionGracePeriodSeconds"):
                await self._kube.delete("Pod", *key, gracePeriodSeconds=0)
        elif not dig(pod, "spec.nodeName"):
            # No image can run here, so other people's pods stay Pending.
            if consumers.is_consumer(pod):
                binding = manifest("Binding", *key, target={"kind": "Node", "name": NODE_NAME})
                await self._kube.request("POST", path("Pod", *key, "binding"), binding)
        elif pod["spec"]["nodeName"] == NODE_NAME:
            await self._run(key, pod)

    async def _run(self, key: Key, pod: Json) -> None:
        if consumers.is_consumer(pod) and key not in self._consumers:
            log = self.log(pod, pod["spec"]["containers"][0]["name"])
            self._consumers[key] = await consumers.Consumer.start(self._context, pod, log)
        if dig(pod, "status.phase") == "Pending":
            await self._report_running(pod, ready=key not in self._consumers)
        elif key in self._consumers:
            ready = self._consumers[key].is_ready()
            if ready != any(each["ready"] for each in dig(pod, "status.containerStatuses", [])):
                await self._report_running(pod, ready=ready)
            raise Requeue  # A readiness probe runs for as long as its pod does.

    async def _report_running(self, pod: Json, *, ready: bool) -> None:
        if delay := dig(pod, "metadata.annotations", {}).get(START_DELAY):
            await asyncio.sleep(float(delay))
        started = dig(pod, "status.startTime") or now()
        state = {"ready": ready, "started": True, "restartCount": 0, "state": {"running": {"startedAt": started}}}
        conditions = {"PodScheduled": True, "Initialized": True, "ContainersReady": ready, "Ready": ready}
        status = {
            "phase": "Running",
            "startTime": started,
            "hostIP": LOOPBACK,
            "podIP": LOOPBACK,
            "conditions": [
                {"type": kind, "status": str(met), "lastTransitionTime": now()} for kind, met in conditions.items()
            ],
            "containerStatuses": [
                {"name": container["name"], "image": container["image"], "imageID": "", **state}
                for container in pod["spec"]["containers"]
            ],
        }
        await self._kube.patch("Pod", pod, {"status": status}, "status")

    def _local_port(self, pod: Json, port: int) -> int | None:
        component = dig(pod, "metadata.labels.svc") if pod["metadata"]["namespace"] == SYSTEM_NAMESPACE else None
        if listener := LISTENERS.get(component or "", {}).get(port):
            return self._context.config.port(listener)
        return self.function_ports.get(key_of(pod)) if port == 8888 else None

    async def _serve_log(self, request: web.BaseRequest, log: Log) -> web.StreamResponse:
        query = request.query
        if query.get("previous") == "true":
            raise web.HTTPBadRequest(text="previous terminated container not found")
        since = time() - int(query["sinceSeconds"]) if "sinceSeconds" in query else 0
        since = datetime.fromisoformat(query["sinceTime"]).timestamp() if "sinceTime" in query else since
        room = int(query.get("limitBytes", 2**62))
        tail = int(query["tailLines"]) if "tailLines" in query else None
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        await response.prepare(request)
        starts_line = True
        async with aclosing(log.read(tail, query.get("follow") == "true")) as lines:
            async for written, text in lines:
                is_stamped, starts_line = starts_line and query.get("timestamps") == "true", text.endswith(b"\n")
                if written < since:
                    continue
                if is_stamped:
                    text = datetime.fromtimestamp(written, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z ").encode() + text
                await response.write(text[:room])
                if (room := room - len(text)) <= 0:
                    break
        return response
