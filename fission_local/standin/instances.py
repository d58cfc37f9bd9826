"""One running copy of a Function: a pod, and the environment's server specialized inside it."""

import asyncio
import logging
import math
import shutil
import socket
import sys
import time
from contextlib import suppress

from fission_local import runtimes
from fission_local.config import LOOPBACK, Json
from fission_local.kube import ApiError
from fission_local.standin import pod_specs
from fission_local.standin.containers import Container, MissingSource, variables
from fission_local.standin.context import Context, dig
from fission_local.standin.fetcher import Fetcher, FetchError
from fission_local.standin.informers import API_ERRORS, Key, key_of, wait_for_event
from fission_local.standin.kubelet import Kubelet, is_ready
from fission_local.tools import ToolError

_SPECIALIZATION_TIMEOUT = 120
_SERVE_MANY_AT_ONCE = ("nodejs", "go")
_PORTS_CAN_BE_SHARED = sys.platform == "linux"

log = logging.getLogger(__name__)


class SpecializationError(Exception):
    pass


class Instance:
    def __init__(self, context: Context, kubelet: Kubelet, pod: Json) -> None:
        self._context, self._kubelet = context, kubelet
        self.pod = pod
        self.root = context.folder.root / "pods" / pod["metadata"]["uid"]
        self.log = kubelet.log(pod, pod["spec"]["containers"][0]["name"])
        self.container: Container | None = None
        self.port = 0
        self.most_calls = math.inf
        self.calls = 0
        self.last_used = time.monotonic()

    async def stop(self) -> None:
        """Removes the pod at once, and ends the process when its calls have."""
        self._kubelet.function_ports.pop(key_of(self.pod), None)
        with suppress(*API_ERRORS):
            await self._context.kube.delete("Pod", *key_of(self.pod))
        while self.calls:
            await asyncio.sleep(0.1)
        if self.container:
            await self.container.stop()
        await asyncio.to_thread(shutil.rmtree, self.root, ignore_errors=True)


