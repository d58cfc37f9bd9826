"""Reports how an App, or a plain Function, is doing: its pods, triggers and last build."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pulumi_fission.core import ownership
from pulumi_fission.core.apps.pod_revisions import PodRevisions
from pulumi_fission.core.apps.record import APP, AppRecord, calls_function
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.cluster.pod_status import is_ready, restarts_of
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.drivers.routes import is_prefix, path_of
from pulumi_fission.core.drivers.urls import url_of
from pulumi_fission.core.errors import if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import KINDS, timers
from pulumi_fission.core.kinds.http_trigger import methods_of, same_methods
from pulumi_fission.core.kinds.rules import METHODS
from pulumi_fission.core.metadata import is_terminating, labels_of
from pulumi_fission.core.pods import pods_of

State = Literal["ready", "building", "failed"]


@dataclass(frozen=True)
class PodStatus:
    """The state of one of an App's pods."""

    name: str
    revision: int | None
    state: str
    """`ready`, `starting`, `stopping`, or Kubernetes' reason why a container does not run."""
    restarts: int
    created_at: str


@dataclass(frozen=True)
class TriggerStatus:
    """One trigger that calls an App, and whether Fission has accepted it."""

    kind: str
    name: str
    on: str
    """Its methods and path, schedule, topic or watched kind."""
    next_run: datetime | None
    problem: str | None


@dataclass(frozen=True)
class BuildStatus:
    """The state of a Package's build, and when that last changed."""

    package: str
    status: str
    """Fission's: `pending`, `running`, `succeeded`, `failed`, or `none` for code that needs no build."""
    at: str


@dataclass(frozen=True)
class AppStatus:
    """Everything that `pulumi-fission status` shows about one App."""

    namespace: str
    name: str
    kind: Literal["App", "Function"]
    owner: str | None
    state: str
    revision: int | None
    language: str | None
    environment: str | None
    url: str | None
    updated_at: str
    expires_at: datetime | None
    pods: list[PodStatus] | None
    """None if they may not be listed."""
    triggers: list[TriggerStatus]
    build: BuildStatus | None


def state_of(record: AppRecord, package: Json | None) -> State:
    """Whether the App is ready, building or failed.

    `package` matters only for code that another tool deployed, since an App never serves a Package that is not built.
    """
    status = builds.status_of(package) if package else "none"
    if status == "failed":
        return "failed"
    return "building" if record.phase == "creating" or status not in builds.SERVING else "ready"


def reported_readiness(trigger: Json, condition: str | None) -> tuple[bool | None, str | None]:
    """Whether Fission has taken up this version of a trigger, and why not. Before 1.24 it does not say."""
    reported = next((each for each in at(trigger, "status.conditions") or () if each["type"] == condition), None)
    if not reported or reported.get("observedGeneration") not in (None, trigger["metadata"]["generation"]):
        return None, None
    return (True, None) if reported["status"] == "True" else (False, reported.get("message") or reported.get("reason"))


def any_route(record: AppRecord, routes: list[Json]) -> Json | None:
    """Its own HTTPTrigger, or else one of `routes` that another resource has pointed at it."""
    return record.route or next((each for each in routes if calls_function(each, record.name)), None)


async def last_built(fission: Fission, record: AppRecord) -> Json | None:
    """A Package of the App that is being built, or else the one that serves."""
    return _last_built(*await _packages(fission, record))


async def statuses(fission: Fission, records: list[AppRecord]) -> list[AppStatus]:
    """The status of each record. They must all be of one namespace."""
    if not records:
        return []
    cluster, namespace = fission.cluster, records[0].namespace
    selector = "functionUid" if records[1:] else pods_of(records[0].function)
    pods, *listed = await gather_all(
        if_permitted(cluster.list(apis.POD, await fission.installation.pod_namespace(namespace), selector)),
        *(if_permitted(cluster.list(api, namespace)) for api in apis.TRIGGERS),
    )
    triggers = [(api, each) for api, of_kind in zip(apis.TRIGGERS, listed, strict=True) for each in of_kind or []]
    return await gather_all(*(_status(fission, record, pods, triggers) for record in records))


