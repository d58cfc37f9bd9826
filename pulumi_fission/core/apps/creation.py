"""Creating an App: Package, Function, triggers. On any failure, nothing stays."""

from contextlib import AsyncExitStack
from dataclasses import dataclass

from pulumi_fission.core import marks
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.parts import Code, Parts, Plan, fresh_name, route_of, schedule_of, stamp
from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.record import PHASE, AppRecord, Revision
from pulumi_fission.core.apps.removal import Removal
from pulumi_fission.core.apps.smoke import smoke_test
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.drivers.driver import remove, taken
from pulumi_fission.core.drivers.functions import wait_for_deployment
from pulumi_fission.core.drivers.routes import Routes
from pulumi_fission.core.errors import AlreadyExists, Conflict, FissionError, Incomplete, InvalidInput, Unreachable
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.operation import Operation, together, uninterrupted

_UNDO_SECONDS = 60.0


@dataclass(frozen=True)
class Creation:
    fission: Fission
    policy: Policy
    routes: Routes
    parts: Parts
    removal: Removal
    app: App
    op: Operation

    async def run(self, code: Code) -> AppRecord:
        app, mark = self.app, marks.new_mark(self.op.owner)
        plan = await self.parts.plan(app, code, stored.package_name(app.name), 1)
        await self.parts.require_variables_can_reach(app)
        await self.parts.require_secret(app)
        async with AsyncExitStack() as held:
            route = route_of(app)
            claims = [held.enter_async_context(self.routes.claim(route.manifest(mark), self.op))] if route else []
            if app.code is None or plan.shipment.builds:  # A taken route is refused before an upload or a build.
                await together(*claims)
                claims = []
            try:
                (revision, package), *_ = await together(self._first_package(plan, mark), *claims)
                return await self._make(plan, revision, package, mark)
            except BaseException as error:
                await self._undo(plan.revision, mark, error)
                raise

    async def _make(self, plan: Plan, revision: Revision, package: Json, mark: str) -> AppRecord:
        app, op = self.app, self.op
        secret = await self._secret(mark)
        keeping = self.parts.keep_environment(app.namespace, revision, plan.shipment.builds)
        if app.executor == "poolmgr":
            function, _ = await together(self._function(revision, package, secret, mark), keeping)
        else:  # Fission makes its Deployment at once, and needs the Environment for that.
            await keeping
            function = await self._function(revision, package, secret, mark)
        if plan.shipment.builds:
            await self.parts.builds.wait(app.title, package, op)
        route, schedule, _ = await together(
            self.parts.create_trigger(app, route_of(app), mark),
            self.parts.create_trigger(app, schedule_of(app), mark),
            self._confirm(package),
        )
        if self.policy.waits:
            await wait_for_deployment(self.fission, app, function, op)
            if route:
                await self.routes.admitted(route, op)
            if builds.status_of(package) not in builds.SERVING and not plan.shipment.builds:
                # By now Fission has usually declared it deployable, which spares a write.
                package = await self.fission.cluster.get(apis.PACKAGE, app.namespace, revision.package)
                await self.parts.builds.wait(app.title, package, op)
        await smoke_test(self.fission, app, op)
        if self.policy.owns_namespace:
            function = await self._commit(mark)
        return AppRecord(function, route, schedule)

    async def _first_package(self, plan: Plan, mark: str) -> tuple[Revision, Json]:
        """Its fixed name is what keeps two creates of one App apart."""
        app, cluster = self.app, self.fission.cluster
        try:
            return await self.parts.create_package(app, plan, mark, self.op)
        except AlreadyExists:
            holder = await cluster.find(apis.PACKAGE, app.namespace, plan.revision.package)
            if holder is None:
                raise
        if marks.holder_of(holder) == self.op.owner:  # Left by a run that was killed.
            await self.parts.builds.discard(holder)
            return await self.parts.create_package(app, plan, mark, self.op)
        if function := await cluster.find(apis.FUNCTION, app.namespace, app.name):
            raise taken(app, function, self.op)
        raise AlreadyExists(
            f"{app.title}: it needs the name of Package {plan.revision.package}, which "
            f"{marks.describe_holder(holder)}. Choose another name, or wait if it is just being made or deleted."
        )

    async def _secret(self, mark: str) -> str | None:
        app = self.app
        if not app.env_vars:
            return app.env_secret
        name = stored.secret_name(app.name)
        try:
            await self.parts.create_secret(app, name, mark)
        except AlreadyExists:
            holder = await self.fission.cluster.find(apis.SECRET, app.namespace, name)
            if holder is not None and marks.holder_of(holder) == self.op.owner:
                await remove(self.fission, apis.SECRET, holder)
            else:
                name = fresh_name(name, app.name)
            await self.parts.create_secret(app, name, mark)
        return name

    async def _function(self, revision: Revision, package: Json, secret: str | None, mark: str) -> Json:
        app = self.app
        manifest = app.manifest(mark)
        stamp(manifest, app, None, stored.now())
        stored.serve(manifest, revision, [revision], package["metadata"]["resourceVersion"])
        stored.mount_variables(manifest, secret, app.language is not None)
        if self.policy.owns_namespace:
            stored.label(manifest, PHASE, "creating")
        try:
            return await self.fission.cluster.create(apis.FUNCTION, manifest)
        except AlreadyExists:
            raise taken(
                app, await self.fission.cluster.find(apis.FUNCTION, app.namespace, app.name) or {}, self.op
            ) from None

    async def _confirm(self, package: Json) -> None:
        """The delete of an earlier App of this name may have taken the Package with it. Only now is that over."""
        if self.policy.owns_namespace:
            live = await self.fission.cluster.find(apis.PACKAGE, self.app.namespace, package["metadata"]["name"])
            if live is None or live["metadata"]["uid"] != package["metadata"]["uid"]:
                raise self._deleted()

    async def _commit(self, mark: str) -> Json:
        def commit(obj: Json) -> None:
            if marks.mark_of(obj) != mark or AppRecord(obj).phase == "deleting":
                raise self._deleted()
            stored.label(obj, PHASE, None)

        # Fission has usually added its finalizer by now, which a replace would conflict with.
        cluster, app = self.fission.cluster, self.app
        owner, phase = (key.replace("/", "~1") for key in (marks.OWNER, PHASE))
        patch = [
            {"op": "test", "path": f"/metadata/annotations/{owner}", "value": mark},
            {"op": "test", "path": f"/metadata/labels/{phase}", "value": "creating"},
            {"op": "remove", "path": f"/metadata/labels/{phase}"},
        ]
        path = apis.FUNCTION.path(app.namespace, app.name)
        try:
            return await cluster.request(
                "PATCH", path, body=patch, content_type="application/json-patch+json", subject=app.title
            )
        except InvalidInput:
            return await cluster.mutate(apis.FUNCTION, app.namespace, app.name, commit)

    def _deleted(self) -> Conflict:
        return Conflict(f"{self.app.title} was deleted while it was being created. Create it again.")

    async def _undo(self, revision: Revision, mark: str, cause: BaseException) -> None:
        app = self.app
        undoing = Operation(self.op.owner, _UNDO_SECONDS)
        try:
            await uninterrupted(self.removal.undo_create(app.namespace, app.name, revision.environment, undoing))
        except FissionError as error:
            # A sweep finishes the job; without one, Pulumi must remember that something may be there.
            if not self.policy.owns_namespace and isinstance(error, Unreachable):
                state = app.model_copy(update={"owner": mark, "source_digest": None})
                raise Incomplete(str(cause) or str(error), app.id, state.values()) from cause
