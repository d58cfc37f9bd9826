"""Gives up the console's claim on the list of namespaces in Fission's Deployments.

Kubernetes records whoever last changed a field as its manager. Helm 4 upgrades by server-side apply, which fails on
a field that has another manager, and overwrites one that has none.
"""

from contextlib import suppress

from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import DEPLOYMENT
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import Stale
from pulumi_fission.core.metadata import address_of

VARIABLE = "FISSION_RESOURCE_NAMESPACES"
_ATTEMPTS = 10


def _manages_only_the_list(entry: Json) -> bool:
    """By its fields and not its name, which differs between this console and earlier ones."""
    value: Json = {"f:env": {f'k:{{"name":"{VARIABLE}"}}': {"f:value": {}}}}
    managed = entry.get("fieldsV1", {})
    for key in ("f:spec", "f:template", "f:spec", "f:containers"):
        managed = managed[key] if managed.keys() == {key} else {}
    return entry["operation"] == "Update" and bool(managed) and all(each == value for each in managed.values())


async def release_list(cluster: Cluster, deployment: Json) -> None:
    """Remove the entries of `managedFields` that an edit of the list has left. This restarts nothing."""
    address = address_of(deployment)
    for _ in range(_ATTEMPTS):
        metadata = deployment["metadata"]
        entries = metadata.get("managedFields", [])
        kept = [entry for entry in entries if not _manages_only_the_list(entry)]
        if kept == entries:
            return
        with suppress(Stale):  # Likely, since the Deployment's controller is writing its status.
            # Kubernetes takes an empty list for "no change", and one empty entry for "none".
            change = {"resourceVersion": metadata["resourceVersion"], "managedFields": kept or [{}]}
            await cluster.patch(DEPLOYMENT, *address, {"metadata": change})
            return
        deployment = await cluster.get(DEPLOYMENT, *address)
    raise Stale(f"{DEPLOYMENT.describe(*address)} keeps changing, so the console still manages its {VARIABLE}.")
