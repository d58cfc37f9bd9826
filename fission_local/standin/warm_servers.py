"""Starts environment servers in a pool's pods before a Function needs them.

In Fission every warm pod has one. Here a process for each would overload a laptop, so only the last few pools in which
a Function was changed get them, and by default only two: an edit takes one pod to test its code and one to serve it.
"""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress

from fission_local import runtimes
from fission_local.config import Json
from fission_local.kube import API_ERRORS
from fission_local.standin.containers import MissingSource
from fission_local.standin.context import Context
from fission_local.standin.instances import Instance, SpecializationError
from fission_local.standin.kubelet import Kubelet
from fission_local.standin.objects import Key, key_of
from fission_local.standin.tasks import spawn
from fission_local.tools import ToolError

_MAX_POOLS = 4
# The delay before a refill, so that new servers do not take the processor from a pod that is about to load its code.
_PAUSE_SECONDS = 0.5


class WarmServers:
    """The servers that were started ahead of time, by pod, until the launcher takes them."""

    def __init__(self, context: Context, kubelet: Kubelet, free_pods: Callable[[Json], list[Json]]) -> None:
        """`free_pods` gives an Environment's warm pods."""
        self._context, self._kubelet, self._free_pods = context, kubelet, free_pods
        self._timers: dict[str, asyncio.TimerHandle | None] = {}
        self._servers: dict[Key, tuple[Json, Instance, asyncio.Task[None]]] = {}
        context.informers["Pod"].on_delete(lambda pod: self._discard(key_of(pod)))

    def keep_for(self, environment: Json) -> None:
        uid = environment["metadata"]["uid"]
        self._timers[uid] = self._timers.pop(uid, None)  # The newest is last.
        if len(self._timers) > _MAX_POOLS:
            if timer := self._timers.pop(oldest := next(iter(self._timers))):
                timer.cancel()
            for key, (_, instance, _) in list(self._servers.items()):
                if instance.pod["metadata"]["labels"]["environmentUid"] == oldest:
                    self._discard(key)

    def has(self, pod: Json) -> bool:
        return key_of(pod) in self._servers

    async def take(self, pod: Json, environment: Json) -> Instance | None:
        """The pod's running server, unless it has none that was started from this spec of the Environment."""
        if not self.has(pod):
            return None
        spec, instance, starting = self._servers.pop(key_of(pod))
        await asyncio.wait([starting])
        if spec == environment["spec"] and instance.container and not instance.container.ended.is_set():
            instance.pod = pod
            return instance
        await instance.stop_server()
        return None

    def pause(self, environment: Json) -> None:
        if timer := self._timers.get(environment["metadata"]["uid"]):
            timer.cancel()

    def refill_soon(self, environment: Json) -> None:
        self.pause(environment)
        if (uid := environment["metadata"]["uid"]) in self._timers:
            self._timers[uid] = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._refill, environment)

    def _refill(self, environment: Json) -> None:
        pods = sorted(self._free_pods(environment), key=self.has, reverse=True)
        for pod in pods[: self._context.config.warm_servers]:
            if not self.has(pod):
                instance = Instance(self._context, self._kubelet, pod)
                instance.root = instance.root.with_suffix(f".{secrets.token_hex(4)}")  # The pod may outlive it.
                starting = asyncio.create_task(self._start(instance, environment))
                self._servers[key_of(pod)] = environment["spec"], instance, starting

    async def _start(self, instance: Instance, environment: Json) -> None:
        # A failure is reported when the pod is first used.
        with suppress(SpecializationError, MissingSource, ToolError, OSError, *API_ERRORS):
            async with asyncio.timeout(120):
                if runtime := runtimes.for_image(environment["spec"]["runtime"]["image"]):
                    await instance.start_server(environment, runtime, is_pooled=True)

    def _discard(self, key: Key) -> None:
        async def stop(instance: Instance, starting: asyncio.Task[None]) -> None:
            await asyncio.wait([starting])
            await instance.stop_server()

        if key in self._servers:
            spawn(stop(*self._servers.pop(key)[1:]))
