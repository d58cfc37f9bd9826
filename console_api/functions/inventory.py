"""Routes about what lies beneath a tenant's functions, and the export of them all."""

import asyncio
from collections.abc import Iterator

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from console_api.audit.log import AuditLog
from console_api.functions import views
from console_api.functions.archive_work import ArchiveWork
from console_api.functions.responses import EnvironmentSummary, HttpTriggerSummary, PackageSummary
from console_api.gateway.route import Route
from console_api.gateway.urls import ConsoleUrl
from console_api.services import SharedServices
from console_api.tenants import CurrentTenant
from pulumi_fission.core import packaging
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.apps.status import build_log
from pulumi_fission.core.cluster.apis import ENVIRONMENT, FUNCTION, HTTP_TRIGGER, PACKAGE
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import at
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.export import export_project

_ZIP = "application/zip"

router = APIRouter(tags=["functions"])


@router.get("/environments")
async def list_environments(tenant: CurrentTenant, services: SharedServices) -> list[EnvironmentSummary]:
    cluster = services.fission.cluster
    environments, functions = await gather_all(
        *(cluster.list(api, tenant.namespace) for api in (ENVIRONMENT, FUNCTION))
    )
    functions = [function for function in functions if AppRecord(function).phase != "trial"]
    return [
        EnvironmentSummary(
            name=(name := environment["metadata"]["name"]),
            namespace=tenant.namespace,
            image=(image := environment["spec"]["runtime"]["image"]),
            language=language.name if (language := packaging.language_of_image(image)) else None,
            builder_image=at(environment, "spec.builder.image") or None,
            poolsize=at(environment, "spec.poolsize"),
            functions=[f["metadata"]["name"] for f in functions if at(f, "spec.environment.name") == name],
            created_at=environment["metadata"]["creationTimestamp"],
        )
        for environment in environments
    ]


@router.get("/packages")
async def list_packages(tenant: CurrentTenant, services: SharedServices) -> list[PackageSummary]:
    """Without those that are kept only as a function's earlier revisions."""
    cluster = services.fission.cluster
    packages, functions = await gather_all(*(cluster.list(api, tenant.namespace) for api in (PACKAGE, FUNCTION)))
    users: dict[str, list[str]] = {}
    revisions: set[str] = set()
    for record in (each for each in map(AppRecord, functions) if each.phase != "trial"):
        users.setdefault(record.current.package, []).append(record.name)
        revisions.update(revision.package for revision in record.revisions)
    return [
        PackageSummary(
            name=name,
            namespace=tenant.namespace,
            environment=at(package, "spec.environment.name") or "",
            status=builds.status_of(package) or "pending",
            build_log=build_log(package),
            functions=users.get(name, []),
            created_at=package["metadata"]["creationTimestamp"],
        )
        for package in packages
        if (name := package["metadata"]["name"]) in users or name not in revisions
    ]


@router.get("/httptriggers")
async def list_http_triggers(
    tenant: CurrentTenant, services: SharedServices, base: ConsoleUrl
) -> list[HttpTriggerSummary]:
    return [
        HttpTriggerSummary(
            name=(route := Route.of(trigger)).trigger,
            namespace=tenant.namespace,
            function=route.function,
            route=route.route,
            methods=list(route.methods),
            url=views.url_of(base, route),
            created_at=trigger["metadata"]["creationTimestamp"],
        )
        for trigger in await services.fission.cluster.list(HTTP_TRIGGER, tenant.namespace)
    ]


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": {_ZIP: {}}}})
async def export_to_pulumi(tenant: CurrentTenant, services: SharedServices) -> StreamingResponse:
    """A zip of the Pulumi project that adopts the functions, except those with a TTL. It holds no variable's value."""
    async with services.get(ArchiveWork).reading(tenant.namespace):
        project = await export_project(services.fission, tenant.namespace, apps_only=True)
        archive = await asyncio.to_thread(project.archive)
    services.get(AuditLog).record(tenant.namespace, tenant.user, "namespace.export", tenant.namespace)

    def chunks() -> Iterator[bytes]:
        with archive, archive.open() as stream:
            yield from iter(lambda: stream.read(256 * 1024), b"")

    headers = {
        "Content-Disposition": f'attachment; filename="{tenant.namespace}.zip"',
        "Content-Length": str(archive.size),
    }
    return StreamingResponse(chunks(), media_type=_ZIP, headers=headers)
