"""Admits identities to their namespaces, at the cost of a dictionary lookup once one is known."""

import time
from collections.abc import Callable

from console_api.auth.identity import Identity
from console_api.rate_limits import RateLimiter
from console_api.settings import ConsoleSettings
from console_api.single_flight import SingleFlight
from console_api.tenants.namespaces import claim
from console_api.tenants.provisioner import Provisioner
from console_api.tenants.tenant import Tenant
from pulumi_fission.core.fission import Fission

# How long it may take to notice that an operator has deleted a namespace.
_TRUSTED_SECONDS = 30.0


class Tenants:
    def __init__(self, fission: Fission, settings: ConsoleSettings) -> None:
        self.provisioner = Provisioner(fission, settings)
        self.on_sign_in: list[Callable[[Tenant], object]] = []
        """Called, and not awaited, after each `POST /auth`."""
        self._cluster = fission.cluster
        self._requests = RateLimiter(settings.api_rate_limit, "requests")
        self._admitting: SingleFlight[None] = SingleFlight()
        self._trusted_until: dict[str, float] = {}
        self._provisioned_uids: dict[str, str] = {}

    async def admit(self, identity: Identity) -> Tenant:
        tenant = Tenant(identity.namespace, identity.subject, identity.email, identity.env)
        # With the issuer and env, so that a namesake neither gets in nor uses up the tenant's allowance.
        key = f"{tenant.namespace} {identity.env} {identity.issuer}"
        self._requests.take(key)
        if time.monotonic() >= self._trusted_until.get(key, 0.0):
            await self._admitting.run(key, lambda: self._prepare(key, identity))
        return tenant

    async def _prepare(self, key: str, identity: Identity) -> None:
        namespace = await claim(self._cluster, identity)
        if self._provisioned_uids.get(identity.namespace) != namespace["metadata"]["uid"]:
            await self.provisioner.provision(namespace)
            self._provisioned_uids[identity.namespace] = namespace["metadata"]["uid"]
        self._trusted_until[key] = time.monotonic() + _TRUSTED_SECONDS
