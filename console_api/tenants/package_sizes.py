"""Finds how many bytes each Package holds: its source and what its build made.

Fission records no size, and its storage service tells none. So an archive of unknown size is read once, and the size is
then noted on its Package.
"""

import asyncio
import logging
from collections.abc import Callable

from cachetools import LRUCache

from console_api.shared.tasks import SingleFlight
from pulumi_fission.core import ownership
from pulumi_fission.core.cluster.apis import PACKAGE
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.errors import Forbidden, NotFound, Stale, StorageError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.metadata import address_of, annotations_of, is_terminating

# `<generation> <bytes>`. A build, or another tool's new code, changes the generation, which outdates the note.
SIZE = "fission-console/stored-bytes"
_PACKAGES_AT_A_TIME = 4
_REMEMBERED = 4096

log = logging.getLogger(__name__)


def size_annotation(size: int, generation: int = 1) -> dict[str, str]:
    return {SIZE: f"{generation} {size}"}


class PackageSizes:
    """Reads Packages' sizes from their annotations, and measures those that have none."""

    def __init__(self, fission: Fission) -> None:
        self._fission = fission
        self._reading: SingleFlight[int] = SingleFlight()
        # A stored archive never changes.
        self._archive_sizes: LRUCache[str, int] = LRUCache(_REMEMBERED)
        # By uid and generation, for those that get no note.
        self._package_sizes: LRUCache[tuple[str, int], int] = LRUCache(_REMEMBERED)

    async def in_namespace(
        self, namespace: str, is_deploying: Callable[[str], bool], seconds: float | None = None
    ) -> tuple[dict[str, int], bool]:
        """Every Package's size by name, and whether all could be measured, within `seconds` if that is given.

        One that is being deployed is left to its own request to measure.
        """
        listed = await self._fission.cluster.list(PACKAGE, namespace, metadata_only=True)
        known = {each["metadata"]["name"]: self._known_size(each) for each in listed if not is_terminating(each)}
        sizes = {name: size for name, (size, _) in known.items()}
        unknown = (name for name, (_, holds) in known.items() if not (holds or is_deploying(name)))

        async def work() -> None:
            for name in unknown:
                try:
                    sizes[name], _ = await self.measure(await self._fission.cluster.get(PACKAGE, namespace, name))
                except NotFound:
                    del sizes[name]

        try:
            async with asyncio.timeout(seconds):
                await gather_all(*(work() for _ in range(_PACKAGES_AT_A_TIME)))
        except (StorageError, Forbidden, TimeoutError) as error:  # The next count tries again.
            if not isinstance(error, TimeoutError):
                log.warning("The Packages of %s could not all be measured: %s", namespace, error)
            return sizes, False
        return sizes, True

    async def measure(self, package: Json, given_size: int | None = None) -> tuple[int, Json]:
        """Return the Package's size, and the Package with that noted. `given_size` is that of its author's archive."""
        namespace, name = address_of(package)
        slots = (package["spec"].get(slot) or {} for slot in ("source", "deployment"))
        literals = [archive for archive in slots if archive.get("literal")]
        if given_size is not None and (url := builds.given_archive(package).get("url")):
            self._archive_sizes[f"{namespace} {url}"] = given_size
        size = sum([await self._size_of(each, namespace) for each in (*literals, *builds.stored_archives(package))])
        metadata = package["metadata"]
        self._package_sizes[metadata["uid"], metadata["generation"]] = size
        # Before Fission 1.25, any write to a Package makes its running build lose its result.
        is_building = builds.has_source(package) and builds.status_of(package) not in builds.FINISHED
        if is_building or ownership.owned_by_pulumi(package):
            return size, package
        # Another tool may have begun a build during the reading. Nobody does that to a deploy's own Package.
        guard = "resourceVersion" if given_size is None else "uid"
        note = {guard: metadata[guard], "annotations": size_annotation(size, metadata["generation"])}
        try:
            return size, await self._fission.cluster.patch(PACKAGE, namespace, name, {"metadata": note})
        except Stale:
            return size, package

    def _known_size(self, package: Json) -> tuple[int, bool]:
        """The size that was last found, and whether it still holds."""
        size = self._package_sizes.get((package["metadata"]["uid"], package["metadata"].get("generation")))
        return _noted_size(package) if size is None else (size, True)

    async def _size_of(self, archive: Json, namespace: str) -> int:
        if archive.get("literal"):
            return await self._fission.archives.size(archive, namespace)
        key = f"{namespace} {archive['url']}"

        async def read() -> int:
            """It goes on when its caller gives up, so that a later one has the size."""
            size = self._archive_sizes[key] = await self._fission.archives.size(archive, namespace)
            return size

        size = self._archive_sizes.get(key)
        return await self._reading.run(key, read) if size is None else size


def _noted_size(package: Json) -> tuple[int, bool]:
    """The size that was last noted, and whether it still holds."""
    generation, _, size = annotations_of(package).get(SIZE, "").partition(" ")
    if not size.isdecimal():
        return 0, False
    return int(size), generation == str(package["metadata"].get("generation"))
