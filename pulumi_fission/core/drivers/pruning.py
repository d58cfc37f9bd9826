"""Finds and deletes stored archives that no Package names, such as the upload of a run that was killed.

An archive is stored before its Package names it, and the storage service gives no ages. So an archive goes only if
two looks at the Packages, some time apart and both after it was listed, find it unnamed. A build's output is named
when the build ends, however long that takes, so whatever a build under way could have stored is kept.
"""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.errors import FissionError, Forbidden, StorageError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.stores.storagesvc import EVERY_NAMESPACE, namespace_in

# A deploy keeps trying to write its Package for a minute, and the last try may take half of another.
DEFAULT_WAIT = 90.0
# How Fission's keys end, and this project's in S3.
_RANDOM_PART = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}")


@dataclass(frozen=True, order=True)
class StoredArchive:
    """One archive in the storage service or in S3."""

    store: str  # "storagesvc" or "s3"
    key: str
    namespace: str | None = field(compare=False)  # None where the key does not tell.


@dataclass
class Report:
    """What a prune found: the archives that are unused, kept or could not be deleted."""

    unused: list[StoredArchive] = field(default_factory=list)  # Deleted, unless it was a dry run.
    kept: dict[StoredArchive, str] = field(default_factory=dict)
    failed: dict[StoredArchive, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Pruner:
    """Finds and deletes the unused archives of one namespace.

    With None for the namespace it covers all of them, and the archives whose keys name none.
    """

    def __init__(self, fission: Fission, namespace: str | None) -> None:
        self._fission, self._namespace = fission, namespace
        self._service, self._s3 = fission.archives.service, fission.archives.s3

    async def survey(self, wait: float, progress: Callable[[str], object]) -> Report:
        report = Report()
        if self._namespace is None:
            await self._packages()  # A tenant should hear of this, and not that the storage service refuses it.
        stored = await self._in_service(report) + await self._in_s3(report)
        first = await self._packages()
        candidates = _unnamed(stored, first)
        if not candidates:
            return report
        self._require_one_cluster(stored, first)
        progress(f"No Package names {len(candidates)} of {len(stored)} archives. Looking again in {wait:g} s.")
        await asyncio.sleep(wait)
        second = await self._packages()
        building = [each["metadata"] for each in first + second if builds.status_of(each) in ("pending", "running")]
        for archive in sorted(_unnamed(candidates, second)):
            build = next((each for each in building if archive.namespace in (None, each["namespace"])), None)
            if build and archive.store == "storagesvc":
                report.kept[archive] = f"Package {build['namespace']}/{build['name']} is being built"
            else:
                report.unused.append(archive)
        return report

    async def delete(self, report: Report) -> None:
        """Delete what a survey found unused. After a store's first failure, the rest of its archives are not tried."""
        failures: dict[str, str] = {}
        for archive in report.unused:
            if archive.store not in failures:
                try:
                    await self._delete(archive)
                except FissionError as error:
                    failures[archive.store] = str(error)
            if archive.store in failures:
                report.failed[archive] = failures[archive.store]
        report.unused = [archive for archive in report.unused if archive not in report.failed]

    async def _delete(self, archive: StoredArchive) -> None:
        if archive.store == "storagesvc":
            await self._service.delete(archive.key, self._namespace or EVERY_NAMESPACE)
        elif self._s3 and archive.namespace:
            await self._s3.delete(archive.key, archive.namespace)

    async def _in_service(self, report: Report) -> list[StoredArchive]:
        try:
            if self._namespace is None:
                keys = await self._service.all_keys()
            else:
                keys = await self._service.own_keys(self._namespace)
                report.notes.append(
                    "Archives whose keys name no namespace, as is so for all before Fission 1.27, were not looked at. "
                    "Leave out the namespace to include them."
                )
        except Forbidden as error:
            if self._s3 is None:
                raise
            report.notes.append(f"The storage service was not looked at. {error}")
            return []
        return [StoredArchive("storagesvc", key, namespace_in(key)) for key in keys]

    async def _in_s3(self, report: Report) -> list[StoredArchive]:
        keys = await self._s3.keys(self._namespace) if self._s3 else {}
        foreign = set()
        for namespace in () if self._namespace else sorted(set(keys.values())):
            if await self._fission.cluster.find(apis.NAMESPACE, None, namespace) is None:
                foreign.add(namespace)
                report.notes.append(
                    f"The bucket has archives of namespace {namespace}, which this cluster does not have. "
                    f"If they are not another cluster's, prune {namespace} by name."
                )
        return [StoredArchive("s3", key, namespace) for key, namespace in keys.items() if namespace not in foreign]

    async def _packages(self) -> list[Json]:
        """Those of every namespace where that is allowed, since a Package may name another's archive."""
        try:
            return await self._fission.cluster.list(apis.PACKAGE, None)
        except Forbidden:
            if self._namespace is None:
                raise Forbidden(
                    "Packages: these credentials cannot list them in all namespaces, so any archive may be in use. "
                    "Name one namespace to prune, or ask for a ClusterRole that lists packages."
                ) from None
        return await self._fission.cluster.list(apis.PACKAGE, self._namespace)

    def _require_one_cluster(self, stored: list[StoredArchive], packages: list[Json]) -> None:
        """A storage URL left over from another cluster would make all of that one's archives look unused."""
        held = {archive.key for archive in stored if archive.store == "storagesvc"}
        named = {key for url in _urls(packages) if (key := self._service.key(url))}
        if self._namespace is None and self._fission.settings.storage_url and held and named and not held & named:
            raise StorageError(
                "The storage service holds none of the archives that this cluster's Packages name, so it may be "
                "another cluster's. Nothing was deleted. Leave out --storage-url and FISSION_STORAGESVC_URL."
            )


def _urls(packages: list[Json]) -> list[str]:
    """Retired archives count too: pods may still be fetching one, and its Package's next deploy deletes it."""
    return [archive["url"] for package in packages for archive in builds.stored_archives(package)]


def _unnamed(stored: list[StoredArchive], packages: list[Json]) -> list[StoredArchive]:
    # By the key's random part, as tools spell one archive's URL with many hosts, and even as its bucket's.
    named = {part for url in _urls(packages) for part in _RANDOM_PART.findall(unquote(url))}
    return [archive for archive in stored if archive.key.rpartition("/")[2] not in named]
