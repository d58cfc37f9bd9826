"""The rules for Apps that differ between Pulumi and the console.

Pulumi shares a namespace with other writers, and keeps state. The console has a tenant's namespace to itself, and keeps
none.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from pulumi_fission.core import go_console, ownership
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.record import APP, PHASE, AppRecord
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers.routes import Routes
from pulumi_fission.core.errors import Conflict, FissionError, InvalidInput, NotFound, Stale, if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.metadata import address_of

Triggers = list[tuple[apis.Api, Json]]
Condition = Callable[[AppRecord], bool]


class SharedNamespaceRules:
    """The rules under Pulumi, where objects that are not the App's belong to somebody else.

    Each App has one writer, which keeps state and finishes its own interrupted work.
    """

    revisions_have_variables = True
    """Whether new variables make a new revision, and going back brings the earlier ones."""

    def __init__(self, fission: Fission, policy: Policy) -> None:
        self._fission = fission
        self._policy = policy

    def routes(self) -> Routes:
        return Routes(self._fission)

    def begin_create(self, manifest: Json) -> None:
        """Edit a new Function before it is written."""

    async def end_create(self, function: Json, package: Json) -> Json:
        """Finish a create, and return the Function as it is then."""
        return function

    @asynccontextmanager
    async def heartbeat(self, package: Json | None) -> AsyncIterator[None]:
        """Show, for the length of the block, that a change is still working on this Package."""
        yield

    def require_editable(self, record: AppRecord) -> None:
        """Refuse an App that another writer has not finished."""

    async def begin_delete(self, record: AppRecord, only_if: Condition | None) -> bool:
        """Start a delete. Returns False if the App is gone already, and raises Stale unless `only_if` holds."""
        return True

    async def triggers_to_delete(self, record: AppRecord) -> Triggers:
        """The App's own triggers, including an old one that a failed clean-up left beside its successor."""
        listed = await self._fission.cluster.list(apis.HTTP_TRIGGER, record.namespace, f"{APP}={record.name}")
        routes = {each["metadata"]["name"]: each for each in (*listed, record.route) if each and record.owns(each)}
        schedules = [(apis.TIME_TRIGGER, record.schedule)] if record.schedule else []
        return [(apis.HTTP_TRIGGER, route) for route in routes.values()] + schedules

    def may_delete_unused(self, name: str, before: AppRecord) -> bool:
        """Whether a part that the App does not use may go, after a change from `before`."""
        return self._policy.deletes_leftovers

    def adopts_environment(self, environment: Json) -> bool:
        """Whether an Environment that was not made for Apps is deleted with its last user all the same."""
        return False

    def unfinished(self, state: App) -> App | None:
        """The state to store after a failed undo. It has no code digest, so the next run sees a change."""
        return state.model_copy(update={"source_digest": None})


class ExclusiveNamespaceRules(SharedNamespaceRules):
    """The rules in the console, where everything in the namespace is the tenant's.

    Many requests write at once and keep no state. Unfinished work gets a label, so that a sweep can remove it.
    """

    revisions_have_variables = False

    def routes(self) -> Routes:
        return Routes(self._fission, everywhere=False)

    def begin_create(self, manifest: Json) -> None:
        stored.set_label(manifest, PHASE, "creating")

    async def end_create(self, function: Json, package: Json) -> Json:
        cluster, record, owner = self._fission.cluster, AppRecord(function), ownership.annotation_of(function)
        deleted = Conflict(f"{record.title} was deleted while it was being created. Create it again.")

        def finish(obj: Json) -> None:
            if ownership.annotation_of(obj) != owner or AppRecord(obj).phase == "deleting":
                raise deleted
            stored.set_label(obj, PHASE, None)

        # The delete of an earlier App of this name may have taken the Package with it. Only now is that over.
        live = await cluster.find(apis.PACKAGE, record.namespace, package["metadata"]["name"])
        if live is None or live["metadata"]["uid"] != package["metadata"]["uid"]:
            raise deleted
        # Fission has usually added its finalizer by now, which a replace would conflict with.
        owner_key, phase_key = (key.replace("/", "~1") for key in (ownership.OWNER, PHASE))
        patch = [
            {"op": "test", "path": f"/metadata/annotations/{owner_key}", "value": owner},
            {"op": "test", "path": f"/metadata/labels/{phase_key}", "value": "creating"},
            {"op": "remove", "path": f"/metadata/labels/{phase_key}"},
        ]
        path = apis.FUNCTION.path(record.namespace, record.name)
        try:
            return await cluster.request(
                "PATCH", path, body=patch, content_type="application/json-patch+json", subject=record.title
            )
        except InvalidInput:
            return await cluster.mutate(apis.FUNCTION, record.namespace, record.name, finish)

    @asynccontextmanager
    async def heartbeat(self, package: Json | None) -> AsyncIterator[None]:
        """Keep updating the Package's `active-at`: loading and checks may outlast the sweep's grace period."""

        async def send_heartbeats(namespace: str, name: str) -> None:
            while True:
                await asyncio.sleep(self._policy.sweep_grace / 4)
                with suppress(FissionError):
                    change = {"metadata": {"annotations": {stored.ACTIVE_AT: stored.now()}}}
                    await self._fission.cluster.patch(apis.PACKAGE, namespace, name, change)

        task = package and asyncio.create_task(send_heartbeats(*address_of(package)))
        try:
            yield
        finally:
            if task:
                task.cancel()

    def require_editable(self, record: AppRecord) -> None:
        if record.phase == "creating":
            raise Conflict(f"{record.title} is still being created. Try again when that has finished.")

    async def begin_delete(self, record: AppRecord, only_if: Condition | None) -> bool:
        def set_deleting(function: Json) -> None:
            if function["metadata"]["uid"] != record.function["metadata"]["uid"]:
                raise NotFound(record.title)
            if (current := AppRecord(function)).phase != "deleting":
                if only_if and not only_if(current):
                    raise Stale(f"{record.title} was changed by someone else in the meantime. Look at it again.")
                stored.set_label(function, PHASE, "deleting")

        try:
            await self._fission.cluster.mutate(apis.FUNCTION, record.namespace, record.name, set_deleting)
        except NotFound:
            return False
        return True

    async def triggers_to_delete(self, record: AppRecord) -> Triggers:
        """Every trigger of the function."""
        cluster = self._fission.cluster
        listed = await gather_all(*(if_permitted(cluster.list(api, record.namespace)) for api in apis.TRIGGERS))
        return [
            (api, trigger)
            for api, triggers in zip(apis.TRIGGERS, listed, strict=True)
            for trigger in triggers or []
            if stored.calls_function(trigger, record.name) and record.owns(trigger)
        ]

    def may_delete_unused(self, name: str, before: AppRecord) -> bool:
        """Only what the App has just dropped. Anything else may be another request's work in progress."""
        return name in before.package_names | before.secret_names

    def adopts_environment(self, environment: Json) -> bool:
        return go_console.made_environment(environment)

    def unfinished(self, state: App) -> App | None:
        return None
