"""Frees a place in the quota, so that a tenant at its limit of functions can still have new code tested."""

from console_api.tenants.baseline import FUNCTION_COUNT, QUOTA_NAME, RESOURCE_QUOTA
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import FUNCTION
from pulumi_fission.core.documents import at
from pulumi_fission.core.errors import Forbidden, NotFound


async def make_room_for_trial(cluster: Cluster, namespace: str) -> bool:
    """Take one off the quota's count of functions, which admission goes by.

    The limit stays as it is. Kubernetes counts again when the trial is deleted, so a crash leaves nothing to put back.
    """
    try:
        limit = at(await cluster.get(RESOURCE_QUOTA, namespace, QUOTA_NAME), "status.hard") or {}
        count = len(await cluster.list(FUNCTION, namespace, metadata_only=True))
        if limit.get(FUNCTION_COUNT) != str(count):
            return False
        change = {"status": {"used": {FUNCTION_COUNT: str(count - 1)}}}
        await cluster.patch(RESOURCE_QUOTA, namespace, QUOTA_NAME, change, "status")
    except (Forbidden, NotFound):
        return False
    return True
