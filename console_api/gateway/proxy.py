"""The two gateways, as raw ASGI: they are the console's hot path."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from console_api.auth.identity import Refused
from console_api.errors import ApiError, drop_tracebacks
from console_api.gateway.directory import Directory
from console_api.gateway.exchange import Exchange
from console_api.gateway.headers import RequestFilter, gateway_token
from console_api.gateway.table import Resolved, router_path
from console_api.gateway.tokens import TOKEN_PREFIX
from console_api.rate_limits import RateLimiter
from console_api.services import Services
from console_api.settings import ConsoleSettings
from console_api.shares import Shares
from console_api.tenants import is_tenant_namespace
from console_api.usage.recorder import UsageRecorder
from console_api.usage.rows import SentTo, TriggerType
from pulumi_fission.core.errors import FissionError, InvalidInput, TimedOut
from pulumi_fission.core.router import Router
from pulumi_fission.core.router.client import Body

PUBLIC_PREFIX = "/fn"
BY_NAME_PREFIX = "/fission-function"
# The router's own 504 says more than a dropped connection would, so it gets a moment to arrive.
_TIMEOUT_MARGIN = 1.0
# In bodies of the largest size.
_HELD_FOR_A_TENANT, _HELD_FOR_ALL = 4, 12

log = logging.getLogger(__name__)


class _Call(NamedTuple):
    namespace: str
    function: str
    trigger_type: TriggerType
    route: str
    sent_to: SentTo
    path: str
    """The router's path for a route, or the subpath for a call by name."""
    extra_headers: Sequence[tuple[str, str]] = ()


class Gateway:
    def __init__(self, router: Router, directory: Directory, usage: UsageRecorder, settings: ConsoleSettings) -> None:
        self.filter = RequestFilter(settings)
        self._router = router
        self._directory = directory
        self._usage = usage
        self._settings = settings
        self._calls = RateLimiter(settings.gateway_rate_limit, "calls to this tenant's functions")
        self._failures = RateLimiter(settings.sign_in_failure_limit, "failed sign-ins")
        self._open_calls = Shares("calls to this tenant's functions at once", each=settings.gateway_max_open_calls)
        largest = settings.gateway_max_body_bytes
        self._memory = Shares("uploads at once", each=_HELD_FOR_A_TENANT * largest, total=_HELD_FOR_ALL * largest)

    def seconds_for(self, own_timeout: int) -> float:
        return own_timeout + _TIMEOUT_MARGIN if own_timeout else self._settings.fission_invoke_timeout.total_seconds()

    async def serve(self, exchange: Exchange, *, is_public: bool) -> None:
        try:
            if not self._directory.is_loaded():
                raise ApiError(503, "unavailable", "The console is still loading its routes.", {"Retry-After": "2"})
            if _would_run_in_our_origin(exchange.headers):
                raise ApiError(403, "forbidden", "The console's pages may not load a function's reply as a script.")
            if exchange.is_preflight and not (is_public and self._has_cors(exchange)):
                return await exchange.allow_preflight()
            call = await (self._by_route(exchange) if is_public else self._by_name(exchange))
            self._calls.take(call.namespace)
            self._open_calls.take(call.namespace)
        except (ApiError, FissionError) as error:
            return await exchange.refuse(error)
        try:
            return await self._forward(exchange, call)
        finally:
            self._open_calls.give_back(call.namespace)
            if exchange.held_bytes:
                exchange.free_body()
                self._memory.give_back(call.namespace, exchange.held_bytes)

    def _has_cors(self, exchange: Exchange) -> bool:
        with suppress(ApiError):
            path = exchange.scope["path"][len(PUBLIC_PREFIX) :]
            return self._directory.routes.resolve(path, exchange.routed_method).route.has_cors
        return False

    async def _by_route(self, exchange: Exchange) -> _Call:
        path = exchange.scope["path"][len(PUBLIC_PREFIX) :]
        raw = exchange.raw_path[len(PUBLIC_PREFIX) :]
        resolved = self._directory.routes.resolve(path, exchange.routed_method)
        route = resolved.route
        exchange.allows_any_origin = not route.has_cors
        if path.startswith("//") or not (resolved.is_short or raw.startswith(f"/{route.namespace}")):
            raise ApiError(404, "not_found", "No function has this route. Check the function's url.")
        if not route.is_acknowledged:
            await self._directory.wait_for_router(route)
        if resolved.is_contested:
            return _around_the_route_table(resolved, path)
        target = router_path(route, raw, resolved.is_short)
        return _Call(route.namespace, route.function, "http", route.route, "route", target)

    async def _by_name(self, exchange: Exchange) -> _Call:
        namespace, _, rest = exchange.raw_path[len(BY_NAME_PREFIX) + 1 :].partition("/")
        name, slash, subpath = rest.partition("/")
        if not self._settings.gateway_allow_anonymous:
            await self._require_token(exchange, namespace)
        if not is_tenant_namespace(namespace) or (namespace, name) not in self._directory.timeouts:
            raise ApiError(404, "not_found", "No such function. The path is /fission-function/<namespace>/<name>.")
        trigger_type: TriggerType = "cron" if "x-fission-timer-name" in exchange.headers else "event"
        return _Call(namespace, name, trigger_type, slash + subpath, "function", subpath)

    async def _require_token(self, exchange: Exchange, namespace: str) -> None:
        tokens, token = self._directory.tokens, gateway_token(exchange.headers)
        if tokens.accepts(namespace, token):
            return
        if token:
            self._failures.take(exchange.client)
        if token.startswith(TOKEN_PREFIX) and is_tenant_namespace(namespace):
            await tokens.refresh(namespace)
            if tokens.accepts(namespace, token):
                self._failures.refund(exchange.client)
                return
        raise Refused("Send this tenant's token, from POST /console/api/gateway-token, as Authorization: Bearer.")

    async def _forward(self, exchange: Exchange, call: _Call) -> None:
        headers = self.filter.for_function(exchange.header_pairs, from_trigger=call.trigger_type != "http")
        headers += (
            ("x-forwarded-for", exchange.client),
            ("x-forwarded-proto", exchange.scope["scheme"]),
            ("x-forwarded-host", exchange.headers.get("host", "")),
            # From this the adapter tells an application where it is mounted.
            ("x-fission-gateway-path", exchange.raw_path),
            *call.extra_headers,
        )
        timeout = self.seconds_for(self._directory.timeouts.get((call.namespace, call.function), 0))
        began = time.perf_counter()
        failure: Exception | None = None
        sent_to: SentTo | None = None
        try:
            limit = self._settings.gateway_max_body_bytes
            body: Body = await exchange.body(limit)
            # A call by name is signed with its body, and Fission's runtimes need a body's length up front.
            is_needed_whole = call.sent_to == "function" or not exchange.declared_length
            if is_needed_whole and not isinstance(body, bytes | memoryview):
                body = await exchange.hold(body, limit, self._memory, call.namespace)
            sent_to = call.sent_to
            if sent_to == "route":
                stream = partial(self._router.stream_route, call.path)
            else:
                stream = partial(self._router.stream, call.namespace, call.function, subpath=call.path)
            async with stream(
                method=exchange.method,
                query=exchange.query,
                headers=headers,
                body=body,
                body_length=exchange.declared_length,
                timeout=timeout,
            ) as reply:
                await exchange.relay(reply)
        except (ApiError, FissionError, ClientDisconnect) as error:
            drop_tracebacks(error)
            failure = _for_strangers(error, timeout)
            await exchange.refuse(failure)
        finally:
            if is_tenant_namespace(call.namespace):
                self._usage.record_call(
                    call.namespace,
                    call.function,
                    call.trigger_type,
                    started_at=exchange.started_at,
                    duration_ms=(time.perf_counter() - began) * 1000,
                    status_code=exchange.status or 503,
                    http_method=exchange.method,
                    route=call.route,
                    request_bytes=exchange.request_bytes,
                    response_bytes=exchange.response_bytes,
                    error_msg=str(failure) if failure else None,
                    sent_to=sent_to,
                )


