"""Maps identities to tenants."""

import time

from console_api.shared.limits import RateLimiter
from console_api.shared.tasks import SingleFlight
from console_api.tenants.namespaces import claim_namespace
from console_api.tenants.provisioner import Provisioner
from console_api.tenants.settings import TenantSettings
from console_api.tenants.tenant import Identity, Tenant
from pulumi_fission.core.fission import Fission

# How long it may take to notice that an operator has deleted a namespace.
_RECHECK_SECONDS = 30.0


class TenantService:
    """Admits each API request to its tenant's namespace, which it provisions on the first visit.

    It also applies the tenant's rate limit. For a namespace that was checked recently this costs a dictionary lookup.
    """

    def __init__(self, fission: Fission, settings: TenantSettings) -> None:
        self.provisioner = Provisioner(fission, settings)
        self._cluster = fission.cluster
        self._requests = RateLimiter(settings.api_rate_limit, "requests")
        self._preparations: SingleFlight[None] = SingleFlight()
        self._recheck_at: dict[str, float] = {}
        self._provisioned_uids: dict[str, str] = {}

    async def admit(self, identity: Identity) -> Tenant:
        tenant = Tenant(identity.namespace, identity.subject, identity.email, identity.env)
        # The same user name from another issuer or env must neither skip the check nor use up the rate limit.
        key = f"{tenant.namespace} {identity.env} {identity.issuer}"
        self._requests.take(key)
        if time.monotonic() >= self._recheck_at.get(key, 0.0):
            await self._preparations.run(key, lambda: self._prepare(key, identity))
        return tenant

    async def _prepare(self, key: str, identity: Identity) -> None:
        namespace = await claim_namespace(self._cluster, identity)
        if self._provisioned_uids.get(identity.namespace) != namespace["metadata"]["uid"]:
            await self.provisioner.provision(namespace)
            self._provisioned_uids[identity.namespace] = namespace["metadata"]["uid"]
        self._recheck_at[key] = time.monotonic() + _RECHECK_SECONDS
