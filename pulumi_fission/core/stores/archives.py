"""Turns bytes into the `source` or `deployment` of a Package, and back."""

import asyncio
import base64
import time
from collections.abc import Callable
from contextlib import suppress

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.cluster.client import Cluster
from pulumi_fission.core.concurrency import uninterrupted
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError, Forbidden, InvalidInput, NotFound, StorageError
from pulumi_fission.core.installation import Installation
from pulumi_fission.core.packaging import Archive
from pulumi_fission.core.settings import Settings
from pulumi_fission.core.stores.public_read import COMPARED_BYTES
from pulumi_fission.core.stores.s3 import S3Store
from pulumi_fission.core.stores.s3_access import access_problem
from pulumi_fission.core.stores.storagesvc import StorageService

LITERAL_LIMIT = 256 * 1024

Store = StorageService | S3Store
Users = dict[str, set[tuple[str, str]]]  # For each archive, the namespace and name of the Packages that name it.


class Archives:
    """Stores, fetches and deletes archives. A small one goes in its Package, and a large one in a store."""

    def __init__(self, cluster: Cluster, installation: Installation, settings: Settings) -> None:
        self._cluster = cluster
        self.service = StorageService(cluster, installation, settings)
        self.s3 = S3Store(settings.s3) if settings.s3 else None
        self._stores: list[Store] = [self.s3, self.service] if self.s3 else [self.service]
        self._listing = asyncio.Lock()
        self._listed: tuple[str | None, float, Users] = (None, float("-inf"), {})

    async def put(
        self, archive: Archive, namespace: str, name: str, warn: Callable[[str], object] | None = None
    ) -> Json:
        """Store a copy of its own for one Package. Fails if Fission could not download it, and warns if in doubt."""
        checksum = {"type": "sha256", "sum": await asyncio.to_thread(lambda: archive.sha256)}
        if archive.size <= LITERAL_LIMIT:
            return {"type": "literal", "literal": base64.b64encode(archive.read()).decode(), "checksum": checksum}
        url = await self._stores[0].put(archive, namespace, name)
        if self.s3 and (doubt := await _require_readable(self.s3, url, archive, namespace)) and warn:
            warn(doubt)
        return {"type": "url", "url": url, "checksum": checksum}

    async def access_warnings(self, ref: Json, title: str) -> list[str]:
        """A warning if the archive is in our bucket, and it is certain that Fission cannot download it."""
        url = ref.get("url") or ""
        problem = await access_problem(self.s3, url) if self.s3 and self.s3.key(url) else None
        return [f"{title}: {problem}"] if problem and problem.is_certain else []

    async def get(self, ref: Json, namespace: str) -> Archive:
        if ref.get("literal"):
            return Archive.of_bytes(base64.b64decode(ref["literal"]))
        located = self._locate(ref)
        if located is None:
            if not (ref.get("url") or ref.get("oci")):
                raise NotFound("The Package holds no archive. Deploy code to it first.")
            # Anybody who can write a Package chooses its URL, so it is never fetched.
            place = "at a URL outside Fission's storage" if ref.get("url") else "in an OCI image"
            raise InvalidInput(f"The Package's code is {place}. Read it from there.")
        store, key = located
        archive = await store.get(key, namespace)
        expected = (ref.get("checksum") or {}).get("sum")
        if expected and expected.lower() != await asyncio.to_thread(lambda: archive.sha256):
            archive.close()
            raise StorageError(f"Archive {key} does not match its Package's checksum. Deploy the code again.")
        return archive

    async def size(self, ref: Json, namespace: str) -> int:
        """The bytes that it takes in its Package or in a store. One that is gone, or kept elsewhere, takes none."""
        if ref.get("literal"):
            return len(base64.b64decode(ref["literal"]))
        located = self._locate(ref)
        return await located[0].size(located[1], namespace) if located else 0

    def is_ours(self, ref: Json) -> bool:
        """Whether `get` can read it: a literal, or in the storage service, or put in our bucket."""
        return bool(ref.get("literal") or self._locate(ref))

    async def delete(self, ref: Json, namespace: str, *, held_by: str | None = None) -> None:
        """Remove a stored archive, unless a Package other than `held_by` still names it."""
        if (located := self._locate(ref)) is None:
            return
        store, key = located
        # `fission spec apply` gives Packages with the same content one archive, across namespaces too.
        of_one_namespace = store is not self.service or f"_tenant_/{namespace}/" in key
        users = await self._users(namespace, everywhere=not of_one_namespace)
        if users.get(key, set()) <= {(namespace, held_by)}:
            await store.delete(key, namespace)

    async def unnamed(self, namespace: str) -> set[str]:
        """The keys of the namespace's archives in the storage service that no Package names, or not yet."""
        keys = await self.service.own_keys(namespace)
        return keys and keys - (await self._users(namespace, everywhere=False)).keys()

    async def aclose(self) -> None:
        for store in self._stores:
            await store.aclose()

    def _locate(self, ref: Json) -> tuple[Store, str] | None:
        url = ref.get("url")
        return next(((store, key) for store in self._stores if url and (key := store.key(url))), None)

    async def _users(self, namespace: str, everywhere: bool) -> Users:
        """From a list begun after this call was. Deletes that wait for the same list share it."""
        asked_at, scope = time.monotonic(), None if everywhere else namespace
        async with self._listing:
            listed_scope, listed_at, users = self._listed
            if listed_scope == scope and listed_at > asked_at:
                return users
            listed_at = time.monotonic()
            try:
                packages = await self._cluster.list(apis.PACKAGE, scope)
            except Forbidden:
                scope = namespace
                packages = await self._cluster.list(apis.PACKAGE, scope)
            users = {}
            for package in packages:
                metadata = package["metadata"]
                for slot in () if metadata.get("deletionTimestamp") else ("source", "deployment"):
                    if located := self._locate(package["spec"].get(slot) or {}):
                        users.setdefault(located[1], set()).add((metadata["namespace"], metadata["name"]))
            self._listed = (scope, listed_at, users)
            return users


async def _require_readable(store: S3Store, url: str, archive: Archive, namespace: str) -> str | None:
    """Take back an upload that Fission could not download. Returns a warning if that cannot be told from here."""
    try:
        with archive.open() as content:
            problem = await access_problem(store, url, content.read(COMPARED_BYTES))
        if problem and problem.is_certain:
            raise StorageError(str(problem))
    except BaseException:
        with suppress(FissionError):  # The first failure is the one to report, and `prune` takes what is left.
            await uninterrupted(store.delete(store.key(url) or "", namespace))
        raise
    return str(problem) if problem else None
