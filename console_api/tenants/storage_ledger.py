"""A running total of a tenant's storage, in annotations of its Namespace, so that a deploy need not list Packages.

A deploy first writes a reservation, and gets back the Namespace with every earlier one. So of two deploys, on any
replicas, the later sees the earlier. A reservation that has ended is then folded into `added`, which only grows.

Deletes are not recorded, so the total is an upper bound. A count of the Packages makes it exact again, by writing the
difference as `correction`. That needs no lock: whatever the count missed is still reserved, or is added after it.
"""

import hashlib
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import NAMESPACE
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import Stale
from pulumi_fission.core.metadata import annotations_of

ADDED = "fission-console/storage-added"
CORRECTION = "fission-console/storage-correction"
RESERVED = "fission-console/storage-reserved-"


def package_id(name: str) -> str:
    """Stands for a Package in the ledger. More people may read a Namespace than may know its functions' names."""
    return hashlib.sha256(name.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Reservation:
    """The room that one deploy holds for its Package."""

    package_id: str
    size: int
    until: int
    """When it ends by itself, in seconds since 1970, should its replica have died. 0 once it has been ended."""
    key: str = field(default_factory=lambda: RESERVED + secrets.token_hex(8))


@dataclass(frozen=True)
class Balance:
    """The ledger as one version of the Namespace has it."""

    namespace: str
    version: str
    added: int
    """With the reservations that have ended."""
    correction: int | None
    """None if the tenant's Packages have never been counted."""
    held: tuple[Reservation, ...]
    ended_keys: tuple[str, ...]

    @classmethod
    def of(cls, namespace: Json) -> Self:
        annotations, now = annotations_of(namespace), time.time()
        reservations = [_parse(key, text) for key, text in annotations.items() if key.startswith(RESERVED)]
        ended = [each for each in reservations if each.until <= now]
        return cls(
            namespace=namespace["metadata"]["name"],
            version=namespace["metadata"]["resourceVersion"],
            added=(_integer(annotations.get(ADDED)) or 0) + sum(each.size for each in ended),
            correction=_integer(annotations.get(CORRECTION)),
            held=tuple(each for each in reservations if each.until > now),
            ended_keys=tuple(each.key for each in ended),
        )

    def is_surely_within(self, limit: int) -> bool:
        reserved = sum(each.size for each in self.held)
        return self.correction is not None and self.added + self.correction + reserved <= limit


class StorageLedger:
    """Reads and writes tenants' ledgers."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    async def read(self, namespace: str) -> Balance:
        return Balance.of(await self._cluster.get(NAMESPACE, None, namespace))

    async def reserve(self, namespace: str, reservation: Reservation) -> Balance:
        """Write a reservation, or its new size."""
        text = f"{reservation.package_id} {reservation.size} {reservation.until}"
        return await self._write(namespace, {reservation.key: text})

    async def end(self, namespace: str, reservation: Reservation, seen: Balance | None) -> None:
        """Turn a reservation into used room. That is one write, if the ledger is still as `seen`."""
        if not (seen and await self._fold(seen, reservation)):
            await self._fold(await self.reserve(namespace, replace(reservation, until=0)))

    async def correct(self, seen: Balance, counted: int) -> None:
        """Record a count of the Packages, which must have been listed after `seen` was read."""
        if seen.correction != counted - seen.added:
            seen = await self._write(seen.namespace, {CORRECTION: str(counted - seen.added)})
        if seen.ended_keys:
            await self._fold(seen)

    async def _fold(self, seen: Balance, ending: Reservation | None = None) -> bool:
        """Move ended reservations into `added`. False if the ledger has changed, so that a later writer must."""
        keys, added = seen.ended_keys, seen.added
        if ending and ending.key not in keys:
            keys, added = (*keys, ending.key), added + ending.size
        with suppress(Stale):
            await self._write(seen.namespace, {**dict.fromkeys(keys), ADDED: str(added)}, seen.version)
            return True
        return False

    async def _write(self, namespace: str, annotations: Mapping[str, str | None], version: str = "") -> Balance:
        metadata = {"annotations": annotations, **({"resourceVersion": version} if version else {})}
        return Balance.of(await self._cluster.patch(NAMESPACE, None, namespace, {"metadata": metadata}))


def _integer(text: str | None) -> int | None:
    try:
        return int(text or "")
    except ValueError:
        return None


def _parse(key: str, text: str) -> Reservation:
    """One that has been edited by hand reads as ended, and so is removed."""
    package, size, until = [*text.split(), "", "", ""][:3]
    return Reservation(package, _integer(size) or 0, _integer(until) or 0, key)
