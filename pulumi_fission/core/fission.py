"""The clients of one Fission installation, each made and imported on first use."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Self

from pulumi_fission.core.settings import Settings

if TYPE_CHECKING:
    from pulumi_fission.core.cluster.client import Cluster
    from pulumi_fission.core.installation import Installation
    from pulumi_fission.core.router import Router
    from pulumi_fission.core.stores import Archives


class Fission:
    """Holds the clients of one Fission installation. Use it with `async with`, which closes them."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = (settings or Settings()).with_fallbacks()

    @cached_property
    def cluster(self) -> Cluster:
        from pulumi_fission.core.cluster.client import Cluster

        return Cluster(self.settings.kubeconfig, self.settings.context)

    @cached_property
    def installation(self) -> Installation:
        from pulumi_fission.core.installation import Installation

        return Installation(self.cluster, self.settings)

    @cached_property
    def router(self) -> Router:
        from pulumi_fission.core.router import Router

        return Router(self.cluster, self.installation, self.settings)

    @cached_property
    def archives(self) -> Archives:
        from pulumi_fission.core.stores import Archives

        return Archives(self.cluster, self.installation, self.settings)

    async def aclose(self) -> None:
        for name in ("archives", "router", "cluster"):
            if name in vars(self):
                await getattr(self, name).aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
