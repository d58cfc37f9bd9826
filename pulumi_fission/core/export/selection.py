"""Decides which objects of a namespace become resources, which are parts of an App, and which are left out."""

from dataclasses import dataclass, field
from itertools import chain

from pulumi_fission.core import go_console, ownership
from pulumi_fission.core.apps import AppRecord, Apps
from pulumi_fission.core.apps.environments import SHARED
from pulumi_fission.core.apps.record import APP
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers.packages import SCRATCH
from pulumi_fission.core.errors import Forbidden
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import KINDS, App, Resource
from pulumi_fission.core.metadata import is_terminating, labels_of


@dataclass(frozen=True)
class Candidate:
    """A live object that may become a resource of the program. `record` is set for an App."""

    kind: type[Resource]
    live: Json
    record: AppRecord | None = None

    @property
    def name(self) -> str:
        return str(self.live["metadata"]["name"])

    @property
    def id(self) -> str:
        return f"{self.live['metadata']['namespace']}/{self.name}"

    @property
    def title(self) -> str:
        return f"{self.kind.__name__} {self.id}"


@dataclass
class Selection:
    """The objects to export, a reason for each that is left out, and facts about their neighbours."""

    selected: list[Candidate] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    environments: dict[str, Json] = field(default_factory=dict)
    canary_triggers: set[str] = field(default_factory=set)


async def select(fission: Fission, namespace: str, *, apps_only: bool, take_over: bool) -> Selection:
    selection = Selection()

    async def list_kind(kind: type[Resource]) -> list[Candidate]:
        try:
            return [Candidate(kind, live) for live in await fission.cluster.list(kind.api, namespace)]
        except Forbidden:
            if not apps_only:
                selection.left_out.append(f"{kind.api.describe(namespace)}: these credentials cannot list them.")
            return []

    records = await Apps(fission).list(namespace)
    by_kind = await gather_all(*(list_kind(kind) for kind in KINDS.values() if kind is not App))
    apps = [record for record in records if record.current.package and (apps_only or _is_app(record))]
    parts = _parts_of(apps, records)
    expiring = {record.name for record in apps if record.expires_at}
    candidates = [Candidate(App, record.function, record) for record in apps]
    for each in chain.from_iterable(by_kind):
        if each.kind.api is apis.ENVIRONMENT:
            selection.environments[each.name] = each.live
        elif each.kind.api is apis.CANARY_CONFIG:
            selection.canary_triggers.add(at(each.live, "spec.trigger"))
        if (each.kind.api, each.name) not in parts and not _is_internal(each):
            candidates.append(each)
    for each in candidates:
        if is_terminating(each.live) or (apps_only and each.kind.api in (apis.ENVIRONMENT, apis.PACKAGE)):
            continue
        if reason := _reason_to_leave_out(each, expiring, apps_only, take_over):
            selection.left_out.append(f"{each.title}: {reason}")
        else:
            selection.selected.append(each)
    return selection


def _is_app(record: AppRecord) -> bool:
    return APP in labels_of(record.function) or go_console.made_function(record.function)


def _parts_of(apps: list[AppRecord], functions: list[AppRecord]) -> set[tuple[apis.Api, str]]:
    parts = {(apis.FUNCTION, app.name) for app in apps}
    used_by_others = {other.current.package for other in functions if (apis.FUNCTION, other.name) not in parts}
    for app in apps:
        parts |= {(apis.PACKAGE, each.package) for each in app.revisions if each.package not in used_by_others}
        triggers = ((apis.HTTP_TRIGGER, app.route), (apis.TIME_TRIGGER, app.schedule))
        parts |= {(api, trigger["metadata"]["name"]) for api, trigger in triggers if trigger}
    return parts


def _is_internal(candidate: Candidate) -> bool:
    """Whether Apps or deploys manage the object: a shared Environment, or a part that a running deploy has made."""
    return bool(labels_of(candidate.live).keys() & {APP, SHARED, SCRATCH})


def _reason_to_leave_out(candidate: Candidate, expiring: set[str], apps_only: bool, take_over: bool) -> str | None:
    live, record = candidate.live, candidate.record
    if ownership.owned_by_pulumi(live) and not take_over:
        stack, _, rest = (ownership.holder_of(live) or "").removeprefix("urn:pulumi:").partition("::")
        return f"stack {stack} of project {rest.partition('::')[0]} manages it."
    if record and record.expires_at:
        return f"it expires at {record.expires_at:%Y-%m-%d %H:%M} UTC. Remove its expiry to adopt it."
    if record and record.phase != "ready":
        return "it is being made or deleted."
    if (called := at(live, "spec.functionref.name")) in expiring:
        return f"it goes when {called} expires."
    if apps_only and record is None:
        return (
            "only functions with a Package are exported, each with its route. `pulumi-fission import` takes the rest."
        )
    if owner := next((each for each in at(live, "metadata.ownerReferences") or [] if each.get("controller")), None):
        return f"{owner['kind']} {owner['name']} controls it."
    return None
