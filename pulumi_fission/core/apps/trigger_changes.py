"""Updates an App's route and schedule to match its arguments."""

import copy
from functools import partial
from typing import Any

from pulumi_fission.core import ownership
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.context import AppContext
from pulumi_fission.core.apps.parts import is_exposed, route_of, schedule_of
from pulumi_fission.core.apps.record import APP, AppRecord
from pulumi_fission.core.apps.transaction import Step, Transaction
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at, undo_write
from pulumi_fission.core.drivers.driver import remove
from pulumi_fission.core.kinds import App, HTTPTrigger, TimeTrigger


class TriggerChanges:
    """The trigger writes of one update, with their undo and clean-up steps."""

    def __init__(self, context: AppContext, change: Transaction, record: AppRecord, old: App, owner: str) -> None:
        self._context, self._fission = context, context.fission
        self._change, self._app = change, change.app
        self._record, self._old, self._owner = record, old, owner
        # A route that gets an Ingress moves to a trigger whose name no other namespace has.
        self._kept_route = None if self._needs_new_trigger() else record.route
        self._route = route_of(self._app, at(self._kept_route, "metadata.name"))
        self._has_claim = False

    async def claim_route(self) -> None:
        app, record, old = self._app, self._record, self._old
        was = (record.path, record.methods, old.match_prefix, old.host)
        if self._route and ((app.route, app.methods, app.match_prefix, app.host) != was or self._needs_new_trigger()):
            claim = self._context.routes.claim(self._route.manifest(self._owner), self._change.op)
            await self._change.exit_stack.enter_async_context(claim)
            self._has_claim = True

    async def write(self) -> tuple[Json | None, Json | None]:
        """Write and return the route and the schedule. One that is no longer wanted is deleted in the clean-up."""
        route = await self._write(self._kept_route, self._old_route(), self._route)
        if route and self._has_claim:
            await self._context.routes.confirm_claim(route, self._change.op)
        return route, await self._write(self._record.schedule, schedule_of(self._old), schedule_of(self._app))

    def clean_up_steps(self, after: AppRecord) -> list[Step]:
        before = self._record
        pairs = ((apis.HTTP_TRIGGER, before.route, after.route), (apis.TIME_TRIGGER, before.schedule, after.schedule))
        return [
            Step(f"delete {api.kind} {name}, which still calls it", partial(remove, self._fission, api, had))
            for api, had, has in pairs
            if had and (name := had["metadata"]["name"]) != at(has, "metadata.name")
        ]

    def _old_route(self) -> HTTPTrigger | None:
        route = route_of(self._old)
        if route and self._old.needs_exact_route and at(self._record.route, "spec.prefix"):
            route.path, route.prefix = None, self._old.route  # As the first release made it.
        return route

    def _needs_new_trigger(self) -> bool:
        route = self._record.route
        has_usual_name = at(route, "metadata.name") == stored.route_name(self._app.name)
        was_exposed = at(route, "spec.createingress") or at(route, "spec.routeConfig")
        return has_usual_name and is_exposed(self._app) and not was_exposed

    async def _write(
        self, live: Json | None, old: HTTPTrigger | TimeTrigger | None, new: HTTPTrigger | TimeTrigger | None
    ) -> Json | None:
        if new is None:
            return None
        cluster, api, namespace = self._fission.cluster, new.api, new.namespace
        if live is None:
            self._change.on_undo(
                Step(f"delete the new {api.kind} {new.name}", partial(self._delete_own, api, new.name))
            )
            return await self._context.parts.create_trigger(self._app, new, self._owner)
        name = live["metadata"]["name"]
        before: Any = old or new.load(new.values() | new.from_spec(live["spec"]))
        # Once the Function is labelled, a route of another name is known by its label alone.
        needs_label = name != stored.route_name(self._app.name)

        def change(trigger: Json) -> None:
            new.amend(trigger, before)
            if needs_label or trigger != live:
                stored.set_label(trigger, APP, self._app.name)

        wanted = copy.deepcopy(live)
        change(wanted)
        if wanted != live:
            undo = partial(cluster.mutate, api, namespace, name, lambda obj: undo_write(obj, wanted, live))
            self._change.on_undo(Step(f"put {api.kind} {name} back as it was", undo))
        return await cluster.mutate(api, namespace, name, change, current=live)

    async def _delete_own(self, api: apis.Api, name: str) -> None:
        trigger = await self._fission.cluster.find(api, self._app.namespace, name)
        if trigger and ownership.annotation_of(trigger) == self._owner:
            await remove(self._fission, api, trigger)
