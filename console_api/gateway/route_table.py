"""Finds the function that answers a path under `/fn`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from console_api.gateway.route_tree import RouteTree
from console_api.gateway.router_order import first_at_router
from console_api.gateway.trigger_route import Route, pattern, trigger_path
from console_api.shared.errors import ApiError
from console_api.tenants import is_tenant_namespace
from pulumi_fission.core.documents import Json
from pulumi_fission.core.metadata import address_of, is_terminating

_MAX_CACHED_MATCHES = 1000


class RouteMatch(NamedTuple):
    """The route that a request resolved to, and how to reach it."""

    route: Route
    is_short: bool
    """The request's path came without the namespace."""
    is_ambiguous: bool
    """Another namespace's trigger matches at the router too, so only a call by name is sure to arrive."""


def _first_segment(path: str) -> str:
    return path[1:].partition("/")[0]


class _Index:
    """Finds the routes that match a path. Literal ones are kept by their text, the rest by their first segment."""

    def __init__(self) -> None:
        self._buckets: dict[tuple[bool, str], dict[Route, re.Pattern[str] | None]] = {}

    def add(self, template: str, route: Route) -> None:
        key = self._key(template, route)
        self._buckets.setdefault(key, {})[route] = None if key[0] else pattern(template, route.is_prefix)

    def discard(self, template: str, route: Route) -> None:
        key = self._key(template, route)
        del self._buckets[key][route]
        if not self._buckets[key]:
            del self._buckets[key]

    def matching(self, path: str) -> list[Route]:
        found = list(self._buckets.get((True, path), ()))
        for segment in (_first_segment(path), "{}"):
            if bucket := self._buckets.get((False, segment)):
                found += [route for route, template in bucket.items() if template and template.fullmatch(path)]
        return found

    @staticmethod
    def _key(template: str, route: Route) -> tuple[bool, str]:
        if not route.is_prefix and "{" not in template:
            return True, template
        first = _first_segment(template)
        return False, first if first and "{" not in first else "{}"


class RouteTable:
    """Every HTTPTrigger's route, by its long path `/<namespace>/<route>` and its short path `/<route>`.

    When routes of several namespaces match a short path, the one that was claimed first gets it.
    """

    def __init__(self) -> None:
        self.tree = RouteTree()
        self.clear()

    def clear(self) -> None:
        self.tree.clear()
        self._matches: dict[tuple[str, str], RouteMatch] = {}
        self._routes: dict[tuple[str, str], Route] = {}
        self._at_router, self._long, self._short = _Index(), _Index(), _Index()

    def put(self, trigger: Json) -> None:
        self._unindex(trigger)
        route = Route.of(trigger)
        self.tree.put(route)
        # One that asks for a Host is meant for an ingress of its own.
        if not route.host and not is_terminating(trigger):
            self._routes[route.namespace, route.trigger] = route
            for index, template in self._index_entries(route):
                index.add(template, route)

    def remove(self, trigger: Json) -> None:
        self._unindex(trigger)
        self.tree.remove(*address_of(trigger))

    def _unindex(self, trigger: Json) -> None:
        self._matches.clear()
        if route := self._routes.pop(address_of(trigger), None):
            for index, template in self._index_entries(route):
                index.discard(template, route)

    def latest(self, route: Route) -> Route | None:
        return self._routes.get((route.namespace, route.trigger))

    def holds_short_form(self, route: Route) -> bool:
        others = [other for other in self._short.matching(route.route) if other.namespace != route.namespace]
        return _has_short_form(route) and all(route.claim_order < other.claim_order for other in others)

    def resolve(self, path: str, method: str) -> RouteMatch:
        if (match := self._matches.get((path, method))) is None:
            if len(self._matches) >= _MAX_CACHED_MATCHES:
                self._matches.clear()
            match = self._matches[path, method] = self._look_up(path, method)
        return match

    def _look_up(self, path: str, method: str) -> RouteMatch:
        is_short = not is_tenant_namespace(_first_segment(path))
        candidates = (self._short if is_short else self._long).matching(path)
        if not candidates:
            raise ApiError(404, "not_found", "No function has this route. Check the function's url.")
        if len(candidates) > 1:
            # The first claim takes every method, and everything below a prefix, so nobody can shadow a part of it.
            holder = min(candidates, key=lambda route: route.claim_order).namespace
            candidates = sorted((r for r in candidates if r.namespace == holder), key=lambda route: route.precedence)
        for route in candidates:
            if method in route.methods:
                at_router = router_path(route, path, is_short)
                others = self._at_router.matching(at_router)
                is_ambiguous = any(other.namespace != route.namespace for other in others)
                return RouteMatch(_answering(route, others, at_router, method), is_short, is_ambiguous)
        allowed = ", ".join(dict.fromkeys(method for route in candidates for method in route.methods))
        raise ApiError(405, "method_not_allowed", f"This route takes {allowed or 'no method'}.", {"Allow": allowed})

    def _index_entries(self, route: Route) -> Iterator[tuple[_Index, str]]:
        yield self._at_router, route.path
        if is_tenant_namespace(route.namespace):
            yield self._long, trigger_path(route.namespace, route.route)
        if _has_short_form(route):
            yield self._short, route.route


def router_path(route: Route, path: str, is_short: bool) -> str:
    """The path at which the router has the route that a request for `path` resolved to."""
    if is_short:
        return trigger_path(route.namespace, path) if route.is_qualified else path
    return path if route.is_qualified else path[len(route.namespace) + 1 :]


def _answering(route: Route, others: list[Route], at_router: str, method: str) -> Route:
    """The route that the router gives the call to. Its function's timeout applies, and the call is counted for it."""
    rivals = [
        other
        for other in others
        if (other.namespace, other.is_qualified) == (route.namespace, route.is_qualified) and method in other.methods
    ]
    if len(rivals) < 2:
        return route
    return first_at_router(rivals, at_router[len(route.path) - len(route.route) :]) or route


def _has_short_form(route: Route) -> bool:
    """Say whether the route may have a short path.

    A tenant's `/{anything}` would claim every one that is still free.
    """
    first = _first_segment(route.route)
    return not route.is_qualified or (bool(first) and "{" not in first)
