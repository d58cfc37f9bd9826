"""Works on Package objects: stores their code, starts and awaits their builds, and deletes their archives.

From Fission 1.25 a build's status is a subresource. Both ways of writing it are handled here.
"""

import asyncio
import base64
import hashlib
import json
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from pulumi_fission.core.archive_pruner import needs_storage_service, pruner_warning
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import uninterrupted
from pulumi_fission.core.documents import Json, at, normalized
from pulumi_fission.core.drivers.builder_pods import raise_if_out_of_memory
from pulumi_fission.core.drivers.driver import remove
from pulumi_fission.core.errors import (
    BuildFailed,
    FissionError,
    Forbidden,
    InvalidInput,
    NotFound,
    StorageError,
    TimedOut,
    TooLarge,
)
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds.code import Source
from pulumi_fission.core.kinds.package import looks_buildable
from pulumi_fission.core.metadata import KEY_PREFIX, address_of, annotations_of
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.packaging import Archive, Tree

# Archives that a Package no longer names, listed on it until they are deleted, so that a killed run loses none.
RETIRED = f"{KEY_PREFIX}retired"
SERVING = ("succeeded", "none")
FINISHED = (*SERVING, "failed")
_LOG_LINES = 20
# Fission starts a build once the builder's pod is ready, which may be before its Service is, and then gives up.
_BUILDER_NOT_REACHED = re.compile(r"error fetching source package: .*:8000.*(connection refused|no such host|no route)")
_BUILDER_PAUSES = (1.0, 3.0, 9.0)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


@dataclass(frozen=True)
class PackageContent:
    """What goes into a Package: bytes to store, or a reference to bytes elsewhere."""

    builds: bool
    open: Callable[[], Archive] | None = None
    remote: Json | None = None

    @property
    def slot(self) -> str:
        return "source" if self.builds else "deployment"


def content_as_given(title: str, source: Source, environment: Json | None, build: bool | None) -> PackageContent:
    """The user's files with nothing added, in the form that the Environment takes. Blocks."""
    spec = (environment or {}).get("spec") or {}
    has_builder = bool(at(spec, "builder.image"))
    if build is None:
        build = has_builder and looks_buildable(source, at(spec, "runtime.image") or "")
    elif build and environment is not None and not has_builder:
        raise InvalidInput(
            f"Environment {environment['metadata']['name']} has no builder. Give it a builder_image.", subject=title
        )
    tree = source.tree
    if tree is None or source.verbatim is not None:
        return PackageContent(build, source.verbatim)
    if spec.get("version") != 1:
        return PackageContent(build, lambda: Archive.zip(tree))
    if len(tree.paths) != 1:
        raise InvalidInput(
            f"a version 1 Environment takes a single file, and this has {len(tree.paths)}.", subject=title
        )
    return PackageContent(build, lambda: Archive.of_bytes(tree.read(next(iter(tree.paths)))))


def jar_warnings(source: Source, environment: Json | None) -> tuple[str, ...]:
    """Warn of a jar that Fission would unpack. Blocks."""
    if environment is None or at(environment, "spec.keeparchive") or source.verbatim is None:
        return ()
    with suppress(zipfile.BadZipFile), source.verbatim() as archive, archive.open() as stream:
        if archive.is_zip and "META-INF/MANIFEST.MF" in zipfile.ZipFile(stream).namelist():
            name = environment["metadata"]["name"]
            return (
                f"Fission will unpack this jar, and a JVM cannot load it so. Set keep_archive on Environment {name}.",
            )
    return ()


def status_of(package: Json) -> str:
    return at(package, "status.buildstatus") or ""


def given_archive(package: Json) -> Json:
    """The archive that its author gave; a source Package's deployment is the builder's."""
    spec = package["spec"]
    return (spec.get("source") if has_source(package) else spec.get("deployment")) or {}


def has_source(package: Json) -> bool:
    return any(at(package, f"spec.source.{key}") for key in ("literal", "url", "oci"))


