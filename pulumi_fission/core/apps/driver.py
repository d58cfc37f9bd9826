"""Connects the kind App to the lifecycle."""

import asyncio
from contextlib import suppress

from pulumi_fission.core import go_console, ownership, packaging
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.environments import shared_name
from pulumi_fission.core.apps.parts import AppCode, route_of
from pulumi_fission.core.apps.reader import app_from_record
from pulumi_fission.core.apps.record import APP, AppRecord
from pulumi_fission.core.apps.service import Apps, usable_entrypoint
from pulumi_fission.core.apps.time_limit import LimitSecret, has_time_limit, limit_for
from pulumi_fission.core.apps.transaction import try_each
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers import builds, ruby_routes
from pulumi_fission.core.drivers.driver import (
    Driver,
    ReadResult,
    name_taken_error,
    require_owned,
    require_watched,
    skips_delete,
)
from pulumi_fission.core.drivers.functions import warn_if_selector_changes
from pulumi_fission.core.drivers.objects import adopt_with
from pulumi_fission.core.drivers.routes import Routes
from pulumi_fission.core.drivers.urls import url_of
from pulumi_fission.core.errors import (
    FissionError,
    Incomplete,
    InvalidInput,
    NotFound,
    StorageError,
    Unreachable,
    if_permitted,
)
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.kinds.code import MAX_INLINE_BYTES, Source
from pulumi_fission.core.metadata import labels_of
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation


