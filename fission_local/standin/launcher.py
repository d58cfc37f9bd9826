"""Starts new instances of Functions for the executor."""

import asyncio
import logging
from contextlib import suppress

from fission_local import runtimes
from fission_local.config import LOOPBACK, Json
from fission_local.kube import API_ERRORS, ApiError, NamespaceTerminating
from fission_local.standin import pod_specs
from fission_local.standin.containers import MissingSource
from fission_local.standin.context import Context
from fission_local.standin.fetcher import Fetcher, FetchError
from fission_local.standin.instances import Instance, SpecializationError
from fission_local.standin.kubelet import Kubelet
from fission_local.standin.objects import Key, dig, env_key, key_of
from fission_local.standin.tasks import wait_for_event
from fission_local.standin.warm_servers import WarmServers
from fission_local.tools import ToolError

_SPECIALIZATION_TIMEOUT = 120
_CONCURRENT_RUNTIMES = ("nodejs", "go")

log = logging.getLogger(__name__)


class Launcher:
    """Finds or creates a pod for a Function, and specializes it: has its server load the Function's code."""

    def __init__(self, context: Context, kubelet: Kubelet, fetcher: Fetcher) -> None:
        self._context, self._kubelet, self._fetcher = context, kubelet, fetcher
        self._environments = context.view("executor", "Environment")
        self._claimed: set[Key] = set()
        self._warm = WarmServers(context, kubelet, self._free_pods)
        context.informers["Pod"].on_delete(lambda pod: self._claimed.discard(key_of(pod)))

    def keep_servers_warm(self, function: Json) -> None:
        """Has servers started ahead of time in the Function's pool, since one edit is likely to be followed by more."""
        with suppress(SpecializationError):
            if environment := self._environment(function):
                self._warm.keep_for(environment)

    async def launch(self, function: Json) -> Instance:
        instance = None
        limit = pod_specs.strategy(function, "SpecializationTimeout")
        try:
            environment = self._environment(function)
            runtime = runtimes.for_image(environment["spec"]["runtime"]["image"]) if environment else None
            # A first use may install the toolchain, which does not count towards the timeout.
            await asyncio.to_thread(runtime.prepare if runtime else list)
            async with asyncio.timeout(max(limit, _SPECIALIZATION_TIMEOUT)):
                pod = await self._pod(function, environment)
                instance = await self._warm.take(pod, environment) if environment else None
                instance = instance or Instance(self._context, self._kubelet, pod)
                if environment and runtime:
                    self._warm.pause(environment)
                    try:
                        await self._specialize(instance, function, environment, runtime)
                    finally:
                        self._warm.refill_soon(environment)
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
        namespace, name = env_key(function)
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
                if error.status != 403 or isinstance(error, NamespaceTerminating):
                    raise
                await asyncio.sleep(1)  # as a ReplicaSet would wait for quota

    async def _take_from_pool(self, function: Json, environment: Json) -> Json:
        """Relabels a warm pod, which takes it out of its ReplicaSet."""
        if pod_specs.pool_size(environment) == 0:
            raise SpecializationError(f"Environment {'/'.join(key_of(environment))} has a poolsize of 0")
        labels = pod_specs.identity_labels("function", function) | {"managed": "false"}
        annotations = {"functionResourceVersion": function["metadata"]["resourceVersion"]}
        if self._context.config.modern:
            labels["fission.io/function-generation"] = str(function["metadata"]["generation"])
        while True:
            change = self._kubelet.next_change(environment["metadata"]["namespace"])
            while pod := max(self._free_pods(environment), key=self._warm.has, default=None):
                self._claimed.add(key_of(pod))
                patch = {"metadata": {"labels": labels, "annotations": annotations, "ownerReferences": None}}
                try:
                    if taken := await self._context.kube.patch("Pod", pod, patch):
                        return taken
                except BaseException:
                    self._claimed.discard(key_of(pod))  # It is still warm, and may be the pool's only one.
                    raise
            await wait_for_event(change, 5)

    def _free_pods(self, environment: Json) -> list[Json]:
        wanted = {"environmentUid": environment["metadata"]["uid"], "managed": "true"}
        pods = self._kubelet.ready_pods(environment["metadata"]["namespace"], wanted)
        return [pod for pod in pods if key_of(pod) not in self._claimed]

    async def _specialize(self, instance: Instance, function: Json, env: Json, runtime: runtimes.Runtime) -> None:
        version = env["spec"]["version"]
        code = instance.root / "userfunc" / ("user" if version == 1 else "deployarchive")
        await self._fetcher.fetch_mounts(function, instance.root)
        pooled = pod_specs.executor_type(function) == "poolmgr"
        work = [self._fetcher.fetch_deployment(function, code, dig(env, "spec.keeparchive", False))]
        if instance.container is None:  # In Fission the server is already running, so start it during the fetch.
            work.append(instance.start_server(env, runtime, is_pooled=pooled))
        for failure in await asyncio.gather(*work, return_exceptions=True):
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
            text = await response.text(errors="replace")
        if response.status >= 300:
            raise SpecializationError(f"error specializing function pod: {response.status} {text[:2000]}")
        if pooled and runtime.name not in _CONCURRENT_RUNTIMES:
            instance.max_calls = dig(function, "spec.requestsPerPod") or 1
        self._kubelet.function_ports[key_of(instance.pod)] = instance.port
