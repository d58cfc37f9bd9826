"""The driver of Package.

New code is built in a scratch Package, written to the real one whole, and then pushed to the Functions that use it.
"""

import asyncio
import hashlib
from contextlib import suppress
from dataclasses import replace

from pulumi_fission.core import ownership
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import uninterrupted
from pulumi_fission.core.documents import Json, at, normalized
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.drivers.builds import SERVING, Builds, PackageContent, given_archive, identity, status_of
from pulumi_fission.core.drivers.driver import ReadResult, remove
from pulumi_fission.core.drivers.functions import restamp_functions
from pulumi_fission.core.drivers.objects import ObjectDriver
from pulumi_fission.core.errors import BuildFailed, FissionError, InvalidInput, StorageError, Unreachable
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import Package
from pulumi_fission.core.kinds.code import Source
from pulumi_fission.core.kinds.package import OciImage, looks_buildable
from pulumi_fission.core.metadata import KEY_PREFIX, annotate, annotations_of, labels_of
from pulumi_fission.core.operation import Operation

# `<source digest> <archive identity>`: what the archive was made from, for as long as it is that archive.
MADE_FROM = f"{KEY_PREFIX}made-from"
SCRATCH = f"{KEY_PREFIX}scratch"
# Fission reports nothing when it has seen new code; a cold start in this time may still fetch the old archive.
SETTLE_SECONDS = 1.5