def identity(archive: Json) -> str:
    """A digest of an archive, which changes whenever its content does. For stored bytes it is their SHA-256."""
    if archive.get("literal"):
        return f"sha256:{hashlib.sha256(base64.b64decode(archive['literal'])).hexdigest()}"
    if checksum := at(archive, "checksum.sum"):
        return f"sha256:{checksum.lower()}"
    return f"sha256:{hashlib.sha256(json.dumps(normalized(archive), sort_keys=True).encode()).hexdigest()}"


def stored_archives(package: Json) -> list[Json]:
    urls = [at(package, "spec.source.url"), at(package, "spec.deployment.url"), *retired_urls(package)]
    return [{"type": "url", "url": url} for url in dict.fromkeys(urls) if url]


def retired_urls(package: Json) -> list[str]:
    return annotations_of(package).get(RETIRED, "").split()


def source_in(archive: Archive) -> Source:
    """Read an archive's files exactly as they are stored. Blocks."""
    if archive.is_zip:
        return Source.of_tree(Tree.from_zip(archive, as_uploaded=False))
    return Source.of_bytes(archive.read())


class Builds:
    """Uploads a Package's code, waits for its build, and deletes the Package with its archives."""

    def __init__(self, fission: Fission) -> None:
        self._fission = fission

    async def store(self, title: str, namespace: str, name: str, content: PackageContent, op: Operation) -> Json:
        async def warn_of_pruner(size: int) -> None:
            is_exposed = needs_storage_service(self._fission, size, builds=content.builds)
            if is_exposed and (warning := await pruner_warning(self._fission.installation, namespace)):
                op.warn(f"{title}: {warning}")

        if content.open is None:
            await warn_of_pruner(0)
            return dict(content.remote or {})
        with await asyncio.to_thread(content.open) as archive:
            await warn_of_pruner(archive.size)
            if archive.size > 1 << 20:
                op.progress(f"uploading {archive.size / (1 << 20):.1f} MiB")
            try:
                return await self._fission.archives.put(
                    archive, namespace, name, lambda text: op.warn(f"{title}: {text}")
                )
            except (StorageError, TooLarge) as error:
                raise error.about(title) from None

    async def insert(self, title: str, manifest: Json, content: PackageContent, op: Operation) -> Json:
        """Store the code and create the Package. If that fails, nothing is left in storage."""
        namespace, name = address_of(manifest)
        archive = await self.store(title, namespace, name, content, op)
        body = manifest | {
            "spec": manifest["spec"] | {content.slot: archive},
            "status": new_status("pending" if content.builds else "none"),  # Dropped from 1.25, and needed before.
        }
        try:
            return await self._fission.cluster.create(apis.PACKAGE, body)
        except BaseException:
            await self.abandon(archive, namespace)
            raise

    async def abandon(self, archive: Json, namespace: str) -> None:
        """After a failed write: delete the upload, unless the write went through after all."""
        with suppress(FissionError):  # The first failure is the one to report, and Fission's pruner takes what is left.
            await uninterrupted(self._fission.archives.delete(archive, namespace))

    async def set_status(self, package: Json, status: str, log: str = "") -> Json:
        def change(obj: Json) -> None:
            # Fission's main branch builds new content unasked. A second build would orphan the first one's output.
            has_begun = status_of(obj) != status_of(package) and status_of(obj) in ("pending", "running", "succeeded")
            if status == "pending" and has_begun:
                return
            obj["status"] = (obj.get("status") or {}) | new_status(status, log)

        namespace, name = address_of(package)
        subresource = "status" if await self._fission.installation.has_status_subresource(apis.PACKAGE) else None
        return await self._fission.cluster.mutate(
            apis.PACKAGE, namespace, name, change, subresource=subresource, current=package
        )

    async def wait(self, title: str, package: Json, op: Operation) -> Json:
        """Wait until Fission will load the Package, and return it. Fails as soon as its build does."""
        namespace, name = address_of(package)
        if not status_of(package) and not has_source(package):
            package = await self._declare_deployable(package)
        said, pauses, next_look = "", iter(_BUILDER_PAUSES), _SHORTEST_PAUSE
        async for waited in op.polls(longest_pause=_SHORTEST_PAUSE, first_pause=_SHORTEST_PAUSE):
            if waited >= next_look:
                # A build that reuses its dependencies ends within a second. So the pause grows with the wait.
                next_look = waited + min(waited / 10, _LONGEST_PAUSE)
                live = await self._fission.cluster.find(apis.PACKAGE, namespace, name)
                if live is None:
                    raise NotFound(
                        "its Package was deleted by someone else during the build. Try again.", subject=title
                    )
                package = live
            if status_of(package) in SERVING:
                return package
            if status_of(package) == "failed":
                log = at(package, "status.buildlog") or ""
                if not _BUILDER_NOT_REACHED.match(log) or (pause := next(pauses, None)) is None:
                    await raise_if_out_of_memory(self._fission, title, package, build_log(package))
                    raise _build_failure(title, package)
                await asyncio.sleep(pause)
                package = await self.set_status(package, "pending")
            doing = "building" if status_of(package) == "running" else "waiting for the builder"
            if (saying := f"{doing} ({waited // 5 * 5:.0f} s)" if waited >= 5 else doing) != said:
                op.progress(said := saying)
        raise TimedOut(f"not built after {op.allowed:.0f} s: {await self._why_stuck(package)}", subject=title)

    async def discard(self, package: Json) -> None:
        """Delete the Package. Its archives go first, so that a delete that is stopped can be finished."""
        namespace, name = address_of(package)
        if has_source(package):  # A build may have added its output since the caller looked.
            live = await self._fission.cluster.find(apis.PACKAGE, namespace, name)
            package = live if live and live["metadata"]["uid"] == package["metadata"]["uid"] else package
        for archive in stored_archives(package):
            if archive["url"] == given_archive(package).get("url"):
                await self._fission.archives.delete(archive, namespace, held_by=name)
            else:
                await self.delete_if_permitted(archive, namespace, held_by=name)
        await remove(self._fission, apis.PACKAGE, package)

    async def delete_if_permitted(self, archive: Json, namespace: str, held_by: str | None = None) -> None:
        """Delete an archive if the credentials may. Otherwise Fission's pruner does.

        A small source needs no access to storage, yet the builder puts its output there.
        """
        with suppress(Forbidden):
            await self._fission.archives.delete(archive, namespace, held_by=held_by)

    async def _declare_deployable(self, package: Json) -> Json:
        """Set the status that Fission, from 1.25, would set in a moment. That saves the wait."""
        change = {"status": {"buildstatus": "none"}}
        with suppress(Forbidden):
            return await self._fission.cluster.patch(apis.PACKAGE, *address_of(package), change, "status")
        return package

    async def _why_stuck(self, package: Json) -> str:
        namespace, environment = package["metadata"]["namespace"], at(package, "spec.environment.name")
        if status_of(package) == "running":
            return "the build is still running. Raise the timeout, or make the build quicker."
        if not status_of(package):
            return f"Fission has not looked at it. Check that it watches {namespace}: pulumi-fission doctor."
        return (
            f"the builder of Environment {environment} has not started on it. Check that its image can be pulled and "
            f"that its pod fits the quota: kubectl get pods -n {namespace} -l envName={environment}"
        )


def new_status(status: str, log: str = "") -> Json:
    return {"buildstatus": status, "buildlog": log, "lastUpdateTimestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}


def build_log(package: Json) -> str:
    # Fission stores line ends escaped, and pip prints the credentials of a private index.
    return re.sub(r"(://)[^/\s@]+@", r"\1***@", str(at(package, "status.buildlog") or "").replace("\\n", "\n"))


def _build_failure(title: str, package: Json) -> BuildFailed:
    log = build_log(package).strip()
    lines = log.splitlines()[-_LOG_LINES:]
    follows = f"last {len(lines)} lines follow" if len(lines) > 1 else "its log follows" if lines else "it left no log"
    error = BuildFailed(f"build failed ({follows}).", log, subject=title)
    return error.suggest(NextStep.FIX_CODE).add_lines("\n".join(lines))
