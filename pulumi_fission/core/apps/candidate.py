"""Chooses the revision that an App will serve after an update, and makes the Package and Secret that it needs.

Code and variables that a kept revision has are used again, so that going back needs no build.

A pod must know its revision's number. A new Package has it in its adapter. A revision that reuses a Package has it in
its new Secret, under a key that only that Package's adapter reads.
"""

from dataclasses import dataclass, replace
from functools import partial

from pulumi_fission.core import packaging, specialize
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.context import AppContext
from pulumi_fission.core.apps.environments import shared_name
from pulumi_fission.core.apps.parts import AppCode, PackagePlan, route_with_variables, with_random_suffix
from pulumi_fission.core.apps.reader import variables_in
from pulumi_fission.core.apps.record import APP, AppRecord, Revision
from pulumi_fission.core.apps.storage_claim import NewPackage, StorageClaim
from pulumi_fission.core.apps.time_limit import LimitSecret
from pulumi_fission.core.apps.transaction import Step, Transaction
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.errors import BuildFailed, Forbidden, NotFound
from pulumi_fission.core.kinds import App
from pulumi_fission.core.metadata import labels_of


@dataclass(frozen=True)
class Candidate:
    """The revision, Package and Secret that the Function will serve if the update succeeds."""

    secret: str | None
    revision: Revision | None = None
    """None when it keeps the one that it has."""
    package: Json | None = None
    is_new: bool = False
    """Whether the revision is not yet among the App's."""
    storage: StorageClaim | None = None
    """The room that its new Package took."""


