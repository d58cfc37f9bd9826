"""The pydantic model of each resource kind.

The schema, the SDK, the diff and the mapping to the CRD derive from them.
"""

from pulumi_fission.core.kinds.app import App
from pulumi_fission.core.kinds.canary_config import CanaryConfig
from pulumi_fission.core.kinds.environment import Environment
from pulumi_fission.core.kinds.function import Function
from pulumi_fission.core.kinds.http_trigger import HTTPTrigger
from pulumi_fission.core.kinds.message_queue_trigger import MessageQueueTrigger
from pulumi_fission.core.kinds.package import Package
from pulumi_fission.core.kinds.resource import Resource
from pulumi_fission.core.kinds.time_trigger import TimeTrigger
from pulumi_fission.core.kinds.watch_trigger import KubernetesWatchTrigger

# In the order in which they depend on each other.
KINDS: dict[str, type[Resource]] = {
    kind.__name__: kind
    for kind in (
        Environment,
        Package,
        Function,
        HTTPTrigger,
        TimeTrigger,
        MessageQueueTrigger,
        KubernetesWatchTrigger,
        CanaryConfig,
        App,
    )
}

__all__ = [
    "KINDS",
    "App",
    "CanaryConfig",
    "Environment",
    "Function",
    "HTTPTrigger",
    "KubernetesWatchTrigger",
    "MessageQueueTrigger",
    "Package",
    "Resource",
    "TimeTrigger",
]
