"""Servers that run in a pool's pods before a Function is given to them.

In Fission every warm pod has one. Here a process for each would swamp a laptop, so only the last few pools in which a
Function was changed get them, and only two: an edit takes one pod to test its code and one to serve it.
"""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress

from fission_local import runtimes
from fission_local.config import Json
from fission_local.standin.containers import MissingSource
from fission_local.standin.context import Context
from fission_local.standin.informers import API_ERRORS, Key, background, key_of
from fission_local.standin.instances import Instance, SpecializationError
from fission_local.standin.kubelet import Kubelet
from fission_local.tools import ToolError

_PER_POOL = 2
_MOST_POOLS = 4
# So that they do not take the processor from a pod that is about to load its code.
_PAUSE_SECONDS = 0.5


class WarmServers:
    def __init__(self, context: Context, kubelet: Kubelet, free_pods: Callable[[Json], list[Json]]) -> None:
        """`free_pods` gives an Environment's warm pods."""
        self._context, self._kubelet, self._free_pods = context, kubelet, free_pods
        self._timers: dict[str, asyncio.TimerHandle | None] = {}
        self._servers: dict[Key, tuple[Json, Instance, asyncio.Task[None]]] = {}
        context.informers["Pod"].subscribe(lambda old, new: None if new else self._discard(key_of(old or {})))

    def keep_for(self, environment: Json) -> None:
        uid = environment["metadata"]["uid"]
        self._timers[uid] = self._timers.pop(uid, None)  # The newest is last.
        if len(self._timers) > _MOST_POOLS:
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
        for pod in sorted(self._free_pods(environment), key=self.has, reverse=True)[:_PER_POOL]:
            if not self.has(pod):
                instance = Instance(self._context, self._kubelet, pod)
                instance.root = instance.root.with_suffix(f".{secrets.token_hex(4)}")  # The pod may outlive it.
                starting = asyncio.create_task(self._start(instance, environment))
                self._servers[key_of(pod)] = environment["spec"], instance, starting

    async def _start(self, instance: Instance, environment: Json) -> None:
        with suppress(SpecializationError, MissingSource, ToolError, OSError, *API_ERRORS):  # Its first use reports it.
            async with asyncio.timeout(120):
                if runtime := runtimes.for_image(environment["spec"]["runtime"]["image"]):
                    await instance.start_server(environment, runtime, is_pooled=True)

    def _discard(self, key: Key) -> None:
        async def stop(instance: Instance, starting: asyncio.Task[None]) -> None:
            await asyncio.wait([starting])
            await instance.stop_server()

        if key in self._servers:
            background(stop(*self._servers.pop(key)[1:]))
