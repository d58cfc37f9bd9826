"""Maps identities to tenants, and reports on their namespaces."""

import time

from console_api.shared.limits import RateLimiter
from console_api.shared.tasks import SingleFlight
from console_api.tenants.baseline import FUNCTION_COUNT, QUOTA_NAME, RESOURCE_QUOTA
from console_api.tenants.namespaces import claim_namespace
from console_api.tenants.provisioner import Provisioner
from console_api.tenants.schemas import NamespaceStatus, QuotaUse
from console_api.tenants.settings import TenantSettings
from console_api.tenants.tenant import Identity, Tenant
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import FUNCTION, NAMESPACE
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


async def read_namespace_status(cluster: Cluster, namespace: str) -> NamespaceStatus:
    if not await cluster.find(NAMESPACE, None, namespace):
        return NamespaceStatus(namespace=namespace, exists=False, functions=0, quota=[])
    functions = len(await cluster.list(FUNCTION, namespace, metadata_only=True))
    quota = await cluster.find(RESOURCE_QUOTA, namespace, QUOTA_NAME) or {}
    used = quota.get("status", {}).get("used", {}) | {FUNCTION_COUNT: str(functions)}
    uses = [
        QuotaUse(resource="functions" if name == FUNCTION_COUNT else name, used=used.get(name, "0"), hard=hard)
        for name, hard in quota.get("spec", {}).get("hard", {}).items()
    ]
    return NamespaceStatus(namespace=namespace, exists=True, functions=functions, quota=uses)
