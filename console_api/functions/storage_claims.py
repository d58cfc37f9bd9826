"""Holds each deploy to its tenant's quota of storage: before the upload, and again when a build has made its output."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from datetime import timedelta

from console_api.shared.limits import TenantSemaphore
from console_api.shared.quantities import in_words
from console_api.shared.tasks import log_failure
from console_api.shared.wording import ASK_OPERATOR
from console_api.tenants.package_sizes import size_annotation
from console_api.tenants.storage import MARGIN_BYTES, StorageQuota, StorageUse
from console_api.tenants.storage_ledger import Balance, Reservation, package_id
from pulumi_fission.core.apps import Revision
from pulumi_fission.core.apps.storage_claim import NewPackage
from pulumi_fission.core.concurrency import gather_all, uninterrupted
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import AlreadyExists, QuotaExceeded
from pulumi_fission.core.operation import Operation

# A builder stores its output before anybody knows the size, so this bounds how far a tenant can overshoot.
BUILDS_AT_ONCE = 4
_BUILDS_OF_ALL_TENANTS = 1000
# For clocks that differ, and for an undo that outlasts the deploy's time.
_MARGIN_SECONDS = 120


class StorageClaims:
    """Gives each new Package its claim on storage."""

    def __init__(self, quota: StorageQuota, build_timeout: timedelta) -> None:
        self._quota = quota
        self._builds = TenantSemaphore(
            "builds at once",
            slots=_BUILDS_OF_ALL_TENANTS,
            per_tenant=BUILDS_AT_ONCE,
            timeout=build_timeout.total_seconds(),
        )

    @asynccontextmanager
    async def claim(self, wanted: NewPackage, op: Operation) -> AsyncIterator["Claim"]:
        claim = Claim(self._quota, self._builds, wanted, op)
        try:
            yield claim
        finally:
            await uninterrupted(claim.close())


class Claim:
    """One deploy's reservation. If the tenant has no room, the function's oldest revisions make way."""

    def __init__(self, quota: StorageQuota, builds: TenantSemaphore, wanted: NewPackage, op: Operation) -> None:
        self._dropped: list[Revision] = []
        self._quota, self._builds, self._wanted, self._op = quota, builds, wanted, op
        self._reservation = Reservation(package_id(wanted.name), 0, 0)
        self._seen: Balance | None = None
        self._build_slot = AsyncExitStack()
        self._ending: asyncio.Task[None] | None = None
        self._may_be_stored = False

    @property
    def dropped_packages(self) -> set[str]:
        return {revision.package for revision in self._dropped}

    async def before_upload(self, size: int) -> dict[str, str]:
        patience = self._op.remaining / 2  # The rest is for the deploy itself.
        await self._quota.require_safe_store(self._wanted.namespace, size, patience, builds=self._wanted.builds)
        if self._wanted.builds or not await self._quota.admit_unrecorded(self._wanted.namespace, size):
            await self._reserve(size)
        if self._wanted.builds:
            await self._build_slot.enter_async_context(self._builds.slot(self._wanted.namespace))
        self._may_be_stored = True
        return size_annotation(size)

    async def after_create(self) -> None:
        if self._reservation.until and not self._wanted.builds:
            self._end()

    async def after_build(self, package: Json) -> Json:
        size, package = await self._quota.sizes.measure(package, self._reservation.size)
        await self._reserve(size)
        await self._build_slot.aclose()
        self._end()
        return package

    def after_drop(self, revisions: list[Revision]) -> None:
        if revisions and (record := self._wanted.record):
            were = "were" if len(revisions) > 1 else "was"
            self._op.tell_author(
                f"To make room in this workspace's storage, {_named(revisions)} of {record.name} {were} "
                "deleted, and can no longer be rolled back to."
            )

    async def close(self) -> None:
        await self._build_slot.aclose()
        if self._reservation.until:
            await self._end()

    def _end(self) -> asyncio.Task[None]:
        """End the reservation, beside the rest of the deploy. If that fails, it ends by itself later."""

        async def end() -> None:
            reservation = self._reservation if self._may_be_stored else replace(self._reservation, size=0)
            with log_failure(f"Ending a reservation of storage in {self._wanted.namespace}"):
                await self._quota.end_reservation(self._wanted.namespace, reservation, self._seen)

        self._ending = self._ending or asyncio.create_task(end())
        return self._ending

    async def _reserve(self, size: int) -> None:
        quota, namespace = self._quota, self._wanted.namespace
        until = int(time.time() + max(self._op.remaining, 0)) + _MARGIN_SECONDS
        self._reservation = replace(self._reservation, size=size, until=until)
        seen, limit = await gather_all(quota.ledger.reserve(namespace, self._reservation), quota.limit(namespace))
        self._seen, self._dropped = seen, []
        if not seen.is_surely_within(limit - MARGIN_BYTES):
            self._dropped = self._make_room(await quota.count(namespace, seen), limit)

    def _make_room(self, use: StorageUse, limit: int) -> list[Revision]:
        """Choose as few of the function's revisions as must go, oldest first, or refuse the deploy."""
        record, size = self._wanted.record, self._reservation.size
        if self._wanted.name in use.packages and not self._may_be_stored:
            raise AlreadyExists(f"Package {self._wanted.name} already exists.")  # No room would help.
        used = use.with_reservations(without=self._reservation)
        excess = used + size - limit
        if excess <= 0:
            return []
        if record is None:
            raise self._refusal(use, used, limit)
        serving = record.current
        earlier = sorted((each for each in record.revisions if each != serving), key=lambda each: each.number)
        # Those that would fall off the end of the history anyway are no loss to speak of.
        falling_off = max(len(earlier) + 2 - self._wanted.kept_revisions, 0)
        excess -= sum(use.packages.get(each.package, 0) for each in earlier[:falling_off])
        # The step back is given up only for code that is no larger, which is how a full tenant shrinks.
        is_no_larger = size <= use.packages.get(serving.package, 0)
        dropped = []
        for revision in [*earlier[falling_off:], *([serving] if is_no_larger else [])]:
            if excess > 0 and (freed := use.packages.get(revision.package, 0)):
                dropped.append(revision)
                excess -= freed
        if excess > 0 and not is_no_larger:
            raise self._refusal(use, used, limit)
        return dropped

    def _refusal(self, use: StorageUse, used: int, limit: int) -> QuotaExceeded:
        record, needed = self._wanted.record, in_words(self._reservation.size)
        code = "this code and what its build made need" if self._may_be_stored else "this code needs"
        running = used - sum(size for name, size in use.packages.items() if name != self._wanted.name)
        of_which = f", {in_words(running)} of it for deploys that are still running" if running else ""
        smaller = "deploy something smaller"
        if record and (serving := use.packages.get(record.current.package)):
            smaller = f"deploy at most the {in_words(serving)} that {record.name} runs now"
        return QuotaExceeded(
            f"This workspace's quota has no room: it uses {in_words(used)} of {in_words(limit)} of storage{of_which}, "
            f"and {code} {needed}. Delete a function, {smaller}, or {ASK_OPERATOR}."
        )


def _named(revisions: list[Revision]) -> str:
    *first, last = map(str, sorted(revision.number for revision in revisions))
    return f"revisions {', '.join(first)} and {last}" if first else f"revision {last}"
