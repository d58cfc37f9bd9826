"""The state that the stand-in's components share."""

import asyncio

import aiohttp

from fission_local.chart.components import MASTER_SECRET, WATCHERS
from fission_local.config import SYSTEM_NAMESPACE, ClusterFolder, Config, Json
from fission_local.kube import Kube
from fission_local.processes import Processes
from fission_local.standin.informers import Informer, NamespaceScope, ScopedInformer
from fission_local.standin.objects import Condition, data_of, set_conditions

_LAGGING = ("Environment", "Package", "Function", "HTTPTrigger", "TimeTrigger", "KubernetesWatchTrigger")


class Context:
    """The cluster's options, the clients and the informers, which every component is given."""

    def __init__(self, folder: ClusterFolder, config: Config, kube: Kube, http: aiohttp.ClientSession) -> None:
        self.folder, self.config, self.kube, self.http = folder, config, kube, http
        self.processes = Processes(folder)
        self.scopes = {component: NamespaceScope() for component in WATCHERS}
        lagging = [*_LAGGING, "Secret", "ConfigMap", "Namespace"] + ["FissionTenant"] * (config.tenancy != "static")
        self.informers = {kind: Informer(kube, kind, config.lag) for kind in lagging}
        self.informers["Pod"] = Informer(kube, "Pod")
        self.informers["Deployment"] = Informer(kube, "Deployment", namespace=SYSTEM_NAMESPACE)

    async def sync(self) -> None:
        await asyncio.gather(*(informer.start() for informer in self.informers.values()))

    def view(self, component: str, kind: str) -> ScopedInformer:
        """The objects of a kind in the namespaces that one of Fission's components watches."""
        return ScopedInformer(self.informers[kind], self.scopes[component])

    def secret(self, namespace: str, name: str) -> dict[str, bytes]:
        return data_of("Secret", self.informers["Secret"].get(namespace, name))

    def master_secrets(self) -> list[bytes]:
        """The master secret of request signatures and, during a rotation, the one before it. Empty on 1.22."""
        data = self.secret(SYSTEM_NAMESPACE, MASTER_SECRET) if self.config.modern else {}
        return [data[key] for key in ("secret", "oldSecret") if data.get(key)]

    async def report(self, kind: str, item: Json, *conditions: Condition) -> None:
        """Writes conditions to the object's status. Does nothing on 1.22, which has no conditions."""
        if self.config.modern:
            generation = item["metadata"]["generation"]
            await self.kube.mutate(kind, item, lambda draft: set_conditions(draft, generation, *conditions), "status")
