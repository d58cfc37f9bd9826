"""Finds out whether Fission's archive pruner would delete tenants' code.

The pruner deletes every archive, over a minute old, that no Package names. It reads Packages only in the namespaces
that its own pod's variables list, whatever the tenancy mode. So the console lists tenants there (static_tenancy.py),
and stores nothing for a tenant until every pod of the storage service has that list.
"""

import logging
from dataclasses import dataclass
from typing import Literal

from console_api.shared.tasks import wait_until
from console_api.tenants.namespaces import baseline_fingerprint, tenant_namespaces
from pulumi_fission.core.archive_pruner import STORAGE, TURN_OFF, prunes_live_archives, storage_variables
from pulumi_fission.core.cluster.apis import DEPLOYMENT, POD
from pulumi_fission.core.diagnosis import Right, denied_rights
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import NotInstalled
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.installation import is_pruning

_RESTART_SECONDS = 120.0
_SHORTEST_SAFE_MINUTES = 10
_NO_VOLUME = (
    "Fission's storage service keeps archives in an emptyDir, so every restart of it loses them all. "
    "Set Fission's Helm value `persistence.enabled=true`."
)

log = logging.getLogger(__name__)


def loses_archives_on_restart(deployment: Json) -> bool:
    """Whether it is the storage service, with neither a volume that lasts nor S3."""
    pod = deployment["spec"]["template"]["spec"]
    is_temporary = any(each["name"] == "fission-storage" and "emptyDir" in each for each in pod.get("volumes", []))
    return is_temporary and not any("s3" in container.get("args", []) for container in pod["containers"])


def has_pruner(deployment: Json) -> bool:
    """Whether it is the storage service, with its pruner on."""
    return deployment["metadata"]["name"] == STORAGE and is_pruning(storage_variables(deployment["spec"]["template"]))


@dataclass(frozen=True)
class _StorageService:
    """The storage service's Deployment and pods. A pod that is being replaced prunes until it has stopped."""

    deployment: Json
    pods: list[Json]

    @classmethod
    async def read(cls, fission: Fission) -> "_StorageService | None":
        system = fission.settings.system_namespace
        deployment = await fission.cluster.find(DEPLOYMENT, system, STORAGE)
        if deployment is None:
            return None
        labels = ",".join(f"{key}={value}" for key, value in deployment["spec"]["selector"]["matchLabels"].items())
        pods = await fission.cluster.list(POD, system, labels)
        return cls(deployment, [pod for pod in pods if at(pod, "status.phase") not in ("Succeeded", "Failed")])

    def danger_to(self, namespace: str) -> str | None:
        """Why the namespace's archives would be deleted, and what to do. None if they are safe."""
        if prunes_live_archives(storage_variables(self.deployment["spec"]["template"]), namespace):
            return f"Deployment {STORAGE} does not list {namespace}. A running console adds it."
        for pod in self.pods:
            if prunes_live_archives(storage_variables(pod), namespace):
                return (
                    f"Pod {pod['metadata']['name']} does not list {namespace}, and has not been replaced yet. If its "
                    "successor waits for the volume, set Fission's Helm value "
                    "`storagesvc.deploymentStrategy.type=Recreate`."
                )
        return None


async def _obstacle(fission: Fission, deployment: Json) -> str | None:
    """What keeps the console from listing tenants in the storage service, and what to do."""
    if loses_archives_on_restart(deployment):
        return f"{_NO_VOLUME} Until then the console does not restart it to list tenants."
    system = deployment["metadata"]["namespace"]
    if not await denied_rights(fission.cluster, [Right(system, "apps", "deployments", "patch", STORAGE)]):
        return None
    return f"The console may not patch Deployment {system}/{STORAGE} to list tenants. Apply this release's RBAC."


async def check_pruner(fission: Fission) -> tuple[Literal["ok", "warning", "failed"], str]:
    """Say whether the pruner is a danger to tenants' archives, and what the operator should do. Changes nothing."""
    service = await _StorageService.read(fission)
    if service is None:
        system = fission.settings.system_namespace
        return "warning", f"There is no Deployment {system}/{STORAGE}. Check FISSION_SYSTEM_NAMESPACE."
    if not has_pruner(service.deployment):
        return ("warning", f"Off. {_NO_VOLUME}") if loses_archives_on_restart(service.deployment) else ("ok", "Off.")
    if obstacle := await _obstacle(fission, service.deployment):
        return "failed", (
            "On, and it deletes the archives of tenants that it does not list, so their builds and large uploads are "
            f"refused. {obstacle} {TURN_OFF}"
        )
    tenants = [ns["metadata"]["name"] for ns in await tenant_namespaces(fission.cluster) if baseline_fingerprint(ns)]
    if dangers := [danger for tenant in tenants if (danger := service.danger_to(tenant))]:
        return "warning", (
            f"On, and its next run would delete the archives of {len(dangers)} of {len(tenants)} tenants. "
            f"{dangers[0]} {TURN_OFF}"
        )
    minutes = storage_variables(service.deployment["spec"]["template"]).get("PRUNE_INTERVAL", "")
    if minutes.isdecimal() and int(minutes) < _SHORTEST_SAFE_MINUTES:
        return "warning", (
            f"On, and it reads every tenant's Packages. But `helm upgrade` takes tenants off its list, and the console "
            f"then has only {minutes} min to put them back. Raise Fission's Helm value "
            f"`storagesvc.archivePruner.interval` to {_SHORTEST_SAFE_MINUTES} or more."
        )
    return (
        "ok",
        "On, and it reads every tenant's Packages. Keep the console running during a `helm upgrade` of Fission.",
    )


async def require_safe_from_pruner(fission: Fission, namespace: str, seconds: float) -> None:
    """Return once the pruner spares the namespace's archives. Waits for a restart, but no longer than `seconds`."""
    danger: str | None = None

    async def is_decided() -> bool:
        nonlocal danger
        service = await _StorageService.read(fission)
        danger = service.danger_to(namespace) if service else None
        if service and danger and has_pruner(service.deployment):
            obstacle = await _obstacle(fission, service.deployment)
            danger = obstacle or danger
            return obstacle is not None
        return danger is None

    await wait_until(is_decided, min(seconds, _RESTART_SECONDS))
    if danger:
        log.error("Fission's pruner would delete the code of %s, so it is refused. %s %s", namespace, danger, TURN_OFF)
        raise NotInstalled(
            "This code was not stored, because Fission's archive pruner does not know this workspace and would delete "
            "it. Try again in a few minutes, or ask the operator to run `fission-console doctor`."
        )
