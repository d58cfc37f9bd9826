"""An App as the cluster stores it. These names and formats are in users' clusters, and never change.

The Function is the App: one write to it switches code, variables and history together.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from pulumi_fission.core import go_console, ownership
from pulumi_fission.core.apps.time_limit import LimitSecret
from pulumi_fission.core.documents import Json, at, merged, put
from pulumi_fission.core.drivers.routes import path_of
from pulumi_fission.core.errors import NotFound
from pulumi_fission.core.kinds.http_trigger import methods_of
from pulumi_fission.core.metadata import KEY_PREFIX, annotate, annotations_of, is_terminating, labels_of

APP = f"{KEY_PREFIX}app"  # A label on every part.
PHASE = f"{KEY_PREFIX}phase"  # A label on a Function that is not whole.
REVISIONS = f"{KEY_PREFIX}revisions"
VARIABLES = f"{KEY_PREFIX}variables"
UPDATED_AT = f"{KEY_PREFIX}updated-at"
ACTIVE_AT = f"{KEY_PREFIX}active-at"  # On a Package: when a request that is testing it was last alive.
EXPIRES_AT = go_console.EXPIRES_AT
REVISION_KEY_SUFFIX = ".revision"  # After a Package's name, in a Secret. No variable's name has a dot.

Phase = Literal["creating", "ready", "deleting", "trial"]


def package_name(app: str) -> str:
    return f"{app}-pkg"


def route_name(app: str) -> str:
    return f"{app}-route"


def exposed_route_name(namespace: str, app: str) -> str:
    """Unique in the cluster, since Fission names a route's Ingress after its trigger, in the router's namespace."""
    return f"{app[:48].rstrip('-')}-route-{hashlib.sha256(f'{namespace}/{app}'.encode()).hexdigest()[:8]}"


def schedule_name(app: str) -> str:
    return f"{app}-timer"


def secret_name(app: str) -> str:
    return f"{app}-env"


def now() -> str:
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")


@dataclass(frozen=True)
class Revision:
    """One entry of an App's history: a Package, and under Pulumi its variables.

    A revision without a `digest` was deployed by another tool, and has no adapter.
    """

    number: int
    package: str
    environment: str = ""
    handler: str = ""
    created_at: str = ""
    shares_environment: bool = False
    language: str | None = None
    entrypoint: str | None = None
    digest: str | None = None
    archive: str | None = None
    source_type: str = "code"
    filename: str | None = None
    adapter: int | None = None
    """The first release left it out."""
    route: str | None = None
    """The route whose variables the adapter knows by name, if it needs to."""
    secret: str | None = None
    """The Secret with its variables, where revisions have their own."""
    token: str | None = field(default=None, repr=False)
    """What a probe must show to be told why the code did not load. Only an adapter that answers probes has one."""
    time_limit: int = 0
    """The seconds after which its adapter ends a call, unless a Secret says otherwise. 0 for never."""

    @property
    def key(self) -> str:
        """Where, in a Secret, its Package's adapter looks for a number other than the one it was packaged with."""
        return self.package + REVISION_KEY_SUFFIX

    def with_secret(self, secret: str | None) -> "Revision":
        return replace(self, secret=secret)

    @property
    def adapter_version(self) -> int:
        """0 when it has no adapter."""
        return self.adapter or int(bool(self.digest and self.language))


