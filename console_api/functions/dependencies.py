"""Starts the reaper and what the function routes need, and builds each request's FunctionService."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, Request

from console_api.audit.service import AuditLog
from console_api.functions.archive_slots import ArchiveSlots
from console_api.functions.invoke import Invoker
from console_api.functions.logs import LogReader
from console_api.functions.policy import console_policy
from console_api.functions.reaper import Reaper
from console_api.functions.service import FunctionService
from console_api.functions.settings import FunctionSettings
from console_api.gateway.service import Gateway
from console_api.shared.dependencies import AppScoped, ConsoleUrl
from console_api.shared.tasks import background_tasks, run_periodically
from console_api.tenants import CurrentTenant, Tenant
from console_api.usage.recorder import UsageRecorder
from pulumi_fission.core.apps import Apps
from pulumi_fission.core.fission import Fission

_SERVICE_FACTORY = AppScoped[Callable[[Tenant, str], FunctionService]]()
_LOG_READER = AppScoped[LogReader]()
_INVOKER = AppScoped[Invoker]()
LogReaderDep = Annotated[LogReader, Depends(_LOG_READER)]
InvokerDep = Annotated[Invoker, Depends(_INVOKER)]


@asynccontextmanager
async def start_functions(
    app: FastAPI, settings: FunctionSettings, fission: Fission, gateway: Gateway, usage: UsageRecorder, audit: AuditLog
) -> AsyncIterator[None]:
    _LOG_READER.set(app, LogReader(fission))
    _INVOKER.set(app, Invoker(fission, gateway, usage))
    slots = ArchiveSlots(settings)
    apps = Apps(fission, console_policy(settings, fission.cluster))

    def build_service(tenant: Tenant, base_url: str) -> FunctionService:
        return FunctionService(tenant, base_url, fission, apps, slots, gateway.cache, settings, usage, audit)

    _SERVICE_FACTORY.set(app, build_service)
    reaper = Reaper(settings, fission.cluster, apps, usage, audit)
    async with background_tasks(run_periodically(settings.reaper_interval, reaper.reap, "Reaping")):
        yield


async def _function_service(request: Request, tenant: CurrentTenant, base_url: ConsoleUrl) -> FunctionService:
    return _SERVICE_FACTORY.get(request.app)(tenant, base_url)


FunctionsDep = Annotated[FunctionService, Depends(_function_service)]
