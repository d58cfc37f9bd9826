"""Middleware that protects browsers: security headers, and the refusal of foreign hosts and origins."""

from collections.abc import Container, Sequence

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from console_api.shared.errors import ApiError, error_response

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
_DEFAULT_HEADERS = (
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"content-security-policy", CONTENT_SECURITY_POLICY.encode()),
    (b"referrer-policy", b"strict-origin-when-cross-origin"),
    (b"permissions-policy", b"camera=(), microphone=()"),
    (b"cache-control", b"no-store"),
)


class SecurityHeadersMiddleware:
    """Adds each default header that the route did not set itself."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = list(message.get("headers", ()))
                present = {name for name, _ in headers}
                message["headers"] = headers + [pair for pair in _DEFAULT_HEADERS if pair[0] not in present]
            await send(message)

        await self._app(scope, receive, send_with_headers)


def is_allowed_host(host: str, allowed: Container[str]) -> bool:
    """Whether a Host header is listed, with its port or without. Both are in lower case."""
    name, _, port = host.rpartition(":")
    return host in allowed or (port.isdecimal() and name in allowed)


class HostCheckMiddleware:
    """Refuses requests that other sites' pages send.

    DNS rebinding shows in Host, and a cross-site request in Origin or Sec-Fetch-Site.
    """

    def __init__(self, app: ASGIApp, allowed: Sequence[str]) -> None:
        self._app = app
        self._allowed = {entry.lower() for entry in allowed}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (foreign := self._foreign_header(Headers(scope=scope))):
            detail = f"This console does not serve that {foreign}. Use its own address, or extend ALLOWED_HOSTS."
            await error_response(ApiError(403, "foreign_origin", detail))(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _foreign_header(self, headers: Headers) -> str | None:
        host = headers.get("host", "").lower()
        if not is_allowed_host(host, self._allowed):
            return "Host"
        if "origin" in headers:
            # Another port of the same machine is another site's page.
            return None if headers["origin"].lower().partition("://")[2] == host else "Origin"
        from_elsewhere = headers.get("sec-fetch-site") in {"cross-site", "same-site"}
        return "Origin" if from_elsewhere and headers.get("sec-fetch-dest") != "document" else None