class Launcher:
    def __init__(self, context: Context, kubelet: Kubelet, fetcher: Fetcher) -> None:
        self._context, self._kubelet, self._fetcher = context, kubelet, fetcher
        self._environments = context.view("executor", "Environment")
        self._claimed: set[Key] = set()
        context.informers["Pod"].subscribe(lambda old, new: None if new else self._claimed.discard(key_of(old or {})))

    async def launch(self, function: Json) -> Instance:
        instance = None
        limit = dig(function, "spec.InvokeStrategy.ExecutionStrategy.SpecializationTimeout", 0)
        try:
            environment = self._environment(function)
            runtime = runtimes.for_image(environment["spec"]["runtime"]["image"]) if environment else None
            # A first use may install the toolchain, which is not the function's time.
            await asyncio.to_thread(runtime.prepare if runtime else list)
            async with asyncio.timeout(max(limit, _SPECIALIZATION_TIMEOUT)):
                instance = Instance(self._context, self._kubelet, await self._pod(function, environment))
                if environment and runtime:
                    await self._specialize(instance, function, environment, runtime)
            return instance
        except (SpecializationError, FetchError, MissingSource, ToolError, OSError, *API_ERRORS) as error:
            cause = str(error) or "timed out, waiting for a pod (is the namespace's quota used up?) or for the code"
            if instance:
                await instance.stop()
                cause = f"{cause}\n{instance.log.text(tail=20)}".strip()
            log.warning("Function %s/%s could not start: %s", *key_of(function), cause)
            raise SpecializationError(cause) from None

    def _environment(self, function: Json) -> Json | None:
        if pod_specs.executor_type(function) == "container":
            return None
        namespace, name = (dig(function, f"spec.environment.{field}", "") for field in ("namespace", "name"))
        if environment := self._environments.get(namespace, name):
            return environment
        raise SpecializationError(f"Environment {namespace}/{name} does not exist")

    async def _pod(self, function: Json, environment: Json | None) -> Json:
        if environment and pod_specs.executor_type(function) == "poolmgr":
            return await self._take_from_pool(function, environment)
        while True:
            try:
                return await self._context.kube.create(pod_specs.dedicated_pod(function, environment))
            except ApiError as error:
                if error.status != 403 or "being terminated" in error.message:
                    raise
                await asyncio.sleep(1)  # as a ReplicaSet would wait for quota

    async def _take_from_pool(self, function: Json, environment: Json) -> Json:
        """Relabels a warm pod, which takes it out of its ReplicaSet."""
        namespace, uid = environment["metadata"]["namespace"], environment["metadata"]["uid"]
        if pod_specs.pool_size(environment) == 0:
            raise SpecializationError(f"Environment {'/'.join(key_of(environment))} has a poolsize of 0")
        labels = pod_specs.function_labels(function) | {"managed": "false"}
        annotations = {"functionResourceVersion": function["metadata"]["resourceVersion"]}
        if self._context.config.modern:
            labels["fission.io/function-generation"] = str(function["metadata"]["generation"])
        while True:
            change = self._kubelet.next_change(namespace)
            for pod in self._context.informers["Pod"].within(namespace):
                warm = (
                    dig(pod, "metadata.labels.environmentUid") == uid and dig(pod, "metadata.labels.managed") == "true"
                )
                if warm and is_ready(pod) and key_of(pod) not in self._claimed:
                    self._claimed.add(key_of(pod))
                    patch = {"metadata": {"labels": labels, "annotations": annotations, "ownerReferences": None}}
                    try:
                        if taken := await self._context.kube.patch("Pod", pod, patch):
                            return taken
                    except BaseException:
                        self._claimed.discard(key_of(pod))  # It is still warm, and may be the pool's only one.
                        raise
            await wait_for_event(change, 5)

    async def _specialize(self, instance: Instance, function: Json, env: Json, runtime: runtimes.Runtime) -> None:
        version = env["spec"]["version"]
        code = instance.root / "userfunc" / ("user" if version == 1 else "deployarchive")
        await self._fetcher.mounts(function, instance.root)
        pooled = pod_specs.executor_type(function) == "poolmgr"
        container = pod_specs.runtime_container(env) if pooled else instance.pod["spec"]["containers"][0]
        extra = await variables(self._context.kube, function["metadata"]["namespace"], container)
        extra |= {f"FISSION_{name.upper()}_DIR": str(instance.root / name) for name in ("secrets", "configs")}
        # A warm pod's server is running already, so its start is not added to the time of the fetch.
        fetching = self._fetcher.deployment(function, code, dig(env, "spec.keeparchive", False))
        for failure in await asyncio.gather(
            fetching, self._start_server(instance, runtime, extra), return_exceptions=True
        ):
            if failure:
                raise failure
        load = {
            "filepath": str(code),
            "functionName": dig(function, "spec.package.functionName", ""),
            "url": "",
            "FunctionMetadata": {field: function["metadata"][field] for field in ("name", "namespace", "uid")},
            "envVersion": version,
        }
        url = f"http://{LOOPBACK}:{instance.port}" + ("/specialize" if version == 1 else "/v2/specialize")
        async with self._context.http.post(url, json=None if version == 1 else load) as response:
            answer = await response.text(errors="replace")
        if response.status >= 300:
            raise SpecializationError(f"error specializing function pod: {response.status} {answer[:2000]}")
        if pooled and runtime.name not in _SERVE_MANY_AT_ONCE:
            instance.most_calls = dig(function, "spec.requestsPerPod") or 1
        self._kubelet.function_ports[key_of(instance.pod)] = instance.port

    async def _start_server(self, instance: Instance, runtime: runtimes.Runtime, extra: dict[str, str]) -> None:
        # The port stays bound, so that nobody else gets it, until the server binds it too with SO_REUSEADDR.
        with socket.socket() as reserved:
            reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reserved.bind((LOOPBACK, 0))
            instance.port = reserved.getsockname()[1]
            command = await asyncio.to_thread(runtime.server, instance.root, instance.port)
            if not _PORTS_CAN_BE_SHARED:
                reserved.close()
            env = command.env | extra | {"RUNTIME_PORT": str(instance.port)}
            container = await Container.start(self._context.processes, command.argv, env, command.cwd, instance.log)
            instance.container = container
            while not await wait_for_event(container.ended, 0.01):
                with socket.socket() as probe:
                    probe.setblocking(False)
                    with suppress(ConnectionError):
                        await asyncio.get_running_loop().sock_connect(probe, (LOOPBACK, instance.port))
                        return
        raise SpecializationError(f"the environment's server ended with status {container.exit_code}")
