"""Connects to Grafana if it is configured, and hands the dashboard service to the route."""

import logging
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Annotated

import httpx
from fastapi import Depends, FastAPI

from console_api.auth.service import SignIn
from console_api.database import Database
from console_api.grafana.client import GrafanaClient
from console_api.grafana.service import DashboardService
from console_api.grafana.settings import GrafanaSettings
from console_api.shared.dependencies import AppScoped

_CALL_TIMEOUT_S = 10

_DASHBOARDS = AppScoped[DashboardService | None]()
DashboardsDep = Annotated[DashboardService | None, Depends(_DASHBOARDS)]
"""None where Grafana is off."""

log = logging.getLogger(__name__)


@asynccontextmanager
async def start_grafana(
    app: FastAPI, settings: GrafanaSettings, database: Database, sign_in: SignIn
) -> AsyncIterator[None]:
    if not settings.grafana_internal_url or database.postgres_parameters is None:
        if settings.grafana_internal_url:
            log.error("Grafana stays off: it cannot read SQLite. Set BILLING_DSN to a PostgreSQL database.")
        _DASHBOARDS.set(app, None)
        yield
        return
    auth = (settings.grafana_admin_user, settings.grafana_admin_password.get_secret_value())
    async with (
        httpx.AsyncClient(base_url=settings.grafana_internal_url, auth=auth, timeout=_CALL_TIMEOUT_S) as http,
        aclosing(DashboardService(settings, database, GrafanaClient(http, settings.grafana_admin_user))) as dashboards,
    ):
        _DASHBOARDS.set(app, dashboards)
        sign_in.listeners.append(lambda tenant: dashboards.start(tenant.namespace))
        yield
