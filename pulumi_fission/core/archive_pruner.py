"""Tells from the storage service's variables which namespaces would lose archives to Fission's pruner."""

from pulumi_fission.core.documents import Json
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.installation import Installation, is_pruning, listed_namespaces
from pulumi_fission.core.stores import LITERAL_LIMIT

STORAGE = "storagesvc"
TURN_OFF = "Or set Fission's Helm value `storagesvc.archivePruner.enabled=false`."
_RECHECK_SECONDS = 1.0


def storage_variables(pod: Json) -> dict[str, str]:
    """The plain environment variables of the storage service, in one of its pods or in its pod template."""
    containers = pod["spec"]["containers"]
    container = next((each for each in containers if each["name"] == STORAGE), containers[0])
    return {variable["name"]: variable.get("value", "") for variable in container.get("env") or []}


def prunes_live_archives(variables: dict[str, str], namespace: str) -> bool:
    """A label or a FissionTenant does not count: the storage service knows only the namespaces in its variables."""
    return is_pruning(variables) and namespace not in listed_namespaces(variables)


def needs_storage_service(fission: Fission, size: int, *, builds: bool) -> bool:
    """Whether a Package gets an archive there. A builder's output always goes there."""
    return builds or (size > LITERAL_LIMIT and not fission.archives.s3)


async def pruner_warning(installation: Installation, namespace: str) -> str | None:
    """What to tell somebody who stores an archive for the namespace. None if it is safe, or that cannot be read."""
    variables = await installation.variables(STORAGE)
    if variables and prunes_live_archives(variables, namespace):  # It may have been listed since that was cached.
        variables = await installation.variables(STORAGE, _RECHECK_SECONDS)
    if not (variables and prunes_live_archives(variables, namespace)):
        return None
    return (
        f"Fission's archive pruner does not read the Packages of {namespace}, so its next run will delete this code "
        f"from the storage service. Add {namespace} to Fission's Helm value `additionalFissionNamespaces`. {TURN_OFF}"
    )
