import logging
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Annotated

import httpx
from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from console_api.database import Database
from console_api.feature import Feature
from console_api.grafana.client import GrafanaClient
from console_api.grafana.dashboards import Dashboards
from console_api.grafana.settings import GrafanaSettings
from console_api.services import Services, provided
from console_api.tenants import CurrentTenant, Tenant
from console_api.tenants.registry import Tenants

log = logging.getLogger(__name__)

_CALL_TIMEOUT_S = 10

router = APIRouter(tags=["usage"])


@dataclass(frozen=True)
class Grafana:
    dashboards: Dashboards | None
    """None where Grafana is off."""


class DashboardLink(BaseModel):
    url: str | None = Field(description="A public link: whoever has it sees the dashboard. Null without Grafana.")


@router.get("/stats/dashboard-url")
async def get_dashboard_url(
    tenant: CurrentTenant, grafana: Annotated[Grafana, Depends(provided(Grafana))]
) -> DashboardLink:
    """The tenant's Grafana dashboard, which is set up first if need be."""
    return DashboardLink(url=await grafana.dashboards.url(tenant.namespace) if grafana.dashboards else None)


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    settings, database = GrafanaSettings(), services.get(Database)
    if not settings.grafana_internal_url or database.postgres_parameters is None:
        if settings.grafana_internal_url:
            log.error("Grafana stays off: it cannot read SQLite. Set BILLING_DSN to a PostgreSQL database.")
        services.provide(Grafana(None))
        yield
        return
    auth = (settings.grafana_admin_user, settings.grafana_admin_password.get_secret_value())
    async with (
        httpx.AsyncClient(base_url=settings.grafana_internal_url, auth=auth, timeout=_CALL_TIMEOUT_S) as http,
        aclosing(Dashboards(settings, database, GrafanaClient(http, settings.grafana_admin_user))) as dashboards,
    ):

        def start(tenant: Tenant) -> None:
            dashboards.start(tenant.namespace)

        services.provide(Grafana(dashboards))
        services.get(Tenants).on_sign_in.append(start)
        yield


feature = Feature(api=router, lifespan=lifespan)
