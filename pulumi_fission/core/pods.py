"""Finds the pods that run a Function, reads their logs, and deletes them."""

import asyncio
from contextlib import aclosing, suppress

from pulumi_fission.core.cluster.apis import POD
from pulumi_fission.core.cluster.pod_status import has_started, restarts_of, user_container
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import FissionError, if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.metadata import address_of, is_terminating, labels_of

GENERATION = "fission.io/function-generation"
_LOG_LINES = 40
_LOG_BYTES = 16 * 1024
# One or two may end for another reason, such as a change to their Environment.
_MOST_ENDINGS = 3


def pods_of(function: Json) -> str:
    """The label selector of a Function's pods. It uses the UID, so pods of a deleted namesake do not match."""
    return f"functionUid={function['metadata']['uid']}"


class FunctionPods:
    """One Function's pods. A Role need not cover pods, so every method also works without the right."""

    def __init__(self, fission: Fission, function: Json) -> None:
        self._fission = fission
        self._function = function
        self._logs: dict[str, bytes] = {}

    async def names(self) -> set[str] | None:
        """The names of the pods that are not being deleted. None when they may not be listed."""
        pods = await if_permitted(self._list(metadata_only=True))
        return None if pods is None else {pod["metadata"]["name"] for pod in pods}

    async def outdated(self, known: set[str]) -> set[str]:
        """Those of the `known` that are still there, and those that Fission 1.27 labels with an earlier generation."""
        newest, names = self._function["metadata"].get("generation", 0), set()
        for pod in await if_permitted(self._list(metadata_only=True)) or []:
            name, generation = pod["metadata"]["name"], labels_of(pod).get(GENERATION, "")
            if name in known or (generation.isdecimal() and int(generation) < newest):
                names.add(name)
        return names

    async def delete(self, grace_seconds: int | None, only: set[str] | None = None) -> None:
        """Delete the pods. Where that fails, Fission removes them once they have been idle."""
        with suppress(FissionError):
            for pod in await self._list(metadata_only=True):
                namespace, name = address_of(pod)
                if only is None or name in only:
                    await self._fission.cluster.delete(POD, namespace, name, grace_seconds=grace_seconds)

    async def log(self) -> str:
        """The end of the fullest log, of the pods that run now and those that `until_failing` saw."""
        with suppress(FissionError):
            for pod in filter(has_started, await self._list(metadata_only=False)):
                await self._read(pod, f"{pod['metadata']['uid']}/now", follow=False)
        text = max(self._logs.values(), key=len, default=b"").decode(errors="replace")
        return "\n".join(text.strip().splitlines()[-_LOG_LINES:])

    async def until_failing(self) -> str:
        """Returns, with Kubernetes' reason if it has one, once pods or their containers keep ending.

        Fission deletes a pod in which the code did not load, and its log with it. So logs are followed meanwhile.
        """
        following: dict[str, asyncio.Task[None]] = {}
        endings: dict[str, int] = {}
        watch = self._fission.cluster.watch(POD, await self._namespace(), pods_of(self._function))
        try:
            async with aclosing(watch) as events:
                async for event, item in events:
                    for pod in filter(has_started, item["items"] if event == "SYNC" else [item]):
                        uid = pod["metadata"]["uid"]
                        if (run := f"{uid}/{restarts_of(pod)}") not in following:
                            following[run] = asyncio.create_task(self._read(pod, run, follow=True))
                        is_gone = event == "DELETED" or is_terminating(pod)
                        endings[uid] = restarts_of(pod) + is_gone
                        if sum(endings.values()) >= _MOST_ENDINGS:
                            return _ending_reason(pod)
        except FissionError:
            pass  # Without a view of the pods, the caller's own time limit ends the wait.
        finally:
            for task in following.values():
                task.cancel()
        return await asyncio.Future[str]()

    async def _read(self, pod: Json, run: str, *, follow: bool) -> None:
        namespace, name = address_of(pod)
        chunks = self._fission.cluster.logs(namespace, name, user_container(pod), follow=follow, tail=_LOG_LINES)
        self._logs[run] = b""
        with suppress(FissionError):
            async with aclosing(chunks):
                async for chunk in chunks:
                    self._logs[run] = (self._logs[run] + chunk)[-_LOG_BYTES:]

    async def _list(self, *, metadata_only: bool) -> list[Json]:
        selector = pods_of(self._function)
        pods = await self._fission.cluster.list(POD, await self._namespace(), selector, metadata_only=metadata_only)
        return [pod for pod in pods if not is_terminating(pod)]

    async def _namespace(self) -> str:
        return await self._fission.installation.pod_namespace(self._function["metadata"]["namespace"])


def _ending_reason(pod: Json) -> str:
    statuses = at(pod, "status.containerStatuses") or []
    return next(filter(None, (at(each, "lastState.terminated.reason") for each in statuses)), "")
