"""Registers namespaces with a Fission in static tenancy.

There each of Fission's Deployments lists its namespaces in a variable, and restarts when that changes. The storage
service's pruner goes by that variable in the other modes too.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from console_api.shared.tasks import SingleFlight
from console_api.tenants.field_owners import VARIABLE, release_list
from console_api.tenants.namespaces import baseline_fingerprint, tenant_namespaces
from console_api.tenants.pruner import loses_archives_on_restart
from console_api.tenants.tenant import is_tenant_namespace
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import DEPLOYMENT
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import NotInstalled, Stale

_SERVING_DEPLOYMENTS = ("router", "executor", "buildermgr", "storagesvc")
_ATTEMPTS = 10


async def fission_deployments(cluster: Cluster, system_namespace: str) -> list[Json]:
    return [each for each in await cluster.list(DEPLOYMENT, system_namespace) if _listed_namespaces(each)]


def _listed_namespaces(deployment: Json) -> dict[str, list[str]]:
    """The namespaces that each container of the Deployment lists."""
    return {
        container["name"]: [name.strip() for name in variable.get("value", "").split(",") if name.strip()]
        for container in deployment["spec"]["template"]["spec"]["containers"]
        for variable in container.get("env", [])
        if variable["name"] == VARIABLE and "valueFrom" not in variable
    }


def _is_rolled_out(deployment: Json) -> bool:
    status = deployment.get("status", {})
    counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")}
    return bool(status.get("observedGeneration") == deployment["metadata"]["generation"] and len(counts) == 1)


class StaticRegistration:
    """Keeps the list of namespaces in Fission's Deployments current, batching changes to save restarts.

    `only` chooses among the Deployments. A storage service that a restart would empty is never changed.
    """

    def __init__(
        self, cluster: Cluster, system_namespace: str, window: timedelta, only: Callable[[Json], bool] = lambda _: True
    ) -> None:
        self._cluster = cluster
        self._only = only
        self._system = system_namespace
        self._window = window.total_seconds()
        self._batches: SingleFlight[bool] = SingleFlight()

    async def register(self, namespace: str) -> None:
        """Return once every Deployment lists the namespace, which must already have its baseline."""
        for _ in range(_ATTEMPTS):
            deployments = [each for each in await self._deployments() if not loses_archives_on_restart(each)]
            if not deployments:
                break
            if all(namespace in listed for each in deployments for listed in _listed_namespaces(each).values()):
                return
            await self._batches.run("next", self._reconcile_after_window)
        raise NotInstalled(f"Namespace {namespace} cannot be added to {VARIABLE} of the Deployments in {self._system}.")

    async def has_restarted(self) -> bool:
        """Whether no pod from before the last change is left among those that build, store and serve functions."""
        return all(
            _is_rolled_out(d) for d in await self._deployments() if d["metadata"]["name"] in _SERVING_DEPLOYMENTS
        )

    async def _deployments(self) -> list[Json]:
        return [each for each in await fission_deployments(self._cluster, self._system) if self._only(each)]

    async def _reconcile_after_window(self) -> bool:
        await asyncio.sleep(self._window)
        return await self.reconcile()

    async def reconcile(self) -> bool:
        """Make the Deployments list every tenant that has its baseline, other replicas' too, and no deleted one.

        Returns True if that restarted Fission.
        """
        changed = False
        for _ in range(_ATTEMPTS):
            # In this order, and written only if unchanged since: so no namespace that was just added is taken for gone.
            deployments = await self._deployments()
            if not deployments:
                break
            namespaces = await tenant_namespaces(self._cluster)
            tenants = {each["metadata"]["name"]: baseline_fingerprint(each) for each in namespaces}
            with suppress(Stale):
                for deployment in deployments:
                    changed |= await self._update(deployment, tenants)
                break
        return changed

    async def _update(self, deployment: Json, tenants: dict[str, str | None]) -> bool:
        containers = []
        for container, listed in _listed_namespaces(deployment).items():
            # Fission cannot start while it lists a namespace in which it has no rights.
            wanted = [name for name in listed if name in tenants or not is_tenant_namespace(name)]
            wanted += sorted(name for name, fingerprint in tenants.items() if fingerprint and name not in listed)
            if wanted != listed:
                containers.append({"name": container, "env": [{"name": VARIABLE, "value": ",".join(wanted)}]})
        restarts = bool(containers) and not loses_archives_on_restart(deployment)
        if restarts:
            metadata = deployment["metadata"]
            deployment = await self._cluster.request(
                "PATCH",
                DEPLOYMENT.path(self._system, metadata["name"]),
                body={
                    "metadata": {"resourceVersion": metadata["resourceVersion"]},
                    "spec": {"template": {"spec": {"containers": containers}}},
                },
                content_type="application/strategic-merge-patch+json",
                subject=DEPLOYMENT.describe(self._system, metadata["name"]),
            )
        # Also with no change, for an earlier console's edit. An operator's own edit stays theirs.
        if restarts or any(
            is_tenant_namespace(name) for names in _listed_namespaces(deployment).values() for name in names
        ):
            await release_list(self._cluster, deployment)
        return restarts
