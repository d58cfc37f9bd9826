"""The gateways' in-memory copy of the cluster's routes, function timeouts and tokens."""

from datetime import UTC, datetime

from console_api.gateway.route_table import RouteTable
from console_api.gateway.tokens import GatewayTokens
from console_api.gateway.trigger_route import Route
from console_api.gateway.watcher import Watcher
from console_api.shared.tasks import wait_until
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import FUNCTION, HTTP_TRIGGER, NAMESPACE
from pulumi_fission.core.documents import Json
from pulumi_fission.core.metadata import address_of

_WATCH_LAG_SECONDS = 2.0
_ROUTER_LAG_SECONDS = 3.0


class FunctionTimeouts(dict[tuple[str, str], int]):
    """Each function's timeout in seconds, or 0 where it has none, by namespace and name."""

    def put(self, function: Json) -> None:
        self[address_of(function)] = _timeout(function)

    def remove(self, function: Json) -> None:
        self.pop(address_of(function), None)


def _timeout(function: Json) -> int:
    return int(function.get("spec", {}).get("functionTimeout") or 0)


class GatewayCache:
    """Everything that a gateway call needs from Kubernetes. Watches keep it current, so calls never ask."""

    def __init__(self, cluster: Cluster) -> None:
        self.routes = RouteTable()
        self.timeouts = FunctionTimeouts()
        self.tokens = GatewayTokens(cluster)
        self.watchers = (
            Watcher(cluster, HTTP_TRIGGER, self.routes, after_list=self.routes.tree.forget_order),
            Watcher(cluster, FUNCTION, self.timeouts),
            Watcher(cluster, NAMESPACE, self.tokens, "managed-by=fission-console"),
        )
        self._is_loaded = False

    def is_loaded(self) -> bool:
        self._is_loaded = self._is_loaded or all(watcher.loaded.is_set() for watcher in self.watchers)
        return self._is_loaded

    async def wait_for_change(self, function: Json, route: Route | None) -> None:
        """Wait briefly until the cache shows a change that was just written, so that its URL works at once."""

        async def is_cached() -> bool:
            has_route = route is None or bool(route.host) or self.routes.latest(route) == route
            return has_route and self.timeouts.get(address_of(function)) == _timeout(function)

        await wait_until(is_cached, _WATCH_LAG_SECONDS)

    async def wait_for_router(self, route: Route) -> None:
        """Hold a call to a route that was claimed a moment ago, since the router would still answer 404."""

        async def is_served() -> bool:
            return (self.routes.latest(route) or route).is_acknowledged

        age = (datetime.now(UTC) - route.claimed_at).total_seconds()
        if abs(age) < _ROUTER_LAG_SECONDS:
            await wait_until(is_served, _ROUTER_LAG_SECONDS - age)
