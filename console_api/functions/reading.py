"""Reading one tenant's functions."""

import asyncio

from console_api.functions import responses, views
from console_api.functions.archive_work import ArchiveWork
from console_api.gateway.directory import Directory
from console_api.services import Services
from console_api.tenants import Tenant
from pulumi_fission.core.apps import AppRecord, Apps, Revision
from pulumi_fission.core.apps.record import APP
from pulumi_fission.core.apps.status import build_log
from pulumi_fission.core.cluster.apis import PACKAGE
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.errors import InvalidInput, NotFound


class FunctionReader:
    def __init__(self, services: Services, tenant: Tenant, base_url: str) -> None:
        self._services = services
        self._apps = services.get(Apps)
        self._archives = services.get(ArchiveWork)
        self._directory = services.get(Directory)
        self._tenant = tenant
        self._namespace = tenant.namespace
        self._base = base_url

    async def record(self, name: str) -> AppRecord:
        record = await self._apps.find(self._namespace, name)
        if record is None or record.phase == "deleting":
            raise NotFound(f"Function {self._namespace}/{name} does not exist.")
        return record

    async def summaries(self) -> list[responses.FunctionSummary]:
        records, foreign = await gather_all(
            self._apps.list(self._namespace),
            self._services.fission.cluster.list(PACKAGE, self._namespace, f"!{APP}", paged=False),
        )
        packages = {package["metadata"]["name"]: package for package in foreign}
        return [self._summary(r, packages.get(r.current.package)) for r in records if r.phase != "deleting"]

    async def detail(self, name: str) -> responses.FunctionDetail:
        record = await self.record(name)
        package, variables = await gather_all(self._apps.package(record), self._apps.variables(record))
        summary = self._summary(record, package)
        async with self._archives.reading(self._namespace):
            try:
                given = await self._apps.source(record, package=package)
            except (InvalidInput, NotFound) as unreadable:  # It runs from an image, or somebody else's URL.
                source = responses.Source(code="", deps="", files=[])
                summary.message = summary.message or str(unreadable)
            else:
                source = await asyncio.to_thread(views.source, given, record.current, record.language)
                summary.entrypoint = await asyncio.to_thread(views.entrypoint_of, given, record)
        metadata = {key: value for key, value in record.function["metadata"].items() if key != "managedFields"}
        return responses.FunctionDetail(
            **dict(summary),
            **dict(source),
            archive_filename=record.current.filename,
            env_vars=variables,
            revision=record.current.number,
            raw=record.function | {"metadata": metadata},
        )

    async def variables(self, name: str) -> tuple[dict[str, str], str]:
        """With the function's ETag."""
        record = await self.record(name)
        return await self._apps.variables(record), self._summary(record).etag

    async def revisions(self, name: str) -> list[responses.Revision]:
        record = await self.record(name)
        return [views.revision(record, item) for item in record.revisions]

    async def revision(self, name: str, number: int) -> responses.RevisionDetail:
        record = await self.record(name)
        item = next((item for item in record.revisions if item.number == number), None)
        if item is None:
            raise NotFound(f"Function {name} has no revision {number}. See its list of revisions.")
        return responses.RevisionDetail(**dict(views.revision(record, item)), **dict(await self._source(record, item)))

    async def build(self, name: str) -> responses.Build:
        waiting = await self._apps.packages_in_flight(self._namespace, name) if len(name) <= 63 else []
        if not waiting:
            return responses.Build(state="idle", package=None, started_at=None, log="")
        package = max(waiting, key=lambda package: package["metadata"]["creationTimestamp"])
        return responses.Build(
            state="running" if builds.status_of(package) == "running" else "pending",
            package=package["metadata"]["name"],
            started_at=package["metadata"]["creationTimestamp"],
            log=build_log(package),
        )

    async def _source(self, record: AppRecord, item: Revision) -> responses.Source:
        async with self._archives.reading(self._namespace):
            given = await self._apps.source(record, item)
            return await asyncio.to_thread(views.source, given, item, item.language or record.language)

    def _summary(self, record: AppRecord, package: Json | None = None) -> responses.FunctionSummary:
        return views.summary(record, self._base, self._directory.routes, package)
