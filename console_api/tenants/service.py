"""Admits requests to their workspaces' namespaces."""

import time
from dataclasses import dataclass

from console_api.shared.limits import RateLimiter
from console_api.shared.tasks import SingleFlight
from console_api.tenants.namespaces import Claim, claim_namespace
from console_api.tenants.provisioner import Provisioner
from console_api.tenants.settings import TenantSettings
from console_api.tenants.status import read_namespace_status as read_namespace_status  # It was released here.
from console_api.tenants.tenant import Identity, Tenant, Workspace
from pulumi_fission.core.fission import Fission

# How long it may take to notice that an operator has deleted a namespace.
_RECHECK_SECONDS = 30.0


@dataclass(frozen=True)
class Caller:
    """Who sent a request, and the workspaces that they may open. The first of those is the default."""

    identity: Identity
    workspaces: tuple[Workspace, ...]
    api_token: str | None = None
    """The name of the API token that signed the request in."""


class TenantService:
    """Admits each API request to its tenant's namespace, which it provisions on the first visit.

    It also applies the caller's rate limit. For a namespace that was checked recently this costs a dictionary lookup.
    """

    def __init__(self, fission: Fission, settings: TenantSettings) -> None:
        self.provisioner = Provisioner(fission, settings)
        self._cluster = fission.cluster
        self._requests = RateLimiter(settings.api_rate_limit, "requests")
        self._preparations: SingleFlight[None] = SingleFlight()
        self._recheck_at: dict[Claim, float] = {}
        self._provisioned_uids: dict[str, str] = {}

    async def admit(self, caller: Caller, workspace: Workspace, previous_sign_in: str | None) -> Tenant:
        """`previous_sign_in` is the sign-in method whose users own the namespaces that name no owner."""
        identity = caller.identity
        claim = Claim.of(identity, workspace, may_create=caller.api_token is None)
        # The same user name from another issuer or env must neither skip the check nor use up the rate limit.
        self._requests.take(f"{claim.namespace} {claim.env} {claim.issuer} {caller.api_token} {identity.subject}")
        if time.monotonic() >= self._recheck_at.get(claim, 0.0):
            await self._preparations.run(repr(claim), lambda: self._prepare(claim, previous_sign_in))
        return Tenant(
            workspace.namespace,
            identity.subject,
            identity.email,
            identity.env,
            workspace.role,
            identity.username,
            caller.api_token,
        )

    async def _prepare(self, claim: Claim, previous_sign_in: str | None) -> None:
        namespace = await claim_namespace(self._cluster, claim, previous_sign_in)
        if self._provisioned_uids.get(claim.namespace) != namespace["metadata"]["uid"]:
            await self.provisioner.provision(namespace)
            self._provisioned_uids[claim.namespace] = namespace["metadata"]["uid"]
        self._recheck_at[claim] = time.monotonic() + _RECHECK_SECONDS
