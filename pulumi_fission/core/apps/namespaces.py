"""How Apps are kept in a namespace that others use too, as under Pulumi, and in one that a front end has to itself."""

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

Triggers = list[tuple[apis.Api, Json]]
Condition = Callable[[AppRecord], bool]


class SharedNamespace:
    """Each App has one writer, which keeps state and finishes its own work. Other objects are somebody else's."""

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
        """The Function, once its App is whole."""
        return function

    @asynccontextmanager
    async def working_on(self, package: Json | None) -> AsyncIterator[None]:
        """Around the part of a change that comes after its build."""
        yield

    def require_editable(self, record: AppRecord) -> None:
        """Refuse an App that another writer has not finished."""

    async def begin_delete(self, record: AppRecord, still: Condition | None) -> bool:
        """False if the App is gone already. Raises Stale unless `still` holds for it."""
        return True

    async def triggers_to_delete(self, record: AppRecord) -> Triggers:
        """Also one that an earlier clean-up left beside its successor."""
        listed = await self._fission.cluster.list(apis.HTTP_TRIGGER, record.namespace, f"{APP}={record.name}")
        routes = {each["metadata"]["name"]: each for each in (*listed, record.route) if each and record.owns(each)}
        schedules = [(apis.TIME_TRIGGER, record.schedule)] if record.schedule else []
        return [(apis.HTTP_TRIGGER, route) for route in routes.values()] + schedules

    def may_delete_unused(self, name: str, before: AppRecord) -> bool:
        """Whether a part that the App does not use may go, after a change from `before`."""
        return self._policy.deletes_leftovers

    def takes_over(self, environment: Json) -> bool:
        """Whether an Environment that was not made for Apps goes with its last user all the same."""
        return False

    def unfinished(self, state: App) -> App | None:
        """What to hand back after a failed undo. With no code in it, the next run has something to do."""
        return state.model_copy(update={"source_digest": None})


class OwnNamespace(SharedNamespace):
    """Many requests write at once and keep no state. Unfinished work is marked, so that a sweep can remove it."""

    revisions_have_variables = False

    def routes(self) -> Routes:
        return Routes(self._fission, everywhere=False)

    def begin_create(self, manifest: Json) -> None:
        stored.label(manifest, PHASE, "creating")

    async def end_create(self, function: Json, package: Json) -> Json:
        cluster, record, mark = self._fission.cluster, AppRecord(function), ownership.owner_annotation_of(function)
        deleted = Conflict(f"{record.title} was deleted while it was being created. Create it again.")

        def finish(obj: Json) -> None:
            if ownership.owner_annotation_of(obj) != mark or AppRecord(obj).phase == "deleting":
                raise deleted
            stored.label(obj, PHASE, None)

        # The delete of an earlier App of this name may have taken the Package with it. Only now is that over.
        live = await cluster.find(apis.PACKAGE, record.namespace, package["metadata"]["name"])
        if live is None or live["metadata"]["uid"] != package["metadata"]["uid"]:
            raise deleted
        # Fission has usually added its finalizer by now, which a replace would conflict with.
        owner, phase = (key.replace("/", "~1") for key in (ownership.OWNER, PHASE))
        patch = [
            {"op": "test", "path": f"/metadata/annotations/{owner}", "value": mark},
            {"op": "test", "path": f"/metadata/labels/{phase}", "value": "creating"},
            {"op": "remove", "path": f"/metadata/labels/{phase}"},
        ]
        path = apis.FUNCTION.path(record.namespace, record.name)
        try:
            return await cluster.request(
                "PATCH", path, body=patch, content_type="application/json-patch+json", subject=record.title
            )
        except InvalidInput:
            return await cluster.mutate(apis.FUNCTION, record.namespace, record.name, finish)

    @asynccontextmanager
    async def working_on(self, package: Json | None) -> AsyncIterator[None]:
        """Loading and checks may take longer than the sweep's grace, so the Package gets signs of life."""

        async def show_life(namespace: str, name: str) -> None:
            while True:
                await asyncio.sleep(self._policy.sweep_grace / 4)
                with suppress(FissionError):
                    change = {"metadata": {"annotations": {stored.ACTIVE_AT: stored.now()}}}
                    await self._fission.cluster.patch(apis.PACKAGE, namespace, name, change)

        task = package and asyncio.create_task(show_life(package["metadata"]["namespace"], package["metadata"]["name"]))
        try:
            yield
        finally:
            if task:
                task.cancel()

    def require_editable(self, record: AppRecord) -> None:
        if record.phase == "creating":
            raise Conflict(f"{record.title} is still being created. Try again when that has finished.")

    async def begin_delete(self, record: AppRecord, still: Condition | None) -> bool:
        def mark(function: Json) -> None:
            if function["metadata"]["uid"] != record.function["metadata"]["uid"]:
                raise NotFound(record.title)
            if (current := AppRecord(function)).phase != "deleting":
                if still and not still(current):
                    raise Stale(f"{record.title} was changed by someone else in the meantime. Look at it again.")
                stored.label(function, PHASE, "deleting")

        try:
            await self._fission.cluster.mutate(apis.FUNCTION, record.namespace, record.name, mark)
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
            if stored.calls(trigger, record.name) and record.owns(trigger)
        ]

    def may_delete_unused(self, name: str, before: AppRecord) -> bool:
        """Only what the App has just dropped. Anything else may be another request's work in progress."""
        return name in before.package_names | before.secret_names

    def takes_over(self, environment: Json) -> bool:
        return go_console.made_environment(environment)

    def unfinished(self, state: App) -> App | None:
        return None


def namespace_rules(fission: Fission, policy: Policy) -> SharedNamespace:
    return (OwnNamespace if policy.owns_namespace else SharedNamespace)(fission, policy)
