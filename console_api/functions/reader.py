"""The read-only half of the function service."""

import asyncio
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders

from console_api.functions import convert, schemas
from console_api.functions.listing import to_listing
from console_api.functions.project import Project
from console_api.functions.redaction import without_values
from console_api.gateway.cache import GatewayCache
from console_api.shared.errors import error_text
from console_api.shared.limits import TenantSemaphore
from console_api.tenants import Tenant
from pulumi_fission.core.apps import AppRecord, Apps, Revision
from pulumi_fission.core.apps.record import APP
from pulumi_fission.core.cluster.apis import PACKAGE
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.drivers.builds import build_log
from pulumi_fission.core.errors import InvalidInput, NotFound
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.packaging import Archive


def find_revision(record: AppRecord, number: int) -> Revision:
    item = next((item for item in record.revisions if item.number == number), None)
    if item is None:
        raise NotFound(f"Function {record.name} has no revision {number}. See its list of revisions.")
    return item


@dataclass
class FunctionReader:
    """Reads one tenant's functions, with their code, variables, revisions and builds, for one request."""

    tenant: Tenant
    base_url: str
    response_headers: MutableHeaders
    """A method that returns one function puts its ETag here."""
    fission: Fission
    apps: Apps
    read_slots: TenantSemaphore
    gateway_cache: GatewayCache

    @property
    def namespace(self) -> str:
        return self.tenant.namespace

    async def record(self, name: str) -> AppRecord:
        record = await self.apps.find(self.namespace, name)
        if record is None or record.phase == "deleting":
            raise NotFound(f"Function {self.namespace}/{name} does not exist.")
        return record

    async def summaries(self) -> list[schemas.FunctionSummary]:
        records, unlabelled = await gather_all(
            self.apps.list(self.namespace),
            self.fission.cluster.list(PACKAGE, self.namespace, f"!{APP}", paged=False),
        )
        packages = {package["metadata"]["name"]: package for package in unlabelled}
        return [self._summary(r, packages.get(r.current.package)) for r in records if r.phase != "deleting"]

    async def detail(self, name: str) -> schemas.FunctionDetail:
        record = await self.record(name)
        package, variables = await gather_all(self.apps.package(record), self.apps.variables(record))
        summary = self._summary_with_etag(record, package)
        async with self.read_slots.slot(self.namespace):
            try:
                code = await self.apps.source(record, package=package)
            except (InvalidInput, NotFound) as error:  # It runs from an image, or somebody else's URL.
                source = schemas.Source(code="", deps="", files=[])
                summary.message = summary.message or error_text(error)
            else:
                source = await asyncio.to_thread(convert.to_source, code, record.current, record.language)
                summary.entrypoint = await asyncio.to_thread(convert.entrypoint_of, code, record)
        metadata = {key: value for key, value in record.function["metadata"].items() if key != "managedFields"}
        raw = record.function | {"metadata": metadata}
        return schemas.FunctionDetail(
            **dict(summary),
            **dict(source),
            archive_filename=record.current.filename,
            env_vars=self._as_shown(variables),
            raw=raw if self.tenant.can_edit else without_values(raw),
        )

    async def variables(self, name: str) -> dict[str, str]:
        record = await self.record(name)
        self.response_headers["ETag"] = self._summary(record).etag
        return self._as_shown(await self.apps.variables(record))

    async def revisions(self, name: str) -> list[schemas.Revision]:
        record = await self.record(name)
        return [convert.to_revision(record, item) for item in record.revisions]

    async def revision(self, name: str, number: int) -> schemas.RevisionDetail:
        record = await self.record(name)
        item = find_revision(record, number)
        source = await self._source(record, item)
        return schemas.RevisionDetail(**dict(convert.to_revision(record, item)), **dict(source))

    async def files(self, name: str, number: int | None) -> schemas.ProjectFiles:
        record = await self.record(name)
        self.response_headers["ETag"] = etag = f'"{record.etag}"'
        async with self.read_slots.slot(self.namespace):
            project = await self._project(record, number)
            return await asyncio.to_thread(to_listing, project, project.revision == record.current, etag)

    async def file(self, name: str, number: int | None, path: str) -> Archive:
        """Copy one file's bytes out of its revision. The caller closes them."""
        record = await self.record(name)
        async with self.read_slots.slot(self.namespace):
            return await asyncio.to_thread((await self._project(record, number)).copy_of, path)

    async def archive(self, name: str, number: int | None) -> tuple[Archive, str]:
        """Zip a revision's files. Returns the zip, which the caller closes, and a name for it."""
        record = await self.record(name)
        async with self.read_slots.slot(self.namespace):
            project = await self._project(record, number)
            archive = await asyncio.to_thread(Archive.zip, project.tree, exact=True)
        return archive, f"{name}-r{project.revision.number}.zip"

    async def build(self, name: str) -> schemas.Build:
        in_flight = await self.apps.packages_in_flight(self.namespace, name) if len(name) <= 63 else []
        if not in_flight:
            return schemas.Build(state="idle", package=None, started_at=None, log="")
        package = max(in_flight, key=lambda package: package["metadata"]["creationTimestamp"])
        return schemas.Build(
            state="running" if builds.status_of(package) == "running" else "pending",
            package=package["metadata"]["name"],
            started_at=package["metadata"]["creationTimestamp"],
            log=build_log(package),
        )

    def _as_shown(self, variables: dict[str, str]) -> dict[str, str]:
        return variables if self.tenant.can_edit else dict.fromkeys(variables, "")

    async def _project(self, record: AppRecord, number: int | None = None) -> Project:
        """Fetch a revision's files; without a number, those that are serving. The caller holds a slot."""
        item = record.current if number is None else find_revision(record, number)
        code = await self.apps.source(record, item)
        return await asyncio.to_thread(Project.of, code, item, item.language if item.digest else record.image_language)

    async def _source(self, record: AppRecord, item: Revision) -> schemas.Source:
        async with self.read_slots.slot(self.namespace):
            code = await self.apps.source(record, item)
            return await asyncio.to_thread(convert.to_source, code, item, item.language or record.language)

    def _summary_with_etag(self, record: AppRecord, package: Json | None = None) -> schemas.FunctionSummary:
        summary = self._summary(record, package)
        self.response_headers["ETag"] = summary.etag
        return summary

    def _summary(self, record: AppRecord, package: Json | None = None) -> schemas.FunctionSummary:
        return convert.to_summary(record, self.base_url, self.gateway_cache.routes, package)
