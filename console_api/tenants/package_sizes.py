"""Finds how many bytes each Package holds: its source and what its build made.

Fission records no size, and its storage service tells none. So an archive of unknown size is read once, and the size is
then noted on its Package.
"""

import logging
from collections.abc import Callable
from functools import partial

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
_REMEMBERED_ARCHIVES = 4096

log = logging.getLogger(__name__)


def size_annotation(size: int, generation: int = 1) -> dict[str, str]:
    return {SIZE: f"{generation} {size}"}


class PackageSizes:
    """Reads Packages' sizes from their annotations, and measures those that have none."""

    def __init__(self, fission: Fission) -> None:
        self._fission = fission
        self._reading: SingleFlight[int] = SingleFlight()
        # A stored archive never changes.
        self._archive_sizes: LRUCache[str, int] = LRUCache(_REMEMBERED_ARCHIVES)

    async def in_namespace(self, namespace: str, is_deploying: Callable[[str], bool]) -> dict[str, int]:
        """Every Package's size, by name. One that is being deployed is left to its own request to measure."""
        listed = await self._fission.cluster.list(PACKAGE, namespace, metadata_only=True)
        packages = {each["metadata"]["name"]: each for each in listed if not is_terminating(each)}
        sizes = {name: _noted_size(package)[0] for name, package in packages.items()}
        unknown = (name for name, each in packages.items() if not (_noted_size(each)[1] or is_deploying(name)))

        async def work() -> None:
            for name in unknown:
                try:
                    sizes[name], _ = await self.measure(await self._fission.cluster.get(PACKAGE, namespace, name))
                except NotFound:
                    del sizes[name]
                except (StorageError, Forbidden) as error:
                    # The others would fail as slowly. The next count tries again.
                    log.warning("Package %s/%s could not be measured: %s", namespace, name, error)
                    return

        await gather_all(*(work() for _ in range(_PACKAGES_AT_A_TIME)))
        return sizes

    async def measure(self, package: Json, given_size: int | None = None) -> tuple[int, Json]:
        """Return the Package's size, and the Package with that noted. `given_size` is that of its author's archive."""
        namespace, name = address_of(package)
        slots = (package["spec"].get(slot) or {} for slot in ("source", "deployment"))
        literals = [archive for archive in slots if archive.get("literal")]
        if given_size is not None and (url := builds.given_archive(package).get("url")):
            self._archive_sizes[f"{namespace} {url}"] = given_size
        size = sum([await self._size_of(each, namespace) for each in (*literals, *builds.stored_archives(package))])
        # Before Fission 1.25, any write to a Package makes its running build lose its result.
        is_building = builds.has_source(package) and builds.status_of(package) not in builds.FINISHED
        if is_building or ownership.owned_by_pulumi(package):
            return size, package
        metadata = package["metadata"]
        note = {"uid": metadata["uid"], "annotations": size_annotation(size, metadata["generation"])}
        try:
            return size, await self._fission.cluster.patch(PACKAGE, namespace, name, {"metadata": note})
        except Stale:  # Another Package has the name by now.
            return size, package

    async def _size_of(self, archive: Json, namespace: str) -> int:
        read = partial(self._fission.archives.size, archive, namespace)
        if archive.get("literal"):
            return await read()
        key = f"{namespace} {archive['url']}"
        if (size := self._archive_sizes.get(key)) is None:
            size = self._archive_sizes[key] = await self._reading.run(key, read)
        return size


def _noted_size(package: Json) -> tuple[int, bool]:
    """The size that was last noted, and whether it still holds."""
    generation, _, size = annotations_of(package).get(SIZE, "").partition(" ")
    if not size.isdecimal():
        return 0, False
    return int(size), generation == str(package["metadata"].get("generation"))
