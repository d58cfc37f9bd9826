"""Works with a tenant's ResourceQuota: makes room to test new code, and says when a pod had none."""

import re
from collections.abc import Mapping

from kubernetes.utils import parse_quantity

from console_api.shared.wording import describe_full_quota
from console_api.tenants.baseline import FUNCTION_COUNT, QUOTA_NAME, RESOURCE_QUOTA
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import FUNCTION
from pulumi_fission.core.documents import at
from pulumi_fission.core.errors import FissionError, Forbidden, LoadFailed, NotFound, TimedOut

# Core's advice where no pod started. A tenant has no kubectl.
_KUBECTL_ADVICE = re.compile(r": check the image, .*`kubectl [^`]*`| Check that its image can be pulled .*kubectl .*")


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


async def explain_missing_pod(
    cluster: Cluster,
    function: Mapping[str, list[str]],
    builder: Mapping[str, list[str]],
    namespace: str,
    error: FissionError,
) -> None:
    """Add to a deploy's error that the quota has no room for the pod that it waited for, if so.

    Kubernetes tells that only to whoever makes the pod. `function` and `builder` have each container's amounts.
    """
    if not (isinstance(error, TimedOut) or (isinstance(error, LoadFailed) and "did not start" in error.reason)):
        return
    needs = builder if error.reason.startswith("not built") else function
    error.reason = _KUBECTL_ADVICE.sub("", error.reason)
    status = (await cluster.get(RESOURCE_QUOTA, namespace, QUOTA_NAME)).get("status", {})
    used = status.get("used", {})
    full = {
        name: hard
        for name, hard in status.get("hard", {}).items()
        if name in needs and sum(map(parse_quantity, [used.get(name, "0"), *needs[name]])) > parse_quantity(hard)
    }
    if full:
        error.reason += f" {describe_full_quota(used, full)}"
        error.subject = error.subject and error.subject.replace(f"App {namespace}/", "Function ")
