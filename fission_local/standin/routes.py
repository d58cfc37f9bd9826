"""Matches requests to HTTPTriggers, with the precedence of Fission 1.26 and later."""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fission_local.config import Json
from fission_local.standin.context import Context
from fission_local.standin.objects import Condition, Key, dig, key_of, spec_changed
from fission_local.standin.tasks import WorkQueue

# `{name}` or `{name:pattern}`, whose pattern may hold braces of its own.
_VARIABLE = re.compile(r"\{([^{}:]*)(?::((?:[^{}]|\{[^{}]*\})*))?\}")


class RouteShape(NamedTuple):
    """The host and path that a route matches, exactly or as a prefix. Routes of the same shape can conflict."""

    host: str
    exact: bool
    path: str


@dataclass(frozen=True)
class Route:
    """An HTTPTrigger that the router serves. Of two with the same shape, the older wins."""

    trigger: Json
    methods: frozenset[str]
    weights: dict[str, int]
    shapes: tuple[RouteShape, ...]
    precedence: tuple[str, Key]


class RouteTable:
    """The routes of all namespaces in one table. It reports in each trigger's status whether it is served."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._triggers = context.view("router", "HTTPTrigger")
        self._functions = context.view("router", "Function")
        self._by_key: dict[Key, Route] = {}
        self._by_shape: dict[RouteShape, list[Route]] = {}
        self._templates: dict[RouteShape, re.Pattern[str]] = {}
        self._triggers_of: dict[Key, set[Key]] = defaultdict(set)
        self._rejections: dict[Key, tuple[str, str]] = {}
        self._reports = WorkQueue(self._report)
        self._triggers.subscribe(self._trigger_changed)
        self._functions.subscribe(self._function_changed)

    def match(self, host: str, path: str, method: str) -> tuple[Route, dict[str, str]] | None:
        """The winning route and its path variables."""
        allowed = ((route, variables) for route, variables in self._candidates(host, path) if method in route.methods)
        return next(allowed, None)

    def has_path(self, host: str, path: str) -> bool:
        """Whether any route matches, whatever its methods."""
        return any(self._candidates(host, path))

    def _candidates(self, host: str, path: str) -> Iterator[tuple[Route, dict[str, str]]]:
        prefixes = [path[: end + 1] for end, character in enumerate(path) if character == "/"]
        for each_host in (host, "") if host else ("",):
            for exact, paths in ((True, [path]), (False, prefixes)):
                shapes = (RouteShape(each_host, exact, each) for each in paths)
                found: dict[RouteShape, dict[str, str]] = {each: {} for each in shapes if each not in self._templates}
                for shape, pattern in self._templates.items():
                    if shape[:2] == (each_host, exact) and (values := pattern.match(path)):
                        found[shape] = values.groupdict()
                ranked = [
                    (0 if exact else -len(shape.path), route.precedence, route, variables)
                    for shape, variables in found.items()
                    for route in self._by_shape.get(shape, ())
                ]
                yield from (entry[2:] for entry in sorted(ranked, key=lambda entry: entry[:2]))

    def _trigger_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if not spec_changed(old, new):
            return
        for name in _weights(old):
            self._triggers_of[key[0], name].discard(key)
        for name in _weights(new):
            self._triggers_of[key[0], name].add(key)
        self._update_route(key)

    def _function_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if old is None or new is None:
            for trigger in self._triggers_of.get(key, ()):
                self._update_route(trigger)

    def _update_route(self, key: Key) -> None:
        self._rejections.pop(key, None)
        before = self._by_key.pop(key, None)
        for shape in before.shapes if before else ():
            self._by_shape[shape] = [route for route in self._by_shape[shape] if route is not before]
        after = self._admit(key)
        for shape in after.shapes if after else ():
            insort(self._by_shape.setdefault(shape, []), self._by_key[key], key=lambda route: route.precedence)
        self._reports.add(key)
        for shape in {shape for route in (before, after) if route for shape in route.shapes}:
            self._reports.add_all(key_of(route.trigger) for route in self._by_shape[shape])
            if not self._by_shape[shape]:
                del self._by_shape[shape]
                self._templates.pop(shape, None)

    def _admit(self, key: Key) -> Route | None:
        trigger = self._triggers.get(*key)
        if trigger is None:
            return None
        spec, weights = trigger["spec"], _weights(trigger)
        if missing := [name for name in weights if self._functions.get(key[0], name) is None]:
            self._rejections[key] = "FunctionNotFound", f"function {key[0]}/{missing[0]} does not exist"
            return None
        shapes = _shapes(spec)
        try:
            self._templates |= {shape: _template(shape) for shape in shapes if "{" in shape.path}
        except re.error as error:
            self._rejections[key] = "InvalidRouteTemplate", f"router rejected the trigger configuration: {error}"
            return None
        methods = frozenset(filter(None, [*dig(spec, "methods", []), spec.get("method")]))
        methods |= {"OPTIONS"} if "corsConfig" in spec else set()
        self._by_key[key] = Route(trigger, methods, weights, shapes, (trigger["metadata"]["creationTimestamp"], key))
        return self._by_key[key]

    async def _report(self, key: Key) -> None:
        trigger = self._triggers.get(*key)
        if trigger is None:
            return
        rejection = self._rejections.get(key) or self._conflict(self._by_key[key])
        reason, message = rejection or ("RouteAdmitted", "trigger is serving")
        conditions = Condition("RouteAdmitted", not rejection, reason, message).with_ready()
        await self._context.report("HTTPTrigger", trigger, *conditions)

    def _conflict(self, route: Route) -> tuple[str, str] | None:
        for shape in route.shapes:
            winner = self._by_shape[shape][0]
            if winner is not route and winner.methods & route.methods:
                holder = "/".join(key_of(winner.trigger))
                return "RouteConflict", f"route is shadowed: trigger {holder} registered the same route shape and wins"
        return None


def _weights(trigger: Json | None) -> dict[str, int]:
    if dig(trigger, "spec.functionref.type") == "function-weights":
        return dict(dig(trigger, "spec.functionref.functionweights", {}))
    return {dig(trigger, "spec.functionref.name", ""): 1} if trigger else {}


def _shapes(spec: Json) -> tuple[RouteShape, ...]:
    host, prefix = dig(spec, "host", ""), dig(spec, "prefix", "")
    if not prefix:
        return (RouteShape(host, True, dig(spec, "relativeurl", "")),)
    if prefix.endswith("/"):
        return (RouteShape(host, False, prefix),)
    return RouteShape(host, True, prefix), RouteShape(host, False, f"{prefix}/")


def _template(shape: RouteShape) -> re.Pattern[str]:
    pieces = _VARIABLE.split(shape.path)
    literals, names, patterns = pieces[::3], pieces[1::3], pieces[2::3]
    if any("{" in literal for literal in literals):
        raise re.error(f"unbalanced '{{' in {shape.path}")
    groups = [f"(?P<{name}>{pattern or '[^/]+'})" for name, pattern in zip(names, patterns, strict=True)]
    body = "".join(re.escape(literal) + group for literal, group in zip(literals, [*groups, ""], strict=True))
    return re.compile(body + (r"\Z" if shape.exact else ""))
