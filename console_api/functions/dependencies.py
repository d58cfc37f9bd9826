"""Starts the reaper and what the function routes need, and builds each request's FunctionService."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, FastAPI, Header, Request, Response

from console_api.audit.service import AuditLog
from console_api.database import Database
from console_api.functions.invoke import Invoker
from console_api.functions.logs import LogReader
from console_api.functions.policy import console_policy
from console_api.functions.reaper import Reaper
from console_api.functions.repeats import Repeats
from console_api.functions.route_claims import RouteClaims
from console_api.functions.service import FunctionService
from console_api.functions.settings import FunctionSettings
from console_api.gateway.service import Gateway
from console_api.shared.dependencies import AppScoped, ConsoleUrl
from console_api.shared.limits import TenantSemaphore
from console_api.shared.tasks import background_tasks, run_periodically
from console_api.tenants import CurrentTenant, Tenant
from console_api.tenants.storage import start_storage_quota
from console_api.usage.recorder import UsageRecorder
from pulumi_fission.core.apps import Apps
from pulumi_fission.core.fission import Fission

_READ_WAIT_SECONDS = 60

_SERVICE_FACTORY = AppScoped[Callable[[Tenant, str, Request, Response], FunctionService]]()
_LOG_READER = AppScoped[LogReader]()
_INVOKER = AppScoped[Invoker]()
LogReaderDep = Annotated[LogReader, Depends(_LOG_READER)]
InvokerDep = Annotated[Invoker, Depends(_INVOKER)]


@asynccontextmanager
async def start_functions(
    app: FastAPI,
    settings: FunctionSettings,
    fission: Fission,
    database: Database,
    gateway: Gateway,
    usage: UsageRecorder,
    audit: AuditLog,
) -> AsyncIterator[None]:
    _LOG_READER.set(app, LogReader(fission))
    _INVOKER.set(app, Invoker(fission, gateway, usage))
    storage = start_storage_quota(app, settings, fission)
    apps = Apps(fission, console_policy(settings, fission.cluster, storage), RouteClaims(fission, gateway.cache.routes))
    # Work on a whole archive takes disk and threads out of all proportion to its request.
    reads = TenantSemaphore("reads of code at once", slots=8, per_tenant=2, timeout=_READ_WAIT_SECONDS)
    # Separate, and with many slots, since a deploy keeps its slot while it waits for a build.
    build_seconds = settings.build_timeout.total_seconds()
    deploys = TenantSemaphore("zips and clones at once", slots=32, per_tenant=4, timeout=build_seconds)
    repeats = Repeats(apps, database, settings)

    def build_service(tenant: Tenant, base_url: str, request: Request, response: Response) -> FunctionService:
        return FunctionService(
            tenant,
            base_url,
            response.headers,
            fission,
            apps,
            reads,
            gateway.cache,
            deploys,
            settings,
            usage,
            audit,
            repeats,
            request.is_disconnected,
        )

    _SERVICE_FACTORY.set(app, build_service)
    reaper = Reaper(settings, fission.cluster, apps, usage, audit, storage)
    async with background_tasks(run_periodically(settings.reaper_interval, reaper.reap, "Reaping")):
        yield


async def _service(request: Request, response: Response, tenant: CurrentTenant, base: ConsoleUrl) -> FunctionService:
    return _SERVICE_FACTORY.get(request.app)(tenant, base, request, response)


FunctionsDep = Annotated[FunctionService, Depends(_service)]
_IfMatch = Annotated[str | None, Header(description="The `etag` last read. If it is no longer the function's: 412.")]


async def _service_with_if_match(functions: FunctionsDep, if_match: _IfMatch = None) -> FunctionService:
    return replace(functions, if_match=if_match)


EditorDep = Annotated[FunctionService, Depends(_service_with_if_match)]
"""The service for a route that changes or deletes a function, and so takes If-Match."""