@dataclass(frozen=True)
class AppRecord:
    """An App as it was read from the cluster: its Function, route and schedule, and what they say."""

    function: Json
    route: Json | None = None
    schedule: Json | None = None
    # For code that something else deployed: the language of its Environment's image.
    image_language: str | None = None

    @property
    def name(self) -> str:
        return str(self.function["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.function["metadata"]["namespace"])

    @property
    def title(self) -> str:
        return f"App {self.namespace}/{self.name}"

    @property
    def annotations(self) -> dict[str, str]:
        return annotations_of(self.function)

    @property
    def phase(self) -> Phase:
        label = labels_of(self.function).get(PHASE)
        if is_terminating(self.function) or label == "deleting":
            return "deleting"
        return "creating" if label == "creating" else "trial" if label == "trial" else "ready"

    @property
    def owned_by_pulumi(self) -> bool:
        return ownership.owned_by_pulumi(self.function)

    @property
    def language(self) -> str | None:
        return self.current.language if self.current.digest else self.image_language

    @property
    def path(self) -> str | None:
        return path_of(self.route) if self.route else None

    @property
    def methods(self) -> list[str]:
        return methods_of(self.route["spec"]) if self.route else []

    @property
    def timeout(self) -> int:
        """0 when it has none of its own."""
        return int(at(self.function, "spec.functionTimeout") or 0)

    @property
    def secret(self) -> str | None:
        """The name of the Secret that holds the variables."""
        return self.annotations.get(VARIABLES)

    @property
    def created_at(self) -> str:
        return str(self.function["metadata"]["creationTimestamp"])

    @property
    def updated_at(self) -> str:
        return self.annotations.get(UPDATED_AT) or self.created_at

    @property
    def is_unedited(self) -> bool:
        """Whether it is as its create left it. False for an App that an earlier release made."""
        return self.current.number == 1 and self.current.created_at == self.updated_at

    @property
    def expires_at(self) -> datetime | None:
        try:
            moment = datetime.fromisoformat(self.annotations.get(EXPIRES_AT, "").upper())
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            return None

    @property
    def etag(self) -> str:
        """Changes with every edit, and not with what Fission writes."""
        uid, expiry = self.function["metadata"]["uid"], self.annotations.get(EXPIRES_AT)
        facts = [uid, self.updated_at, expiry, at(self.function, "spec.package.packageref.name"), self.timeout]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]

    @cached_property
    def revisions(self) -> list[Revision]:
        """Newest first. The serving one is always among them."""
        known = _parse(self.annotations.get(REVISIONS, "[]"))
        spec = self.function["spec"]
        serving = at(spec, "package.packageref.name") or ""
        if any(revision.package == serving for revision in known):
            return known
        foreign = Revision(
            number=max((revision.number for revision in known), default=0) + 1,
            package=serving,
            environment=at(spec, "environment.name") or "",
            handler=at(spec, "package.functionName") or "",
            created_at=self.created_at,
            source_type=go_console.source_type(self.function),
        )
        return [foreign, *known]

    @property
    def current(self) -> Revision:
        serving = at(self.function, "spec.package.packageref.name") or ""
        same_code = [revision for revision in self.revisions if revision.package == serving]
        return next((revision for revision in same_code if revision.secret == self.secret), same_code[0])

    @property
    def has_revisions(self) -> bool:
        """False for a Function that was never deployed as an App."""
        return REVISIONS in self.annotations

    def revision(self, number: int) -> Revision:
        if found := next((item for item in self.revisions if item.number == number), None):
            return found
        known = ", ".join(str(item.number) for item in self.revisions)
        raise NotFound(f"{self.title} has no revision {number}. It has {known}.")

    @property
    def revisions_with_secrets(self) -> list[Revision]:
        """The revisions, with the serving one's Secret filled in. The console and version 1 do not record it."""
        return [item.with_secret(self.secret) if item == self.current else item for item in self.revisions]

    @property
    def package_names(self) -> set[str]:
        return {revision.package for revision in self.revisions}

    @property
    def secret_names(self) -> set[str]:
        limit = LimitSecret.of(self.function)
        names = (self.secret, limit.name if limit else None, *(revision.secret for revision in self.revisions))
        return set(filter(None, names))

    def owns(self, part: Json) -> bool:
        """Whether a part is deleted with this App. One that belongs to another Pulumi resource is not."""
        return not ownership.owned_by_pulumi(part) or ownership.holder_of(part) == ownership.holder_of(self.function)


def point_at_revision(function: Json, revision: Revision, package_version: str) -> None:
    """Point the Function at a revision."""
    namespace = function["metadata"]["namespace"]
    reference = {"name": revision.package, "namespace": namespace, "resourceversion": package_version}
    function["spec"]["environment"] = {"name": revision.environment, "namespace": namespace}
    function["spec"]["package"] = {"packageref": reference, "functionName": revision.handler}
    go_console.set_source_type(function, revision.source_type)


def set_revisions(function: Json, history: list[Revision]) -> None:
    entries = [{key: value for key, value in asdict(item).items() if value} for item in history]
    annotate(function, REVISIONS, json.dumps(entries, separators=(",", ":")))


def mount_variables(function: Json, secret: str | None, has_adapter: bool) -> None:
    """Give the Function its Secret: as files for an adapter to read, or else as environment variables."""
    spec, previous = function["spec"], annotations_of(function).get(VARIABLES)
    mounted = [item for item in spec.get("secrets") or [] if item["name"] not in (previous, secret)]
    sources = [
        item for item in spec.get("envFrom") or [] if (at(item, "secretRef.name") or "") not in (previous, secret)
    ]
    if secret and has_adapter:
        mounted.append({"name": secret, "namespace": function["metadata"]["namespace"]})
    elif secret:
        sources.append({"secretRef": {"name": secret}})
    for key, entries in (("secrets", mounted), ("envFrom", sources)):
        if entries:
            spec[key] = entries
        elif spec.get(key):
            del spec[key]
    annotate(function, VARIABLES, secret)


def set_label(obj: Json, key: str, value: str | None) -> None:
    put(obj, "metadata.labels", merged(labels_of(obj), {key: value}))


def can_change_labels(function: Json) -> bool:
    """Whether the Function's labels may change. Not if it has a Deployment, whose selector is made of them."""
    return at(function, "spec.InvokeStrategy.ExecutionStrategy.ExecutorType") in (None, "", "poolmgr")


def part_metadata(namespace: str, app: str, name: str, owner: str) -> Json:
    return {"name": name, "namespace": namespace, "labels": {APP: app}, "annotations": {ownership.OWNER: owner}}


def calls_function(trigger: Json, function: str) -> bool:
    reference = at(trigger, "spec.functionref") or {}
    return bool(reference.get("name") == function and reference.get("type", "name") == "name")


def _parse(text: str) -> list[Revision]:
    # A later release may add keys; a hand-edited list reads as no history.
    names = {each.name for each in fields(Revision)}
    try:
        return [Revision(**{key: value for key, value in entry.items() if key in names}) for entry in json.loads(text)]
    except (ValueError, TypeError, AttributeError):
        return []
