"""Changing an App. New code and variables are made aside, and one write to the Function switches to them."""

import asyncio
import copy
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import Any

from pulumi_fission.core import marks, specialize
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.environments import shared_name
from pulumi_fission.core.apps.parts import (
    Code,
    Parts,
    fresh_name,
    is_exposed,
    route_of,
    route_with_variables,
    schedule_of,
    stamp,
)
from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.reader import AppReader, variables_in
from pulumi_fission.core.apps.record import APP, AppRecord, Revision
from pulumi_fission.core.apps.removal import Removal
from pulumi_fission.core.apps.smoke import smoke_test, trial
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at, carry_changes
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.drivers.driver import remove
from pulumi_fission.core.drivers.routes import Routes
from pulumi_fission.core.errors import BuildFailed, FissionError, NotFound, Stale
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App, HTTPTrigger, TimeTrigger
from pulumi_fission.core.operation import Operation, uninterrupted


@dataclass
class Update:
    fission: Fission
    policy: Policy
    routes: Routes
    parts: Parts
    removal: Removal
    reader: AppReader
    record: AppRecord
    old: App
    app: App
    op: Operation
    # The Function's mark afterwards, and the etag that it must still have.
    mark: str
    expected: str | None = None
    _undo: list[Callable[[], Awaitable[object]]] = field(default_factory=list)
    _moment: str = field(default_factory=stored.now)

    async def run(self, code: Code | None = None, revision: Revision | None = None) -> AppRecord:
        """Deploy `code`, go back to `revision`, or keep the code unless the arguments call for a new Package."""
        self._require_unchanged(self.record.function)
        try:
            before, after = await self._apply(code, revision)
        except BaseException:
            await uninterrupted(self._roll_back())
            raise
        await self._clean_up(before, after)
        return after

    async def _apply(self, code: Code | None, revision: Revision | None) -> tuple[AppRecord, AppRecord]:
        app, record = self.app, self.record
        # A route that gets an Ingress moves to a trigger whose name no other namespace has.
        kept_route = None if self._needs_new_trigger() else record.route
        route = route_of(app, at(kept_route, "metadata.name"))
        async with AsyncExitStack() as held:
            if route and self._moves_route():
                await held.enter_async_context(self.routes.claim(route.manifest(self.mark), self.op))
            secret = await self._variables()
            served = await self._earlier(revision) if revision else await self._code(code, secret != record.secret)
            if app.smoke_test and (served or secret != record.secret):
                candidate = copy.deepcopy(record.function)
                self._change(candidate, served, secret)
                await trial(self.fission, app, candidate, self.op)
            before, function = await self._switch(served, secret)
            new_route = await self._trigger(kept_route, self._old_route(), route)
        new_schedule = await self._trigger(record.schedule, schedule_of(self.old), schedule_of(app))
        if new_route and new_route != record.route and self.policy.waits:
            await self.routes.admitted(new_route, self.op)
        if served or secret != before.secret:
            await asyncio.sleep(self.policy.settle_seconds)
        await smoke_test(self.fission, app, self.op)
        after = AppRecord(function, new_route, new_schedule, record.image_language)
        return replace(record, function=before.function), after

    def _old_route(self) -> HTTPTrigger | None:
        route = route_of(self.old)
        if route and self.old.needs_exact_route and at(self.record.route, "spec.prefix"):
            route.path, route.prefix = None, self.old.route  # As the first release made it.
        return route

    def _moves_route(self) -> bool:
        app, record = self.app, self.record
        was = (record.path, record.methods, self.old.match_prefix, self.old.host)
        return (app.route, app.methods, app.match_prefix, app.host) != was or self._needs_new_trigger()

    def _needs_new_trigger(self) -> bool:
        has_usual_name = at(self.record.route, "metadata.name") == stored.route_name(self.app.name)
        was_exposed = at(self.record.route, "spec.createingress") or at(self.record.route, "spec.routeConfig")
        return has_usual_name and is_exposed(self.app) and not was_exposed

    async def _variables(self) -> str | None:
        """The Secret to mount. New values get a new one, so that they switch with the code and can be undone."""
        app, old, record = self.app, self.old, self.record
        await self.parts.require_variables_can_reach(app)
        if (app.env_vars, app.env_secret) == (old.env_vars, old.env_secret) and (record.secret or not app.env_vars):
            return record.secret
        if not app.env_vars:
            await self.parts.require_secret(app)
            return app.env_secret
        current = await self.fission.cluster.find(apis.SECRET, app.namespace, record.secret) if record.secret else None
        if current and APP in marks.labels_of(current) and variables_in(current) == app.env_vars:
            return record.secret
        name = fresh_name(stored.secret_name(app.name), app.name)
        self._undo.append(lambda: self._drop_unused(apis.SECRET, name))
        await self.parts.create_secret(app, name, self.mark)
        return name

    async def _code(self, code: Code | None, has_new_variables: bool) -> tuple[Revision, Json] | None:
        app, record = self.app, self.record
        package = await self.reader.package(record)
        if await self._is_deployed(code, package, has_new_variables):
            return None
        if code is None:
            current = record.current
            code = Code(await self.reader.source(record, package=package), current.source_type, current.filename)
        name = fresh_name(stored.package_name(app.name), app.name)
        plan = await self.parts.plan(app, code, name, 0)
        self._undo.append(lambda: self.removal.release(app.namespace, {plan.revision.environment}))
        self._undo.append(lambda: self._drop_unused(apis.PACKAGE, name))
        revision, package = await self.parts.create_package(app, plan, self.mark, self.op)
        await self.parts.keep_environment(app.namespace, revision, plan.shipment.builds)
        return revision, await self.parts.builds.wait(app.title, package, self.op)

    async def _is_deployed(self, code: Code | None, package: Json | None, has_new_variables: bool) -> bool:
        app, old, current = self.app, self.old, self.record.current
        if app.needs_specialize_shut and 0 < current.adapter_version < specialize.FIRST_SAFE_ADAPTER:
            return False
        if app.outgrows(current.adapter_version) or self._renames_variables():
            return False
        if package is None:
            return code is None and self._same_recipe()
        if not self._is_as_recorded(package):
            lacks_adapter = has_new_variables and current.digest is None and app.language is not None
            is_same_code = code is None or (old.holds(code.source.digest) and current.digest is None)
            return is_same_code and self._same_recipe() and not lacks_adapter
        environment = app.environment or shared_name(app.language or "")
        if (app.language, app.entrypoint, environment) != (current.language, current.entrypoint, current.environment):
            return False
        if code is not None and code.source.digest != current.digest:
            return False
        return await self._can_serve(package)

    def _renames_variables(self) -> bool:
        route, current = route_with_variables(self.app), self.record.current
        return bool(route and route != self.old.route and route != current.route and current.adapter_version)

    def _is_as_recorded(self, package: Json) -> bool:
        """Not for code that something else deployed, or has changed since."""
        current, function = self.record.current, self.record.function
        return (
            current.archive == builds.identity(builds.supplied(package))
            and current.handler == (at(function, "spec.package.functionName") or "")
            and current.environment == at(function, "spec.environment.name")
        )

    async def _can_serve(self, package: Json) -> bool:
        """Makes its Environment again if that is gone, and waits for a build that a killed create left running."""
        is_building = builds.is_built(package) and builds.status_of(package) not in builds.SERVING
        await self.parts.keep_environment(self.app.namespace, self.record.current, is_building)
        try:
            await self.parts.builds.wait(self.app.title, package, self.op)
        except BuildFailed:
            return False
        return True

    def _same_recipe(self) -> bool:
        return all(
            getattr(self.app, name) == getattr(self.old, name) for name in ("language", "entrypoint", "environment")
        )

    async def _earlier(self, revision: Revision) -> tuple[Revision, Json]:
        package = await self.reader.package(self.record, revision)
        if package is None:
            raise NotFound(f"{self.app.title}: the Package of revision {revision.number} is gone. Choose another.")
        await self.parts.keep_environment(self.app.namespace, revision, False)
        return revision, await self.parts.builds.wait(self.app.title, package, self.op)

    async def _switch(self, served: tuple[Revision, Json] | None, secret: str | None) -> tuple[AppRecord, Json]:
        before = self.record

        def change(function: Json) -> None:
            nonlocal before
            if marks.annotations_of(function).get(stored.UPDATED_AT) == self._moment:
                return  # The write went through, and its reply was lost.
            self._require_unchanged(function)
            before = AppRecord(copy.deepcopy(function))
            if served and served[0].number and served[0] not in before.revisions:
                raise NotFound(f"{self.app.title}: revision {served[0].number} has just been dropped. Choose another.")
            self._change(function, served, secret)

        def change_back(function: Json) -> None:
            if marks.annotations_of(function).get(stored.UPDATED_AT) == self._moment:
                after = copy.deepcopy(before.function)
                self._change(after, served, secret)
                _restore(function, after, before.function)

        cluster, app = self.fission.cluster, self.app
        self._undo.append(lambda: self._switch_back(change_back))
        function = await cluster.mutate(apis.FUNCTION, app.namespace, app.name, change, current=self.record.function)
        return before, function

    async def _switch_back(self, change_back: Callable[[Json], None]) -> None:
        app = self.app
        live = await self.fission.cluster.find(apis.FUNCTION, app.namespace, app.name)
        if live and marks.annotations_of(live).get(stored.UPDATED_AT) == self._moment:
            await self.fission.cluster.mutate(apis.FUNCTION, app.namespace, app.name, change_back, current=live)
            await asyncio.sleep(self.policy.settle_seconds)

    def _change(self, function: Json, served: tuple[Revision, Json] | None, secret: str | None) -> None:
        app, current = self.app, AppRecord(copy.deepcopy(function))
        # Another writer's new variables stay, unless this update has its own.
        secret = secret if secret != self.record.secret else current.secret
        app.amend(function, self.old)
        stamp(function, app, self.old, self._moment)
        marks.annotate(function, marks.OWNER, self.mark)
        revision = current.current
        if served:
            revision, history = served[0], current.revisions
            if revision not in history:
                revision = replace(revision, number=max(item.number for item in history) + 1)
                history = [revision, *history][: self.policy.kept_revisions]
            stored.serve(function, revision, history, served[1]["metadata"]["resourceVersion"])
        if secret or current.secret:
            # Code that something else deployed has no language of its own on record.
            language = revision.language if revision.digest else app.language
            stored.mount_variables(function, secret, language is not None)
        if app.env_vars is not None:
            marks.annotate(function, stored.OLD_VARIABLES, None)

    def _require_unchanged(self, function: Json) -> None:
        current = AppRecord(function)
        if current.phase == "deleting" or function["metadata"]["uid"] != self.record.function["metadata"]["uid"]:
            raise NotFound(f"{current.title} was deleted in the meantime.")
        was_adopted = marks.holder_of(function) != marks.holder_of(self.record.function) and current.owned_by_pulumi
        if was_adopted or self.expected not in (None, current.etag):
            raise Stale(f"{current.title} was changed by someone else in the meantime. Look at it again.")

    async def _trigger(
        self, live: Json | None, old: HTTPTrigger | TimeTrigger | None, new: HTTPTrigger | TimeTrigger | None
    ) -> Json | None:
        """A trigger that is no longer wanted goes in the clean-up, which nothing undoes."""
        if new is None:
            return None
        cluster, api, namespace = self.fission.cluster, new.api, new.namespace
        if live is None:
            made = await self.parts.create_trigger(self.app, new, self.mark)
            self._undo.append(lambda: remove(self.fission, api, made or {}))
            return made
        name = live["metadata"]["name"]
        before: Any = old or new.load(new.values() | new.from_spec(live["spec"]))
        # Once the Function is labelled, a route of another name is known by its label alone.
        needs_label = name != stored.route_name(self.app.name)

        def change(trigger: Json) -> None:
            new.amend(trigger, before)
            if needs_label or trigger != live:
                stored.label(trigger, APP, self.app.name)

        wanted = copy.deepcopy(live)
        change(wanted)
        self._undo.append(lambda: cluster.mutate(api, namespace, name, lambda obj: _restore(obj, wanted, live)))
        return await cluster.mutate(api, namespace, name, change, current=live)

    async def _drop_unused(self, api: apis.Api, name: str) -> None:
        namespace = self.app.namespace
        function = await self.fission.cluster.find(apis.FUNCTION, namespace, self.app.name)
        if function and name in ((now := AppRecord(function)).secret, *(item.package for item in now.revisions)):
            return
        if part := await self.fission.cluster.find(api, namespace, name):
            await (self.parts.builds.discard(part) if api == apis.PACKAGE else remove(self.fission, api, part))

    async def _roll_back(self) -> None:
        try:
            for step in reversed(self._undo):
                try:
                    await step()
                except NotFound:
                    continue
        except FissionError as error:
            self.op.warn(f"{self.app.title}: the failed change could not be undone in full. {error}")

    async def _clean_up(self, before: AppRecord, after: AppRecord) -> None:
        for api, had, has in (
            (apis.HTTP_TRIGGER, before.route, after.route),
            (apis.TIME_TRIGGER, before.schedule, after.schedule),
        ):
            if had and at(had, "metadata.name") != at(has, "metadata.name"):
                await remove(self.fission, api, had)
        if self.policy.owns_namespace and (before.revisions, before.secret) == (after.revisions, after.secret):
            return
        try:
            environments = await self.removal.prune(after, keep=True, since=before)
            await self.removal.release(after.namespace, environments - {after.current.environment})
        except FissionError as error:  # The change itself is done; the next one, or a sweep, takes what is left.
            self.op.warn(f"{self.app.title}: its old code could not be removed. {error}")


def _restore(live: Json, changed: Json, original: Json) -> None:
    carry_changes(live["spec"], changed["spec"], original["spec"])
    for key in ("labels", "annotations"):
        entries = dict(live["metadata"].get(key) or {})
        carry_changes(entries, changed["metadata"].get(key) or {}, original["metadata"].get(key) or {})
        if entries != (live["metadata"].get(key) or {}):
            live["metadata"][key] = entries
