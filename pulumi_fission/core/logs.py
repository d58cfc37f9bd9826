"""Reads and follows what a Function's pods print, as one log in order of time."""

import asyncio
import heapq
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from pulumi_fission.core.apps.pod_revisions import PodRevisions
from pulumi_fission.core.cluster import Cluster, apis
from pulumi_fission.core.cluster.pod_status import has_started, restarts_of, user_container
from pulumi_fission.core.concurrency import cancel_all, gather_all
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import Forbidden, InvalidInput, NotFound, Unreachable
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.log_position import LineSplitter, LogPosition, TimedLine
from pulumi_fission.core.pods import pods_of

# How long a followed line waits for earlier ones from other pods.
_SORTING_SECONDS = 0.15
# Of one pod's followed lines that the caller has not taken yet. Past it, the kubelet waits.
_WAITING_BYTES = 1024 * 1024
_BYTES_PER_LINE = 64
_LONGEST_PAUSE = 5.0

Warn = Callable[[str], object]


@dataclass(frozen=True)
class LogLine:
    """One line of a Function's log, with its time, pod and revision."""

    time: datetime
    """By the clock of the pod's node."""
    pod: str
    revision: int | None
    """None for a plain Function, and where the pod does not show which revision it has."""
    text: str
    """Without its line end. It may hold control characters."""


class FunctionLogs:
    """The log of every pod of one Function. A trial is another Function, and Kubernetes keeps no deleted pod's log."""

    def __init__(
        self, fission: Fission, function: Json, *, warn: Warn = lambda _: None, bytes_per_pod: int | None = None
    ) -> None:
        """`warn` hears of lines that may be missing. `bytes_per_pod` keeps only the end of what was printed so far."""
        self._fission, self._function = fission, function
        self._warn, self._bytes_per_pod = warn, bytes_per_pod
        self._revisions = PodRevisions(function)

    async def pods(self) -> list[Json]:
        """The pods that have a log, oldest first. A pod that is being deleted still has one."""
        found = await self._fission.cluster.list(apis.POD, await self._namespace(), pods_of(self._function))
        return sorted(filter(_has_log, found), key=lambda pod: pod["metadata"]["creationTimestamp"])

    async def read(
        self, since: datetime | None = None, *, tail: int | None = None, pods: list[Json] | None = None
    ) -> list[LogLine]:
        """What has been printed so far. `tail` is a number of lines for each run of each pod's container."""
        logs = [self._log_of(pod, since) for pod in (await self.pods() if pods is None else pods)]
        await gather_all(*(log.read_so_far(tail) for log in logs))
        for log in logs:
            log.finish()
        lines = ([log.pop(self._revisions) for _ in range(len(log.waiting))] for log in logs)
        return list(heapq.merge(*lines, key=lambda line: line.time))

    async def follow(self, since: datetime | None = None, *, tail: int | None = None) -> AsyncGenerator[LogLine]:
        """What `read` gives, and then each new line once, until the caller closes the generator.

        It goes on through new revisions, restarts and lost connections, and with a new Function of the same name.
        """
        follower = _LogFollower(self._fission.cluster, await self._namespace(), self._revisions, self._warn)
        try:
            follower.begin(self._function, lambda pod: self._log_of(pod, since), tail)
            while True:
                yield await follower.next_line()
        finally:
            await follower.stop()

    def _log_of(self, pod: Json, since: datetime | None) -> "_PodLog":
        return _PodLog(self._fission.cluster, pod, since, self._warn, self._bytes_per_pod)

    async def _namespace(self) -> str:
        return await self._fission.installation.pod_namespace(self._function["metadata"]["namespace"])


