"""Proxies calls to Fission's router. It is written as raw ASGI, because it is the console's hot path."""

import logging
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
from starlette.requests import ClientDisconnect

from console_api.auth.authenticator import SignInRefused
from console_api.gateway.body_memory import STREAM_BYTES, BodyMemory
from console_api.gateway.cache import GatewayCache
from console_api.gateway.exchange import Exchange
from console_api.gateway.headers import RequestFilter, gateway_token
from console_api.gateway.route_table import RouteMatch, router_path
from console_api.gateway.settings import GatewaySettings
from console_api.gateway.tokens import TOKEN_PREFIX
from console_api.shared.body_limit import SMALL_BODY_BYTES
from console_api.shared.errors import ApiError, drop_tracebacks
from console_api.shared.limits import RateLimiter, TenantLimiter
from console_api.shared.paths import BY_NAME_PREFIX, PUBLIC_PREFIX
from console_api.tenants import is_tenant_namespace
from console_api.usage.recorder import UsageRecorder
from console_api.usage.rows import InvocationRow, SentTo, TriggerType
from pulumi_fission.core.errors import FissionError, InvalidInput, TimedOut
from pulumi_fission.core.router import Router
from pulumi_fission.core.router.client import Body
from pulumi_fission.core.router.timeouts import DEFAULT_SECONDS, is_router_timeout

# The router's own answer says more than a dropped connection would, so it gets a moment to arrive.
_TIMEOUT_MARGIN = 1.0

