"""Runs the pods of the console's SQS consumer, which is the only image that the local node can run."""

import asyncio
import shutil
from pathlib import Path
from typing import Self

from fission_local.config import Json
from fission_local.programs import scripts_folder
from fission_local.runtimes.base import pod_environment
from fission_local.standin.containers import Container, Log, MissingSource, resolve_env
from fission_local.standin.context import Context
from fission_local.standin.objects import data_of, dig
from fission_local.standin.tasks import Requeue, spawn, wait_for_event

_COMMAND = ["fission-console", "sqs-consumer"]
_MAX_BACKOFF = 60


def is_consumer(pod: Json) -> bool:
    return _argv(pod)[:2] == _COMMAND


def _argv(pod: Json) -> list[str]:
    container = pod["spec"]["containers"][0]
    return [*container.get("command", []), *container.get("args", [])]


class Consumer:
    """One consumer pod: a local process, restarted when it exits, with its Secret volumes as folders."""

    def __init__(self, context: Context, pod: Json, log: Log) -> None:
        self._context, self._pod, self._log = context, pod, log
        self._root = context.folder.root / "pods" / pod["metadata"]["uid"]
        self._volumes = {each["name"]: each["secret"] for each in dig(pod, "spec.volumes", []) if "secret" in each}
        self._stopping = asyncio.Event()
        self._container: Container | None = None
        self._restarts: asyncio.Task[None] | None = None

    @classmethod
    async def start(cls, context: Context, pod: Json, log: Log) -> Self:
        consumer = cls(context, pod, log)
        try:
            await consumer._launch()
        except MissingSource:
            raise Requeue from None
        consumer._restarts = spawn(consumer._restart_on_exit())
        return consumer

    def refresh(self, secret: Json) -> None:
        """Writes the Secret's data to the volumes that mount it."""
        for volume, source in self._volumes.items():
            if source["secretName"] != secret["metadata"]["name"]:
                continue
            data = data_of("Secret", secret)
            for item in source.get("items") or [{"key": key, "path": key} for key in data]:
                target = self._root / volume / item["path"]
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = target.with_name(f".{target.name}")
                draft.write_bytes(data.get(item["key"], b""))
                draft.replace(target)

    def is_ready(self) -> bool:
        """Runs the pod's readiness probe. Only the consumer's own, `test -e FILE`, is supported."""
        match dig(self._pod["spec"]["containers"][0], "readinessProbe.exec.command"):
            case ["test", "-e", file]:
                return Path(self._host_path(file)).exists()
        return True

    async def stop(self) -> None:
        self._stopping.set()
        if self._container:
            await self._container.stop(dig(self._pod, "spec.terminationGracePeriodSeconds", 0))
        if self._restarts:
            await asyncio.wait([self._restarts])
        shutil.rmtree(self._root, ignore_errors=True)

    async def _launch(self) -> None:
        kube, namespace = self._context.kube, self._pod["metadata"]["namespace"]
        container = self._pod["spec"]["containers"][0]
        env = await resolve_env(kube, namespace, container)
        self._root.mkdir(parents=True, exist_ok=True)
        for source in self._volumes.values():
            if secret := await kube.find("Secret", namespace, source["secretName"]):
                self.refresh(secret)
            elif not source.get("optional"):
                raise MissingSource(f"Secret {namespace}/{source['secretName']} was not found")
        for mount in container.get("volumeMounts", []):
            (self._root / mount["name"]).mkdir(exist_ok=True)
        env = {name: self._host_path(value) for name, value in env.items()}
        env = pod_environment([scripts_folder()]) | {"PYTHONUNBUFFERED": "1"} | env
        self._container = await Container.start(self._context.processes, _argv(self._pod), env, self._root, self._log)

    def _host_path(self, value: str) -> str:
        """A path inside a mounted volume becomes the path of that volume's folder; anything else stays."""
        for mount in self._pod["spec"]["containers"][0].get("volumeMounts", []):
            if value.startswith(inside := mount["mountPath"].rstrip("/") + "/"):
                return str(self._root / mount["name"] / value.removeprefix(inside))
        return value

    async def _restart_on_exit(self) -> None:
        backoff = 1
        while self._container:
            await self._container.ended.wait()
            if await wait_for_event(self._stopping, backoff):
                return
            backoff = min(backoff * 2, _MAX_BACKOFF)
            try:
                await self._launch()
            except MissingSource as error:
                self._log.write(f"{error}\n".encode())
            if self._stopping.is_set():
                await self._container.stop()
