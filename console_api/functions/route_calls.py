"""Turns a test call into the request that the function's public URL would give it.

The call goes through the function's HTTPTrigger where it can, since only the router knows all that it does with a path:
it runs the variables' patterns, cuts the prefix, and sets `X-Fission-Params-*` and `X-Fission-Full-Url`.
"""

from contextlib import AbstractAsyncContextManager
from urllib.parse import quote, unquote, urlsplit

import aiohttp
from multidict import CIMultiDict

from console_api.gateway.route_table import RouteTable, router_path
from console_api.gateway.trigger_route import Route, pattern, trigger_path
from console_api.shared.errors import ApiError
from console_api.shared.paths import PUBLIC_PREFIX
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.invocation import Request

_PATH_SAFE = "/%!$&'()*+,;=:@[]"


class RoutedRequest(Request):
    """A request whose `path` is the router's path of an HTTPTrigger, with the query."""

    def open(
        self, fission: Fission, function: Json, timeout: float
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        path, _, query = self.path.partition("?")
        return fission.router.stream_route(
            path, method=self.method, query=query, headers=self.headers, body=self.body, timeout=timeout
        )


def by_route(call: Request, record: AppRecord, filled: str, routes: RouteTable, base: str) -> tuple[Request, str]:
    """Send `call` beneath `filled`, the route with its variables' values. Returns the request and its public path.

    What the route would not take, such as another method, goes to the function by name, with the variables.
    """
    if record.route is None:
        raise InvalidInput(f"Function {record.name} has no route. Leave route out, to call it by name.")
    route, filled = Route.of(record.route), quote("/" + filled.removeprefix("/"), safe=_PATH_SAFE)
    if not pattern(route.route or "/", is_prefix=False).fullmatch(unquote(filled)):
        raise InvalidInput(f"{unquote(filled)[:200]!r} does not match {route.route}, the route of {record.name}.")
    subpath, mark, query = call.path.partition("?")
    subpath = quote(subpath.lstrip("/"), safe=_PATH_SAFE)
    whole = f"{filled.removesuffix('/')}/{subpath}" if subpath else filled
    public = trigger_path(route.namespace, whole)

    console = urlsplit(base)
    headers = CIMultiDict[str](call.headers)
    headers.update({"x-forwarded-proto": console.scheme, "x-forwarded-host": route.host or console.netloc})
    if not route.host:
        headers["x-fission-gateway-path"] = PUBLIC_PREFIX + public

    is_taken = call.method in route.methods and (route.is_prefix or not subpath)
    is_shared = bool(at(record.route, "spec.functionref.functionweights"))
    if is_taken and not route.host and not is_shared and _only_trigger(routes, route, unquote(public), call.method):
        target = router_path(route, public, is_short=False)
        return RoutedRequest(call.method, target + mark + query, headers, call.body), public

    headers.update({f"x-fission-params-{name}": value for name, value in route.variables(unquote(filled)).items()})
    below = router_path(route, public, is_short=False) if route.is_prefix and route.keeps_prefix else f"/{subpath}"
    return Request(call.method, below + mark + query, headers, call.body), public


def _only_trigger(routes: RouteTable, route: Route, path: str, method: str) -> bool:
    """Say whether the router is sure to give the path to this route. Refuses one that another function answers."""
    try:
        match = routes.resolve(path, method)
    except ApiError:  # The table has not heard of the route yet.
        return False
    if match.route.function != route.function:
        taken = f"{path.removeprefix(f'/{route.namespace}')[:200]} is answered by function {match.route.function}"
        raise ApiError(409, "route_taken", f"{taken}, whose route is {match.route.route}.")
    return not match.is_ambiguous
