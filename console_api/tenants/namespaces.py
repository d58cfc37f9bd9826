"""Finds, creates and claims tenants' Namespace objects."""

import hashlib
from dataclasses import dataclass

from console_api.shared.errors import ApiError
from console_api.tenants.tenant import Env, Identity, Workspace, is_tenant_namespace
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
_TEAM = "fission-console/team"
_SIGN_IN = "fission-console/sign-in"


async def tenant_namespaces(cluster: Cluster) -> list[Json]:
    found = await cluster.list(NAMESPACE, None, "managed-by=fission-console")
    return [each for each in found if is_tenant_namespace(each["metadata"]["name"]) and not is_terminating(each)]


def baseline_fingerprint(namespace: Json) -> str | None:
    """Return the fingerprint of the baseline last applied to the namespace, or None before the first is complete."""
    return annotations_of(namespace).get(BASELINE_ANNOTATION)


@dataclass(frozen=True)
class Claim:
    """A request for a namespace, with the issuer and env that must own it."""

    namespace: str
    issuer: str
    env: Env
    sign_in_method: str
    team: str | None
    may_create: bool

    @classmethod
    def of(cls, identity: Identity, workspace: Workspace, *, may_create: bool) -> "Claim":
        # With OIDC the caller chooses the env, and one member's choice must not lock the others out.
        env = "prod" if workspace.team else identity.env
        return cls(workspace.namespace, identity.issuer, env, identity.sign_in_method, workspace.team, may_create)


async def claim_namespace(cluster: Cluster, claim: Claim, previous_sign_in: str | None) -> Json:
    """Create the namespace, or adopt one that nobody has signed in to yet.

    Refuses one that belongs to another issuer or env.
    """
    name = claim.namespace
    # A label cannot hold a URL, so it holds a hash and an annotation spells the issuer out.
    owner = {_ISSUER: hashlib.sha256(claim.issuer.encode()).hexdigest()[:32], _ENV: claim.env}
    annotations = {_ISSUER: claim.issuer} | ({_TEAM: claim.team} if claim.team else {})
    ownership = {"labels": _MANAGED | owner, "annotations": annotations}
    while True:
        try:
            namespace = await cluster.find(NAMESPACE, None, name)
            if not claim.may_create and (namespace is None or is_terminating(namespace)):
                raise ApiError(403, "forbidden", "This API token's workspace has been deleted.")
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
            if _ISSUER not in labels:
                _require_previous_owner(namespace, claim, previous_sign_in)
            claimed = {"metadata": {"resourceVersion": namespace["metadata"]["resourceVersion"], **ownership}}
            return await cluster.patch(NAMESPACE, None, name, claimed)
        except (AlreadyExists, Stale):
            continue  # Another replica was quicker: look at what it wrote.


def _require_previous_owner(namespace: Json, claim: Claim, previous_sign_in: str | None) -> None:
    """Refuse a namesake of the user for whom the Go console made a namespace. That console recorded no owner."""
    if claim.team or claim.sign_in_method == "test":
        return  # The Go console had no teams, and only test users map to a test namespace.
    method = annotations_of(namespace).get(_SIGN_IN, "").strip().lower() or previous_sign_in
    if method == claim.sign_in_method:
        return
    known = f"belongs to a user of the sign-in method {method}" if method else "does not say how its user signed in"
    detail = (
        f"Namespace {claim.namespace} is from the previous console, and {known}. If it is yours, ask the operator "
        f"to set PREVIOUS_CONSOLE_SIGN_IN, or to annotate it {_SIGN_IN}={claim.sign_in_method}."
    )
    raise ApiError(403, "foreign_identity", detail)
