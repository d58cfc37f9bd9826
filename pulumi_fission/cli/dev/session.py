"""The main loop of `dev`, from after its first deploy until Ctrl-C."""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from pulumi_fission.cli.dev.app import WatchedApp
from pulumi_fission.cli.dev.code import paths_of
from pulumi_fission.cli.dev.engine import Engine, RunFailed
from pulumi_fission.cli.dev.logs import AppLogs
from pulumi_fission.cli.dev.program import Program
from pulumi_fission.cli.dev.screen import AppView, Screen
from pulumi_fission.cli.dev.watcher import Subscription, Watcher
from pulumi_fission.cli.stack import Project, PulumiFailed, StackResource
from pulumi_fission.core.apps.record import AppRecord
from pulumi_fission.core.cluster import allowed_clusters, apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.kinds.code import HasCode
from pulumi_fission.core.lifecycle import Lifecycle, parse_id
from pulumi_fission.core.settings import Settings

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# So that a log in the project's folder, which may never be quiet, does not keep a core busy.
_PROGRAM_PAUSE_SECONDS = 0.2
_UPDATE_STATE_ADVICE = "Run `pulumi up` to bring Pulumi's state up to date."


class Session:
    """Watches the files, sends each change to its App or to `pulumi up`, and saves Pulumi's state at the end."""

    def __init__(self, project: Project, program: Program, engine: Engine, screen: Screen) -> None:
        self._project, self._program, self._engine, self._screen = project, program, engine, screen
        self._watcher, self._logs = Watcher(), AppLogs()
        self._program_events = Subscription()
        self._lifecycles: dict[Settings, Lifecycle] = {}
        self._connections = AsyncExitStack()
        self._apps: list[WatchedApp] = []
        self._named_paths: set[Path] = set()
        self._reason_for_up: str | None = None
        self._has_up_failed = self._is_engine_running = False
        self._interrupts = 0

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(self._interrupt))
        self._screen.on_closed = lambda: loop.call_soon_threadsafe(self._hang_up)
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Not under nohup.
            loop.add_signal_handler(signal.SIGHUP, self._hang_up)
        async with self._connections, AsyncExitStack() as cleanup:
            cleanup.push_async_callback(self._save_state)
            cleanup.push_async_callback(self._logs.aclose)
            cleanup.enter_context(self._screen)
            await self._read_stack()
            try:
                await self._watch()
            except ExceptionGroup as group:
                raise group.exceptions[0] from None

    def _hang_up(self) -> None:
        if not self._interrupts:
            self._interrupt()

    def _interrupt(self) -> None:
        self._interrupts += 1
        if self._interrupts == 1:
            self._screen.print_line("Stopping. Ctrl-C again does not wait for what is under way.")
            self._program_events.notify(set())
        elif self._is_engine_running:
            self._engine.cancel()
        else:
            self._screen.close()
            self._screen.print_line(f"Stopped. {_UPDATE_STATE_ADVICE}")
            os._exit(130)  # An undo cannot be cancelled, and the next `pulumi up` finishes it.

    async def _watch(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(self._watcher.run())
            await self._watcher.is_ready.wait()
            while not self._interrupts:
                running = [tasks.create_task(app.run()) for app in self._apps]
                self._screen.show_watching()
                reason = await self._wait_until_up_is_needed()
                for app in self._apps:
                    app.stop()
                await asyncio.gather(*running)
                if not self._interrupts:
                    await self._up(reason)
            watching.cancel()

    async def _wait_until_up_is_needed(self) -> str:
        """Return the reason for a `pulumi up`, once there is one. It also returns at Ctrl-C."""
        while not (self._interrupts or self._reason_for_up):
            await self._program_events.has_events.wait()
            await asyncio.sleep(_PROGRAM_PAUSE_SECONDS)
            touched = self._program_events.take()
            if await self._program_changes():
                await asyncio.to_thread(self._program.wait_until_quiet)
                if changes := await self._program_changes():
                    return changes
            if self._has_up_failed and await asyncio.to_thread(self._program.includes_any, touched):
                return "its last run failed"
        return self._reason_for_up or ""

    async def _program_changes(self) -> str:
        self._program.app_paths = self._named_paths.union(*(app.paths for app in self._apps))
        changes = await asyncio.to_thread(self._program.changes)
        self._program_events.folders = self._program.folders
        return changes

    def _request_up(self, reason: str) -> None:
        self._reason_for_up = reason
        self._program_events.notify(set())

    def _on_deployed(self) -> None:
        if self._has_up_failed:
            self._request_up("its last run failed")

    async def _up(self, reason: str) -> None:
        def up() -> None:
            with self._program.deploying():
                self._engine.up()

        began, self._reason_for_up = time.monotonic(), None
        self._screen.show_running_up(reason)
        try:
            await self._run_engine(up)
            self._has_up_failed = False
            self._screen.print_line(f"pulumi up took {time.monotonic() - began:.1f} s.", style="green")
        except RunFailed as failure:
            self._has_up_failed = True
            is_other_cluster = allowed_clusters.refused_in(failure.output)
            advice = "To use that cluster, start `dev` again." if is_other_cluster else "Save the program to try again."
            self._screen.print_line(f"{failure} {advice}", style="red")
        await self._read_stack()

    async def _run_engine(self, work: Callable[[], None]) -> None:
        self._is_engine_running = True
        try:
            await asyncio.to_thread(work)
        finally:
            self._is_engine_running = False

    async def _read_stack(self) -> None:
        """Read Pulumi's state, and watch the resources that it has now."""
        for app in self._apps:
            app.close()
        try:
            stack = await asyncio.to_thread(self._project.stack, self._engine.stack_name)
            resources = [each.with_paths_from(self._project.program_folder) for each in stack.resources]
        except FissionError:
            if not self._has_up_failed:
                raise
            resources = [app.resource for app in self._apps]  # Pulumi.yaml is being edited.
        self._screen.hide_secrets_of(resources)
        with_code = [resource for resource in resources if resource.kind is App or paths_of(resource)]
        views = self._screen.set_resources(with_code)
        functions = await asyncio.gather(*(self._live_function(*each) for each in zip(with_code, views, strict=True)))
        found = list(zip(with_code, views, functions, strict=True))
        self._logs.follow_only({(view, self._lifecycle_for(each).fission): live for each, view, live in found if live})
        self._apps = [await self._watch_app(*each) for each in found if self._should_watch(*each[:2])]
        self._named_paths = {path for resource in with_code for path in paths_of(resource)}
        self._program_events.take()  # What the run itself has touched is no reason to try again.
        await self._program_changes()
        self._watcher.subscriptions = [self._program_events, *(app.subscription for app in self._apps)]
        for subscription in self._watcher.subscriptions:
            subscription.notify(set())  # Files may have been saved during the run.

    def _lifecycle_for(self, resource: StackResource) -> Lifecycle:
        if resource.settings not in self._lifecycles:
            self._lifecycles[resource.settings] = Lifecycle(
                self._connections.push_async_exit(Fission(resource.settings))
            )
        return self._lifecycles[resource.settings]

    async def _live_function(self, resource: StackResource, view: AppView) -> Json | None:
        """Read an App's Function, or return None unless it is the very object that the state names.

        Pulumi may have reached another cluster than the stored settings lead to.
        """
        if resource.kind is not App:
            return None
        cluster = self._lifecycle_for(resource).fission.cluster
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

    def _should_watch(self, resource: StackResource, view: AppView) -> bool:
        model = resource.kind.load(resource.inputs)
        if isinstance(model, HasCode) and model.ignores_code(model, resource.ignored_fields):
            view.warn("Its code is in ignore_changes, so it is not watched.")
            return False
        return bool(paths_of(resource))

    async def _watch_app(self, resource: StackResource, view: AppView, function: Json | None) -> WatchedApp:
        lifecycle = self._lifecycle_for(resource) if function else None
        app = WatchedApp(resource, lifecycle, view, request_up=self._request_up, on_deployed=self._on_deployed)
        live_digest = function and AppRecord(function).current.digest
        previous = next((each for each in self._apps if each.resource.urn == resource.urn), None)
        await app.begin(live_digest or resource.state.get("source_digest"), previous)
        return app

    async def _save_state(self) -> None:
        """Record in Pulumi's state what was deployed without it.

        `up` is preferred, as it also renews the stack's outputs. Where it would deploy something, a refresh records
        what is serving instead.
        """
        for app in self._apps:
            app.close()
        stale_urns = [app.resource.urn for app in self._apps if app.differs_from_stack]
        if not stale_urns:
            return
        self._screen.print_line("Recording the deploys in Pulumi's state.")
        is_all_deployed = all([await app.is_up_to_date() for app in self._apps])
        if is_all_deployed and self._interrupts == 1 and not (self._has_up_failed or await self._program_changes()):
            with suppress(RunFailed):
                await self._run_engine(self._engine.up)
                return
        if self._interrupts > 1:
            raise PulumiFailed(f"Stopped. {_UPDATE_STATE_ADVICE}")
        try:
            await self._run_engine(lambda: self._engine.refresh(stale_urns))
        except RunFailed as failure:
            raise PulumiFailed(f"{failure} {_UPDATE_STATE_ADVICE}") from None
        self._screen.print_line("The last changes are not deployed. `pulumi up` will try them.", style="yellow")
