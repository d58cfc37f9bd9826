"""Lists the Fission objects behind a tenant's functions."""

from console_api.functions import convert
from console_api.functions.schemas import EnvironmentSummary, HttpTriggerSummary, PackageSummary
from console_api.gateway.trigger_route import Route
from pulumi_fission.core import packaging
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import ENVIRONMENT, FUNCTION, HTTP_TRIGGER, PACKAGE
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import at
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.drivers.builds import build_log


async def list_environments(cluster: Cluster, namespace: str) -> list[EnvironmentSummary]:
    environments, functions = await gather_all(*(cluster.list(api, namespace) for api in (ENVIRONMENT, FUNCTION)))
    functions = [function for function in functions if AppRecord(function).phase != "trial"]
    return [
        EnvironmentSummary(
            name=(name := environment["metadata"]["name"]),
            namespace=namespace,
            image=(image := environment["spec"]["runtime"]["image"]),
            language=language.name if (language := packaging.language_of_image(image)) else None,
            builder_image=at(environment, "spec.builder.image") or None,
            poolsize=at(environment, "spec.poolsize"),
            functions=[f["metadata"]["name"] for f in functions if at(f, "spec.environment.name") == name],
            created_at=environment["metadata"]["creationTimestamp"],
        )
        for environment in environments
    ]


async def list_packages(cluster: Cluster, namespace: str) -> list[PackageSummary]:
    """List the Packages, apart from those that are kept only as a function's earlier revisions."""
    packages, functions = await gather_all(*(cluster.list(api, namespace) for api in (PACKAGE, FUNCTION)))
    users: dict[str, list[str]] = {}
    revisions: set[str] = set()
    for record in (each for each in map(AppRecord, functions) if each.phase != "trial"):
        users.setdefault(record.current.package, []).append(record.name)
        revisions.update(revision.package for revision in record.revisions)
    return [
        PackageSummary(
            name=name,
            namespace=namespace,
            environment=at(package, "spec.environment.name") or "",
            status=builds.status_of(package) or "pending",
            build_log=build_log(package),
            functions=users.get(name, []),
            created_at=package["metadata"]["creationTimestamp"],
        )
        for package in packages
        if (name := package["metadata"]["name"]) in users or name not in revisions
    ]


async def list_http_triggers(cluster: Cluster, namespace: str, base: str) -> list[HttpTriggerSummary]:
    return [
        HttpTriggerSummary(
            name=(route := Route.of(trigger)).trigger,
            namespace=namespace,
            function=route.function,
            route=route.route,
            methods=list(route.methods),
            url=convert.url_of(base, route),
            created_at=trigger["metadata"]["creationTimestamp"],
        )
        for trigger in await cluster.list(HTTP_TRIGGER, namespace)
    ]
