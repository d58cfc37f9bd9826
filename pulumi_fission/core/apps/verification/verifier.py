"""Decides which tests a change gets and on which Function they run, and what happens where they cannot run."""

import asyncio
import time
from contextlib import suppress

from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.record import AppRecord, Revision
from pulumi_fission.core.apps.verification import trials
from pulumi_fission.core.apps.verification.pools import PoolLimiter
from pulumi_fission.core.apps.verification.probe import NoAnswer, Probe, load_timeout
from pulumi_fission.core.apps.verification.requests import RequestChecks
from pulumi_fission.core.apps.verification.switch import Switch
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import uninterrupted
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import conditions
from pulumi_fission.core.drivers.functions import has_deployment
from pulumi_fission.core.errors import FissionError, QuotaExceeded
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.pods import FunctionPods

_REACH_SECONDS = 15.0
_ROUTE_SECONDS = 5.0
_FINALIZER_SECONDS = 5.0


class Verifier:
    """Loads and tests an App's new code before a switch, and confirms that it answers afterwards."""

    def __init__(self, fission: Fission, policy: Policy) -> None:
        self._fission = fission
        self._policy = policy
        self._pools = PoolLimiter(fission)
        self._reaching = asyncio.Lock()
        self._unreachable_until: dict[str | None, float] = {}
        self._no_finalizers_until = float("-inf")

    async def can_verify(self, app: App, revision: Revision, op: Operation) -> bool:
        """Whether the revision is to be probed. Only an adapter can answer in place of the handler."""
        if not (app.verify and revision.token):
            return False
        async with self._reaching:
            if self._is_reachable(app):
                try:
                    async with asyncio.timeout(_REACH_SECONDS):
                        await self._fission.router.check(by_name=True)
                except (FissionError, TimeoutError) as error:
                    self._note_unreachable(None, str(error) or f"It gave no answer in {_REACH_SECONDS:.0f} s.", op)
        if not self._is_reachable(app) and op.advise:
            op.advise(f"{app.title} was not verified, because Fission's router cannot be reached.")
        return self._is_reachable(app)

    async def test_new_function(self, app: App, function: Json, op: Operation) -> None:
        """Test a Function that no trigger leads to yet. It needs a trial only for its checks."""
        record = AppRecord(function)
        had_trial = bool(app.checks) and await self.test_in_trial(app, function, op)
        if await self.can_verify(app, record.current, op):
            async with self._pools.pod_slot(record, op):
                await self._load(app, record, op)
                await self.test_live(app, function, op, with_checks=not had_trial)
                if not has_deployment(function):
                    await FunctionPods(self._fission, function).delete(grace_seconds=1)
        else:
            await self.test_live(app, function, op, with_checks=not had_trial)

    async def test_in_trial(self, app: App, function: Json, op: Operation) -> bool:
        """Test a Function's next spec under another name. False if the quota has no room for that."""
        verifies = await self.can_verify(app, AppRecord(function).current, op)
        async with self._pools.pod_slot(AppRecord(function), op):
            trial = await self._create_trial(app, function, op)
            if trial is None:
                return False
            try:
                if verifies:
                    await self._load(app, AppRecord(trial), op)
                await self.test_live(app, trial, op, with_checks=True)
            finally:
                with suppress(FissionError):  # The clean-up, or the undo, tries again and reports it.
                    await uninterrupted(trials.delete_with_pods(self._fission, trial))
        return True

    async def test_live(self, app: App, function: Json, op: Operation, *, with_checks: bool) -> None:
        requests = RequestChecks(self._fission, app, AppRecord(function), op)
        await requests.smoke_test()
        if with_checks:
            await requests.checks()

    async def before_switch(self, live: Json, changed: Json, op: Operation) -> set[str] | None:
        """Return the names of the Function's pods, once its pool has a warm pod to replace each of them."""
        pods = FunctionPods(self._fission, live)
        if (names := await pods.names()) and op.waits_for_pool and not has_deployment(changed):
            await self._pools.wait_for_refill(AppRecord(changed), len(names), op)
            return await pods.names()
        return names

    async def wait_for_switch(self, app: App, switch: Switch, op: Operation) -> None:
        """Wait until the new revision answers. Fission does not report that, so without a probe this only pauses."""
        after = switch.after
        if not await self.can_verify(app, after.current, op):
            await asyncio.sleep(self._policy.settle_seconds)
            return
        op.progress(f"waiting for revision {after.current.number} to answer")
        has_waited = await switch.wait_for_old_pods(self._fission, load_timeout(app), op)
        if not (has_waited or switch.before.current.token):  # The old code would take a probe for a call.
            await asyncio.sleep(self._policy.settle_seconds)
        probe = Probe(self._fission, app, after, op)
        try:
            if switch.old_pods == set() and not has_deployment(after.function):
                async with self._pools.pod_slot(after, op):
                    await probe.until_serving()
                    await self._pools.release_probe_pod(after)
            else:
                await probe.until_serving()
                await switch.wait_for_old_pods(self._fission, load_timeout(app), op)  # One may have been starting.
        except NoAnswer as error:
            self._note_unreachable(app.namespace, str(error), op)

    async def wait_for_route(self, app: App, record: AppRecord, op: Operation) -> None:
        """Before 1.24 Fission does not report a route. A method that no route can take gets 405 once it is known."""
        if await conditions.reports_conditions(self._fission) or not await self.can_verify(app, record.current, op):
            return
        if app.host:  # The client cannot send that header.
            await asyncio.sleep(self._policy.settle_seconds)
            return
        with suppress(FissionError):
            async for _ in op.polls(_ROUTE_SECONDS):
                call = self._fission.router.stream_route(record.path or "", method="PROPFIND", timeout=_ROUTE_SECONDS)
                async with call as reply:
                    if reply.status != 404:
                        return

    async def _load(self, app: App, record: AppRecord, op: Operation) -> None:
        op.progress("loading the code in a pod")
        try:
            if self._is_reachable(app):
                await self._wait_for_finalizer(record, op)
                await Probe(self._fission, app, record, op).until_loaded()
        except NoAnswer as error:
            self._note_unreachable(app.namespace, str(error), op)

    async def _wait_for_finalizer(self, record: AppRecord, op: Operation) -> None:
        """From 1.25 Fission adds one to a new Function, which counts as an edit and ends any pod that it has."""
        adds_one = await self._fission.installation.has_status_subresource(apis.PACKAGE)
        if not adds_one or time.monotonic() < self._no_finalizers_until:
            return
        async for _ in op.polls(_FINALIZER_SECONDS, longest_pause=0.25, first_pause=0.02):
            live = await self._fission.cluster.find(apis.FUNCTION, record.namespace, record.name)
            if live is None or live["metadata"].get("finalizers"):
                await asyncio.sleep(0.05)  # For Fission to act on its own write.
                return
        self._no_finalizers_until = time.monotonic() + 300  # The chart can turn them off.

    async def _create_trial(self, app: App, function: Json, op: Operation) -> Json | None:
        manifest = trials.manifest(function, op.owner)
        make_room, namespace = self._policy.make_room, app.namespace
        async for _ in op.polls(trials.QUOTA_SECONDS):
            with suppress(QuotaExceeded):
                return await trials.create_function(self._fission, manifest, op)
            # Another trial has the room that was made, or this one gets it now.
            if not make_room or not (await trials.any_in(self._fission, namespace) or await make_room(namespace)):
                break
        op.tell_author(
            f"{app.title}: the namespace's quota has no room for one more Function, so the change is tested only once "
            "it is live, and undone if it fails. Raise the quota by one."
        )
        return None

    def _is_reachable(self, app: App) -> bool:
        return all(time.monotonic() >= self._unreachable_until.get(key, 0) for key in (None, app.namespace))

    def _note_unreachable(self, namespace: str | None, cause: str, op: Operation) -> None:
        """Stop verifying for a while, and warn. A failed call affects only its namespace, so no other tenant."""
        if time.monotonic() >= self._unreachable_until.get(namespace, 0):
            self._unreachable_until[namespace] = time.monotonic() + self._policy.router_retry_seconds
            op.warn(
                "Fission's router cannot be reached, so new code is deployed without being verified, and old code may "
                f"answer for a moment after. {cause} To go without this warning, set verify=False."
            )
