"""Refuses a route that another function has, and warns of one that overlaps, without listing the tenant's routes.

The gateway's watch already holds every route, but may lag. So a claim is checked twice. The first check, before any
work, catches nearly all. The second waits until the watch shows the new trigger, and with it every one that any replica
wrote earlier. Of two that race for a route, the one written later is undone.
"""

from console_api.functions.route_overlaps import describe, overlap_warnings
from console_api.gateway.route_table import RouteTable
from console_api.gateway.route_tree import RouteTree
from console_api.gateway.trigger_route import Route
from console_api.shared.tasks import wait_until
from pulumi_fission.core.cluster.apis import HTTP_TRIGGER
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json, merged
from pulumi_fission.core.drivers.routes import Routes, Table, table_of
from pulumi_fission.core.errors import AlreadyExists
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.operation import Operation

_WATCH_LAG_SECONDS = 2.0
_FIRST_WITH_ORDER = (1, 26, 0)


class RouteClaims(Routes):
    """Core's check of routes, made against the gateway's cache and worded for the console's users."""

    def __init__(self, fission: Fission, routes: RouteTable) -> None:
        super().__init__(fission, everywhere=False)
        self._tree = routes.tree

    async def confirm_claim(self, live: Json, op: Operation) -> None:
        route, tree = Route.of(live), self._tree

        async def is_seen() -> bool:
            return tree.arrival(route) is not None

        if await wait_until(is_seen, _WATCH_LAG_SECONDS):
            others, arrival = tree.near(route), tree.arrival(route) or 0
            earlier = [other for other in others if (tree.arrival(other) or 0) <= arrival]
            rivals = await self._read_rivals(route, earlier)
        else:  # The watch is down. With no order of writes to go by, any rival counts as earlier.
            rivals = await self._fission.cluster.list(HTTP_TRIGGER, route.namespace)
            tree = RouteTree()
            for trigger in rivals:
                tree.put(Route.of(trigger))
            others = tree.near(route)
        await self._check_against(live, rivals, op)
        if others:
            for warning in overlap_warnings(route, others, router_has_order=await self._router_has_order()):
                op.tell_author(warning)

    async def _table_for(self, trigger: Json) -> Table:
        route = _route_of(trigger)
        return table_of(await self._read_rivals(route, self._tree.near(route)))

    def _on_conflict(self, trigger: Json, other: Json, op: Operation) -> None:
        route, holder = _route_of(trigger), _route_of(other)
        methods = ", ".join(method for method in route.methods if method in holder.methods)
        spelling = "" if holder.route == route.route else f", as {holder.route}"
        raise AlreadyExists(
            f"The function {holder.function} already has the route {describe(route)} for {methods}{spelling}. "
            f"Choose another route or other methods, or change the route of {holder.function}."
        )

    async def _read_rivals(self, route: Route, others: list[Route]) -> list[Json]:
        """Read the triggers that have the very same route, according to the cache."""
        names = [other.trigger for other in others if other.shape == route.shape]
        found = await gather_all(*(self._fission.cluster.find(HTTP_TRIGGER, route.namespace, name) for name in names))
        return list(filter(None, found))

    async def _router_has_order(self) -> bool:
        installation = self._fission.installation
        version, variables = await installation.version(), await installation.variables("router") or {}
        is_switched_off = variables.get("ROUTER_INCREMENTAL_ROUTES", "").lower() in ("false", "f", "0")
        return (version is None or version >= _FIRST_WITH_ORDER) and not is_switched_off


def _route_of(manifest: Json) -> Route:
    """The route of a trigger that may not have been written yet."""
    return Route.of(merged({"metadata": {"creationTimestamp": "9999-01-01T00:00:00Z"}}, manifest))