class CandidateBuilder:
    """Makes the Candidate of one update, and registers how to undo what it creates."""

    def __init__(self, context: AppContext, change: Transaction, record: AppRecord, old: App, owner: str) -> None:
        self._context, self._parts, self._cluster = context, context.parts, context.fission.cluster
        self._change, self._app, self._op = change, change.app, change.op
        self._record, self._old, self._owner = record, old, owner
        self._next_number = max(revision.number for revision in record.revisions) + 1

    async def for_revision(self, revision: Revision) -> Candidate:
        package = await self._context.reader.package(self._record, revision)
        if package is None:
            raise NotFound(
                f"the Package of revision {revision.number} is gone. Choose another.", subject=self._app.title
            )
        await self._parts.keep_environment(self._app.namespace, revision, False)
        brings_variables = self._context.rules.revisions_have_variables and revision != self._record.current
        secret = revision.secret if brings_variables else self._record.secret
        return Candidate(secret, revision, await self._parts.builds.wait(self._app.title, package, self._op))

    async def for_arguments(self, code: AppCode | None) -> Candidate:
        """With no `code`, the deployed code stays, unless the arguments call for a new Package of it."""
        record = self._record
        await self._parts.require_variables_can_reach(self._app)
        has_new_variables = await self._has_new_variables()
        package = await self._context.reader.package(record)
        is_deployed = await self._is_deployed(code, package, has_new_variables)
        if is_deployed and not has_new_variables:
            return Candidate(record.secret, package=package)
        if is_deployed and not (package and self._context.rules.revisions_have_variables and self._is_intact(package)):
            return Candidate(await self._new_secret(), package=package)
        if self._context.rules.revisions_have_variables:
            kept = (record.current, package) if is_deployed and package else await self._kept_code(code)
            if kept and (candidate := await self._with_variables(*kept)):
                return candidate
        secret = await self._new_secret() if has_new_variables else record.secret
        return await self.packaged_anew(code, secret, package)

    async def packaged_anew(self, code: AppCode | None, secret: str | None, package: Json | None) -> Candidate:
        """A new revision of `code`, or else of the code in the serving `package`."""
        if code is None:
            source = await self._context.reader.source(self._record, package=package)
            code = AppCode(source, self._record.current.source_type, self._record.current.filename)
        return await self._with_new_package(code, secret)

    async def new_limit_secret(self, seconds: int) -> LimitSecret:
        app = self._app
        secret = LimitSecret(with_random_suffix(f"{app.name}-max", app.name), seconds)
        is_refused = False

        async def delete() -> None:
            if not is_refused:
                await self._delete_unless_used(apis.SECRET, secret.name)

        self._change.on_undo(Step(f"delete Secret {secret.name}", delete))
        try:
            await self._parts.create_limit_secret(app, secret, self._owner)
        except Forbidden:
            is_refused = True  # Such a Role may not look for it either.
            raise
        return secret

    async def _has_new_variables(self) -> bool:
        app, old, secret = self._app, self._old, self._record.secret
        # After a rollback the App has another revision's variables, which `old` does not show.
        is_as_stored = old.revision in (None, str(self._record.current.number)) and (secret or not app.env_vars)
        if (app.env_vars, app.env_secret) == (old.env_vars, old.env_secret) and is_as_stored:
            return False
        await self._parts.require_secret(app)
        return not await self._holds_variables(secret)

    async def _holds_variables(self, secret: str | None) -> bool:
        app = self._app
        if not (app.env_vars and secret):
            return not app.env_vars and secret == app.env_secret
        live = await self._cluster.find(apis.SECRET, app.namespace, secret)
        return live is not None and APP in labels_of(live) and variables_in(live) == app.env_vars

    async def _new_secret(self, revision: Revision | None = None) -> str | None:
        """Create a Secret for the variables. Each set of values has its own, so that a switch can be undone."""
        app = self._app
        if not app.env_vars:
            return app.env_secret
        name = with_random_suffix(stored.secret_name(app.name), app.name)
        self._delete_on_undo(apis.SECRET, name)
        await self._parts.create_secret(app, name, self._owner, revision)
        return name

    async def _kept_code(self, code: AppCode | None) -> tuple[Revision, Json] | None:
        """An earlier revision that has this code, packaged as it would be now."""
        app = self._app
        adapter = packaging.ADAPTER_VERSION if app.language else 0
        for revision in self._record.revisions:
            is_earlier = revision.package != self._record.current.package
            fits = (revision.adapter_version, revision.route) == (adapter, route_with_variables(app))
            if code and is_earlier and fits and self._has_same_inputs(revision, code):
                package = await self._context.reader.package(self._record, revision)
                is_intact = package and revision.archive == builds.identity(builds.given_archive(package))
                if package and is_intact and await self._can_serve(revision, package):
                    return revision, package
        return None

    async def _with_variables(self, revision: Revision, package: Json) -> Candidate | None:
        """The kept revision that has this Package and the App's variables, or else a new one."""
        for kept in self._record.revisions_with_secrets:
            if kept.package == revision.package and await self._holds_variables(kept.secret):
                return Candidate(kept.secret, kept, package)
        if revision.token and not self._app.env_vars:  # No Secret of ours could tell the pod its number.
            return None
        revision = replace(revision, number=self._next_number, created_at=stored.now())
        return Candidate(await self._new_secret(revision), revision, package, is_new=True)

    async def _with_new_package(self, code: AppCode, secret: str | None) -> Candidate:
        app, parts = self._app, self._parts
        plan = await parts.plan(
            app, code, with_random_suffix(stored.package_name(app.name), app.name), self._next_number
        )
        self._change.on_undo(self._context.removal.step_to_release(app.namespace, plan.revision.environment))
        self._delete_on_undo(apis.PACKAGE, plan.revision.package)
        storage = await self._claim_storage(plan)
        revision, package = await parts.create_package(app, plan, self._owner, self._op, storage)
        await parts.keep_environment(app.namespace, revision, plan.content.builds)
        package = await parts.builds.wait(app.title, package, self._op)
        if storage and plan.content.builds:
            async with self._context.rules.heartbeat(package):
                package = await storage.after_build(package)
        return Candidate(secret, revision, package, is_new=True, storage=storage)

    async def _claim_storage(self, plan: PackagePlan) -> StorageClaim | None:
        app, policy = self._app, self._context.policy
        if policy.claim_storage is None:
            return None
        kept = policy.kept_revisions or app.keep_revisions
        wanted = NewPackage(app.namespace, plan.revision.package, plan.content.builds, self._record, kept)
        return await self._change.exit_stack.enter_async_context(policy.claim_storage(wanted, self._op))

    async def _is_deployed(self, code: AppCode | None, package: Json | None, has_new_variables: bool) -> bool:
        app, old, current = self._app, self._old, self._record.current
        if self._needs_newer_adapter(has_new_variables):
            return False
        has_same_settings = all(
            getattr(app, name) == getattr(old, name) for name in ("language", "entrypoint", "environment")
        )
        if package is None:
            return code is None and has_same_settings
        if not self._is_intact(package):
            is_same_code = code is None or (old.holds(code.source.digest) and current.digest is None)
            return is_same_code and has_same_settings and not (has_new_variables and app.language)
        return self._has_same_inputs(current, code) and await self._can_serve(current, package)

    def _needs_newer_adapter(self, has_new_variables: bool) -> bool:
        app, current = self._app, self._record.current
        version, route = current.adapter_version, route_with_variables(app)
        return version > 0 and (
            (app.must_block_specialize and version < specialize.FIRST_SAFE_ADAPTER)
            or app.needs_newer_adapter(version)
            or (has_new_variables and version < packaging.FIRST_PROBE_ADAPTER)
            or bool(route and route not in (self._old.route, current.route))  # Its variables have other names.
        )

    def _has_same_inputs(self, revision: Revision, code: AppCode | None) -> bool:
        app = self._app
        wanted = (app.language, app.entrypoint, app.environment or shared_name(app.language or ""))
        is_same_code = code is None or code.source.digest == revision.digest
        return is_same_code and wanted == (revision.language, revision.entrypoint, revision.environment)

    def _is_intact(self, package: Json) -> bool:
        """Whether the Function and its Package are still what the current revision recorded.

        They are not if another tool deployed the code, or has changed it since.
        """
        current, function = self._record.current, self._record.function
        return (
            current.archive == builds.identity(builds.given_archive(package))
            and current.handler == (at(function, "spec.package.functionName") or "")
            and current.environment == at(function, "spec.environment.name")
        )

    async def _can_serve(self, revision: Revision, package: Json) -> bool:
        """Whether the Package is built.

        This makes its Environment again if that is gone, and waits for a build that a killed create left running.
        """
        is_building = builds.has_source(package) and builds.status_of(package) not in builds.SERVING
        await self._parts.keep_environment(self._app.namespace, revision, is_building)
        try:
            await self._parts.builds.wait(self._app.title, package, self._op)
        except BuildFailed:
            return False
        return True

    def _delete_on_undo(self, api: apis.Api, name: str) -> None:
        self._change.on_undo(Step(f"delete {api.kind} {name}", partial(self._delete_unless_used, api, name)))

    async def _delete_unless_used(self, api: apis.Api, name: str) -> None:
        namespace = self._app.namespace
        function = await self._cluster.find(apis.FUNCTION, namespace, self._app.name)
        if function and name in (now := AppRecord(function)).package_names | now.secret_names:
            return
        if part := await self._cluster.find(api, namespace, name):
            await self._context.removal.delete_part(api, part)
