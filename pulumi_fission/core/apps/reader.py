"""Reads Apps from the cluster. A Function that another tool deployed is read as an App too."""

import asyncio
import base64
import copy

from pulumi_fission.core import go_console, packaging
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.parts import route_of
from pulumi_fission.core.apps.record import APP, AppRecord, Revision
from pulumi_fission.core.apps.time_limit import mount_limit
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json, at, drop
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.drivers.routes import is_prefix
from pulumi_fission.core.errors import NotFound, if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App, HTTPTrigger
from pulumi_fission.core.kinds.code import Source
from pulumi_fission.core.kinds.http_trigger import same_methods
from pulumi_fission.core.kinds.route_exposure import ROUTE_FIELDS
from pulumi_fission.core.kinds.rules import timestamp
from pulumi_fission.core.metadata import is_terminating, labels_of
from pulumi_fission.core.packaging import Archive

Objects = list[Json]
Records = list[AppRecord]


class AppReader:
    """Finds and lists Apps, and fetches their code and variables."""

    def __init__(self, fission: Fission) -> None:
        self.fission = fission

    async def find(self, namespace: str, name: str) -> AppRecord | None:
        cluster = self.fission.cluster
        function, route, schedule = await gather_all(
            cluster.find(apis.FUNCTION, namespace, name),
            cluster.find(apis.HTTP_TRIGGER, namespace, stored.route_name(name)),
            if_permitted(cluster.find(apis.TIME_TRIGGER, namespace, stored.schedule_name(name))),
        )
        if function is None or (bare := AppRecord(function)).phase == "trial":
            return None
        if route and stored.calls_function(route, name):
            routes = [route]
        else:
            selector = f"{APP}={name}" if labels_of(function).get(APP) == name else ""
            routes = await cluster.list(apis.HTTP_TRIGGER, namespace, selector)
        environment = None
        if bare.current.digest is None and bare.current.environment:
            environment = await cluster.find(apis.ENVIRONMENT, namespace, bare.current.environment)
        return _assemble(bare, routes, [schedule] if schedule else [], environment)

    async def get(self, namespace: str, name: str) -> AppRecord:
        record = await self.find(namespace, name)
        if record is None:
            raise NotFound(f"Function {namespace}/{name} does not exist.")
        return record

    async def list(self, namespace: str) -> Records:
        """Every Function as an App, in four lists however many there are."""
        kinds = (apis.FUNCTION, apis.HTTP_TRIGGER, apis.TIME_TRIGGER, apis.ENVIRONMENT)
        functions, routes, schedules, environments = await gather_all(*(self._all(api, namespace) for api in kinds))
        routes_of, schedules_of = _by_function(routes), _by_function(schedules)
        environment_named = {environment["metadata"]["name"]: environment for environment in environments}
        return [
            _assemble(
                bare,
                routes_of.get(bare.name, []),
                schedules_of.get(bare.name, []),
                environment_named.get(bare.current.environment),
            )
            for bare in map(AppRecord, functions)
            if bare.phase != "trial"
        ]

    async def _all(self, api: apis.Api, namespace: str) -> Objects:
        listing = self.fission.cluster.list(api, namespace, paged=False)
        return await (if_permitted(listing) if api == apis.TIME_TRIGGER else listing) or []

    async def package(self, record: AppRecord, revision: Revision | None = None) -> Json | None:
        name = (revision or record.current).package
        return await self.fission.cluster.find(apis.PACKAGE, record.namespace, name) if name else None

    async def packages_in_flight(self, namespace: str, name: str) -> Objects:
        """The App's Packages that wait for a build or are being built, whoever started them."""
        packages = await self.fission.cluster.list(apis.PACKAGE, namespace, f"{APP}={name}")
        return [item for item in packages if builds.has_source(item) and builds.status_of(item) not in builds.FINISHED]

    async def source(self, record: AppRecord, revision: Revision | None = None, package: Json | None = None) -> Source:
        """The code exactly as its author gave it. Its `tree` is None for a bare file of no known language."""
        revision = revision or record.current
        package = package or await self.package(record, revision)
        if package is None:
            raise NotFound(
                f"its Package {revision.package or '(none)'} is gone. Deploy its code again.", subject=record.title
            )
        language = revision.language if revision.digest else record.image_language
        archive = await self.fission.archives.get(builds.given_archive(package), record.namespace)
        return await asyncio.to_thread(_unpacked, archive, language)

    async def variables(self, record: AppRecord) -> dict[str, str]:
        if record.secret is None:
            return go_console.variables(record.function)
        return variables_in(await self.fission.cluster.find(apis.SECRET, record.namespace, record.secret))


