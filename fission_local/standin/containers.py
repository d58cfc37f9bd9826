"""Runs a container as a local process, and keeps its log for the kubelet to serve."""

import asyncio
import os
import signal
import time
from collections import deque
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from fission_local.config import Json
from fission_local.kube import Kube
from fission_local.processes import Processes
from fission_local.standin.objects import data_of, dig
from fission_local.standin.tasks import spawn, wait_for_event

RECORD_PREFIX = "pod-"
_KEPT_LINES = 20_000
_MAX_LINE_BYTES = 2**20

Line = tuple[float, bytes]


class MissingSource(Exception):
    """A container needs a Secret, a ConfigMap or a key of one that does not exist."""


class Log:
    """The latest lines of a container's output, which readers can follow."""

    def __init__(self) -> None:
        self.lines: deque[Line] = deque(maxlen=_KEPT_LINES)
        self._followers: set[asyncio.Queue[Line | None]] = set()
        self.has_writer = False
        self._is_closed = False

    def write(self, text: bytes) -> None:
        line = (time.time(), text)
        self.lines.append(line)
        for follower in self._followers:
            follower.put_nowait(line)

    def close(self) -> None:
        """Marks the pod as gone. As with a real kubelet, followers still get the rest of what its process prints."""
        self._is_closed = True
        if not self.has_writer:
            for follower in self._followers:
                follower.put_nowait(None)

    def end_writing(self) -> None:
        self.has_writer = False
        if self._is_closed:
            self.close()

    def text(self, tail: int | None = None) -> str:
        lines = list(self.lines)[-tail:] if tail else self.lines
        return b"".join(text for _, text in lines).decode(errors="replace")

    async def read(self, tail: int | None, follow: bool) -> AsyncGenerator[Line, None]:
        queue: asyncio.Queue[Line | None] = asyncio.Queue()
        for line in list(self.lines)[0 if tail is None else max(len(self.lines) - tail, 0) :]:
            queue.put_nowait(line)
        if follow and (self.has_writer or not self._is_closed):
            self._followers.add(queue)
        else:
            queue.put_nowait(None)
        try:
            while (entry := await queue.get()) is not None:
                yield entry
        finally:
            self._followers.discard(queue)


class Container:
    """A local process, in a process group of its own, that stands for a container."""

    running: "set[Container]" = set()  # noqa: RUF012 (one registry for the process, for its shutdown)

    def __init__(self, process: asyncio.subprocess.Process, processes: Processes, log: Log) -> None:
        self._process, self._processes, self._log = process, processes, log
        self.ended = asyncio.Event()

    @classmethod
    async def start(
        cls, processes: Processes, argv: Sequence[str], env: Mapping[str, str], cwd: Path, log: Log
    ) -> Self:
        # A pipe of our own: asyncio would wait for its pipes, which the process's children may keep open.
        reading, writing = os.pipe()
        output = os.fdopen(reading, "rb", buffering=0)
        try:
            process = await asyncio.create_subprocess_exec(
                *argv,
                env=env,
                cwd=cwd,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=writing,
                stderr=writing,
                start_new_session=True,
            )
        except BaseException:
            output.close()
            raise
        finally:
            os.close(writing)
        container = cls(process, processes, log)
        log.has_writer = True
        processes.record(f"{RECORD_PREFIX}{process.pid}", process.pid)
        cls.running.add(container)
        reader = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), output)
        spawn(container._supervise(reader))
        return container

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    async def stop(self, grace: float = 0) -> None:
        if grace:
            self._signal(signal.SIGTERM)
            await wait_for_event(self.ended, grace)
        self._signal(signal.SIGKILL)
        await self.ended.wait()

    def _signal(self, number: signal.Signals) -> None:
        if self in self.running:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)

    async def _supervise(self, output: asyncio.StreamReader) -> None:
        copying = spawn(self._copy(output))
        await self._process.wait()
        self._signal(signal.SIGKILL)  # a container ends with its first process
        self.running.discard(self)
        self._processes.forget(f"{RECORD_PREFIX}{self._process.pid}")
        await asyncio.wait([copying], timeout=2)
        self._log.end_writing()
        self.ended.set()

    async def _copy(self, output: asyncio.StreamReader) -> None:
        unfinished = b""
        while chunk := await output.read(2**16):
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            for line in lines:
                self._log.write(line + b"\n")
            if len(unfinished) > _MAX_LINE_BYTES:
                self._log.write(unfinished)
                unfinished = b""
        if unfinished:
            self._log.write(unfinished)


async def resolve_env(kube: Kube, namespace: str, container: Json) -> dict[str, str]:
    """A container's `envFrom` and `env`, resolved as a kubelet does."""

    async def source(kind: str, reference: Json) -> dict[str, str]:
        found = await kube.find(kind, namespace, reference.get("name", ""))
        if found is None and not reference.get("optional"):
            raise MissingSource(f"{kind} {namespace}/{reference.get('name')} was not found")
        return {key: os.fsdecode(value) for key, value in data_of(kind, found).items()}

    resolved: dict[str, str] = {}
    for entry in container.get("envFrom") or []:
        for kind, field in (("Secret", "secretRef"), ("ConfigMap", "configMapRef")):
            if field in entry:
                resolved |= {entry.get("prefix", "") + k: v for k, v in (await source(kind, entry[field])).items()}
    for entry in container.get("env") or []:
        if "valueFrom" not in entry:
            resolved[entry["name"]] = entry.get("value", "")
        if dig(entry, "valueFrom.fieldRef.fieldPath") == "metadata.namespace":
            resolved[entry["name"]] = namespace
        for kind, field in (("Secret", "secretKeyRef"), ("ConfigMap", "configMapKeyRef")):
            if reference := dig(entry, f"valueFrom.{field}"):
                data = await source(kind, reference)
                if reference["key"] in data:
                    resolved[entry["name"]] = data[reference["key"]]
                elif not reference.get("optional"):
                    raise MissingSource(f"{kind} {namespace}/{reference['name']} has no key {reference['key']}")
    return resolved
