"""The HTTPTrigger resource."""

from collections.abc import Collection, Iterator
from typing import Annotated, Self

from pydantic import Field

from pulumi_fission.core import specialize
from pulumi_fission.core.changes import Change
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at, merged, put
from pulumi_fission.core.kinds.fields import Output, Spec
from pulumi_fission.core.kinds.resource import Resource
from pulumi_fission.core.kinds.route_exposure import (
    URL_FIELDS,
    Cors,
    Ingress,
    RouteConfig,
    exposure_warnings,
    route_config_problems,
)
from pulumi_fission.core.kinds.rules import Hostname, Methods, Name, RoutePath
from pulumi_fission.core.values import Problem, is_known

WEIGHTS = "functionref.functionweights"


class HTTPTrigger(Resource):
    """A route on Fission's router. Routes are shared by the whole cluster, across namespaces."""

    api = apis.HTTP_TRIGGER
    computed_paths = ("functionref.type", "createingress", "method")
    override_paths = ("functionref.alias", "functionref.version", "invocationMode")
    managed_paths = ("method",)
    ready_condition = "RouteAdmitted"

    function: Annotated[Name | None, Spec("functionref.name")] = Field(None, description="The Function to call.")
    function_weights: Annotated[dict[Name, int] | None, Spec(WEIGHTS)] = Field(
        None, description="Functions and their shares of the traffic, adding up to 100. A CanaryConfig may move them."
    )
    path: Annotated[RoutePath | None, Spec("relativeurl")] = Field(
        None, description="The exact path, which may hold variables: `/users/{id}`."
    )
    prefix: Annotated[RoutePath | None, Spec("prefix")] = Field(None, description="A path, and everything beneath it.")
    keep_prefix: Annotated[bool, Spec("keepPrefix")] = Field(False, description="Let the function see the prefix.")
    methods: Annotated[Methods, Spec("methods")] = Field(
        ["GET"], description="The HTTP methods to accept. `*` is every one."
    )
    host: Annotated[Hostname | None, Spec("host")] = Field(None, description="Match only this `Host` header.")
    ingress: Annotated[Ingress | None, Spec("ingressconfig")] = Field(None, description="Have Fission make an Ingress.")
    route_config: Annotated[RouteConfig | None, Spec("routeConfig")] = Field(
        None, description="Expose the route through the Gateway API."
    )
    cors: Annotated[Cors | None, Spec("corsConfig")] = Field(None, description="Allow calls from other origins.")
    url: Annotated[str | None, Output()] = Field(
        None, description="The address that a caller uses: with its host, and TLS if it has that."
    )

    @property
    def matched_path(self) -> str:
        return self.prefix or self.path or ""

    @property
    def reaches_specialize(self) -> bool:
        spec = self.full_spec()
        path = spec.get("prefix") or spec.get("relativeurl") or ""
        return specialize.is_reachable(
            path, is_prefix=bool(spec.get("prefix")), keeps_prefix=bool(spec.get("keepPrefix"))
        )

    def complete(self) -> None:
        if isinstance(self.ingress, Ingress):
            self.ingress.host = self.ingress.host or "*"

    def problems(self) -> Iterator[Problem]:
        yield from self.exactly_one("function", "function_weights")
        yield from self.exactly_one("path", "prefix")
        if self.function_weights is not None and is_known(self.function_weights):
            shares = self.function_weights.values()
            if sum(shares) != 100 or min(shares) < 0:
                yield Problem("function_weights", "must add up to 100, with none below 0")
        yield from route_config_problems(self.route_config)

    def warnings(self) -> Iterator[str]:
        if self.effective_value("prefix") is None:
            when = "with an exact path, where the function always sees /"
            yield from self.no_effect(self.non_default("keep_prefix"), when, "Give a prefix.")
        yield from exposure_warnings(self.title, *map(self.effective_value, ("host", "ingress", "route_config")))
        # Which Function it calls, and how it is exposed, may be unknown without changing the answer.
        names = ("path", "prefix", "keep_prefix", "methods", "spec_overrides")
        if is_known(values := {name: getattr(self, name) for name in names}):
            route = HTTPTrigger.load(values)
            if "POST" in methods_of(route.full_spec()) and route.reaches_specialize:
                yield self.specialize_warning()

    def specialize_warning(self, images: str = specialize.IMAGES) -> str:
        if self.prefix and not specialize.is_reachable(self.prefix, is_prefix=True, keeps_prefix=True):
            remedy = "Set keep_prefix=True, give an exact path"
        else:
            remedy = "Start the path with a fixed segment (for a prefix, one other than /v2, and set keep_prefix=True)"
        remedy += ", or serve it as an App with a language and match_prefix."
        return specialize.warning(self.title, self.matched_path, remedy, images)

    def to_spec(self) -> Json:
        reference = {"type": "function-weights" if self.function_weights else "name", "name": self.function or ""}
        # The CRD's rules read relativeurl even when there is a prefix.
        spec = merged(super().to_spec(), {"functionref": reference, "relativeurl": self.path or ""})
        if self.ingress:
            spec["createingress"] = True
            spec["ingressconfig"] = {"host": "*", "path": self.matched_path} | spec["ingressconfig"]
        return spec

    def read_unmarked_fields(self, spec: Json, old: Self | None) -> None:
        self.methods = methods_of(spec) or self.methods
        if self.prefix and not (old and old.path):
            self.path = None  # The prefix wins; an import keeps the unused path in spec_overrides.
        if at(spec, "functionref.type") == "function-weights":
            self.function, self.function_weights = None, at(spec, WEIGHTS)
        else:
            self.function_weights = None
        if not spec.get("createingress"):
            self.ingress = None
            return
        self.ingress = self.ingress or Ingress.load({})
        self.complete()
        if self.ingress.path == self.matched_path and not (old and old.ingress and old.ingress.path):
            self.ingress.path = None

    def changes_from(self, old: Self, ignore: Collection[str] = ()) -> list[Change]:
        return super().changes_from(old, {*ignore, "methods"} if same_methods(self.methods, old.methods) else ignore)

    def lasting_outputs(self, old: Self) -> tuple[str, ...]:
        keeps_url = self.has_same(old, "matched_path", "spec_overrides", *URL_FIELDS)
        return super().lasting_outputs(old) + ("url",) * keeps_url

    def amend(self, live: Json, old: Self) -> None:
        super().amend(live, old)
        if self.methods != old.methods:
            live["spec"].pop("method", None)
        if self.function_weights and self.function_weights != old.function_weights:
            put(live["spec"], WEIGHTS, self.function_weights)  # Merged with a canary's, they would not add up.


def methods_of(spec: Json) -> list[str]:
    """All the methods of an HTTPTrigger's spec. Fission merges the older `method` into `methods`."""
    return [method for method in dict.fromkeys([*(spec.get("methods") or []), spec.get("method")]) if method]


def same_methods(one: list[str], other: list[str]) -> bool:
    return is_known(one, other) and set(one) == set(other)
