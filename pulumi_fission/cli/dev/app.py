"""Keeps one App of the stack as its files are, through the core's lifecycle and without Pulumi's engine."""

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

# Once saves have overtaken a deploy, more are likely.
_BURST_SECONDS = 0.3
_RETRY_SECONDS, _MOST_RETRIES = 5.0, 3
_WORDING = {
    **PULUMI_WORDING,
    NextStep.FIX_CODE: "Fix it and save again.",
    NextStep.FIX_ARGUMENTS: "Fix that and save again.",
}


class _Attempt(Enum):
    DONE = auto()
    """Deployed, failed, or handed to Pulumi."""
    OVERTAKEN = auto()


class _Overtaken(FissionError):
    """The files changed while their deploy was being prepared."""


class WatchedApp:
    """It lasts from one `pulumi up` to the next."""

    def __init__(
        self,
        resource: StackResource,
        lifecycle: Lifecycle | None,
        view: AppView,
        *,
        ask_for_up: Callable[[str], None],
        on_deployed: Callable[[], None],
    ) -> None:
        """Without a `lifecycle`, a change is left to Pulumi. That also goes for a Package."""
        self.resource = resource
        self.subscription = Subscription()
        self.paths: frozenset[Path] = frozenset()
        self._lifecycle, self._view = lifecycle, view
        self._ask_for_up, self._on_deployed = ask_for_up, on_deployed
        self._state = resource.state
        self._unsaved = UnsavedUpdate(resource.urn, resource.state, resource.secrets)
        self._was_unsaved = self._unsaved.is_pending()
        self._serving: CodeOnDisk | None = None
        self._failed: CodeOnDisk | None = None
        self._retries = 0
        self._is_switching = self._is_stopping = self._is_state_in_doubt = False

    @property
    def differs_from_stack(self) -> bool:
        """Whether Pulumi's state may be behind the cluster."""
        is_other = any(self._state.get(name) != self.resource.state.get(name) for name in ("uid", "revision"))
        return is_other or self._was_unsaved or self._is_state_in_doubt

    async def begin(self, live_digest: str | None, before_up: "WatchedApp | None") -> None:
        """`live_digest` is of the code that the cluster has. What failed `before_up` waits for another save."""
        code = await self._look()
        if code.inputs.get("source_digest") == live_digest and not code.problem:
            self._serving = code
        elif before_up:
            self._failed = before_up._failed

    async def is_as_on_disk(self) -> bool:
        return await self._look() == self._serving

    async def run(self) -> None:
        """Until `stop`."""
        while await self._news():
            touched = self.subscription.take()
            code = await self._look()
            while self._calls_for_deploy(code, touched) and await self._deploy(code) is _Attempt.OVERTAKEN:
                self._view.overtaken()
                code = await self._once_quiet()

    def stop(self) -> None:
        """A deploy that has not switched yet is undone, and one that has is finished."""
        self._is_stopping = True
        self.subscription.notify(set())

    def close(self) -> None:
        if not self.differs_from_stack:
            self._unsaved.forget()

    async def _news(self) -> bool:
        if not self._is_stopping:
            await self.subscription.has_news.wait()
        return not self._is_stopping

    async def _look(self) -> CodeOnDisk:
        code = await asyncio.to_thread(read_code, self.resource)
        # Code that cannot be read does not show its path dependencies, and the repair may be in one of them.
        self.subscription.folders = code.folders | (self.subscription.folders if code.problem else frozenset())
        self.paths = code.paths | (self.paths if code.problem else frozenset())
        return code

    async def _once_quiet(self) -> CodeOnDisk:
        self.subscription.take()
        code, before = await self._look(), None
        while code != before and not self._is_stopping:
            await asyncio.sleep(_BURST_SECONDS)
            self.subscription.take()
            code, before = await self._look(), code
        return code

    def _calls_for_deploy(self, code: CodeOnDisk, touched: set[str]) -> bool:
        if self._is_stopping:
            return False
        if code == self._serving and not self._is_state_in_doubt:
            if self._failed:
                self._failed = None
                self._view.unchanged()
            return False
        # Saving a file again tries again: the fault may have been the cluster's.
        return code != self._failed or any(PurePosixPath(path).name in touched for path in code.manifest)

    async def _deploy(self, code: CodeOnDisk) -> _Attempt:
        known = self._serving.manifest if self._serving else self._state.get("files") or {}
        what = files.describe_changes(known, code.manifest) or "its files differ from the cluster's"
        if code.problem:
            return await self._report(code, f"{code.problem}\nRevision {self._view.revision} is still serving.")
        # Pulumi's check works out the route's defaults, which are others for a handler than for an application.
        is_other_kind = bool(code.inputs.get("application")) != bool(self.resource.inputs.get("application"))
        if self._lifecycle is None or is_other_kind:
            self._failed = code
            self._ask_for_up(f"{self._view.name}: {what}")
            return _Attempt.DONE
        began = time.monotonic()
        self._view.deploying(what)
        self._is_switching = False
        update = asyncio.create_task(self._update(self._lifecycle, code))
        await self._cancel_when_overtaken(update, code)
        await asyncio.wait([update])
        if update.cancelled():
            return _Attempt.OVERTAKEN
        try:
            update.result()
        except _Overtaken:
            return _Attempt.OVERTAKEN
        except FissionError as error:
            is_the_code = isinstance(error, BuildFailed | LoadFailed | SmokeTestFailed)
            self._is_state_in_doubt |= isinstance(error, Incomplete) or (self._is_switching and not is_the_code)
            message = error.describe(_WORDING)
            if isinstance(error, Unreachable | Incomplete) and self._retries < _MOST_RETRIES:
                self._retry_soon()
                message += f"\nIt is tried again in {_RETRY_SECONDS:.0f} s."
            return await self._report(code, message)
        self._serving, self._failed, self._is_state_in_doubt, self._retries = code, None, False, 0
        self._view.deployed(self._state.get("revision"), time.monotonic() - began, code.warnings)
        self._on_deployed()
        return _Attempt.DONE

    def _retry_soon(self) -> None:
        def retry() -> None:
            self._failed = None
            self.subscription.notify(set())

        self._retries += 1
        asyncio.get_running_loop().call_later(_RETRY_SECONDS, retry)

    async def _report(self, code: CodeOnDisk, message: str) -> _Attempt:
        """Not if the files have changed since: an editor may have been half way through them."""
        await asyncio.sleep(_BURST_SECONDS / 3)
        if await self._look() != code:
            return _Attempt.OVERTAKEN
        self._failed = code
        self._view.failed(message)
        return _Attempt.DONE

    async def _cancel_when_overtaken(self, update: asyncio.Task[None], code: CodeOnDisk) -> None:
        """So that a repair does not wait for a build, or for code that hangs while it loads."""
        while not (update.done() or self._is_switching):
            news = asyncio.create_task(self.subscription.has_news.wait())
            await asyncio.wait([update, news], return_when=asyncio.FIRST_COMPLETED)
            news.cancel()
            if update.done() or self._is_switching:
                return
            self.subscription.take()
            if self._is_stopping or await self._look() != code:
                if self._is_switching:
                    self.subscription.notify(set())
                else:
                    update.cancel()
                return

    async def _update(self, lifecycle: Lifecycle, code: CodeOnDisk) -> None:
        resource, task = self.resource, asyncio.current_task()

        async def before_commit() -> None:
            if await self._look() != code:
                raise _Overtaken
            self._is_switching = True

        def warn(message: str) -> None:
            if not (task and task.cancelling()):
                self._view.warn(message)

        # Should this process be killed, the next `pulumi up` reads the App from the cluster.
        self._unsaved.begin()
        state = self._state
        if self._is_state_in_doubt:
            state = {name: value for name, value in state.items() if name != "source_digest"}
        op = Operation(resource.urn, resource.update_timeout, self._view.progress, warn, before_commit=before_commit)
        op.wording = PULUMI_WORDING
        op.waits_for_pool = False  # Starting a pod takes longer than the rest of the edit.
        self._state = (await lifecycle.update(resource.kind, resource.id, state, code.inputs, op)).state
