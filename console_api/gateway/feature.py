"""Starts the gateways, and issues their tokens."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter
from pydantic import BaseModel, Field

from console_api.audit.log import AuditLog
from console_api.feature import Feature, running
from console_api.gateway.directory import Directory
from console_api.gateway.proxy import BY_NAME_PREFIX, Gateway
from console_api.gateway.tokens import GatewayTokens
from console_api.gateway.urls import ConsoleUrl
from console_api.services import Services, SharedServices
from console_api.tenants import CurrentTenant
from console_api.usage.recorder import UsageRecorder

_LOAD_SECONDS = 5.0

router = APIRouter(tags=["gateways"])


class GatewayToken(BaseModel):
    token: str = Field(description="Shown only this once.")
    namespace: str
    url: str = Field(description="Append `/<name>` to call a function.")


@router.post("/gateway-token")
async def rotate_gateway_token(tenant: CurrentTenant, services: SharedServices, base: ConsoleUrl) -> GatewayToken:
    """Issue the token for `/fission-function/<namespace>/<name>`. The one before it stops working."""
    token = await services.get(GatewayTokens).rotate(tenant.namespace)
    services.get(AuditLog).record(tenant.namespace, tenant.user, "gateway-token.rotate", tenant.namespace)
    return GatewayToken(token=token, namespace=tenant.namespace, url=f"{base}{BY_NAME_PREFIX}/{tenant.namespace}")


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    directory = services.provide(Directory(services.fission.cluster))
    services.provide(directory.tokens)
    services.provide(Gateway(services.fission.router, directory, services.get(UsageRecorder), services.settings))
    services.readiness_checks["routes"] = directory.is_loaded
    async with running(*(watcher.run() for watcher in directory.watchers)):
        # Usually at once. If not, the console starts anyway, and /readyz says what it waits for.
        loads = [asyncio.create_task(watcher.loaded.wait()) for watcher in directory.watchers]
        for unfinished in (await asyncio.wait(loads, timeout=_LOAD_SECONDS))[1]:
            unfinished.cancel()
        yield


feature = Feature(api=router, lifespan=lifespan)