class _PodLog:
    """One pod's lines, from the kubelet into `waiting`."""

    def __init__(self, cluster: Cluster, pod: Json, since: datetime | None, warn: Warn, most_bytes: int | None) -> None:
        self.pod, self.name = pod, pod["metadata"]["name"]
        self.waiting: deque[tuple[datetime, bytes, float]] = deque()
        """Each line's time, its text, and when it arrived."""
        self.is_gone = False
        self.changed = asyncio.Event()
        self._cluster, self._warn, self._most_bytes = cluster, warn, most_bytes
        self._position = LogPosition(since)
        self._size = 0
        self._has_room = asyncio.Event()
        self._unfinished: TimedLine | None = None
        self._last_warning = ""

    def pop(self, revisions: PodRevisions) -> LogLine:
        written, text, _ = self.waiting.popleft()
        self._size -= len(text) + _BYTES_PER_LINE
        if self._size <= _WAITING_BYTES:
            self._has_room.set()
        return LogLine(written, self.name, revisions.of(self.pod), text.decode(errors="replace"))

    async def read_so_far(self, tail: int | None) -> None:
        for previous in (True, False) if restarts_of(self.pod) else (False,):
            try:
                async for _ in self._read(previous=previous, tail=1 if tail == 0 else tail):
                    while self._most_bytes and self._size > self._most_bytes and len(self.waiting) > 1:
                        self._size -= len(self.waiting.popleft()[1]) + _BYTES_PER_LINE
            except (NotFound, InvalidInput):
                continue  # The pod has just gone, or its container is between runs.
            except Unreachable as error:  # One node that is down must not hide the other pods.
                self._warn_once(str(error))
        if self.waiting and tail == 0:  # That one line was read only to learn where the log ends.
            self._position.leave_out_before(self.waiting[-1][0] + timedelta(microseconds=1))
            self.waiting.clear()
            self._size = 0
        elif self.waiting and (tail is not None or self._most_bytes):
            self._position.leave_out_before(min(written for written, _, _ in self.waiting))

    async def follow(self, on_lines: Callable[[], object]) -> None:
        """Follow the log until the pod has gone. It is opened again after a container or a server restarts."""
        pause, is_whole = 0.0, False
        while True:
            self.changed.clear()
            was_gone = self.is_gone
            try:
                # After a break, only the kubelet knows whether the container has restarted.
                for previous in (True, False) if pause or restarts_of(self.pod) else (False,):
                    with suppress(InvalidInput):  # There is no such run.
                        async for _ in self._read(previous=previous, follow=not previous):
                            is_whole, pause = False, 0.0
                            on_lines()
                            while self._size > _WAITING_BYTES:
                                self._has_room.clear()
                                await self._has_room.wait()
                        is_whole = not previous
            except NotFound:
                break
            except Unreachable:
                is_whole = False
            if was_gone or (is_whole and at(self.pod, "status.phase") in ("Succeeded", "Failed")):
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(self.changed.wait(), pause)
            pause = min(pause * 2 or 0.1, _LONGEST_PAUSE)
        self.finish()
        if not is_whole:
            self._warn(f"Pod {self.name} was deleted while its log could not be read. Its last lines may be missing.")

    def finish(self) -> None:
        """A last line without a line end is whole once nothing more will be read of its run."""
        if self._unfinished:
            self._take(self._unfinished)
        self._unfinished = None

    async def _read(self, *, previous: bool, follow: bool = False, tail: int | None = None) -> AsyncGenerator[None]:
        """Yields whenever there are new lines."""
        splitter, since = LineSplitter(), self._position.begin_read()
        where = self.pod["metadata"]["namespace"], self.name, user_container(self.pod)
        chunks = self._cluster.logs(*where, follow=follow, tail=tail, timestamps=True, since=since, previous=previous)
        async with aclosing(chunks):
            async for chunk in chunks:
                taken = False
                for entry in splitter.feed(chunk):
                    taken |= self._take(entry)
                if taken:
                    self._unfinished = None
                    yield
        self._unfinished = splitter.rest() or (self._unfinished if previous else None)
        if previous and splitter.rest():
            self.finish()
            yield

    def _take(self, entry: TimedLine) -> bool:
        if entry.time is None:
            self._warn_once(f"Pod {self.name}: the kubelet says: {entry.text[:200].decode(errors='replace')}")
            return False
        if not self._position.take(entry.time, entry.text):
            return False
        self.waiting.append((entry.time, entry.text, time.monotonic()))
        self._size += len(entry.text) + _BYTES_PER_LINE
        return True

    def _warn_once(self, message: str) -> None:
        if message != self._last_warning:
            self._warn(message)
        self._last_warning = message


