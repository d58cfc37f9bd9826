"""Redeploys one App whenever its files change. It calls the core's lifecycle directly, without Pulumi's engine."""

import asyncio
import time
from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path, PurePosixPath

from pulumi_fission.cli.dev import files
from pulumi_fission.cli.dev.code import CodeOnDisk, read_code
from pulumi_fission.cli.dev.screen import AppView
from pulumi_fission.cli.dev.watcher import Subscription
from pulumi_fission.cli.stack import StackResource
from pulumi_fission.core.errors import BuildFailed, FissionError, Incomplete, LoadFailed, SmokeTestFailed, Unreachable
from pulumi_fission.core.lifecycle import Lifecycle, Operation
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.next_steps import PULUMI_WORDING
from pulumi_fission.provider.unsaved_updates import UnsavedUpdate

# How long files must stay unchanged after a save has superseded a deploy, since more saves are then likely.
_BURST_SECONDS = 0.3
_RETRY_SECONDS, _MAX_RETRIES = 5.0, 3
_WORDING = {
    **PULUMI_WORDING,
    NextStep.FIX_CODE: "Fix it and save again.",
    NextStep.FIX_ARGUMENTS: "Fix that and save again.",
}


class _DeployOutcome(Enum):
    """How an attempt to deploy ended."""

    DONE = auto()
    """Deployed, failed, or handed to Pulumi."""
    SUPERSEDED = auto()
    """The files changed first, or `dev` is stopping."""


class _Superseded(FissionError):
    """The files changed while their deploy was being prepared."""


