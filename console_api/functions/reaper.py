"""Removes expired functions, and what killed requests left. Every replica runs it; core makes that safe."""

import asyncio
import logging
from datetime import UTC, datetime

from console_api.audit.log import AuditLog
from console_api.services import Services
from console_api.tenants.namespaces import furnished_with, tenant_namespaces
from console_api.usage.recorder import UsageRecorder
from pulumi_fission.core.apps import AppRecord, Apps
from pulumi_fission.core.cluster.apis import FUNCTION
from pulumi_fission.core.errors import FissionError

_TENANTS_AT_A_TIME = 3

log = logging.getLogger(__name__)


async def reap(services: Services) -> None:
    cluster, now = services.fission.cluster, datetime.now(UTC)
    functions = map(AppRecord, await cluster.list(FUNCTION, None, metadata_only=True))
    overdue = {function.namespace for function in functions if function.expires_at and function.expires_at <= now}
    tenants = [ns["metadata"]["name"] for ns in await tenant_namespaces(cluster) if furnished_with(ns)]
    queue = iter(sorted(tenants, key=lambda namespace: namespace not in overdue))

    async def work() -> None:
        for namespace in queue:
            try:
                await _sweep(services, namespace)
            except FissionError as error:
                log.warning("Reaping in %s failed: %s", namespace, error)
            except Exception:
                log.exception("Reaping in %s failed", namespace)

    await asyncio.gather(*(work() for _ in range(_TENANTS_AT_A_TIME)))


async def _sweep(services: Services, namespace: str) -> None:
    grace, build_timeout = services.settings.sweep_grace, services.settings.build_timeout
    swept = await services.get(Apps).sweep(namespace, grace.total_seconds(), build_timeout.total_seconds())
    for name in swept.expired:
        services.get(UsageRecorder).record_change(namespace, name, "delete")
        services.get(AuditLog).record(namespace, "reaper", "function.delete", name, {"reason": "expired"})
    for leftover in swept.leftovers:
        log.info("Removed %s, which nothing needs", leftover)
    for failure in swept.failures:
        log.warning("Reaping in %s failed: %s", namespace, failure)