async def _status(
    fission: Fission, record: AppRecord, pods: list[Json] | None, triggers: list[tuple[apis.Api, Json]]
) -> AppStatus:
    route = any_route(record, [each for api, each in triggers if api == apis.HTTP_TRIGGER])
    (serving, own), url = await gather_all(_packages(fission, record), url_of(fission, route))
    state: str = "deleting" if record.phase == "deleting" else state_of(record, serving)
    if state == "ready" and record.current.package and serving is None:
        state = "no package"
    uid, revisions, built = record.function["metadata"]["uid"], PodRevisions(record.function), _last_built(serving, own)
    own_pods = [_pod(pod, revisions) for pod in pods or [] if labels_of(pod).get("functionUid") == uid]
    return AppStatus(
        namespace=record.namespace,
        name=record.name,
        kind="App" if record.has_revisions else "Function",
        owner=ownership.holder_of(record.function),
        state=state,
        revision=record.current.number if record.has_revisions else None,
        language=record.language,
        environment=record.current.environment or None,
        url=url,
        updated_at=record.updated_at,
        expires_at=record.expires_at,
        pods=None if pods is None else sorted(own_pods, key=lambda pod: pod.created_at),
        triggers=[_trigger(api, each) for api, each in triggers if _reaches(each, record.name)],
        build=build_status(built) if built else None,
    )


async def _packages(fission: Fission, record: AppRecord) -> tuple[Json | None, list[Json]]:
    """The Package that serves, and all of the App's own Packages."""
    name, cluster = record.current.package, fission.cluster
    own = await cluster.list(apis.PACKAGE, record.namespace, f"{APP}={record.name}") if record.has_revisions else []
    serving = next((package for package in own if package["metadata"]["name"] == name), None)
    namespace = at(record.function, "spec.package.packageref.namespace") or record.namespace
    return serving or (await cluster.find(apis.PACKAGE, namespace, name) if name else None), own


def _last_built(serving: Json | None, own: list[Json]) -> Json | None:
    building = [
        each for each in own if builds.has_source(each) and builds.status_of(each) in ("", "pending", "running")
    ]
    return max(building, key=lambda each: each["metadata"]["creationTimestamp"], default=serving)


def build_status(package: Json) -> BuildStatus:
    status = builds.status_of(package) or "pending" if builds.has_source(package) else "none"
    moment = at(package, "status.lastUpdateTimestamp") or package["metadata"]["creationTimestamp"]
    return BuildStatus(package["metadata"]["name"], status, moment)


def _pod(pod: Json, revisions: PodRevisions) -> PodStatus:
    containers = at(pod, "status.containerStatuses") or []
    reasons = (at(each, "state.waiting.reason") or at(each, "state.terminated.reason") for each in containers)
    state = "ready" if is_ready(pod) else next(filter(None, reasons), at(pod, "status.reason") or "starting")
    metadata = pod["metadata"]
    state = "stopping" if is_terminating(pod) else state
    return PodStatus(metadata["name"], revisions.of(pod), state, restarts_of(pod), metadata["creationTimestamp"])


def _reaches(trigger: Json, function: str) -> bool:
    return calls_function(trigger, function) or function in (at(trigger, "spec.functionref.functionweights") or {})


def _trigger(api: apis.Api, trigger: Json) -> TriggerStatus:
    spec, next_run = trigger["spec"], None
    ready, problem = reported_readiness(trigger, KINDS[api.kind].ready_condition)
    if api == apis.HTTP_TRIGGER:
        methods = "*" if same_methods(methods_of(spec), list(METHODS)) else ",".join(methods_of(spec))
        on = f"{methods} {spec.get('host') or ''}{path_of(trigger)}{' and beneath' * is_prefix(trigger)}"
    elif api == apis.TIME_TRIGGER:
        on = timers.schedule_text(trigger) + " (paused)" * timers.is_paused(trigger)
        try:
            next_run = next(iter(timers.upcoming_runs(trigger, datetime.now(UTC), 1)), None)
        except ValueError as error:  # Another tool wrote it.
            problem = f"cron: {error}"
    else:
        on = spec.get("topic") or spec.get("type") or ""
    return TriggerStatus(
        api.kind, trigger["metadata"]["name"], on, next_run, problem or ("not ready" if ready is False else None)
    )