class WatchedApp:
    """Watches the files of one App or Package, and deploys their changes. Each `pulumi up` replaces it."""

    def __init__(
        self,
        resource: StackResource,
        lifecycle: Lifecycle | None,
        view: AppView,
        *,
        request_up: Callable[[str], None],
        on_deployed: Callable[[], None],
    ) -> None:
        """Without a `lifecycle`, as for a Package, each change is handed to `pulumi up`."""
        self.resource = resource
        self.subscription = Subscription()
        self.paths: frozenset[Path] = frozenset()
        self._lifecycle, self._view = lifecycle, view
        self._request_up, self._on_deployed = request_up, on_deployed
        self._state = resource.state
        self._unsaved = UnsavedUpdate(resource.urn, resource.state, resource.secrets)
        self._was_unsaved = self._unsaved.is_pending()
        self._serving: CodeOnDisk | None = None
        self._failed: CodeOnDisk | None = None
        self._retries = 0
        self._is_switching = self._is_stopping = self._is_state_uncertain = False

    @property
    def differs_from_stack(self) -> bool:
        """Whether Pulumi's state may be behind the cluster."""
        has_changed = any(self._state.get(name) != self.resource.state.get(name) for name in ("uid", "revision"))
        return has_changed or self._was_unsaved or self._is_state_uncertain

    async def begin(self, live_digest: str | None, previous: "WatchedApp | None") -> None:
        """Read the files for the first time. `live_digest` is the digest of the code that the cluster has.

        `previous` watched this resource before the last `pulumi up`. Code that failed there waits for another save.
        """
        code = await self._read_code()
        if code.inputs.get("source_digest") == live_digest and not code.problem:
            self._serving = code
        elif previous:
            self._failed = previous._failed

    async def is_up_to_date(self) -> bool:
        return await self._read_code() == self._serving

    async def run(self) -> None:
        """Deploy each change, until `stop` is called."""
        while await self._wait_for_events():
            touched = self.subscription.take()
            code = await self._read_code()
            while self._needs_deploy(code, touched) and await self._deploy(code) is _DeployOutcome.SUPERSEDED:
                self._view.superseded()
                code = await self._read_settled_code()

    def stop(self) -> None:
        """End `run`. A deploy that has not switched traffic yet is undone, and one that has is finished."""
        self._is_stopping = True
        self.subscription.notify(set())

    def close(self) -> None:
        if not self.differs_from_stack:
            self._unsaved.forget()

    async def _wait_for_events(self) -> bool:
        """Returns False once `stop` has been called."""
        if not self._is_stopping:
            await self.subscription.has_events.wait()
        return not self._is_stopping

    async def _read_code(self) -> CodeOnDisk:
        code = await asyncio.to_thread(read_code, self.resource)
        # Code that cannot be read does not show its path dependencies, and the repair may be in one of them.
        self.subscription.folders = code.folders | (self.subscription.folders if code.problem else frozenset())
        self.paths = code.paths | (self.paths if code.problem else frozenset())
        return code

    async def _read_settled_code(self) -> CodeOnDisk:
        self.subscription.take()
        code, before = await self._read_code(), None
        while code != before and not self._is_stopping:
            await asyncio.sleep(_BURST_SECONDS)
            self.subscription.take()
            code, before = await self._read_code(), code
        return code

    def _needs_deploy(self, code: CodeOnDisk, touched: set[str]) -> bool:
        if self._is_stopping:
            return False
        if code == self._serving and not self._is_state_uncertain:
            if self._failed:
                self._failed = None
                self._view.unchanged()
            return False
        # Saving a file again tries again: the fault may have been the cluster's.
        return code != self._failed or any(PurePosixPath(path).name in touched for path in code.manifest)

    async def _deploy(self, code: CodeOnDisk) -> _DeployOutcome:
        known = self._serving.manifest if self._serving else self._state.get("files") or {}
        changes = files.describe_changes(known, code.manifest) or "its files differ from the cluster's"
        if code.problem:
            return await self._report_failure(code, f"{code.problem}\nRevision {self._view.revision} is still serving.")
        # A handler and an application have different route defaults, and only Pulumi's check works those out.
        has_changed_kind = bool(code.inputs.get("application")) != bool(self.resource.inputs.get("application"))
        if self._lifecycle is None or has_changed_kind:
            self._failed = code
            self._request_up(f"{self._view.name}: {changes}")
            return _DeployOutcome.DONE
        began = time.monotonic()
        self._view.deploying(changes)
        self._is_switching = False
        update = asyncio.create_task(self._update(self._lifecycle, code))
        await self._cancel_if_superseded(update, code)
        await asyncio.wait([update])
        if update.cancelled():
            return _DeployOutcome.SUPERSEDED
        try:
            update.result()
        except _Superseded:
            return _DeployOutcome.SUPERSEDED
        except FissionError as error:
            is_code_error = isinstance(error, BuildFailed | LoadFailed | SmokeTestFailed)
            self._is_state_uncertain |= isinstance(error, Incomplete) or (self._is_switching and not is_code_error)
            message = error.describe(_WORDING)
            if isinstance(error, Unreachable | Incomplete) and self._retries < _MAX_RETRIES:
                self._retry_soon()
                message += f"\nIt is tried again in {_RETRY_SECONDS:.0f} s."
            return await self._report_failure(code, message)
        self._serving, self._failed, self._is_state_uncertain, self._retries = code, None, False, 0
        self._view.deployed(self._state.get("revision"), time.monotonic() - began, code.warnings)
        self._on_deployed()
        return _DeployOutcome.DONE

    def _retry_soon(self) -> None:
        def retry() -> None:
            self._failed = None
            self.subscription.notify(set())

        self._retries += 1
        asyncio.get_running_loop().call_later(_RETRY_SECONDS, retry)

    async def _report_failure(self, code: CodeOnDisk, message: str) -> _DeployOutcome:
        """Show the failure, unless the files have changed since: an editor may have been half way through saving."""
        await asyncio.sleep(_BURST_SECONDS / 3)
        if await self._read_code() != code:
            return _DeployOutcome.SUPERSEDED
        self._failed = code
        self._view.failed(message)
        return _DeployOutcome.DONE

    async def _cancel_if_superseded(self, update: asyncio.Task[None], code: CodeOnDisk) -> None:
        """Cancel the update if the files change before it switches traffic.

        That way a fix does not wait for a build, or for code that hangs while it loads.
        """
        while not (update.done() or self._is_switching):
            event = asyncio.create_task(self.subscription.has_events.wait())
            await asyncio.wait([update, event], return_when=asyncio.FIRST_COMPLETED)
            event.cancel()
            if update.done() or self._is_switching:
                return
            self.subscription.take()
            if self._is_stopping or await self._read_code() != code:
                if self._is_switching:
                    self.subscription.notify(set())
                else:
                    update.cancel()
                return

    async def _update(self, lifecycle: Lifecycle, code: CodeOnDisk) -> None:
        resource, task = self.resource, asyncio.current_task()

        async def before_commit() -> None:
            if await self._read_code() != code:
                raise _Superseded
            self._is_switching = True

        def warn(message: str) -> None:
            if not (task and task.cancelling()):
                self._view.warn(message)

        # Should this process be killed, the next `pulumi up` reads the App from the cluster.
        self._unsaved.begin()
        state = self._state
        if self._is_state_uncertain:
            state = {name: value for name, value in state.items() if name != "source_digest"}
        op = Operation(resource.urn, resource.update_timeout, self._view.progress, warn, before_commit=before_commit)
        op.wording = PULUMI_WORDING
        op.waits_for_pool = False  # Starting a pod takes longer than the rest of the edit.
        self._state = (await lifecycle.update(resource.kind, resource.id, state, code.inputs, op)).state
