"""Keeps a function on one pod, to work round a fault of Fission 1.27.

Outside static tenancy, its executor never learns that a call in a tenant's namespace has ended. With the usual one
request for a pod, each call would take a new pod for good, and some twenty calls would fill the tenant's quota.
"""

from console_api.functions.settings import FunctionSettings
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.installation import Installation
from pulumi_fission.core.kinds import App
from pulumi_fission.core.values import Values

_USUAL = {name: App.model_fields[name].default for name in ("requests_per_pod", "concurrency")}
# Every call since the pod started counts against `requests_per_pod`.
_SINGLE_POD = {"requests_per_pod": 2**31 - 1, "concurrency": 1}


async def single_pod_arguments(
    settings: FunctionSettings, installation: Installation, function: Json | None = None
) -> Values:
    """The App arguments for a new function, or for new code in `function`. Numbers that its owner chose stay."""
    is_wanted = settings.function_single_pod
    if is_wanted is None:
        release = (await installation.version() or ())[:2]
        is_wanted = release == (1, 27) and await installation.tenancy_mode() != "static"
    current = {
        "requests_per_pod": at(function, "spec.requestsPerPod") or _USUAL["requests_per_pod"],
        "concurrency": at(function, "spec.concurrency") or _USUAL["concurrency"],
    }
    executor = at(function, "spec.InvokeStrategy.ExecutionStrategy.ExecutorType") or "poolmgr"
    if executor != "poolmgr" or at(function, "spec.onceOnly"):
        return {}
    old, new = (_USUAL, _SINGLE_POD) if is_wanted else (_SINGLE_POD, _USUAL)
    return new if current == old else {}
