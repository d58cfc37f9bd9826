"""Starts and stops one running copy of a Function."""

import asyncio
import math
import shutil
import socket
import sys
import time
from contextlib import suppress

from fission_local import runtimes
from fission_local.config import LOOPBACK, Json
from fission_local.kube import API_ERRORS
from fission_local.standin import pod_specs
from fission_local.standin.containers import Container, resolve_env
from fission_local.standin.context import Context
from fission_local.standin.kubelet import Kubelet
from fission_local.standin.objects import key_of
from fission_local.standin.tasks import wait_for_event

_PORTS_CAN_BE_SHARED = sys.platform == "linux"


class SpecializationError(Exception):
    """No pod could be started with the Function's code."""


class Instance:
    """One running copy of a Function: a pod, and the environment's server inside it."""

    def __init__(self, context: Context, kubelet: Kubelet, pod: Json) -> None:
        self._context, self._kubelet = context, kubelet
        self.pod = pod
        self.root = context.folder.root / "pods" / pod["metadata"]["uid"]
        self.log = kubelet.log(pod, pod["spec"]["containers"][0]["name"])
        self.container: Container | None = None
        self.port = 0
        self.max_calls = math.inf
        self.calls = 0
        self.last_used = time.monotonic()

    async def start_server(self, environment: Json, runtime: runtimes.Runtime, *, is_pooled: bool) -> None:
        spec = pod_specs.runtime_container(environment) if is_pooled else self.pod["spec"]["containers"][0]
        extra = await resolve_env(self._context.kube, self.pod["metadata"]["namespace"], spec)
        extra |= {f"FISSION_{name.upper()}_DIR": str(self.root / name) for name in ("secrets", "configs")}
        # The port stays bound, so that nobody else gets it, until the server binds it too with SO_REUSEADDR.
        with socket.socket() as reserved:
            reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reserved.bind((LOOPBACK, 0))
            self.port = reserved.getsockname()[1]
            command = await asyncio.to_thread(runtime.server, self.root, self.port)
            if not _PORTS_CAN_BE_SHARED:
                reserved.close()
            env = command.env | extra | {"RUNTIME_PORT": str(self.port)}
            container = await Container.start(self._context.processes, command.argv, env, command.cwd, self.log)
            self.container = container
            while not await wait_for_event(container.ended, 0.01):
                with socket.socket() as probe:
                    probe.setblocking(False)
                    with suppress(ConnectionError):
                        await asyncio.get_running_loop().sock_connect(probe, (LOOPBACK, self.port))
                        return
        raise SpecializationError(f"the environment's server ended with status {container.exit_code}")

    async def stop(self) -> None:
        """Deletes the pod at once, and stops the process after its calls have ended."""
        self._kubelet.function_ports.pop(key_of(self.pod), None)
        with suppress(*API_ERRORS):
            await self._context.kube.delete("Pod", *key_of(self.pod))
        while self.calls:
            await asyncio.sleep(0.1)
        await self.stop_server()

    async def stop_server(self) -> None:
        if self.container:
            await self.container.stop()
        await asyncio.to_thread(shutil.rmtree, self.root, ignore_errors=True)
