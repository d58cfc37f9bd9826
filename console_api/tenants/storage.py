"""A tenant's quota of storage: its limit, and what counts against it. Kubernetes has no quota for this."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Depends, FastAPI

from console_api.shared.dependencies import AppScoped
from console_api.shared.quantities import parse_bytes
from console_api.tenants.baseline import QUOTA_NAME, RESOURCE_QUOTA
from console_api.tenants.package_sizes import PackageSizes
from console_api.tenants.pruner import require_safe_from_pruner
from console_api.tenants.settings import StorageSettings
from console_api.tenants.storage_ledger import Balance, Reservation, StorageLedger, package_id
from pulumi_fission.core.archive_pruner import needs_storage_service
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.metadata import annotations_of, id_of
from pulumi_fission.core.stores import LITERAL_LIMIT

# An operator's annotation on a tenant's ResourceQuota, which gives it a limit of its own.
OWN_LIMIT = "fission-console/storage"
# A write to the ledger would make a small create half as dear again. So a replica may store this much for a tenant
# before it writes, if it is small enough to stay in its Package, and so off Fission's volume.
UNRECORDED_BYTES = 1 << 20
# The running total is trusted only this far below the limit, which covers what eight replicas have not recorded.
MARGIN_BYTES = 8 * UNRECORDED_BYTES

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StorageUse:
    """What a tenant has in storage, and what its running deploys have reserved."""

    packages: dict[str, int]
    reservations: tuple[Reservation, ...]

    @property
    def total(self) -> int:
        return sum(self.packages.values())

    def with_reservations(self, without: Reservation) -> int:
        """The total once the other deploys have stored their code, not counting `without`'s Package."""
        sizes = {package_id(name): size for name, size in self.packages.items()}
        for each in self.reservations:
            sizes[each.package_id] = max(each.size, sizes.get(each.package_id, 0))
        return sum(size for each, size in sizes.items() if each != without.package_id)


class StorageQuota:
    """Reads tenants' limits, and counts their storage."""

    def __init__(self, fission: Fission, settings: StorageSettings) -> None:
        self.ledger = StorageLedger(fission.cluster)
        self.sizes = PackageSizes(fission)
        self._fission = fission
        self._cluster = fission.cluster
        self._default_limit = parse_bytes(settings.tenant_max_storage)
        self._unrecorded: Counter[str] = Counter()

    async def limit(self, namespace: str) -> int:
        return self.limit_in(await self._cluster.find(RESOURCE_QUOTA, namespace, QUOTA_NAME) or {})

    def limit_in(self, resource_quota: Json) -> int:
        own = annotations_of(resource_quota).get(OWN_LIMIT)
        try:
            return self._default_limit if own is None else parse_bytes(own)
        except ValueError as error:
            log.warning("ResourceQuota %s gets the default storage. %s: %s.", id_of(resource_quota), OWN_LIMIT, error)
            return self._default_limit

    async def require_safe_store(self, namespace: str, size: int, seconds: float, *, builds: bool) -> None:
        """Hold back code that would go to Fission's storage service, while its pruner would delete it there."""
        if needs_storage_service(self._fission, size, builds=builds):
            await require_safe_from_pruner(self._fission, namespace, seconds)

    async def admit_unrecorded(self, namespace: str, size: int) -> bool:
        """Let small code in with no reservation, if the tenant is far from its limit."""
        if size > LITERAL_LIMIT or self._unrecorded[namespace] + size > UNRECORDED_BYTES:
            return False
        self._unrecorded[namespace] += size  # Before the wait, for the requests beside this one to see.
        seen, limit = await gather_all(self.ledger.read(namespace), self.limit(namespace))
        return bool(seen.is_surely_within(limit - MARGIN_BYTES))

    async def end_reservation(self, namespace: str, reservation: Reservation, seen: Balance | None) -> None:
        """Record the reservation's bytes as used, along with those that were let in without one."""
        size = reservation.size + self._unrecorded.pop(namespace, 0)
        await self.ledger.end(namespace, replace(reservation, size=size), seen)

    async def count(self, namespace: str, seen: Balance | None = None, *, seconds: float | None = None) -> StorageUse:
        """List the tenant's Packages, and put its running total right. `seconds` limits the measuring of new ones."""
        seen = seen or await self.ledger.read(namespace)
        deploying = {each.package_id for each in seen.held}
        sizes, is_whole = await self.sizes.in_namespace(namespace, lambda name: package_id(name) in deploying, seconds)
        use = StorageUse(sizes, seen.held)
        if is_whole:
            await self.ledger.correct(seen, use.total)
        return use


_STORAGE_QUOTA = AppScoped[StorageQuota]()
StorageQuotaDep = Annotated[StorageQuota, Depends(_STORAGE_QUOTA)]


def start_storage_quota(app: FastAPI, settings: StorageSettings, fission: Fission) -> StorageQuota:
    return _STORAGE_QUOTA.set(app, StorageQuota(fission, settings))
