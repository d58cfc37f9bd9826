"""The outermost middleware: request IDs, the access log and request metrics."""

import logging
import random
import re
import time
from collections.abc import Awaitable
from functools import cache

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from console_api.observability import metrics
from console_api.observability.logs import request_id
from console_api.observability.settings import AccessLog
from console_api.shared.errors import error_response
from console_api.shared.paths import API_PREFIX, BY_NAME_PREFIX, PUBLIC_PREFIX

log = logging.getLogger("console_api.access")

_HEADER = b"x-request-id"
_USABLE_ID = re.compile(rb"[A-Za-z0-9._:-]{1,128}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_GATEWAYS = (f"{PUBLIC_PREFIX}/", f"{BY_NAME_PREFIX}/")
_ROUTINE = frozenset({*_GATEWAYS, "/health", "/console/health", "/readyz", "/metrics"})
_CLIENT_LEFT = 499


class ObservabilityMiddleware:
    """Gives each request an ID, logs it and counts it. It wraps gateway calls too, so it must be cheap."""

    def __init__(self, app: ASGIApp, access_log: AccessLog = "api") -> None:
        self._app = app
        self._access_log = access_log
        self._in_flight = 0
        metrics.REQUESTS_IN_FLIGHT.set_function(lambda: self._in_flight)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        identifier = _request_id(scope)
        # Left set: each request has its own task, and the server logs a crash only after this returns.
        request_id.set(identifier.decode())
        status = _CLIENT_LEFT

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = [pair for pair in message.get("headers", ()) if pair[0] != _HEADER]
                message["headers"] = [*headers, (_HEADER, identifier)]
            return send(message)

        self._in_flight += 1
        started = time.perf_counter()
        try:
            return await self._app(scope, receive, send_with_id)
        except Exception as error:
            if status == _CLIENT_LEFT:  # Answered here, since it is the response that most needs its ID.
                await error_response(error)(scope, receive, send_with_id)
            raise
        finally:
            self._in_flight -= 1
            self._report(scope, status, time.perf_counter() - started)

    def _report(self, scope: Scope, status: int, seconds: float) -> None:
        handler, method = _handler(scope), scope["method"]
        requests, durations = _series(handler, method if method in _METHODS else "other", status)
        requests.inc()
        durations.observe(seconds)
        if self._access_log == "all" or (self._access_log == "api" and (status >= 500 or handler not in _ROUTINE)):
            tenant = scope.get("state", {}).get("tenant")
            # Never the query, where callers put secrets.
            fields = {
                "method": method,
                "path": scope["path"][:512],
                "status": status,
                "duration_ms": round(seconds * 1000, 1),
                "client": (scope.get("client") or (None,))[0],
                "namespace": tenant.namespace if tenant else None,
            }
            log.info("request", extra={"fields": fields})


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == _HEADER and _USABLE_ID.fullmatch(value):
            return bytes(value)
    return b"%032x" % random.getrandbits(128)


def _handler(scope: Scope) -> str:
    """Name the request's route by its template, never its path, so that callers cannot create metric series."""
    path: str = scope["path"]
    for gateway in _GATEWAYS:
        if path.startswith(gateway):
            return gateway
    template: str | None = getattr(scope.get("route"), "path", None)
    if template is None:
        return "other"
    # FastAPI leaves out the prefix under which a router was included.
    return API_PREFIX + template.removeprefix(API_PREFIX) if path.startswith(f"{API_PREFIX}/") else template


@cache
def _series(handler: str, method: str, status: int) -> tuple[Counter, Histogram]:
    return metrics.REQUESTS.labels(handler, method, str(status)), metrics.REQUEST_SECONDS.labels(handler)
