"""Probes a Function: asks its adapter, through the router, which revision it is and whether its code has loaded."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from pulumi_fission.core.apps.record import AppRecord
from pulumi_fission.core.apps.verification import excerpts
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import cancel_all, gather_all
from pulumi_fission.core.drivers.functions import has_deployment
from pulumi_fission.core.errors import Conflict, LoadFailed, TimedOut, Unreachable
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.packaging import PROBE_HEADER, PROBE_STATUS
from pulumi_fission.core.pods import FunctionPods
from pulumi_fission.core.router import Reply

_LONGEST_PAUSE = 0.25
_ROUNDS = 5
_AT_ONCE = 8
_MOST_BYTES = 1 << 20
# A first start may fail by itself, while Fission has not yet seen the Environment or the Package.
_FAILING_SECONDS = 10.0
_UNREACHABLE_SECONDS = 5.0
# How long the router may take to learn of a new function.
_UNKNOWN_SECONDS = 30.0
_QUICK_LOAD_SECONDS = 1.5
_SUPERSEDED_POLL_SECONDS = 1.0


class NoAnswer(Unreachable):
    """Calls by name do not get through to any function, so nothing is known about the code."""


def load_timeout(app: App) -> float:
    """How long a pod may take to start and load the code. Fission gives it at least 120 s."""
    return max(app.specialization_timeout, 120) + 15


@dataclass
class Probe:
    """Probes one Function until its new revision answers, and explains a failure to load."""

    fission: Fission
    app: App
    record: AppRecord
    """The Function to call, which may be a trial."""
    op: Operation
    _hint: str = field(default="", init=False)
    """Added to a failure's cause."""

    async def until_loaded(self) -> None:
        """Wait until a Function that has had no other code has loaded. Fail early if its pods keep ending."""
        pods = FunctionPods(self.fission, self.record.function)
        has_failed = asyncio.Event()

        async def watch_pods() -> None:
            with suppress(TimeoutError):
                await asyncio.wait_for(has_failed.wait(), _QUICK_LOAD_SECONDS)
            reason = await pods.until_failing()
            raise await self._failure(f"its pod keeps ending while it loads{reason and f' ({reason})'}", pods)

        await _first_of(asyncio.create_task(self._poll(1, 1, pods, has_failed)), asyncio.create_task(watch_pods()))

    async def until_serving(self) -> None:
        """Wait until this revision is the one that answers, or somebody else has changed the Function.

        A pool's pod is asked once, since a second call so soon can take another pod. To a Deployment the router keeps
        connections, on which old pods answer until they end. Each probe closes one, so it gets rounds of them.
        """
        pods = FunctionPods(self.fission, self.record.function)
        rounds, at_once = (_ROUNDS, _AT_ONCE) if has_deployment(self.record.function) else (1, 1)
        polling = asyncio.create_task(self._poll(rounds, at_once, pods, asyncio.Event()))
        await _first_of(polling, asyncio.create_task(self._until_superseded()))

    async def _until_superseded(self) -> None:
        record = self.record
        while True:
            await asyncio.sleep(_SUPERSEDED_POLL_SECONDS)
            live = await self.fission.cluster.find(apis.FUNCTION, record.namespace, record.name)
            if live is None or (now := AppRecord(live)).phase == "deleting":
                return
            if (now.current.package, now.secret) != (record.current.package, record.secret):
                return

    async def _poll(self, rounds: int, at_once: int, pods: FunctionPods, has_failed: asyncio.Event) -> None:
        allowed, answered, failing_since, outcome = load_timeout(self.app), 0, None, "gave no answer"
        began = time.monotonic()
        async for waited in self.op.polls(allowed, _LONGEST_PAUSE):
            sent_at = time.monotonic()
            try:
                seconds = min(allowed - waited, self.op.remaining)
                replies: list[Reply] = await gather_all(*(self._send(seconds) for _ in range(at_once)))
            except TimedOut:
                break
            except Unreachable as error:
                if time.monotonic() - (failing_since := failing_since or time.monotonic()) > _UNREACHABLE_SECONDS:
                    raise NoAnswer().copy_message(error) from None
                continue
            unexpected = [reply for reply in replies if not await self._is_expected(reply)]
            answered = 0 if unexpected else answered + 1
            if answered == rounds:
                return
            reply = (unexpected or replies)[0]
            if reply.status == PROBE_STATUS:
                failing_since, outcome = None, "is not the one that answers"
                continue
            said = await excerpts.without_secrets(self.fission, self.record, reply.body.decode(errors="replace"))
            outcome = f"got no pod: the router answered {reply.status}, {excerpts.one_line(said)}"
            if reply.status >= 500:
                has_failed.set()
                if 0 < self.record.timeout <= time.monotonic() - sent_at:
                    if has_deployment(self.record.function):  # Its pod goes on starting. A pool's is given up.
                        continue
                    self._hint = f" Raise its timeout: Fission gives up a cold start after {self.record.timeout} s."
                if time.monotonic() - (failing_since := failing_since or time.monotonic()) > _FAILING_SECONDS:
                    raise await self._failure(f"it {outcome}", pods)
            elif reply.status in (401, 403, 404) and waited > _QUICK_LOAD_SECONDS:
                await self._require_function()
                if waited > _UNKNOWN_SECONDS:
                    raise NoAnswer(f"It answers {reply.status} to calls by name.")
        seconds = time.monotonic() - began
        if self.op.remaining <= 0:
            raise TimedOut(
                f"not done after {self.op.allowed:.0f} s, the last {seconds:.0f} of them waiting "
                f"for revision {self.record.current.number} to answer. "
                "Check that its pod starts, or raise the timeout.",
                subject=self.app.title,
            )
        raise await self._failure(
            f"after {seconds:.0f} s it {outcome}. Either loading hangs, or no pod starts: check the image, the pool "
            f"and the quota with `kubectl get pods -n {self.record.namespace}`",
            pods,
        )

    async def _require_function(self) -> None:
        """Raise Conflict if the App or its trial was deleted. A trial outlives its App for a moment."""
        for name in {self.app.name, self.record.name}:
            live = await self.fission.cluster.find(apis.FUNCTION, self.record.namespace, name)
            if live is None or AppRecord(live).phase == "deleting":
                raise Conflict(f"{self.app.title} was deleted while its code was being verified.")

    async def _send(self, seconds: float) -> Reply:
        record = self.record
        headers = {PROBE_HEADER: record.current.token or "", "X-Fission-Debug": "true"}
        return await self.fission.router.invoke(
            record.namespace, record.name, headers=headers, timeout=max(seconds, 1), max_reply=_MOST_BYTES
        )

    async def _is_expected(self, reply: Reply) -> bool:
        """Whether a pod with the Function's Package and Secret answered. Raises LoadFailed if its code did not load."""
        first, _, cause = reply.body.decode(errors="replace").partition("\n")
        state, *mounted = first.split() or [""]
        wanted = {secret["name"] for secret in self.record.function["spec"].get("secrets") or []}
        if reply.status != PROBE_STATUS or state not in ("loaded", "failed") or set(mounted) != wanted:
            return False
        if state == "failed":
            cause = await excerpts.without_secrets(self.fission, self.record, cause, with_start=True)
            error = LoadFailed(
                "its code could not be loaded (the cause follows).", cause, subject=self.app.title, is_traceback=True
            )
            raise error.suggest(NextStep.FIX_CODE, revision=str(self.record.current.number)).add_lines(cause)
        return True

    async def _failure(self, what: str, pods: FunctionPods) -> LoadFailed:
        await self._require_function()
        log = await excerpts.without_secrets(self.fission, self.record, await pods.log())
        cause = f"revision {self.record.current.number} did not start: {what}.{self._hint}"
        error = LoadFailed(cause, log, subject=self.app.title)
        return error.add_lines(log, "Its log follows.")


async def _first_of(*tasks: asyncio.Task[None]) -> None:
    """Ends as the first of the tasks does, and stops the others."""
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        next(task for task in tasks if task in done).result()
    finally:
        await cancel_all(tasks)
