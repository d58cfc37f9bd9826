"""Chooses a function's `requests_per_pod`, to work round a fault of Fission 1.27.

Outside static tenancy, its executor never learns that a call in a tenant's namespace has ended. With the usual one
request for a pod, each call would take a new pod for good, and some twenty calls would fill the tenant's quota.
"""

from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.installation import Installation
from pulumi_fission.core.values import Values

_USUAL = 1
# Every call since the pod started counts against this number.
_UNLIMITED = 2**31 - 1


async def pod_sharing_arguments(installation: Installation, function: Json | None = None) -> Values:
    """The App arguments for a new function, or for new code in `function`. A number that its owner chose stays."""
    is_affected = (await installation.version() or ())[:2] == (1, 27) and await installation.tenancy_mode() != "static"
    wanted, current = _UNLIMITED if is_affected else _USUAL, at(function, "spec.requestsPerPod") or _USUAL
    executor = at(function, "spec.InvokeStrategy.ExecutionStrategy.ExecutorType") or "poolmgr"
    has_reusable_pods = executor == "poolmgr" and not at(function, "spec.onceOnly")
    if has_reusable_pods and current in (_USUAL, _UNLIMITED) and current != wanted:
        return {"requests_per_pod": wanted}
    return {}
