"""Creates an App's parts: its Packages, Secrets and triggers."""

import asyncio
import base64
import secrets
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

from pulumi_fission.core import ownership, packaging, specialize
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.environments import USES, SharedEnvironments, shared_name
from pulumi_fission.core.apps.record import APP, Revision
from pulumi_fission.core.apps.storage_claim import StorageClaim
from pulumi_fission.core.apps.time_limit import LimitSecret, limit_for
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.drivers.builds import Builds, PackageContent
from pulumi_fission.core.drivers.driver import remove
from pulumi_fission.core.errors import AlreadyExists, InvalidInput, NotFound
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App, HTTPTrigger, TimeTrigger
from pulumi_fission.core.kinds.code import Source
from pulumi_fission.core.kinds.route_exposure import ROUTE_FIELDS
from pulumi_fission.core.metadata import annotate
from pulumi_fission.core.operation import Operation


@dataclass(frozen=True)
class AppCode:
    """An App's code, and how its author gave it."""

    source: Source
    source_type: str = "code"
    filename: str | None = None

    @classmethod
    def of(cls, app: App, filename: str | None = None) -> "AppCode | None":
        """The App's code, or None if it gives none. Blocks, as it may read the disk."""
        source = app.source()
        if source is None:
            return None
        filename = filename or (PurePath(app.archive).name if app.archive else None)
        return cls(source, "code" if app.code is not None else "archive", filename and filename[:255])


@dataclass(frozen=True)
class PackagePlan:
    """A new revision, and what its Package will hold. Nothing of it is in the cluster yet."""

    revision: Revision
    content: PackageContent
    build_command: str | None = None
    warnings: tuple[str, ...] = ()
    """The warnings from packaging, beyond those from reading the code."""


def with_random_suffix(stem: str, app: str) -> str:
    """`<app>-pkg` or `<app>-env` with a random end, within a name's 63 characters."""
    return f"{app[:52].rstrip('-')}{stem.removeprefix(app)}-{secrets.token_hex(3)}"


class PartFactory:
    """Packages an App's code, and creates its Package, Secret and triggers in the cluster."""

    def __init__(self, fission: Fission, environments: SharedEnvironments) -> None:
        self._fission = fission
        self._environments = environments
        self.builds = Builds(fission)

    async def plan(self, app: App, code: AppCode, package: str, number: int) -> PackagePlan:
        revision = Revision(
            number=number,
            package=package,
            environment=app.environment or shared_name(app.language or ""),
            handler=app.entrypoint or "",
            created_at=stored.now(),
            shares_environment=app.environment is None,
            language=app.language,
            entrypoint=app.entrypoint,
            digest=code.source.digest,
            source_type=code.source_type,
            filename=code.filename,
        )
        environment = await self._own_environment(app)
        source = code.source
        if app.language is None:
            warnings = await asyncio.to_thread(builds.jar_warnings, source, environment)
            if source.tree is not None and not at(environment, "spec.keeparchive"):
                source = Source.of_tree(source.tree)  # Without the folder that people zip their files in.
            content = await asyncio.to_thread(builds.content_as_given, app.title, source, environment, None)
            return PackagePlan(revision, content, warnings=warnings)
        language = packaging.language(app.language)
        tree = source.tree or language.tree_from_code((source.text() or (None, ""))[1])
        has_builder = environment is None or bool(at(environment, "spec.builder.image"))
        route = route_with_variables(app)
        revision = replace(revision, token=secrets.token_hex(16), time_limit=limit_for(app.full_spec()))
        stamp = packaging.Stamp(number, revision.key, revision.token or "", revision.time_limit)
        bundling = partial(
            language.bundle,
            tree,
            app.entrypoint,
            route=route or "",
            has_builder=has_builder,
            stamp=stamp,
            namespace=app.namespace,
        )
        bundle = bundling() if app.code is not None else await asyncio.to_thread(bundling)
        if environment is not None:
            _require_compatible(app, environment, language.environment_version, bundle.needs_build)
        revision = replace(revision, handler=bundle.entrypoint, digest=tree.digest, adapter=packaging.ADAPTER_VERSION)
        revision = replace(revision, route=None if bundle.application else route)
        warnings = tuple(warning for warning in bundle.warnings if warning not in source.warnings)
        return PackagePlan(revision, PackageContent(bundle.needs_build, bundle.archive), bundle.build_command, warnings)

    async def keep_environment(self, namespace: str, revision: Revision, builds_it: bool) -> None:
        if revision.shares_environment and revision.language:
            await self._environments.ensure(namespace, packaging.language(revision.language), builds_it)

    async def create_package(
        self, app: App, plan: PackagePlan, owner: str, op: Operation, claim: StorageClaim | None = None
    ) -> tuple[Revision, Json]:
        revision, content = plan.revision, plan.content
        for warning in plan.warnings:
            op.tell_author(f"{app.title}: {warning}")
        manifest: Json = {
            "metadata": stored.part_metadata(app.namespace, app.name, revision.package, owner),
            "spec": {"environment": app.reference(revision.environment)},
        }
        stored.set_label(manifest, USES, revision.environment)
        if plan.build_command:
            manifest["spec"]["buildcmd"] = plan.build_command
        with ExitStack() as opened:
            if claim and content.open:
                archive = opened.enter_context(await asyncio.to_thread(content.open))
                manifest["metadata"]["annotations"] |= await claim.before_upload(archive.size)
                content = replace(content, open=lambda: archive)
            if content.builds:
                await self.keep_environment(app.namespace, revision, True)
            package = await self.builds.insert(app.title, manifest, content, op)
        if claim:
            await claim.after_create()
        return replace(revision, archive=builds.identity(builds.given_archive(package))), package

    async def create_secret(self, app: App, name: str, owner: str, revision: Revision | None = None) -> Json:
        """With a `revision` that reuses a Package, the Secret also tells its adapter the number."""
        values = (app.env_vars or {}) | ({revision.key: str(revision.number)} if revision and revision.token else {})
        return await self._create_secret(app, name, owner, values)

    async def create_limit_secret(self, app: App, secret: LimitSecret, owner: str) -> None:
        await self._create_secret(app, secret.name, owner, {packaging.TIMEOUT_KEY: str(secret.seconds)})

    async def _create_secret(self, app: App, name: str, owner: str, values: dict[str, str]) -> Json:
        data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
        body = {"metadata": stored.part_metadata(app.namespace, app.name, name, owner), "data": data}
        return await self._fission.cluster.create(apis.SECRET, body)

    async def create_trigger(self, app: App, trigger: HTTPTrigger | TimeTrigger | None, owner: str) -> Json | None:
        if trigger is None:
            return None
        cluster, api = self._fission.cluster, trigger.api
        try:
            return await cluster.create(api, trigger.manifest(owner))
        except AlreadyExists:
            existing = await cluster.find(api, app.namespace, trigger.name)
        if existing is not None:
            if ownership.holder_of(existing) != ownership.holder_in(owner):
                raise AlreadyExists(
                    f"it needs the name of {api.kind} {trigger.name}, which "
                    f"{ownership.describe_holder(existing)}. Choose another name for the App, or remove that trigger.",
                    subject=app.title,
                )
            await remove(self._fission, api, existing)
        return await cluster.create(api, trigger.manifest(owner))

    async def require_variables_can_reach(self, app: App) -> None:
        needs_env_from = (app.env_vars or app.env_secret) and app.language is None
        if needs_env_from and not await self._fission.installation.has_field(apis.FUNCTION, "spec.envFrom"):
            raise InvalidInput(
                "its variables could not reach the handler, since this Fission passes none. "
                "Give it a language too, which adds an adapter.",
                subject=app.title,
            )

    async def require_secret(self, app: App) -> None:
        if app.env_secret and not await self._fission.cluster.find(apis.SECRET, app.namespace, app.env_secret):
            raise NotFound(
                f"Secret {app.env_secret} does not exist. Create it, or give env_vars instead.", subject=app.title
            )

    async def _own_environment(self, app: App) -> Json | None:
        if app.environment is None:
            return None
        environment = await self._fission.cluster.find(apis.ENVIRONMENT, app.namespace, app.environment)
        if environment is None:
            raise InvalidInput(
                f"Environment {app.environment} does not exist. Create it, or give only a language.", subject=app.title
            )
        return environment


