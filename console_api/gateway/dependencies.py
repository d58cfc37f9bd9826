"""Starts the gateways and the watches that fill their cache, and hands the Gateway to routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated

from fastapi import Depends, FastAPI

from console_api.gateway.cache import GatewayCache
from console_api.gateway.service import Gateway
from console_api.gateway.settings import GatewaySettings
from console_api.shared.dependencies import AppScoped
from console_api.shared.tasks import background_tasks
from console_api.usage.recorder import UsageRecorder
from pulumi_fission.core.fission import Fission

_LOAD_SECONDS = 5.0

GATEWAY = AppScoped[Gateway]()
GatewayDep = Annotated[Gateway, Depends(GATEWAY)]


@asynccontextmanager
async def start_gateway(
    app: FastAPI, settings: GatewaySettings, fission: Fission, usage: UsageRecorder
) -> AsyncIterator[Gateway]:
    cache = GatewayCache(fission.cluster)
    async with background_tasks(*(watcher.run() for watcher in cache.watchers)):
        # The cache usually loads at once. If not, the console starts anyway, and /readyz says what it waits for.
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOAD_SECONDS):
                await asyncio.gather(*(watcher.loaded.wait() for watcher in cache.watchers))
        yield GATEWAY.set(app, Gateway(fission.router, cache, usage, settings))
