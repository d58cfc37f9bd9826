"""Reports on a tenant's namespace and its use of the quota."""

from console_api.shared.quantities import to_quantity
from console_api.tenants.baseline import FUNCTION_COUNT, QUOTA_NAME, RESOURCE_QUOTA
from console_api.tenants.schemas import NamespaceStatus, QuotaUse
from console_api.tenants.storage import StorageQuota
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import FUNCTION, NAMESPACE

# The page asks again, and by then has what was still being read.
_MEASURING_SECONDS = 2.0


async def read_namespace_status(
    cluster: Cluster, namespace: str, storage: StorageQuota | None = None
) -> NamespaceStatus:
    if not await cluster.find(NAMESPACE, None, namespace):
        return NamespaceStatus(namespace=namespace, exists=False, functions=0, quota=[])
    functions = len(await cluster.list(FUNCTION, namespace, metadata_only=True))
    quota = await cluster.find(RESOURCE_QUOTA, namespace, QUOTA_NAME) or {}
    used = quota.get("status", {}).get("used", {}) | {FUNCTION_COUNT: str(functions)}
    uses = [
        QuotaUse(resource="functions" if name == FUNCTION_COUNT else name, used=used.get(name, "0"), hard=hard)
        for name, hard in quota.get("spec", {}).get("hard", {}).items()
    ]
    if storage:
        stored, limit = await storage.count(namespace, seconds=_MEASURING_SECONDS), storage.limit_in(quota)
        uses.append(QuotaUse(resource="storage", used=to_quantity(stored.total), hard=to_quantity(limit)))
    return NamespaceStatus(namespace=namespace, exists=True, functions=functions, quota=uses)
