"""Each namespace's routes by their segments, to find those that could meet a route without looking at the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from console_api.gateway.trigger_route import VARIABLE, Route

_ANY = "{}"


@dataclass(slots=True)
class _Node:
    children: dict[str, "_Node"] = field(default_factory=dict)
    triggers: set[str] = field(default_factory=set)
    """Those whose path ends here."""
    open_triggers: set[str] = field(default_factory=set)
    """Those that may also match anything below."""

    def all_triggers(self) -> Iterator[str]:
        nodes = [self]
        while nodes:
            node = nodes.pop()
            yield from node.triggers | node.open_triggers
            nodes += node.children.values()


class RouteTree:
    """Every HTTPTrigger's route, and the order in which the watch saw each take its path and methods.

    That is the order of the writes, so it is the same on every replica. Those that a list brought share one place.
    """

    def __init__(self) -> None:
        self._arrivals = count(1)
        self.clear()

    def clear(self) -> None:
        self._root = _Node()
        self._routes: dict[tuple[str, str], tuple[Route, int]] = {}

    def put(self, route: Route) -> None:
        arrival = self.arrival(route) or next(self._arrivals)
        self.remove(route.namespace, route.trigger)
        self._routes[route.namespace, route.trigger] = route, arrival
        keys, is_open = _keys(route)
        node = self._root
        for key in keys:
            node = node.children.get(key) or node.children.setdefault(key, _Node())
        (node.open_triggers if is_open else node.triggers).add(route.trigger)

    def remove(self, namespace: str, trigger: str) -> None:
        if (entry := self._routes.pop((namespace, trigger), None)) is None:
            return
        keys, _ = _keys(entry[0])
        nodes = [self._root]
        for key in keys:
            nodes.append(nodes[-1].children[key])
        nodes[-1].triggers.discard(trigger)
        nodes[-1].open_triggers.discard(trigger)
        for key in reversed(keys):
            node = nodes.pop()
            if not (node.children or node.triggers or node.open_triggers):
                del nodes[-1].children[key]

    def forget_order(self) -> None:
        """Call it after a list, which does not say in which order its triggers were written."""
        arrival = next(self._arrivals)
        self._routes = {key: (route, arrival) for key, (route, _) in self._routes.items()}

    def arrival(self, route: Route) -> int | None:
        """The route's place in the order of writes. None until the watch has seen this version of it."""
        known, arrival = self._routes.get((route.namespace, route.trigger), (None, None))
        return arrival if known == route else None

    def near(self, route: Route) -> list[Route]:
        """The namespace's other routes that may match a path that this one does. None that does is left out."""
        keys, is_open = _keys(route)
        nodes, found = [self._root], set[str]()
        for key in keys:
            found.update(*(node.open_triggers for node in nodes))
            nodes = [child for node in nodes for child in _children(node, key)]
        for node in nodes:
            found.update(node.all_triggers() if is_open else node.triggers | node.open_triggers)
        return [self._routes[route.namespace, trigger][0] for trigger in sorted(found - {route.trigger})]


def _children(node: _Node, key: str) -> list[_Node]:
    if key == _ANY:
        return list(node.children.values())
    return [node.children[each] for each in (key, _ANY) if each in node.children]


def _keys(route: Route) -> tuple[list[str], bool]:
    """The namespace and the segments, and whether it matches more below. A variable's expression may take slashes."""
    simplified = VARIABLE.sub(lambda variable: "{*}" if variable[2] else _ANY, route.route)
    keys = [route.namespace]
    for segment in (simplified.removesuffix("/") if route.is_prefix else simplified).split("/")[1:]:
        if "{*}" in segment:
            return keys, True
        keys.append(_ANY if "{" in segment else segment)
    return keys, route.is_prefix
