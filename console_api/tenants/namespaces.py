"""Finds, creates and claims tenants' Namespace objects."""

import hashlib

from console_api.shared.errors import ApiError
from console_api.tenants.tenant import Identity, is_tenant_namespace
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import NAMESPACE
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import AlreadyExists, Stale

# Holds the fingerprint of the baseline that was last applied.
BASELINE_ANNOTATION = "fission-console/furnished"
_MANAGED = {"managed-by": "fission-console", "fission.io/managed": "true"}
_ISSUER = "fission-console/issuer"
_ENV = "fission-console/env"


async def tenant_namespaces(cluster: Cluster) -> list[Json]:
    found = await cluster.list(NAMESPACE, None, "managed-by=fission-console")
    return [
        namespace
        for namespace in found
        if is_tenant_namespace(namespace["metadata"]["name"]) and not namespace["metadata"].get("deletionTimestamp")
    ]


def baseline_fingerprint(namespace: Json) -> str | None:
    """Return the fingerprint of the baseline last applied to the namespace, or None before the first is complete."""
    fingerprint: str | None = namespace["metadata"].get("annotations", {}).get(BASELINE_ANNOTATION)
    return fingerprint


async def claim_namespace(cluster: Cluster, identity: Identity) -> Json:
    """Create the identity's namespace, or adopt it if nobody has signed in to it yet.

    Refuses one that belongs to another issuer or env.
    """
    name = identity.namespace
    # A label cannot hold a URL, so it holds a hash and an annotation spells the issuer out.
    owner = {_ISSUER: hashlib.sha256(identity.issuer.encode()).hexdigest()[:32], _ENV: identity.env}
    ownership = {"labels": _MANAGED | owner, "annotations": {_ISSUER: identity.issuer}}
    while True:
        try:
            namespace = await cluster.find(NAMESPACE, None, name)
            if namespace is None:
                return await cluster.create(NAMESPACE, {"metadata": {"name": name, **ownership}})
            metadata = namespace["metadata"]
            if metadata.get("deletionTimestamp"):
                detail = f"Namespace {name} is being deleted. Try again when it is gone, and it will be made anew."
                raise ApiError(503, "unavailable", detail, {"Retry-After": "10"})
            labels = metadata.get("labels", {})
            if any(labels.get(key, value) != value for key, value in owner.items()):
                detail = "This user name first signed in through another issuer or env. Sign in the same way as then."
                raise ApiError(403, "foreign_identity", detail)
            if ownership["labels"].items() <= labels.items():
                return namespace
            claimed = {"metadata": {"resourceVersion": metadata["resourceVersion"], **ownership}}
            return await cluster.patch(NAMESPACE, None, name, claimed)
        except (AlreadyExists, Stale):
            continue  # Another replica was quicker: look at what it wrote.