def _around_the_route_table(resolved: Resolved, path: str) -> _Call:
    """A call by name that shows the function what the router would have."""
    route = resolved.route
    short = path if resolved.is_short else path[len(route.namespace) + 1 :]
    subpath = ""
    if route.is_prefix:
        subpath = router_path(route, short, True) if route.keeps_prefix else short[len(route.route) :]
    variables = [(f"x-fission-params-{name}", value) for name, value in route.variables(short).items()]
    return _Call(route.namespace, route.function, "http", route.route, "function", quote(subpath), variables)


def _would_run_in_our_origin(headers: dict[str, str]) -> bool:
    """The pages' policy trusts their own origin. A function's own page is sandboxed, so is never `same-origin`."""
    return headers.get("sec-fetch-site") == "same-origin" and headers.get("sec-fetch-dest", "").endswith(
        ("script", "worker", "worklet")
    )


def _for_strangers(error: Exception, timeout: float) -> Exception:
    """Core's messages are for operators: they name addresses and Secrets."""
    if isinstance(error, TimedOut):
        return ApiError(504, "timed_out", f"The function gave no answer in {timeout:g} s.")
    if isinstance(error, FissionError) and not isinstance(error, InvalidInput):
        log.warning("Calling a function failed: %s", error)
        return ApiError(502, "bad_gateway", "Fission's router could not be used. Try again shortly.")
    return error


class GatewayPaths:
    """Takes the gateways' requests before the framework sees them."""

    def __init__(self, app: Starlette) -> None:
        self._app = app
        self._prefixes = (f"{PUBLIC_PREFIX}/".encode(), f"{BY_NAME_PREFIX}/".encode())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["raw_path"].startswith(self._prefixes):
            return await self._app(scope, receive, send)
        is_public = scope["raw_path"].startswith(self._prefixes[0])
        return await self._gateway.serve(Exchange(scope, receive, send), is_public=is_public)

    @cached_property
    def _gateway(self) -> Gateway:
        services: Services = self._app.state.services
        return services.get(Gateway)