def variables_in(secret: Json | None) -> dict[str, str]:
    return {
        key: base64.b64decode(value).decode(errors="replace")
        for key, value in (at(secret, "data") or {}).items()
        if not key.endswith(stored.REVISION_KEY_SUFFIX)
    }


def app_from_record(record: AppRecord, old: App | None = None) -> App:
    """The App's arguments, apart from its code and its variables' values."""
    function, revision = copy.deepcopy(record.function), record.current
    stored.mount_variables(function, None, has_adapter=True)
    mount_limit(function, None)
    for path in ("spec.environment", "spec.package", f"metadata.annotations.{stored.EXPIRES_AT}"):
        drop(function, path)
    app = App.observe(function, old)
    app.language, app.entrypoint = record.language, revision.entrypoint
    app.environment_name, app.package_name = at(record.function, "spec.environment.name"), revision.package or None
    is_shared = revision.shares_environment and app.environment_name == revision.environment
    app.environment = None if is_shared else app.environment_name
    if revision.digest is None or revision.handler != (at(record.function, "spec.package.functionName") or ""):
        app.entrypoint = at(record.function, "spec.package.functionName") or None
    app.source_digest, app.env_secret = revision.digest, record.secret
    app.adapter_version, app.revision = revision.adapter_version, str(revision.number)
    app.expires_at = timestamp(record.expires_at.isoformat()) if record.expires_at else None
    app.route, app.schedule = record.path or "", at(record.schedule, "spec.cron")
    if record.route:
        app.match_prefix, app.methods = is_prefix(record.route), record.methods or app.methods
        _describe_exposure(app, record.route, old)
    if old is not None:
        for name in App.deploy_fields:
            setattr(app, name, getattr(old, name))
        if record.route is None or same_methods(app.methods, old.methods):
            app.methods = old.methods
    return app


def _describe_exposure(app: App, route: Json, old: App | None) -> None:
    """Read the route's host, Ingress and CORS fields into `app`.

    If `old` is given, read only the fields that it sets: somebody may have added the others to the trigger by hand.
    """
    seen = HTTPTrigger.observe(route, route_of(old) if old else None)
    for name in ROUTE_FIELDS:
        setattr(app, name, getattr(seen, name) if old is None or getattr(old, name) else None)
    for name in ("ingress", "route_config") if app.needs_exact_route else ():
        outer, given = getattr(app, name), getattr(old, name, None)
        if outer and outer.path == app.route and not (given and given.path):
            outer.path = None


def _unpacked(archive: Archive, language: str | None) -> Source:
    # Not closed here: the files are read from it on demand, and it cleans up after the last of them.
    if language is not None:
        return Source.of_tree(packaging.language(language).unbundle(archive))
    return builds.source_in(archive)


def _by_function(triggers: Objects) -> dict[str, Objects]:
    grouped: dict[str, Objects] = {}
    for trigger in triggers:
        grouped.setdefault(at(trigger, "spec.functionref.name") or "", []).append(trigger)
    return grouped


def _assemble(bare: AppRecord, routes: Objects, schedules: Objects, environment: Json | None) -> AppRecord:
    def is_own(trigger: Json) -> bool:
        return stored.calls_function(trigger, bare.name) and bare.owns(trigger) and not is_terminating(trigger)

    def is_labelled(obj: Json) -> bool:
        return labels_of(obj).get(APP) == bare.name

    def is_named(trigger: Json) -> bool:
        return bool(trigger["metadata"]["name"] == stored.route_name(bare.name))

    # A function that we did not make may have a route of any name; an App has only the one that it labelled.
    is_foreign = not is_labelled(bare.function)
    possible = [item for item in routes if is_own(item) and (is_named(item) or is_labelled(item) or is_foreign)]
    route = min(
        possible, key=lambda item: (not is_named(item), not is_labelled(item), item["metadata"]["name"]), default=None
    )
    schedule = next((item for item in schedules if is_own(item) and is_labelled(item)), None)
    language = packaging.language_of_image(at(environment, "spec.runtime.image") or "")
    return AppRecord(bare.function, route, schedule, language.name if language else None)