def route_of(app: App, name: str | None = None) -> HTTPTrigger | None:
    if not app.route:
        return None
    usual = stored.exposed_route_name(app.namespace, app.name) if is_exposed(app) else stored.route_name(app.name)
    given = app.values()
    values = _trigger_values(app, name or usual) | {field: given.get(field) for field in ("methods", *ROUTE_FIELDS)}
    if not app.needs_exact_route:
        return HTTPTrigger.load(values | {"prefix" if app.match_prefix else "path": app.route})
    trigger = HTTPTrigger.load(values | {"path": app.route + specialize.OPTIONAL_SLASH})
    for outer in (trigger.ingress, trigger.route_config):
        if outer is not None and not outer.path:
            outer.path = app.route  # Only Fission's router can read the trigger's own path.
    return trigger


def is_exposed(app: App) -> bool:
    return bool(app.ingress or app.route_config)


def route_with_variables(app: App) -> str | None:
    """The route, if the adapter must be told the names of its variables."""
    has_params = app.language in ("python", "nodejs", "php", "ruby") and not app.application
    return app.route if has_params and app.route and packaging.route_settings(app.route) else None


def schedule_of(app: App) -> TimeTrigger | None:
    if not app.schedule:
        return None
    return TimeTrigger.load(_trigger_values(app, stored.schedule_name(app.name)) | {"cron": app.schedule})


def _trigger_values(app: App, name: str) -> Json:
    labels = (app.labels or {}) | {APP: app.name}
    return {
        "name": name,
        "namespace": app.namespace,
        "function": app.name,
        "labels": labels,
        "annotations": app.annotations,
    }


def set_common_metadata(function: Json, app: App, old: App | None, moment: str) -> None:
    """Set the label and annotations that every write of the Function carries."""
    if old is None or stored.can_change_labels(function):
        stored.set_label(function, APP, app.name)
    annotate(function, stored.UPDATED_AT, moment)
    if old is None or old.expires_at != app.expires_at:
        annotate(function, stored.EXPIRES_AT, app.expires_at)


def _require_compatible(app: App, environment: Json, version: int, needs_build: bool) -> None:
    if (at(environment, "spec.version") == 1) != (version == 1):
        raise InvalidInput(
            f"{app.language} needs an Environment of version {version}, unlike {app.environment}.", subject=app.title
        )
    if needs_build and not at(environment, "spec.builder.image"):
        raise InvalidInput(
            f"its code needs a build. Give Environment {app.environment} a builder_image.", subject=app.title
        )
