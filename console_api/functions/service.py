"""Changing one tenant's functions: each request becomes one call to core's Apps, and one line of the audit log."""

import asyncio
import logging
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from console_api.audit.log import AuditLog
from console_api.errors import ApiError
from console_api.functions import requests, responses, views
from console_api.functions.reading import FunctionReader
from console_api.functions.uploads import saved_zip
from console_api.gateway.route import Route, claim_annotation, trigger_path
from console_api.usage.recorder import UsageRecorder
from console_api.usage.rows import Change
from pulumi_fission.core import ownership, packaging
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.apps.environments import SHARED
from pulumi_fission.core.cluster.apis import ENVIRONMENT
from pulumi_fission.core.errors import InvalidInput, NotFound, Stale
from pulumi_fission.core.metadata import labels_of
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.values import Values

DEFAULT_METHODS = list(requests.DEFAULT_METHODS)

log = logging.getLogger(__name__)


class Functions(FunctionReader):
    async def create(
        self, wanted: requests.NewFunctionFromCode | requests.NewFunctionFromArchive
    ) -> responses.CreatedFunction:
        arguments: Values = {
            "name": wanted.name,
            "namespace": self._namespace,
            "entrypoint": wanted.entrypoint,
            "timeout": wanted.timeout or 0,
            "expires_at": _from_now(wanted.ttl),
            **_given(methods=wanted.methods or None),
            **wanted.route_arguments(),
            **wanted.deploy_arguments(),
            **self._claim(wanted.route or f"/{wanted.name}"),
            **await self._runtime(wanted.language, wanted.environment),
        }
        if isinstance(wanted, requests.NewFunctionFromCode):
            arguments |= {"code": wanted.code, "deps": wanted.deps or None, "env_vars": wanted.env_vars or None}
            record = await self._apps.create(arguments, self._operation())
        else:
            async with self._archives.deploying(self._namespace), saved_zip(wanted.archive) as (path, filename):
                if not wanted.language and not wanted.environment:
                    arguments["language"] = await asyncio.to_thread(_language_of_zip, path)
                record = await self._apps.create(
                    arguments | {"archive": str(path)}, self._operation(), filename=filename
                )
        return await self._made(record, "create", {"language": record.language})

    async def clone(self, name: str, copy: requests.CloneRequest) -> responses.CreatedFunction:
        original = await self.record(name)
        changes = {"name": copy.new_name, "methods": original.methods or DEFAULT_METHODS}
        async with self._archives.deploying(self._namespace):
            record = await self._apps.clone(
                original, changes | self._claim(copy.route or f"/{copy.new_name}"), self._operation()
            )
        return await self._made(record, "clone", {"from": name})

    async def set_code(self, name: str, change: requests.CodeChange, if_match: str | None) -> responses.FunctionSummary:
        record, expected = await self._editable(name, if_match)
        deps = change.deps
        if deps is None and record.language:
            with suppress(InvalidInput, NotFound):  # New code is also how a function that lost its old is mended.
                deps = (await self._source(record, record.current)).deps
        changes = {"code": change.code, "deps": deps or None} | _given(timeout=change.timeout)
        return await self._edit(record, changes | change.deploy_arguments(), expected, "code")

    async def set_archive(
        self, name: str, change: requests.ArchiveChange, if_match: str | None
    ) -> responses.FunctionSummary:
        record, expected = await self._editable(name, if_match)
        async with self._archives.deploying(self._namespace), saved_zip(change.archive) as (path, filename):
            changes = _given(archive=str(path), entrypoint=change.entrypoint, timeout=change.timeout)
            return await self._edit(record, changes | change.deploy_arguments(), expected, "archive", filename)

    async def set_timeout(self, name: str, seconds: int, if_match: str | None) -> responses.FunctionSummary:
        record, expected = await self._editable(name, if_match)
        return await self._edit(record, {"timeout": seconds}, expected, "timeout")

    async def set_ttl(self, name: str, ttl: timedelta | None, if_match: str | None) -> responses.FunctionSummary:
        record, expected = await self._editable(name, if_match)
        return await self._edit(record, {"expires_at": _from_now(ttl)}, expected, "ttl")

    async def set_variables(
        self, name: str, change: requests.Variables, if_match: str | None
    ) -> responses.FunctionSummary:
        record, expected = await self._editable(name, if_match)
        return await self._edit(
            record, {"env_vars": change.env_vars} | change.deploy_arguments(), expected, "variables"
        )

    async def set_route(
        self, name: str, change: requests.RouteChange, if_match: str | None
    ) -> responses.FunctionSummary:
        record, expected = await self._editable(name, if_match)
        changes = _given(methods=change.methods) | change.route_arguments()
        if record.route is None:
            changes = {"methods": DEFAULT_METHODS} | changes | self._claim(change.route or f"/{name}")
        elif change.route not in (None, Route.of(record.route).route):
            changes |= self._claim(str(change.route))
        return await self._edit(record, changes, expected, "route")

    async def roll_back(self, name: str, number: int, if_match: str | None) -> responses.FunctionSummary:
        record, expected = await self._editable(name, if_match)
        record = await self._apps.rollback(record, number, self._operation(), expected=expected)
        self._note(name, "update", {"revision": number}, action="rollback")
        return self._summary(record)

    async def delete(self, name: str, if_match: str | None) -> None:
        # Not `record`: a delete that was cut short can be asked for again.
        record = await self._apps.get(self._namespace, name)
        await self._apps.delete(record, self._operation(), expected=_permit_change(record, if_match))
        self._note(name, "delete", {})

    async def _editable(self, name: str, if_match: str | None) -> tuple[AppRecord, str | None]:
        record = await self.record(name)
        return record, _permit_change(record, if_match)

    async def _edit(
        self, record: AppRecord, changes: Values, expected: str | None, what: str, filename: str | None = None
    ) -> responses.FunctionSummary:
        record = await self._apps.edit(record, changes, self._operation(), expected=expected, filename=filename)
        self._note(record.name, "update", {"changed": what})
        await self._directory.catch_up(record.function, Route.of(record.route) if record.route else None)
        return self._summary(record).model_copy(update={"warnings": list(dict.fromkeys(self._advice))})

    async def _made(self, record: AppRecord, change: Change, detail: Values) -> responses.CreatedFunction:
        self._note(record.name, change, detail)
        route = Route.of(record.route or {})
        await self._directory.catch_up(record.function, route)
        return views.created(record, route, self._base).model_copy(
            update={"warnings": list(dict.fromkeys(self._advice))}
        )

    async def _runtime(self, language: str | None, environment: str | None) -> Values:
        """An Environment with one of Fission's images brings its language along, and so the adapter."""
        found = environment and await self._services.fission.cluster.find(ENVIRONMENT, self._namespace, environment)
        if not found:
            return {"language": language, "environment": environment}
        known = packaging.language_of_image(found["spec"]["runtime"]["image"])
        if language and known and packaging.language(language) is not known:
            raise InvalidInput(f"Environment {environment} runs {known.name}, not {language}. Give only one of them.")
        if not language and known and (found["spec"]["version"] == 1) == (known.environment_version == 1):
            language = known.name
        return {"language": language, "environment": None if SHARED in labels_of(found) else environment}

    def _claim(self, route: str) -> Values:
        path = trigger_path(self._namespace, route)
        return {"route": path, "annotations": claim_annotation(path)}

    def _operation(self) -> Operation:
        seconds = self._services.settings.build_timeout.total_seconds()
        return Operation(ownership.console_holder(), seconds, warn=log.warning, advise=self._advice.append)

    @cached_property
    def _advice(self) -> list[str]:
        """The warnings about the code that this request deploys."""
        return []

    def _note(self, name: str, change: Change, detail: Values, action: str = "") -> None:
        self._services.get(UsageRecorder).record_change(self._namespace, name, change)
        self._services.get(AuditLog).record(
            self._namespace, self._tenant.user, f"function.{action or change}", name, detail
        )


def _permit_change(record: AppRecord, if_match: str | None) -> str | None:
    """The etag that the function must still have when it is written, if any."""
    if record.owned_by_pulumi:
        detail = (
            f"Function {record.name} {ownership.describe_holder(record.function)}. Change it with Pulumi, or clone it."
        )
        raise ApiError(409, "read_only", detail)
    if if_match is None or if_match.strip() in ("", "*"):
        return None
    # A proxy that compresses replies makes the tag weak.
    if record.etag not in re.findall(r"[0-9a-f]+", if_match):
        raise Stale(f"Function {record.name} was changed by someone else in the meantime. Look at it again.")
    return record.etag


def _given(**values: object) -> Values:
    return {name: value for name, value in values.items() if value is not None}


def _from_now(ttl: timedelta | None) -> str | None:
    return (datetime.now(UTC) + ttl).isoformat() if ttl else None


def _language_of_zip(path: Path) -> str:
    language = packaging.detect_language(packaging.Tree.from_zip(path, verify=False))
    if language is None:
        raise InvalidInput("The zip's language is not clear from its files. Give a language, or an environment.")
    return language.name
