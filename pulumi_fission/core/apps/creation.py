"""Creating an App. Its code is loaded and tested before any trigger leads to it, and on a failure nothing stays."""

from dataclasses import replace

from pulumi_fission.core import ownership
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.context import AppContext
from pulumi_fission.core.apps.parts import (
    AppCode,
    PackagePlan,
    route_of,
    schedule_of,
    set_common_metadata,
    with_random_suffix,
)
from pulumi_fission.core.apps.record import AppRecord, Revision
from pulumi_fission.core.apps.storage_claim import NewPackage, StorageClaim
from pulumi_fission.core.apps.transaction import Step, Transaction
from pulumi_fission.core.apps.verification.trials import create_function
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.drivers.driver import name_taken_error, remove
from pulumi_fission.core.drivers.functions import wait_for_deployment
from pulumi_fission.core.errors import AlreadyExists
from pulumi_fission.core.kinds import App
from pulumi_fission.core.metadata import is_terminating
from pulumi_fission.core.operation import Operation


class Creation(Transaction):
    """One create of an App, as a Transaction."""

    _package: Json
    _record: AppRecord

    def __init__(self, context: AppContext, app: App, code: AppCode, op: Operation) -> None:
        super().__init__(app, op, context.policy)
        self._context = context
        self._cluster = context.fission.cluster
        self._code = code
        self._owner = ownership.new_annotation(op.owner)
        self._storage: StorageClaim | None = None

    async def run(self) -> AppRecord:
        await self.apply()
        return self._record

    async def prepare(self) -> None:
        app, context, parts = self.app, self._context, self._context.parts
        plan = await parts.plan(app, self._code, stored.package_name(app.name), 1)
        await parts.require_variables_can_reach(app)
        await parts.require_secret(app)
        route = route_of(app)
        claim = context.routes.claim(route.manifest(self._owner), self.op) if route else None
        claims = [self.exit_stack.enter_async_context(claim)] if claim else []
        if app.code is None or plan.content.builds:  # A taken route is refused before an upload or a build.
            await gather_all(*claims)
            claims = []
        if claim_storage := context.policy.claim_storage:
            wanted = NewPackage(app.namespace, plan.revision.package, plan.content.builds)
            self._storage = await self.exit_stack.enter_async_context(claim_storage(wanted, self.op))
        self.on_undo(*reversed(context.removal.steps_to_undo_create(app, plan.revision.environment, self.op.owner)))
        (revision, self._package), *_ = await gather_all(self._first_package(plan), *claims)
        function = await self._function(plan, revision)
        self._record = AppRecord(function)
        is_tested = app.smoke_test or app.checks or await context.verifier.can_verify(app, revision, self.op)
        if plan.content.builds or is_tested:
            self._package = await parts.builds.wait(app.title, self._package, self.op)
        await self.exit_stack.enter_async_context(context.rules.heartbeat(self._package))
        if self._storage and plan.content.builds:
            self._package = await self._storage.after_build(self._package)
        await context.verifier.test_new_function(app, function, self.op)

    async def commit(self) -> None:
        app, parts = self.app, self._context.parts
        route, schedule = await gather_all(
            parts.create_trigger(app, route_of(app), self._owner),
            parts.create_trigger(app, schedule_of(app), self._owner),
        )
        if route:
            await self._context.routes.confirm_claim(route, self.op)
        function = await self._context.rules.end_create(self._record.function, self._package)
        self._record = AppRecord(function, route, schedule)

    async def confirm(self) -> None:
        app, context, record = self.app, self._context, self._record
        if not context.policy.waits:
            return
        await wait_for_deployment(context.fission, app, record.function, self.op)
        if record.route:
            await context.routes.wait_until_admitted(record.route, self.op)
            await context.verifier.wait_for_route(app, record, self.op)
        if builds.status_of(self._package) not in builds.SERVING:
            # By now Fission has usually declared it deployable, which saves a write.
            package = await self._cluster.get(apis.PACKAGE, app.namespace, record.current.package)
            await context.parts.builds.wait(app.title, package, self.op)

    def clean_up_steps(self) -> list[Step]:
        return [self._context.removal.step_to_delete_trials(self.app, self.op.owner)] if self.app.checks else []

    async def what_is_serving(self) -> str:
        record = await self._context.reader.find(self.app.namespace, self.app.name)
        if record is None or is_terminating(record.function) or ownership.holder_of(record.function) != self.op.owner:
            return "Nothing was deployed."
        if record.route or record.schedule:
            return "The new code could not be removed, and is serving."
        return "The new code could not be removed, but no trigger leads to it."

    def unfinished_state(self) -> App | None:
        return self._context.rules.unfinished(self.app.model_copy(update={"owner": self._owner}))

    async def _first_package(self, plan: PackagePlan) -> tuple[Revision, Json]:
        """Create the first Package. Its name is fixed, so only one of two concurrent creates gets past this."""
        app, parts = self.app, self._context.parts
        try:
            return await parts.create_package(app, plan, self._owner, self.op, self._storage)
        except AlreadyExists:
            existing = await self._cluster.find(apis.PACKAGE, app.namespace, plan.revision.package)
            if existing is None:
                raise
        if ownership.holder_of(existing) == self.op.owner:  # Left by a run that was killed.
            await parts.builds.discard(existing)
            return await parts.create_package(app, plan, self._owner, self.op, self._storage)
        if function := await self._cluster.find(apis.FUNCTION, app.namespace, app.name):
            raise name_taken_error(app, function, self.op)
        raise AlreadyExists(
            f"it needs the name of Package {plan.revision.package}, which "
            f"{ownership.describe_holder(existing)}. Choose another name, or wait if it is just being made or deleted.",
            subject=app.title,
        )

    async def _secret(self) -> str | None:
        app, parts = self.app, self._context.parts
        if not app.env_vars:
            return app.env_secret
        name = stored.secret_name(app.name)
        try:
            await parts.create_secret(app, name, self._owner)
        except AlreadyExists:
            existing = await self._cluster.find(apis.SECRET, app.namespace, name)
            if existing is not None and ownership.holder_of(existing) == self.op.owner:
                await remove(self._context.fission, apis.SECRET, existing)
            else:
                name = with_random_suffix(name, app.name)
            await parts.create_secret(app, name, self._owner)
        return name

    async def _function(self, plan: PackagePlan, revision: Revision) -> Json:
        app, context = self.app, self._context
        secret = await self._secret()
        manifest = app.manifest(self._owner)
        revision = replace(revision, created_at=stored.now())
        set_common_metadata(manifest, app, None, revision.created_at)
        stored.point_at_revision(manifest, revision, self._package["metadata"]["resourceVersion"])
        stored.set_revisions(
            manifest, [revision.with_secret(secret if context.rules.revisions_have_variables else None)]
        )
        stored.mount_variables(manifest, secret, app.language is not None)
        context.rules.begin_create(manifest)
        keeping = context.parts.keep_environment(app.namespace, revision, plan.content.builds)
        if app.executor != "poolmgr":  # Fission makes its Deployment at once, and needs the Environment for that.
            await keeping
            return await self._insert(manifest)
        function: Json = (await gather_all(self._insert(manifest), keeping))[0]
        return function

    async def _insert(self, manifest: Json) -> Json:
        try:
            return await create_function(self._context.fission, manifest, self.op)
        except AlreadyExists:
            live = await self._cluster.find(apis.FUNCTION, self.app.namespace, self.app.name)
            raise name_taken_error(self.app, live or {}, self.op) from None
