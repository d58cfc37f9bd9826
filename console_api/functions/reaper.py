"""The background job that deletes expired functions, and the objects that killed requests left behind."""

import asyncio
import logging
from dataclasses import dataclass
from datetime import UTC, datetime

from console_api.audit.service import AuditLog
from console_api.functions.settings import FunctionSettings
from console_api.shared.tasks import log_failure
from console_api.tenants.namespaces import baseline_fingerprint, tenant_namespaces
from console_api.tenants.storage import StorageQuota
from console_api.usage.recorder import UsageRecorder
from pulumi_fission.core.apps import AppRecord, Apps
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import FUNCTION
from pulumi_fission.core.operation import Effect

_TENANTS_AT_A_TIME = 3

log = logging.getLogger(__name__)


@dataclass
class Reaper:
    """Sweeps every tenant's namespace, those with an expired function first.

    It then counts what each has in storage. Every replica runs it; core makes that safe.
    """

    settings: FunctionSettings
    cluster: Cluster
    apps: Apps
    usage: UsageRecorder
    audit: AuditLog
    storage: StorageQuota

    async def reap(self) -> None:
        cluster, now = self.cluster, datetime.now(UTC)
        functions = map(AppRecord, await cluster.list(FUNCTION, None, metadata_only=True))
        overdue = {function.namespace for function in functions if function.expires_at and function.expires_at <= now}
        tenants = [ns["metadata"]["name"] for ns in await tenant_namespaces(cluster) if baseline_fingerprint(ns)]
        queue = iter(sorted(tenants, key=lambda namespace: namespace not in overdue))

        async def work() -> None:
            for namespace in queue:
                with log_failure(f"Reaping in {namespace}"):
                    await self._sweep(namespace)
                # Other tools write Packages too, and a deploy that has room by the running total does not look.
                with log_failure(f"Counting the storage of {namespace}"):
                    await self.storage.count(namespace)

        await asyncio.gather(*(work() for _ in range(_TENANTS_AT_A_TIME)))

    async def _sweep(self, namespace: str) -> None:
        grace, build_timeout = self.settings.sweep_grace, self.settings.build_timeout
        result = await self.apps.sweep(
            namespace, grace.total_seconds(), build_timeout.total_seconds(), on_delete=self._audit_delete
        )
        for name in result.expired:
            self.usage.record_change(namespace, name, "delete")
        for leftover in result.leftovers:
            log.info("Removed %s, which nothing needs", leftover)
        for failure in result.failures:
            log.warning("Reaping in %s failed: %s", namespace, failure)

    def _audit_delete(self, app: AppRecord, effect: Effect) -> None:
        if app.phase == "creating":  # It never took effect, so there is no entry of its create either.
            return
        # Whoever began an unfinished delete may have been killed before its own entry was stored.
        reason = "expired" if app.phase == "ready" else "unfinished"
        self.audit.record(app.namespace, "reaper", "function.delete", app.name, {"reason": reason}, effect)