log = logging.getLogger(__name__)
_is_tenant = lru_cache(maxsize=4096)(is_tenant_namespace)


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
    """Finds the function that a call is for, applies the tenant's limits, forwards the call and records it."""

    def __init__(self, router: Router, cache: GatewayCache, usage: UsageRecorder, settings: GatewaySettings) -> None:
        self.filter = RequestFilter(settings)
        self._router = router
        self.cache = cache
        self._usage = usage
        self._settings = settings
        self._calls = RateLimiter(settings.gateway_rate_limit, "calls to this tenant's functions")
        self._failures = RateLimiter(settings.sign_in_failure_limit, "failed sign-ins")
        calls, largest = settings.gateway_max_open_calls, settings.gateway_max_body_bytes
        self._open_calls = TenantLimiter("calls to this tenant's functions at once", per_tenant=calls)
        self._memory = BodyMemory(largest)

    def timeout_for(self, own_timeout: int) -> float:
        return own_timeout + _TIMEOUT_MARGIN if own_timeout else self._settings.fission_invoke_timeout.total_seconds()

    async def serve(self, exchange: Exchange, *, is_public: bool) -> None:
        try:
            if not self.cache.is_loaded():
                raise ApiError(503, "unavailable", "The console is still loading its routes.", {"Retry-After": "2"})
            if "sec-fetch-dest" in exchange.headers and _would_run_in_our_origin(exchange.headers):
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
            self._open_calls.release(call.namespace)
            if exchange.held_bytes:
                exchange.free_body(self._memory, call.namespace)

    def _has_cors(self, exchange: Exchange) -> bool:
        with suppress(ApiError):
            path = exchange.scope["path"][len(PUBLIC_PREFIX) :]
            return self.cache.routes.resolve(path, exchange.routed_method).route.has_cors
        return False

    async def _by_route(self, exchange: Exchange) -> _Call:
        path = exchange.scope["path"][len(PUBLIC_PREFIX) :]
        raw = exchange.raw_path[len(PUBLIC_PREFIX) :]
        match = self.cache.routes.resolve(path, exchange.routed_method)
        route = match.route
        exchange.allows_any_origin = not route.has_cors
        if path.startswith("//") or not (match.is_short or raw.startswith(route.namespace, 1)):
            raise ApiError(404, "not_found", "No function has this route. Check the function's url.")
        if not route.is_acknowledged:
            await self.cache.wait_for_router(route)
        if match.is_ambiguous:
            return _as_call_by_name(match, path)
        target = router_path(route, raw, match.is_short)
        return _Call(route.namespace, route.function, "http", route.route, "route", target)

    async def _by_name(self, exchange: Exchange) -> _Call:
        namespace, _, rest = exchange.raw_path[len(BY_NAME_PREFIX) + 1 :].partition("/")
        name, slash, subpath = rest.partition("/")
        if not self._settings.gateway_allow_anonymous:
            await self._require_token(exchange, namespace)
        if not is_tenant_namespace(namespace) or (namespace, name) not in self.cache.timeouts:
            raise ApiError(404, "not_found", "No such function. The path is /fission-function/<namespace>/<name>.")
        trigger_type: TriggerType = "cron" if "x-fission-timer-name" in exchange.headers else "event"
        return _Call(namespace, name, trigger_type, slash + subpath, "function", subpath)

    async def _require_token(self, exchange: Exchange, namespace: str) -> None:
        tokens, token = self.cache.tokens, gateway_token(exchange.headers)
        if tokens.accepts(namespace, token):
            return
        if token:
            self._failures.take(exchange.client)
        if token.startswith(TOKEN_PREFIX) and is_tenant_namespace(namespace):
            await tokens.refresh(namespace)
            if tokens.accepts(namespace, token):
                self._failures.refund(exchange.client)
                return
        raise SignInRefused("Send this tenant's token, from POST /console/api/gateway-token, as Authorization: Bearer.")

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
        own_timeout = self.cache.timeouts.get((call.namespace, call.function), 0)
        timeout, allowed = self.timeout_for(own_timeout), own_timeout or DEFAULT_SECONDS
        began = time.perf_counter()
        failure: Exception | None = None
        sent_to: SentTo | None = None
        try:
            body = await self._body(exchange, call) if exchange.has_body else b""
            sent_to, sent_at = call.sent_to, time.perf_counter()
            async with self._stream(exchange, call, headers, body, timeout) as reply:
                if is_router_timeout(reply, time.perf_counter() - sent_at, allowed):
                    raise _no_answer(allowed)
                await exchange.relay(reply)
        except (ApiError, FissionError, ClientDisconnect) as error:
            drop_tracebacks(error)
            if exchange.body_error:
                drop_tracebacks(exchange.body_error)
            failure = exchange.body_error or _to_public_error(error, timeout)
            await exchange.refuse(failure)
        finally:
            if _is_tenant(call.namespace):
                row = InvocationRow(
                    call.namespace,
                    call.function,
                    call.trigger_type,
                    call.route,
                    exchange.method,
                    exchange.started_at,
                    duration_ms=round((time.perf_counter() - began) * 1000),
                    status_code=exchange.status or 503,
                    request_bytes=exchange.request_bytes,
                    response_bytes=exchange.response_bytes,
                    error_msg=str(failure) if failure else "",
                    sent_to=sent_to,
                )
                self._usage.record_call(row)

    async def _body(self, exchange: Exchange, call: _Call) -> Body:
        limit = self._settings.gateway_max_body_bytes
        body = await exchange.body(limit)
        if isinstance(body, bytes):
            if len(body) > SMALL_BODY_BYTES:
                exchange.hold(len(body), self._memory, call.namespace)
        elif call.sent_to == "route" and exchange.declared_length:
            exchange.hold(min(exchange.declared_length, STREAM_BYTES), self._memory, call.namespace)
        else:
            # A call by name is signed with its body, and Fission's runtimes need a body's length up front.
            return await exchange.buffer_body(body, limit, self._memory, call.namespace)
        return body

    def _stream(
        self, exchange: Exchange, call: _Call, headers: list[tuple[str, str]], body: Body, timeout: float
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        method, query, length = exchange.method, exchange.query, exchange.declared_length
        if call.sent_to == "route":
            return self._router.stream_route(
                call.path, method=method, query=query, headers=headers, body=body, body_length=length, timeout=timeout
            )
        # The body is whole, so it needs no length.
        return self._router.stream(
            call.namespace,
            call.function,
            subpath=call.path,
            method=method,
            query=query,
            headers=headers,
            body=body,
            timeout=timeout,
        )


def _as_call_by_name(match: RouteMatch, path: str) -> _Call:
    """Turn a routed call into a call by name, with the subpath and parameters that the router would have given."""
    route = match.route
    short = path if match.is_short else path[len(route.namespace) + 1 :]
    subpath = ""
    if route.is_prefix:
        subpath = router_path(route, short, True) if route.keeps_prefix else short[len(route.route) :]
    variables = [(f"x-fission-params-{name}", value) for name, value in route.variables(short).items()]
    return _Call(route.namespace, route.function, "http", route.route, "function", quote(subpath), variables)


def _would_run_in_our_origin(headers: dict[str, str]) -> bool:
    """Say whether one of the console's pages is loading the reply as a script.

    Their policy trusts their own origin. A function's page is sandboxed, so it is never `same-origin`.
    """
    is_script = headers["sec-fetch-dest"].endswith(("script", "worker", "worklet"))
    return is_script and headers.get("sec-fetch-site") == "same-origin"


def _no_answer(seconds: float) -> ApiError:
    return ApiError(504, "timed_out", f"The function gave no answer in {seconds:g} s.")


def _to_public_error(error: Exception, timeout: float) -> Exception:
    """Replace a core error with one that anybody may see. Core's messages name addresses and Secrets."""
    if isinstance(error, TimedOut):
        return _no_answer(timeout)
    if isinstance(error, FissionError) and not isinstance(error, InvalidInput):
        log.warning("Calling a function failed: %s", error)
        return ApiError(502, "bad_gateway", "Fission's router could not be used. Try again shortly.")
    return error