class PackageDriver(ObjectDriver[Package]):
    """Uploads and builds a Package's code, and keeps the old code serving until the new is built."""

    def __init__(self, fission: Fission, kind: type[Package]) -> None:
        super().__init__(fission, kind)
        self._builds = Builds(fission)

    async def insert(self, resource: Package, owner: str, op: Operation) -> Json:
        resource.require_code()
        content = await self._content(resource, op)
        archive = await self._builds.store(resource.title, resource.namespace, resource.name, content, op)
        manifest = resource.manifest(owner)
        annotate(manifest, MADE_FROM, f"{resource.source_digest} {identity(archive)}")
        return await self._builds.insert(resource.title, manifest, PackageContent(content.builds, remote=archive), op)

    async def rewrite(self, old: Package, new: Package, live: Json, owner: str, op: Operation) -> Json:
        await self._delete_scratch(live)
        content = await self._next_content(old, new, live, op)
        if content is None:
            live = await self.amend(old, new, live, owner)
        else:
            live = await self._replace_content(old, new, live, owner, content, op)
        # With nothing to upload, a run that was stopped may still have written the code, and no more.
        is_unpublished = content is not None or old.source_digest is None or new.has_new_code(old)
        if is_unpublished and status_of(live) in SERVING:
            await self._publish(live, op)
        return live

    async def wait_until_ready(self, state: Package, live: Json, op: Operation, is_new: bool) -> None:
        # Until it is built the state holds no code, so that the next run has something to do.
        digest, state.source_digest = state.source_digest, None
        try:
            live = await self._builds.wait(state.title, live, op)
        except BuildFailed:
            state.build_status = "failed"
            raise
        await self._delete_retired_archives(live)
        state.source_digest, state.build_status = digest or _recorded_digest(live), status_of(live)

    async def report(self, state: Package, live: Json) -> None:
        state.archive_digest, state.build_status = identity(given_archive(live)), status_of(live) or None

    async def delete_object(self, live: Json, op: Operation) -> None:
        await self._delete_scratch(live)
        await self._builds.discard(live)

    async def observe(self, live: Json, old: Package | None) -> ReadResult[Package]:
        seen = await super().observe(live, old)
        package = seen.resource
        if old is not None and old.archive_digest == identity(given_archive(live)) and not _moved(old, live):
            package.take_code_of(old)
            package.source_digest = old.source_digest or _recorded_digest(live)
        else:
            await self._read_code(seen, live, old)
        await self.report(package, live)
        seen.warnings += await self.fission.archives.access_warnings(given_archive(live), package.title)
        if old is not None:
            package.build = None if old.build is None else builds.has_source(live)
            if status_of(live) not in SERVING and not (old.build_status == status_of(live) and old.source_digest):
                package.source_digest = None
        elif status_of(live) == "failed":
            seen.warnings.append(f"{package.title}: its last build failed. The next change to it builds again.")
        return seen

    def _holds(self, live: Json, old: Package, digest: str) -> bool:
        if digest == _recorded_digest(live):
            return True
        return old.holds(digest) and old.archive_digest == identity(given_archive(live)) and not _moved(old, live)

    async def _next_content(self, old: Package, new: Package, live: Json, op: Operation) -> PackageContent | None:
        """New code, or the code that the Package has when that must be put in again; else None."""
        if new.source_digest is not None and not self._holds(live, old, new.source_digest):
            return await self._content(new, op)
        to_build = await self._is_to_be_built(old, new, live, op)
        settings = (at(live, "spec.buildcmd") or None, at(live, "spec.environment.name"))
        has_new_settings = to_build and settings != (new.build_command or None, new.environment)
        needs_rebuild = status_of(live) == "failed" or (
            status_of(live) == "running" and not await self._has_subresource()
        )
        archive = given_archive(live)
        if to_build != builds.has_source(live) or has_new_settings or (needs_rebuild and normalized(archive)):
            return PackageContent(to_build, remote=archive)
        return None

    async def _is_to_be_built(self, old: Package, new: Package, live: Json, op: Operation) -> bool:
        """Whether code that has not changed should be built, under the new arguments."""
        if new.build is not None or new.build_command:
            return new.build is not False
        was_chosen = old.build is not None or old.build_command
        if new.source_digest and (was_chosen or old.environment != new.environment):
            return (await self._content(new, op)).builds
        return builds.has_source(live)

    async def _has_subresource(self) -> bool:
        """Whether a Package's status is a subresource.

        Without one (up to 1.24) any write makes a running build lose its result. With one, the build's write wins.
        """
        return await self.fission.installation.has_status_subresource(apis.PACKAGE)

    async def _content(self, package: Package, op: Operation) -> PackageContent:
        environment = await self.fission.cluster.find(apis.ENVIRONMENT, package.namespace, package.environment)
        source = await asyncio.to_thread(package.source)
        if source is None:
            raise InvalidInput("there is no code to deploy. Give source_dir, code or archive.", subject=package.title)
        package.source_digest, package.files = source.digest, source.files  # The folder may have changed since.
        build = package.build
        if build is None and (package.build_command or package.archive or package.remote()):
            build = bool(package.build_command)
        content = await asyncio.to_thread(builds.content_as_given, package.title, source, environment, build)
        for warning in () if content.builds else await asyncio.to_thread(builds.jar_warnings, source, environment):
            op.warn(f"{package.title}: {warning}")
        if build is None and not content.builds and environment and looks_buildable(source, ""):
            op.warn(
                f"{package.title} ships unbuilt, as Environment {package.environment} has no builder. "
                "Give that a builder_image and say build=True here, or say build=False."
            )
        return replace(content, remote=package.remote())

    async def _replace_content(
        self, old: Package, new: Package, live: Json, owner: str, content: PackageContent, op: Operation
    ) -> Json:
        if status_of(live) == "running" and await self._has_subresource():
            live = await self._wait_for_running_build(new, live, op)
        await self._delete_retired_archives(live)  # The swap writes over the list of them.
        archive = await self._builds.store(new.title, new.namespace, new.name, content, op)
        try:
            return await self._swap(old, new, live, owner, PackageContent(content.builds, remote=archive), op)
        except BaseException:
            await self._builds.abandon(archive, new.namespace)
            raise

    async def _swap(
        self, old: Package, new: Package, live: Json, owner: str, content: PackageContent, op: Operation
    ) -> Json:
        """Put a stored archive in the Package. One that is serving keeps serving until its successor is built."""
        archive = content.remote or {}
        slots: Json = {content.slot: archive}
        status, log, scratch = "pending" if content.builds else "none", "", None
        if content.builds and status_of(live) in SERVING:
            scratch = await self._build_in_scratch_package(new, live, owner, content, op)
            slots["deployment"] = scratch["spec"]["deployment"]
            status, log = "succeeded", at(scratch, "status.buildlog") or ""
        has_subresource = await self._has_subresource()
        if scratch and at(live, "status.contentHash"):
            # Fission's main branch rebuilds on new content, unless it has no hash to compare with.
            forget = {"status": {"contentHash": None}}
            live = await self.fission.cluster.patch(apis.PACKAGE, new.namespace, new.name, forget, "status")

        def swap_archives(obj: Json) -> None:
            excluded = [*(slot.get("url") for slot in slots.values()), *builds.retired_urls(live)]
            ours = [item for item in builds.stored_archives(obj) if self.fission.archives.is_ours(item)]
            annotate(obj, builds.RETIRED, " ".join(item["url"] for item in ours if item["url"] not in excluded) or None)
            annotate(obj, MADE_FROM, f"{new.source_digest or old.source_digest} {identity(archive)}")
            obj["spec"] = {key: value for key, value in obj["spec"].items() if key not in new.managed_paths} | slots
            if not has_subresource and obj["spec"] != live["spec"]:
                obj["status"] = builds.new_status(status, log)

        written = await self.amend(old, new, live, owner, swap_archives)
        if status_of(written) != status or (has_subresource and log):
            written = await self._builds.set_status(written, status, log)
        if scratch:
            await remove(self.fission, apis.PACKAGE, scratch)
        return written

    async def _build_in_scratch_package(
        self, package: Package, live: Json, owner: str, content: PackageContent, op: Operation
    ) -> Json:
        """Fission will not load a Package that is pending or failed, so the build runs in one that nothing uses."""
        metadata = {
            "name": _scratch_name(live),
            "namespace": package.namespace,
            "labels": {SCRATCH: "true"},
            "annotations": {ownership.OWNER: owner},
        }
        try:
            scratch = await self._builds.insert(
                package.title, {"metadata": metadata, "spec": package.full_spec()}, content, op
            )
            return await self._builds.wait(package.title, scratch, op)
        except BaseException:
            with suppress(FissionError):
                await uninterrupted(self._delete_scratch(live))
            raise

    async def _delete_scratch(self, live: Json) -> None:
        scratch = await self.fission.cluster.find(apis.PACKAGE, live["metadata"]["namespace"], _scratch_name(live))
        if scratch is not None and SCRATCH in labels_of(scratch):
            await self._builds.discard(scratch)

    async def _wait_for_running_build(self, package: Package, live: Json, op: Operation) -> Json:
        try:
            return await self._builds.wait(package.title, live, op)
        except BuildFailed:
            return await self.fission.cluster.get(apis.PACKAGE, package.namespace, package.name)

    async def _publish(self, live: Json, op: Operation) -> None:
        if await restamp_functions(self.fission, live):
            op.progress("waiting for Fission to see the new code")
            await asyncio.sleep(SETTLE_SECONDS)

    async def _delete_retired_archives(self, live: Json) -> None:
        for url in builds.retired_urls(live):
            await self._builds.delete_if_permitted({"type": "url", "url": url}, live["metadata"]["namespace"])

    async def _read_code(self, seen: ReadResult[Package], live: Json, old: Package | None) -> None:
        """Describe the code that the cluster holds, inline where it is one file of text."""
        package, archive = seen.resource, given_archive(live)
        is_source = builds.has_source(live)
        by_default = bool(package.build_command)
        if archive.get("oci"):
            package.oci = OciImage.load(OciImage.from_spec(archive["oci"]))
        elif archive.get("url") and ((old and old.url) or not self.fission.archives.is_ours(archive)):
            package.url, package.checksum = archive["url"], at(archive, "checksum.sum") or None
        elif archive.get("url") or archive.get("literal"):
            try:
                with await self.fission.archives.get(archive, package.namespace) as stored:
                    source = await asyncio.to_thread(builds.source_in, stored)
                    by_default |= await self._describe(package, source)
            except (InvalidInput, StorageError, Unreachable) as error:
                seen.warnings.append(f"{package.title}: its code could not be read. {error}")
                package.source_digest = identity(archive)
        if package.remote():
            package.derive()
        if is_source != by_default:
            package.build = is_source

    async def _describe(self, package: Package, source: Source) -> bool:
        """Fill in the code's fields, and say whether such code is built by default."""
        package.source_digest, package.files = await asyncio.to_thread(lambda: (source.digest, source.files))
        if text := await asyncio.to_thread(source.text):
            package.file_name, package.code = text
        environment = await self.fission.cluster.find(apis.ENVIRONMENT, package.namespace, package.environment or "-")
        has_builder = bool(at(environment, "spec.builder.image"))
        return has_builder and looks_buildable(source, at(environment, "spec.runtime.image") or "")


def _recorded_digest(live: Json) -> str | None:
    digest, _, archive = annotations_of(live).get(MADE_FROM, "").partition(" ")
    return digest if archive == identity(given_archive(live)) else None


def _moved(old: Package, live: Json) -> bool:
    """Whether the Package's URL differs from `old`'s. That is a change even if the checksum is the same."""
    return old.url is not None and old.url != given_archive(live).get("url")


def _scratch_name(live: Json) -> str:
    name = live["metadata"]["name"]
    return f"{name[:48].rstrip('-.')}-build-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
