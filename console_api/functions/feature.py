"""Starts what the function routes need, and the reaper."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter

from console_api.feature import Feature, every, running
from console_api.functions import inventory, routes
from console_api.functions.archive_work import ArchiveWork
from console_api.functions.logs import LogReader
from console_api.functions.policy import console_policy
from console_api.functions.reaper import reap
from console_api.services import Services
from pulumi_fission.core.apps import Apps

router = APIRouter()
router.include_router(routes.router)
router.include_router(inventory.router)


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    services.provide(ArchiveWork(services.settings))
    services.provide(LogReader(services.fission))
    services.provide(Apps(services.fission, console_policy(services.settings, services.fission.cluster)))
    async with running(every(services.settings.reaper_interval, lambda: reap(services), "Reaping")):
        yield


feature = Feature(api=router, lifespan=lifespan)