class _LogFollower:
    """Watches a Function and its pods, follows the log of each, and hands their lines out in order of time."""

    def __init__(self, cluster: Cluster, pod_namespace: str, revisions: PodRevisions, warn: Warn) -> None:
        self._cluster, self._pod_namespace, self._revisions, self._warn = cluster, pod_namespace, revisions, warn
        self._with_lines: set[_PodLog] = set()
        self._catching_up: set[_PodLog] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._failure: BaseException | None = None
        self._changed = asyncio.Event()

    def begin(self, function: Json, log_of: Callable[[Json], _PodLog], tail: int | None) -> None:
        self._log_of = log_of
        self._start(self._watch_pods(function, tail))
        self._start(self._watch_function(function))

    async def next_line(self) -> LogLine:
        while self._catching_up or not self._with_lines:
            if self._failure:
                raise self._failure
            self._changed.clear()
            await self._changed.wait()
        first_arrival = min(log.waiting[0][2] for log in self._with_lines)
        await asyncio.sleep(first_arrival + _SORTING_SECONDS - time.monotonic())  # Even if past, others get a turn.
        log = min(self._with_lines, key=lambda log: (log.waiting[0][0], log.waiting[0][2]))
        if len(log.waiting) == 1:
            self._with_lines.remove(log)
        return log.pop(self._revisions)

    async def stop(self) -> None:
        await cancel_all(self._tasks)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and task.exception():
                self._failure = task.exception()
                self._changed.set()

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(ended)

    async def _watch_function(self, function: Json) -> None:
        namespace, name, uid = (function["metadata"][key] for key in ("namespace", "name", "uid"))
        with suppress(Forbidden):  # Then the lines of later revisions have no number.
            async with aclosing(self._watch(apis.FUNCTION, namespace, fields=f"metadata.name={name}")) as events:
                async for event, item in events:
                    if event == "DELETED":
                        self._warn(f"Function {namespace}/{name} was deleted. Its log goes on if it is deployed again.")
                    for seen in item["items"] if event == "SYNC" else [item]:
                        self._revisions.learn(seen)
                        if seen["metadata"]["uid"] != uid:
                            uid = seen["metadata"]["uid"]
                            self._start(self._watch_pods(seen, None))

    async def _watch_pods(self, function: Json, tail: int | None) -> None:
        logs: dict[str, _PodLog] = {}
        is_first = True
        async with aclosing(self._watch(apis.POD, self._pod_namespace, labels=pods_of(function))) as events:
            async for event, item in events:
                pods = {pod["metadata"]["uid"]: pod for pod in (item["items"] if event == "SYNC" else [item])}
                for uid, pod in pods.items():
                    if uid in logs:
                        logs[uid].pod = pod
                        logs[uid].changed.set()
                    elif _has_log(pod):
                        logs[uid] = log = self._log_of(pod)
                        if is_first:
                            self._catching_up.add(log)
                        self._start(self._follow_pod(log, tail))
                gone = logs.keys() - pods.keys() if event == "SYNC" else pods.keys() if event == "DELETED" else set()
                for log in [logs.pop(uid) for uid in gone & logs.keys()]:
                    log.is_gone = True
                    log.changed.set()
                is_first = False

    async def _follow_pod(self, log: _PodLog, tail: int | None) -> None:
        def announce() -> None:
            if log.waiting:
                self._with_lines.add(log)
            self._changed.set()

        # A stream does not say where the past ends, and the pods' pasts must be sorted together.
        if log in self._catching_up:
            await log.read_so_far(tail)
            self._catching_up.remove(log)
            announce()
        await log.follow(announce)
        announce()

    async def _watch(self, api: apis.Api, namespace: str, **selectors: str) -> AsyncGenerator[tuple[str, Json]]:
        """Watch objects, and keep trying while the cluster is unreachable."""
        has_warned = False
        while True:
            try:
                async with aclosing(self._cluster.watch(api, namespace, **selectors)) as events:
                    async for event in events:
                        has_warned = False
                        yield event
            except Unreachable as error:
                if api is apis.POD and not has_warned:
                    self._warn(f"{error} Still trying.")
                has_warned = True
                await asyncio.sleep(_LONGEST_PAUSE)


def _has_log(pod: Json) -> bool:
    """Whether the pod has a log. It is still Pending while its own container runs and another is being pulled."""
    statuses = at(pod, "status.containerStatuses") or []
    own: Json = next((each for each in statuses if each["name"] == user_container(pod)), {})
    return has_started(pod) or bool(at(own, "state.running") or at(own, "state.terminated") or own.get("restartCount"))
