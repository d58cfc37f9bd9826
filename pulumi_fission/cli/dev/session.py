"""`dev` from its first deploy to Ctrl-C: which change goes to an App, and which to Pulumi."""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from pulumi_fission.cli.dev.app import WatchedApp
from pulumi_fission.cli.dev.code import paths_of
from pulumi_fission.cli.dev.engine import Engine, RunFailed
from pulumi_fission.cli.dev.logs import AppLogs
from pulumi_fission.cli.dev.program import Program
from pulumi_fission.cli.dev.screen import AppView, Screen
from pulumi_fission.cli.dev.watcher import Subscription, Watcher
from pulumi_fission.cli.stack import Project, PulumiFailed, StackResource
from pulumi_fission.core.apps.record import AppRecord
from pulumi_fission.core.cluster import apis, consent
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.kinds.code import HasCode
from pulumi_fission.core.lifecycle import Lifecycle, parse_id
from pulumi_fission.core.settings import Settings
from pulumi_fission.provider.shapes import object_shape
from pulumi_fission.provider.values import whole_fields

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# A run of Pulumi takes seconds, so it is worth waiting for the rest of a burst of saves.
_PROGRAM_QUIET_SECONDS = 0.3


class Session:
    def __init__(self, project: Project, program: Program, engine: Engine, screen: Screen) -> None:
        self._project, self._program, self._engine, self._screen = project, program, engine, screen
        self._watcher, self._logs = Watcher(), AppLogs()
        self._program_news = Subscription()
        self._lifecycles: dict[Settings, Lifecycle] = {}
        self._apps: list[WatchedApp] = []
        self._running: list[asyncio.Task[None]] = []
        self._reason_for_up: str | None = None
        self._has_up_failed = self._is_in_engine = False
        self._interrupts = 0

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(self._interrupt))
        try:
            with self._screen:
                await self._read_stack()
                try:
                    await self._watch()
                except ExceptionGroup as group:
                    raise group.exceptions[0] from None
                finally:
                    await self._logs.aclose()
            await self._save_state()
        finally:
            for lifecycle in self._lifecycles.values():
                await lifecycle.fission.aclose()

    def _interrupt(self) -> None:
        self._interrupts += 1
        if self._interrupts == 1:
            self._screen.say("Stopping. Ctrl-C again does not wait for what is under way.")
            self._program_news.notify(set())
        elif self._is_in_engine:
            self._engine.cancel()
        else:
            self._screen.close()
            self._screen.say("Stopped. Run `pulumi up` to bring Pulumi's state up to date.")
            os._exit(130)  # An undo cannot be cancelled, and the next `pulumi up` finishes it.

    async def _watch(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(self._watcher.run())
            await self._watcher.is_ready.wait()
            while not self._interrupts:
                self._running = [tasks.create_task(app.run()) for app in self._apps]
                self._screen.watching()
                reason = await self._until_up_is_needed()
                for app in self._apps:
                    app.stop()
                await asyncio.gather(*self._running)
                if not self._interrupts:
                    await self._up(reason)
            watching.cancel()

    async def _until_up_is_needed(self) -> str:
        """Gives the reason. It also returns at Ctrl-C."""
        while not (self._interrupts or self._reason_for_up):
            await self._program_news.has_news.wait()
            if not self._interrupts:
                await asyncio.sleep(_PROGRAM_QUIET_SECONDS)
            self._program_news.take()
            changes = await self._program_changes()
            if changes and not self._program_news.has_news.is_set():
                return changes
            if changes and changes == await self._program_changes():  # The news was of other files.
                return changes
        return self._reason_for_up or ""

    async def _program_changes(self) -> str:
        changes = await asyncio.to_thread(self._program.changes)
        self._program_news.folders = self._program.folders
        return changes

    def _ask_for_up(self, reason: str) -> None:
        self._reason_for_up = reason
        self._program_news.notify(set())

    def _on_deployed(self) -> None:
        if self._has_up_failed:
            self._ask_for_up("its last run failed")

    async def _up(self, reason: str) -> None:
        def up() -> None:
            with self._program.deploying():
                self._engine.up()

        began, self._reason_for_up = time.monotonic(), None
        self._screen.running_up(reason)
        try:
            await self._in_engine(up)
            self._has_up_failed = False
            self._screen.say(f"pulumi up took {time.monotonic() - began:.1f} s.", style="green")
        except RunFailed as failure:
            self._has_up_failed = True
            advice = "Start `dev` again to be asked." if consent.refused_in(failure.output) else "Save to try again."
            self._screen.say(f"{failure} {advice}", style="red")
        await self._read_stack()

    async def _in_engine(self, work: Callable[[], None]) -> None:
        self._is_in_engine = True
        try:
            await asyncio.to_thread(work)
        finally:
            self._is_in_engine = False

    async def _read_stack(self) -> None:
        """Watch what Pulumi's state has now."""
        for app in self._apps:
            app.close()
        try:
            stack = await asyncio.to_thread(self._project.stack, self._engine.stack_name)
            os.chdir(self._project.program_folder)
            resources = stack.resources
        except FissionError:
            if not self._has_up_failed:
                raise
            resources = [app.resource for app in self._apps]  # Pulumi.yaml is being edited.
        shown = [resource for resource in resources if resource.kind is App or paths_of(resource)]
        views = self._screen.show(shown)
        functions = await asyncio.gather(*(self._function_of(*each) for each in zip(shown, views, strict=True)))
        found = list(zip(shown, views, functions, strict=True))
        self._logs.follow_only({(view, self._lifecycle(each).fission): live for each, view, live in found if live})
        self._apps = [await self._watched(*each) for each in found if self._is_watched(*each[:2])]
        self._program.app_paths = [path for resource in shown for path in paths_of(resource)]
        await self._program_changes()
        self._watcher.subscriptions = [self._program_news, *(app.subscription for app in self._apps)]
        for subscription in self._watcher.subscriptions:
            subscription.notify(set())  # Files may have been saved during the run.

    def _lifecycle(self, resource: StackResource) -> Lifecycle:
        if resource.settings not in self._lifecycles:
            self._lifecycles[resource.settings] = Lifecycle(Fission(resource.settings))
        return self._lifecycles[resource.settings]

    async def _function_of(self, resource: StackResource, view: AppView) -> Json | None:
        """None unless it is the very object that the state names. Pulumi may reach its cluster in a way of its own."""
        if resource.kind is not App:
            return None
        cluster = self._lifecycle(resource).fission.cluster
        try:
            function = await cluster.get(apis.FUNCTION, *parse_id(App, resource.id))
            if function["metadata"]["uid"] == resource.state.get("uid"):
                view.revision = str(AppRecord(function).current.number)
                return function
            cause = f"The Function at {await cluster.server()} is not the one in Pulumi's state."
        except FissionError as error:
            cause = str(error)
        view.warn(f"{cause} So its changes go through `pulumi up`, and its log is not shown.")
        return None

    def _is_watched(self, resource: StackResource, view: AppView) -> bool:
        model = resource.kind.load(resource.inputs)
        ignored = whole_fields(resource.ignore_changes, object_shape(resource.kind))
        if isinstance(model, HasCode) and model.ignores_code(model, ignored):
            view.warn("Its code is in ignore_changes, so it is not watched.")
            return False
        return bool(paths_of(resource))

    async def _watched(self, resource: StackResource, view: AppView, function: Json | None) -> WatchedApp:
        lifecycle = self._lifecycle(resource) if function else None
        app = WatchedApp(resource, lifecycle, view, ask_for_up=self._ask_for_up, on_deployed=self._on_deployed)
        live_digest = function and AppRecord(function).current.digest
        await app.begin(live_digest or resource.state.get("source_digest"), was_tried=self._has_up_failed)
        return app

    async def _save_state(self) -> None:
        """`up` also renews the stack's outputs. Where it would deploy something, a refresh records what is serving."""
        for app in self._apps:
            app.close()
        behind = [app.resource.urn for app in self._apps if app.differs_from_stack]
        if not behind:
            return
        self._screen.say("Recording the deploys in Pulumi's state.")
        is_all_deployed = all([await app.is_as_on_disk() for app in self._apps])
        if is_all_deployed and not self._has_up_failed and not await self._program_changes():
            with suppress(RunFailed):
                await self._in_engine(self._engine.up)
                return
        try:
            await self._in_engine(lambda: self._engine.refresh(behind))
        except RunFailed as failure:
            raise PulumiFailed(f"{failure} Run `pulumi up` to bring Pulumi's state up to date.") from None
        self._screen.say("The last changes are not deployed. `pulumi up` will try them.", style="yellow")
