"""Finds, creates and claims tenants' Namespace objects."""

import hashlib

from console_api.shared.errors import ApiError
from console_api.tenants.tenant import Identity, is_tenant_namespace
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import NAMESPACE
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import AlreadyExists, Stale
from pulumi_fission.core.metadata import annotations_of, is_terminating, labels_of

# Holds the fingerprint of the baseline that was last applied.
BASELINE_ANNOTATION = "fission-console/furnished"
_MANAGED = {"managed-by": "fission-console", "fission.io/managed": "true"}
_ISSUER = "fission-console/issuer"
_ENV = "fission-console/env"


async def tenant_namespaces(cluster: Cluster) -> list[Json]:
    found = await cluster.list(NAMESPACE, None, "managed-by=fission-console")
    return [each for each in found if is_tenant_namespace(each["metadata"]["name"]) and not is_terminating(each)]


def baseline_fingerprint(namespace: Json) -> str | None:
    """Return the fingerprint of the baseline last applied to the namespace, or None before the first is complete."""
    return annotations_of(namespace).get(BASELINE_ANNOTATION)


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
            if is_terminating(namespace):
                detail = f"Namespace {name} is being deleted. Try again when it is gone, and it will be made anew."
                raise ApiError(503, "unavailable", detail, {"Retry-After": "10"})
            labels = labels_of(namespace)
            if any(labels.get(key, value) != value for key, value in owner.items()):
                detail = "This user name first signed in through another issuer or env. Sign in the same way as then."
                raise ApiError(403, "foreign_identity", detail)
            if ownership["labels"].items() <= labels.items():
                return namespace
            claimed = {"metadata": {"resourceVersion": namespace["metadata"]["resourceVersion"], **ownership}}
            return await cluster.patch(NAMESPACE, None, name, claimed)
        except (AlreadyExists, Stale):
            continue  # Another replica was quicker: look at what it wrote.
