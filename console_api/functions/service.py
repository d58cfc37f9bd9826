"""Changes a tenant's functions."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

from console_api.audit.service import AuditLog
from console_api.functions import convert, schemas
from console_api.functions.failures import Deploy
from console_api.functions.fields import DEFAULT_METHODS
from console_api.functions.file_changes import apply_changes, code_arguments, tree_of, warnings_about
from console_api.functions.reader import FunctionReader
from console_api.functions.redaction import has_values_in_spec
from console_api.functions.repeats import Repeats, Wanted
from console_api.functions.schemas import CreatedFunction, FunctionSummary
from console_api.functions.settings import FunctionSettings
from console_api.functions.single_pod import single_pod_arguments
from console_api.functions.uploads import saved_zip
from console_api.gateway.trigger_route import Route, claim_annotation, trigger_path
from console_api.shared.errors import ALREADY_MADE, ApiError
from console_api.shared.limits import TenantSemaphore
from console_api.usage.recorder import UsageRecorder
from console_api.usage.rows import Change
from pulumi_fission.core import ownership, packaging
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.apps.environments import SHARED
from pulumi_fission.core.cluster.apis import ENVIRONMENT
from pulumi_fission.core.errors import InvalidInput, NotFound, Stale
from pulumi_fission.core.export import export_project
from pulumi_fission.core.metadata import labels_of
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.values import Values

Reply = TypeVar("Reply", bound=schemas.WithWarnings)

_DEFAULT_METHODS = list(DEFAULT_METHODS)

log = logging.getLogger(__name__)


@dataclass
class FunctionService(FunctionReader):
    """Creates, changes and deletes one tenant's functions, for one request.

    Each change is one call to core's Apps, and one entry in the audit log.
    """

    deploy_slots: TenantSemaphore
    settings: FunctionSettings
    usage: UsageRecorder
    audit: AuditLog
    repeats: Repeats
    has_hung_up: Callable[[], Awaitable[bool]]
    if_match: str | None = None
    """The request's If-Match header, which a change or a delete must satisfy."""
    _warnings: list[str] = field(init=False, default_factory=list)
    """What core has said about the code that this request deploys."""

    async def create(self, request: schemas.NewFunctionFromCode | schemas.NewFunctionFromArchive) -> CreatedFunction:
        arguments: Values = {
            "name": request.name,
            "namespace": self.namespace,
            "entrypoint": request.entrypoint,
            "timeout": request.timeout or 0,
            "expires_at": _from_now(request.ttl),
            **_without_none(methods=request.methods or None),
            **request.route_arguments(),
            **request.deploy_arguments(),
            **self._route_arguments(request.route or f"/{request.name}"),
            **await self._runtime_arguments(request.language, request.environment),
            **await single_pod_arguments(self.settings, self.fission.installation),
        }
        wanted = await asyncio.to_thread(Wanted.by_create, self.namespace, request)
        if isinstance(request, schemas.NewFunctionFromArchive):
            async with self.deploy_slots.slot(self.namespace), saved_zip(request.archive) as (path, filename):
                if not request.language and not request.environment:
                    arguments["language"] = await asyncio.to_thread(_language_of_zip, path)
                return await self._create(wanted, arguments | {"archive": str(path)}, filename)
        elif request.files:
            async with self.deploy_slots.slot(self.namespace):
                tree = await asyncio.to_thread(tree_of, request.files)
                if not request.language and not request.environment:
                    arguments["language"] = await asyncio.to_thread(_language_of, tree, "The code's")
                self._warnings += warnings_about(file.path for file in request.files)
                language = packaging.language(arguments["language"]) if arguments["language"] else None
                async with code_arguments(tree, language) as code:
                    arguments |= code | {"env_vars": request.env_vars or None}
                    return await self._create(wanted, arguments, _edited_zip_name(request.name, code))
        else:
            arguments |= {"code": request.code, "deps": request.deps or None, "env_vars": request.env_vars or None}
            return await self._create(wanted, arguments)

    async def clone(self, name: str, copy: schemas.CloneRequest) -> CreatedFunction:
        original = await self.record(name)
        changes = {"name": copy.new_name, "methods": original.methods or _DEFAULT_METHODS}
        changes |= self._route_arguments(copy.route or f"/{copy.new_name}")
        changes |= await single_pod_arguments(self.settings, self.fission.installation, original.function)
        async with self.deploy_slots.slot(self.namespace), self._explained({}, original, is_new=True):
            clone = partial(self.apps.clone, original, changes)
            return await self._create_once(Wanted.by_clone(original, copy), "clone", {"from": name}, clone)

    async def set_code(self, name: str, change: schemas.CodeChange) -> FunctionSummary:
        record = await self.record(name)
        self._require_changeable(record)  # Before any work on the code.
        deps = change.deps
        if deps is None and record.language:
            with suppress(InvalidInput, NotFound):  # A function whose old code is lost can still get new code.
                deps = (await self._source(record, record.current)).deps
        changes = {"code": change.code, "deps": deps or None} | _without_none(timeout=change.timeout)
        return await self._edit(record, changes | change.deploy_arguments(), "code")

    async def set_archive(self, name: str, change: schemas.ArchiveChange) -> FunctionSummary:
        record = await self.record(name)
        self._require_changeable(record)  # Before any work on the code.
        async with self.deploy_slots.slot(self.namespace), saved_zip(change.archive) as (path, filename):
            changes = _without_none(archive=str(path), entrypoint=change.entrypoint, timeout=change.timeout)
            return await self._edit(record, changes | change.deploy_arguments(), "archive", filename)

    async def set_files(self, name: str, change: schemas.FilesChange) -> FunctionSummary:
        record = await self.record(name)
        self._require_changeable(record)  # Before any work on the code.
        async with self.deploy_slots.slot(self.namespace):
            base = await self._project(record, change.base_revision)
            tree = await asyncio.to_thread(apply_changes, base.tree, change.changes)
            self._warnings += warnings_about(each.path for each in change.changes if not each.delete)
            if change.entrypoint is None:
                entrypoint = await asyncio.to_thread(base.entrypoint_after, tree, change.changes, self._warnings.append)
            else:
                entrypoint = change.entrypoint.strip() or None
            route = Route.of(record.route) if record.route else None
            if route and not route.is_prefix and await asyncio.to_thread(base.becomes_application, tree, entrypoint):
                self._warnings.append(
                    f"The function is now a web application, and its route serves only {route.route}. "
                    "Change the route to serve every path beneath it, and the methods that the application takes."
                )
            changes = _without_none(timeout=change.timeout) | change.deploy_arguments() | {"entrypoint": entrypoint}
            async with code_arguments(tree, base.language, is_bare=base.is_bare) as code:
                # The other files come from this record, so a deploy that lands meanwhile would be undone in silence.
                self.if_match = record.etag
                return await self._edit(record, changes | code, "files", _edited_zip_name(name, code))

    async def set_timeout(self, name: str, seconds: int | None) -> FunctionSummary:
        return await self._edit(await self.record(name), {"timeout": seconds or 0}, "timeout")

    async def set_ttl(self, name: str, ttl: timedelta | None) -> FunctionSummary:
        return await self._edit(await self.record(name), {"expires_at": _from_now(ttl)}, "ttl")

    async def set_variables(self, name: str, change: schemas.Variables) -> FunctionSummary:
        changes = {"env_vars": change.env_vars} | change.deploy_arguments()
        return await self._edit(await self.record(name), changes, "variables")

    async def set_route(self, name: str, change: schemas.RouteChange) -> FunctionSummary:
        record = await self.record(name)
        changes = _without_none(methods=change.methods) | change.route_arguments()
        if record.route is None:
            changes = {"methods": _DEFAULT_METHODS} | changes | self._route_arguments(change.route or f"/{name}")
        elif change.route not in (None, Route.of(record.route).route):
            changes |= self._route_arguments(str(change.route))
        return await self._edit(record, changes, "route")

    async def roll_back(self, name: str, number: int) -> FunctionSummary:
        record = await self.record(name)
        expected = self._require_changeable(record)
        op = self._operation("rollback", name, {"revision": number})
        async with self._explained({}, record, number=number):
            record = await self.apps.rollback(record, number, op, expected=expected)
        self.usage.record_change(self.namespace, name, "update")
        return self._summary_with_etag(record)

    async def delete(self, name: str) -> None:
        # Not `record`: a delete that was cut short can be asked for again.
        record = await self.apps.get(self.namespace, name)
        op = self._operation("delete", name, {"reason": "unfinished"} if record.phase == "deleting" else {})
        await self.apps.delete(record, op, expected=self._require_changeable(record))
        self.usage.record_change(self.namespace, name, "delete")

    async def export(self) -> packaging.Archive:
        """Zip a Pulumi project that adopts the tenant's functions."""
        async with self.read_slots.slot(self.namespace):
            for record in () if self.tenant.can_edit else await self.apps.list(self.namespace):
                if has_values_in_spec(record.function):
                    detail = f"Function {record.name} has variables' values in its spec, so only an editor can export."
                    raise ApiError(403, "forbidden", detail)
            project = await export_project(self.fission, self.namespace, apps_only=True)
            archive = await asyncio.to_thread(project.archive)
        self.audit.record(self.namespace, self.tenant.user, "namespace.export", self.namespace)
        return archive

    def _require_changeable(self, record: AppRecord) -> str | None:
        """Refuse a function that Pulumi owns or that fails If-Match.

        Returns the etag that the write must still find, if any.
        """
        if record.owned_by_pulumi:
            holder = ownership.describe_holder(record.function)
            raise ApiError(409, "read_only", f"Function {record.name} {holder}. Change it with Pulumi, or clone it.")
        if self.if_match is None or self.if_match.strip() in ("", "*"):
            return None
        # A proxy that compresses replies makes the tag weak.
        if record.etag not in re.findall(r"[0-9a-f]+", self.if_match):
            raise Stale(f"Function {record.name} was changed by someone else in the meantime. Look at it again.")
        return record.etag

    async def _create(self, wanted: Wanted, arguments: Values, filename: str | None = None) -> CreatedFunction:
        language = packaging.language(arguments["language"]).name if arguments["language"] else None
        create = partial(self.apps.create, arguments, filename=filename)
        async with self._explained(arguments, None, is_new=True):
            return await self._create_once(wanted, "create", {"language": language}, create)

    def _explained(
        self, arguments: Values, record: AppRecord | None, *, number: int | None = None, is_new: bool = False
    ) -> AbstractAsyncContextManager[None]:
        return Deploy(self.apps, arguments, record, number, is_new).explained()

    async def _edit(
        self, record: AppRecord, changes: Values, what: str, filename: str | None = None
    ) -> FunctionSummary:
        expected = self._require_changeable(record)
        if what in ("code", "archive", "files"):  # New code replaces the function's pods anyway.
            changes = changes | await single_pod_arguments(self.settings, self.fission.installation, record.function)
        op = self._operation("update", record.name, {"changed": what})
        async with self._explained(changes, record):
            record = await self.apps.edit(record, changes, op, expected=expected, filename=filename)
        self.usage.record_change(self.namespace, record.name, "update")
        await self.gateway_cache.wait_for_change(record.function, Route.of(record.route) if record.route else None)
        return self._with_warnings(self._summary_with_etag(record))

    async def _create_once(
        self, wanted: Wanted, change: Change, detail: Values, create: Callable[[Operation], Awaitable[AppRecord]]
    ) -> CreatedFunction:
        record, is_repeat = await self.repeats.create_once(
            wanted, lambda holder: create(self._operation(change, wanted.name, detail, holder)), self.has_hung_up
        )
        if is_repeat:
            self.response_headers[ALREADY_MADE] = "true"
        else:
            self.usage.record_change(self.namespace, record.name, change)
        route = Route.of(record.route or {})
        await self.gateway_cache.wait_for_change(record.function, route)
        return self._with_warnings(convert.to_created(record, route, self.base_url))

    def _with_warnings(self, reply: Reply) -> Reply:
        return reply.model_copy(update={"warnings": list(dict.fromkeys(self._warnings))})

    async def _runtime_arguments(self, language: str | None, environment: str | None) -> Values:
        """Choose the App's language and Environment.

        An Environment with one of Fission's images implies its language, and so the adapter.
        """
        found = environment and await self.fission.cluster.find(ENVIRONMENT, self.namespace, environment)
        if not found:
            return {"language": language, "environment": environment}
        known = packaging.language_of_image(found["spec"]["runtime"]["image"])
        if language and known and packaging.language(language) is not known:
            raise InvalidInput(f"Environment {environment} runs {known.name}, not {language}. Give only one of them.")
        if not language and known and (found["spec"]["version"] == 1) == (known.environment_version == 1):
            language = known.name
        return {"language": language, "environment": None if SHARED in labels_of(found) else environment}

    def _route_arguments(self, route: str) -> Values:
        path = trigger_path(self.namespace, route)
        return {"route": path, "annotations": claim_annotation(path)}

    def _operation(self, verb: str, name: str, detail: Values, holder: str | None = None) -> Operation:
        """The change is audited as it takes effect, since the request may still fail or be stopped after that."""
        return Operation(
            holder or ownership.console_holder(),
            self.settings.build_timeout.total_seconds(),
            warn=log.warning,
            advise=self._warnings.append,
            on_effect=partial(self.audit.record, self.namespace, self.tenant.user, f"function.{verb}", name, detail),
        )


def _without_none(**values: object) -> Values:
    return {name: value for name, value in values.items() if value is not None}


def _from_now(ttl: timedelta | None) -> str | None:
    return (datetime.now(UTC) + ttl).isoformat() if ttl else None


def _edited_zip_name(name: str, code: Values) -> str | None:
    return f"{name}.zip" if "archive" in code else None


def _language_of_zip(path: Path) -> str:
    return _language_of(packaging.Tree.from_zip(path, verify=False), "The zip's")


def _language_of(tree: packaging.Tree, whose: str) -> str:
    language = packaging.detect_language(tree)
    if language is None:
        raise InvalidInput(f"{whose} language is not clear from its files. Give a language, or an environment.")
    return language.name