class AppDriver(Driver[App]):
    """The driver of App: it turns the lifecycle's calls into those of `Apps`, and the results into state."""

    def __init__(self, fission: Fission, routes: Routes) -> None:
        self._fission = fission
        self._apps = Apps(fission, routes=routes)

    async def create(self, resource: App, op: Operation) -> App:
        await require_watched(self._fission, resource)
        function = await self._fission.cluster.find(apis.FUNCTION, resource.namespace, resource.name)
        record = await self._apps.find(resource.namespace, resource.name) if function else None
        if record is not None and record.phase == "deleting":
            await self._apps.delete(record, op)
            record = None
        if record is not None and ownership.holder_of(record.function) != op.owner:
            raise name_taken_error(resource, record.function, op)
        code = await _code_of(resource)
        if record is None:
            return await self._state(resource, await self._apps.make(resource, code, op), op)
        # An earlier run made it, and was stopped before it could say so.
        seen = app_from_record(record)
        seen.labels = seen.annotations = seen.spec_overrides = None
        update = self._apps.change(record, seen, resource, op, owner=ownership.new_annotation(op.owner))
        try:
            return await self._state(resource, await update.run(code, resumes=True), op)
        except Incomplete:
            raise
        except FissionError as error:  # Pulumi must know of it, or a destroy would leave it behind.
            state = resource.model_copy(
                update={"owner": ownership.annotation_of(record.function), "source_digest": None}
            )
            raise Incomplete("", resource.id, state.values()).copy_message(error) from error

    async def update(self, old: App, new: App, op: Operation) -> App:
        record = await self._apps.find(new.namespace, new.name)
        if record is None or record.phase == "deleting":
            return await self.create(new, op)
        require_owned(old, record.function, op)
        if resumes := old.source_digest is None:  # An earlier run may have left part of its change.
            seen = (await self._observe(record, old.model_copy(update={"archive_digest": None}))).resource
            old = seen.model_copy(update={"language": old.language, "entrypoint": old.entrypoint})
        warn_if_selector_changes(record.function, old, new, op)
        if ownership.holder_of(record.function) is None:
            await self._set_owner(record, old.owner or ownership.new_annotation(op.owner))
            record = await self._apps.get(new.namespace, new.name)
        if old.env_secret and old.env_secret != new.env_secret:
            await self._pass_secret_to_other_app(record)
        code = None if new.ignores_code(old, op.ignore) else await _code_of(new)
        state = await self._state(new, await self._apps.change(record, old, new, op).run(code, resumes=resumes), op)
        if state.package_name == old.package_name:
            state.archive_digest = state.archive_digest or old.archive_digest
            state.source_digest = state.source_digest or old.source_digest
        return state

    async def delete(self, old: App, op: Operation) -> None:
        record = await self._apps.find(old.namespace, old.name)
        if record is None:  # Its parts may have outlived it.
            environment = old.environment_name or shared_name(old.language or "")
            steps = self._apps.removal.steps_to_undo_create(
                old, environment, ownership.holder_in(old.owner) or op.owner
            )
            if failures := await try_each(steps):
                raise failures[0]
        elif not skips_delete(old, record.function, op):
            if old.env_secret:
                await self._pass_secret_to_other_app(record)
            await self._apps.delete(record, op)

    async def read(self, namespace: str, name: str, old: App | None) -> ReadResult[App] | None:
        record = await self._apps.find(namespace, name)
        if record is None or record.phase == "deleting":
            return None
        seen = await self._observe(record, old)
        if old and record.owned_by_pulumi and (unused := await self._apps.removal.unused_parts(record, record)):
            names = ", ".join(f"{api.kind} {part['metadata']['name']}" for api, part in unused)
            seen.warnings.append(f"{record.title}: an earlier run left {names}. The next deploy removes that.")
            seen.resource.source_digest = None
        return seen

    async def adopt(self, namespace: str, name: str, op: Operation) -> ReadResult[App] | None:
        record = await self._apps.find(namespace, name)
        if record is None or record.phase == "deleting":
            return None
        seen = await self._observe(record, None)
        await adopt_with(seen, op, lambda owner: self._set_owner(record, owner))
        return seen

    async def _set_owner(self, record: AppRecord, owner: str) -> None:
        cluster, selector = self._fission.cluster, f"{APP}={record.name}"
        parts = [(apis.HTTP_TRIGGER, record.route), (apis.TIME_TRIGGER, record.schedule)]
        for api in (apis.PACKAGE, apis.SECRET):
            listed = await if_permitted(cluster.list(api, record.namespace, selector, metadata_only=True))
            parts += [(api, part) for part in listed or [] if record.owns(part)]
        annotated = {"annotations": {ownership.OWNER: owner}}
        labelled = annotated | {"labels": {APP: record.name}}
        # The Function first: from then on the console leaves the App alone.
        change = labelled if stored.can_change_labels(record.function) else annotated
        await cluster.patch(apis.FUNCTION, record.namespace, record.name, {"metadata": change})
        for api, part in parts:
            if part is not None:
                await cluster.patch(api, record.namespace, part["metadata"]["name"], {"metadata": labelled})

    async def _pass_secret_to_other_app(self, record: AppRecord) -> None:
        """Before an App lets go of its Secret, relabel that for another App that uses it, if there is one.

        An imported App owns its Secret. But the program names that Secret, and may name it for another App too.
        """
        if record.secret is None:
            return
        cluster, namespace = self._fission.cluster, record.namespace
        secret = await if_permitted(cluster.find(apis.SECRET, namespace, record.secret))
        if secret is None or labels_of(secret).get(APP) != record.name:
            return
        for other_app in map(AppRecord, await cluster.list(apis.FUNCTION, namespace)):
            if other_app.secret == record.secret and other_app.name != record.name and other_app.phase != "deleting":
                change = {
                    "labels": {APP: other_app.name},
                    "annotations": {ownership.OWNER: ownership.annotation_of(other_app.function)},
                }
                await cluster.patch(apis.SECRET, namespace, record.secret, {"metadata": change})
                return

    async def _state(self, app: App, record: AppRecord, op: Operation) -> App:
        revision, url = record.current, None
        try:
            url = await url_of(self._fission, record.route)
            for warning in await self._route_warnings(app, record):
                op.warn(warning)
        except FissionError as error:  # The change has taken effect, so it must not be reported as failed.
            step = op.next_step(NextStep.READ_AGAIN)
            op.warn(f"{app.title} is deployed, but its url could not be read; {step} {error}")
        outputs = {
            "uid": record.function["metadata"]["uid"],
            "owner": ownership.annotation_of(record.function),
            "url": url,
            "revision": str(revision.number),
            "package_name": revision.package,
            "environment_name": revision.environment,
            "adapter_version": revision.adapter_version,
            "archive_digest": revision.archive,
            "source_digest": revision.digest or app.source_digest,
        }
        return app.model_copy(update=outputs)

    async def _route_warnings(self, app: App, record: AppRecord) -> list[str]:
        """Warnings of open specialize paths that only the cluster, and not the arguments, can show."""
        route = route_of(app)
        if route is None or record.current.adapter_version or app.language == "php":
            return []
        if app.must_block_specialize:
            return [app.specialize_warning()]
        return [app.specialize_warning("Ruby")] if await ruby_routes.is_open_without_post(self._fission, route) else []

    async def _observe(self, record: AppRecord, old: App | None) -> ReadResult[App]:
        if not record.current.package:
            raise InvalidInput(f"{record.title} runs no Package. Import it as fission:index:Function.")
        seen = ReadResult(app_from_record(record, old))
        app, package = seen.resource, await self._apps.package(record)
        app.url = await url_of(self._fission, record.route)
        archive_id = builds.identity(builds.given_archive(package)) if package else None
        if old is not None and archive_id is not None and archive_id == old.archive_digest:
            app.take_code_of(old)
            if record.current.digest is None:
                app.language, app.entrypoint = old.language, old.entrypoint
        else:
            await self._read_code(seen, record, package)
        app.archive_digest = archive_id
        if app.needs_exact_route and at(record.route, "spec.prefix"):
            app.adapter_version = None  # So the next deploy updates it, which also replaces the prefix.
        seen.warnings += await self._route_warnings(app, record) + _time_limit_warnings(record)
        if package:
            seen.warnings += await self._fission.archives.access_warnings(builds.given_archive(package), record.title)
        if old is None:
            seen.warnings += _import_warnings(record)
            return seen
        if package is None or builds.status_of(package) == "failed":
            app.source_digest = None
        elif record.current.shares_environment and not await self._fission.cluster.find(
            apis.ENVIRONMENT, record.namespace, record.current.environment
        ):
            seen.warnings.append(f"{record.title}: its Environment is gone. The next deploy of it makes that again.")
            app.source_digest = None
        if old.env_vars and record.secret and not old.env_secret:
            app.env_vars, app.env_secret = await self._apps.variables(record), None
        return seen

    async def _read_code(self, seen: ReadResult[App], record: AppRecord, package: Json | None) -> None:
        app = seen.resource
        try:
            source = await self._apps.source(record, package=package)
        except (InvalidInput, NotFound, StorageError, Unreachable) as error:
            seen.warnings.append(f"{record.title}: its code could not be read. {error}")
            app.source_digest = builds.identity(builds.given_archive(package)) if package else None
            return
        await asyncio.to_thread(_describe_code, app, source)


