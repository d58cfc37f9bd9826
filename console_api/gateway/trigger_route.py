"""An HTTPTrigger as the gateway sees it.

Fission has one route table for the whole cluster, so a tenant's trigger has the path `/<namespace>/<route>`. Triggers
from the previous console, and from other tools, have the bare route.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

from console_api.tenants import is_tenant_namespace
from pulumi_fission.core import specialize
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import routes

CLAIM = "fission-console/route-claim"
_LAST = datetime.max.replace(tzinfo=UTC)
VARIABLE = re.compile(r"\{([^{}:]*)(?::((?:[^{}]|\{[^{}]*\})*))?\}")


def trigger_path(namespace: str, route: str) -> str:
    return f"/{namespace}{route}"


def claim_annotation(path: str) -> dict[str, str]:
    """Record when a trigger took its path.

    Its creation time will not do: that is in whole seconds, and paths change.
    """
    return {CLAIM: f"{datetime.now(UTC).isoformat()} {path}"}


@dataclass(frozen=True)
class Route:
    """The path, methods and function of one HTTPTrigger."""

    namespace: str
    trigger: str
    function: str
    path: str
    """The trigger's path, as the router has it."""
    route: str
    """The path without the tenant's namespace in front."""
    methods: tuple[str, ...]
    is_prefix: bool
    keeps_prefix: bool
    host: str
    has_cors: bool
    """The router decides which origins may call it."""
    claimed_at: datetime
    is_acknowledged: bool = field(compare=False)
    """The router has reported on this version of the trigger. Before Fission 1.24 it never does."""
    created_at: str = field(default="", compare=False)
    has_optional_slash: bool = False
    """It stands in for a PHP App's prefix, and the router matches only its own path, with or without a last slash."""

    @classmethod
    def of(cls, trigger: Json) -> Self:
        metadata, spec = trigger["metadata"], trigger.get("spec", {})
        namespace, reference = metadata["namespace"], spec.get("functionref", {})
        path = routes.path_of(trigger)
        path = path if path.startswith("/") else f"/{path}"
        qualified = is_tenant_namespace(namespace) and f"{path}/".startswith(f"/{namespace}/")
        weights = reference.get("functionweights") or {"": 0}
        return cls(
            namespace=namespace,
            trigger=metadata["name"],
            function=reference.get("name") or max(weights, key=weights.__getitem__),
            path=path,
            route=path.removeprefix(f"/{namespace}") if qualified else path,
            methods=tuple(dict.fromkeys(m.upper() for m in [*(spec.get("methods") or ()), spec.get("method")] if m)),
            is_prefix=routes.is_prefix(trigger),
            keeps_prefix=bool(spec.get("keepPrefix")),
            host=spec.get("host") or "",
            has_cors=bool(spec.get("corsConfig")),
            claimed_at=_claimed_at(metadata, path),
            is_acknowledged=any(
                condition["type"] == "RouteAdmitted"
                and condition["status"] == "True"
                and condition.get("observedGeneration") == metadata.get("generation")
                for condition in trigger.get("status", {}).get("conditions") or ()
            ),
            created_at=metadata["creationTimestamp"],
            has_optional_slash=(spec.get("relativeurl") or "").endswith(specialize.OPTIONAL_SLASH),
        )

    @cached_property
    def is_qualified(self) -> bool:
        return self.path != self.route

    @property
    def shape(self) -> tuple[str, bool, str]:
        """What two triggers with the very same route have in common. `/users/{id}` and `/users/{name}` are one."""
        return self.host, self.is_prefix, re.sub(r"\{\w+\}", "{}", self.path)

    @cached_property
    def claim_order(self) -> tuple[datetime, str, str]:
        return self.claimed_at, self.namespace, self.trigger

    @cached_property
    def precedence(self) -> tuple[object, ...]:
        """The gateway's order of one tenant's routes: exact, then literal, then longer, then older.

        It decides only between routes that do not meet at the router, which has an order of its own.
        """
        return self.is_prefix, self.route.count("{"), -len(self.route), self.claim_order

    def variables(self, route: str) -> dict[str, str]:
        """The values that a request's route gives to `{name}` parts."""
        pairs = zip(self.route.split("/"), route.split("/"), strict=False)
        return {variable[1]: value for part, value in pairs if (variable := VARIABLE.fullmatch(part))}


def pattern(template: str, is_prefix: bool) -> re.Pattern[str]:
    """Matches at least what the router would, in linear time. A variable's own expression is never run here."""
    simplified = VARIABLE.sub(
        lambda variable: "{**}" if re.search(r"\.[*+]|(?<!\^)/", variable[2] or "") else "{*}", template
    )
    parts: list[str] = []
    for segment in simplified.split("/"):
        if "{**}" in segment:
            return re.compile("/".join([*parts, ".*"]), re.DOTALL)
        parts.append("[^/]+" if "{*}" in segment else re.escape(segment))
    below = ".*" if template.endswith("/") else "(?:/.*)?"
    return re.compile("/".join(parts) + (below if is_prefix else ""), re.DOTALL)


def _claimed_at(metadata: Json, path: str) -> datetime:
    claim = (metadata.get("annotations") or {}).get(CLAIM)
    if claim is None:
        return datetime.fromisoformat(metadata["creationTimestamp"])
    moment, _, claimed_path = claim.partition(" ")
    with suppress(ValueError):
        if claimed_path == path:
            return datetime.fromisoformat(moment).astimezone(UTC)
    return _LAST  # Another tool has changed the path since, at a time that nobody noted.
