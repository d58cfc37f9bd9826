"""Sets a tenant up in Grafana, and repairs what has gone missing."""

import asyncio
import hashlib
import json
import logging
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy import Connection, select, update

from console_api.database import Database
from console_api.database.leases import acquire_lease, release_lease
from console_api.database.tables import grafana_tenants
from console_api.grafana.client import GrafanaClient
from console_api.grafana.dashboard import DATA_SOURCE_TYPE, DATA_SOURCE_UID, dashboard
from console_api.grafana.roles import MAX_CONNECTIONS, Login, issue_login
from console_api.grafana.settings import GrafanaSettings
from console_api.observability import metrics
from pulumi_fission.core.concurrency import cancel_all
from pulumi_fission.core.errors import FissionError, TimedOut

log = logging.getLogger(__name__)

_SETUP_TIMEOUT = timedelta(seconds=45)
_TENANTS_AT_ONCE = 3


class DashboardService:
    """Gives each tenant a Grafana organisation, a data source and a public dashboard."""

    def __init__(self, settings: GrafanaSettings, database: Database, client: GrafanaClient) -> None:
        self._settings = settings
        self._database = database
        self._client = client
        self._slots = asyncio.Semaphore(_TENANTS_AT_ONCE)
        self._running: dict[str, asyncio.Task[str]] = {}
        self._postgres = database.postgres_parameters or {}
        # When the dashboard or the way to the database changes, each tenant is set up again.
        connection_parameters = [self._postgres.get(key) for key in ("host", "port", "dbname", "sslmode")]
        inputs = [dashboard(), connection_parameters, settings.grafana_database_host, settings.grafana_database_sslmode]
        self._fingerprint = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()

    def start(self, namespace: str) -> asyncio.Task[str]:
        """Sets the tenant up in the background."""
        if namespace not in self._running:
            self._running[namespace] = asyncio.create_task(self._ensure(namespace))
            self._running[namespace].add_done_callback(lambda _: self._report_outcome(namespace))
        return self._running[namespace]

    async def url(self, namespace: str) -> str:
        token = await asyncio.shield(self.start(namespace))
        return f"{self._settings.grafana_public_url or self._settings.grafana_internal_url}/public-dashboards/{token}"

    async def aclose(self) -> None:
        await cancel_all(self._running.values())

    def _report_outcome(self, namespace: str) -> None:
        task = self._running.pop(namespace)
        if not task.cancelled() and (error := task.exception()):
            metrics.GRAFANA_SETUPS.labels("failed").inc()
            trace = None if isinstance(error, FissionError) else error
            log.warning("Setting up %s in Grafana failed: %s", namespace, error, exc_info=trace)

    async def _ensure(self, namespace: str) -> str:
        try:
            async with asyncio.timeout(_SETUP_TIMEOUT.total_seconds()), self._slots:
                while not (token := await self._find_token(namespace) or await self._set_up_under_lease(namespace)):
                    await asyncio.sleep(0.3)
                return token
        except TimeoutError:
            raise TimedOut(f"Grafana: the dashboard of {namespace} is not ready yet. Try again.") from None

    async def _find_token(self, namespace: str) -> str | None:
        row = grafana_tenants.c
        query = select(row.org_id).where(row.namespace == namespace, row.fingerprint == self._fingerprint)
        org_id = await self._database.read(lambda connection: connection.scalar(query))
        return await self._client.find_public_token(namespace, org_id) if org_id else None

    async def _set_up_under_lease(self, namespace: str) -> str | None:
        """Set the tenant up, or return None while another replica does.

        Two at once would leave the role and Grafana with different passwords.
        """
        lease = await self._database.run(partial(acquire_lease, job=f"grafana/{namespace}", duration=_SETUP_TIMEOUT))
        if lease is None:
            return None
        try:
            return await self._find_token(namespace) or await self._set_up(namespace)
        finally:
            await self._database.run(lambda connection: release_lease(connection, lease, timedelta(0)))

    async def _set_up(self, namespace: str) -> str:
        update_row = update(grafana_tenants).where(grafana_tenants.c.namespace == namespace)

        def begin(connection: Connection) -> Login:
            login = issue_login(connection, namespace)
            connection.execute(update_row.values(fingerprint=None))
            return login

        org_id = await self._client.ensure_organisation(namespace)
        await self._client.put_data_source(org_id, self._data_source(await self._database.run(begin)))
        await self._client.put_dashboard(org_id, dashboard())
        token = await self._client.share_dashboard(org_id)
        done = update_row.values(org_id=org_id, fingerprint=self._fingerprint)
        await self._database.run(lambda connection: connection.execute(done))
        metrics.GRAFANA_SETUPS.labels("ok").inc()
        return token

    def _data_source(self, login: Login) -> dict[str, Any]:
        sslmode = self._settings.grafana_database_sslmode or self._postgres.get("sslmode")
        if sslmode not in ("disable", "require", "verify-ca", "verify-full"):
            sslmode = "require" if login.uses_tls else "disable"
        return {
            "uid": DATA_SOURCE_UID,
            "name": "Function usage",
            "type": DATA_SOURCE_TYPE,
            "access": "proxy",
            "url": self._settings.grafana_database_host or login.address,
            "user": login.role,
            "isDefault": True,
            "jsonData": {
                "database": login.database,
                "sslmode": sslmode,
                "maxOpenConns": MAX_CONNECTIONS,
                # Idle connections of every tenant together would use up the server's.
                "maxIdleConns": 1,
                "connMaxLifetime": 60,
            },
            "secureJsonData": {"password": login.password},
        }