async def _code_of(app: App) -> AppCode | None:
    return await asyncio.to_thread(AppCode.of, app) if app.code is None else AppCode.of(app)


def _describe_code(app: App, source: Source) -> None:
    """Fill in the App's code fields. Code that cannot be given inline is left out, which keeps the cluster's."""
    app.source_digest, app.files = source.digest, source.files
    app.entrypoint = usable_entrypoint(app, AppCode(source))
    if source.tree is not None and app.language:
        with suppress(InvalidInput):
            language = packaging.language(app.language)
            entry = language.entry(source.tree, app.entrypoint)
            app.application = language.spell(entry) if entry.is_application else None
    if source.tree is None:
        app.code = (source.text() or (None, None))[1]
    elif app.language and source.tree.size <= MAX_INLINE_BYTES:
        app.code, app.deps = packaging.language(app.language).code_of(source.tree) or (None, None)


def _time_limit_warnings(record: AppRecord) -> list[str]:
    """A warning if another tool has raised the timeout, which the adapter does not learn."""
    revision, secret = record.current, LimitSecret.of(record.function)
    seconds = secret.seconds if secret else revision.time_limit
    is_limited = seconds and has_time_limit(revision.language, revision.adapter_version)
    if not is_limited or 0 < limit_for(record.function["spec"]) <= seconds:
        return []
    return [
        f"{record.title}: its timeout was raised by another tool, so its adapter still ends calls after {seconds} s. "
        "Deploy any change of the App to correct that."
    ]


def _import_warnings(record: AppRecord) -> list[str]:
    warnings = []
    if record.expires_at is not None:
        warnings.append(
            f"{record.title} expires at {record.annotations[stored.EXPIRES_AT]}, when the console will delete it. "
            "Remove expires_at and deploy it to keep it."
        )
    if record.secret is None and go_console.variables(record.function):
        warnings.append(f"{record.title} has variables in an annotation, which its handler cannot see. Give env_vars.")
    return warnings
