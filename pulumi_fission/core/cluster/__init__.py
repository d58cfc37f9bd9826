"""The one Kubernetes layer: requests are built, retried and their errors mapped here."""

from typing import TYPE_CHECKING, Any

from pulumi_fission.core.cluster.apis import Api

if TYPE_CHECKING:
    from pulumi_fission.core.cluster.client import Cluster

__all__ = ["Api", "Cluster"]


def __getattr__(name: str) -> Any:
    # The client brings aiohttp, which a run that changes nothing need not load.
    if name != "Cluster":
        raise AttributeError(name)
    from pulumi_fission.core.cluster.client import Cluster

    return Cluster
