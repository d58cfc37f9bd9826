"""The middleware through which gateway calls bypass FastAPI."""

from collections.abc import Awaitable

from starlette.applications import Starlette
from starlette.types import Receive, Scope, Send

from console_api.gateway.dependencies import GATEWAY
from console_api.gateway.exchange import Exchange
from console_api.shared.paths import BY_NAME_PREFIX, PUBLIC_PREFIX


class GatewayMiddleware:
    """Sends requests under `/fn/` and `/fission-function/` to the Gateway, and all others to the API."""

    def __init__(self, app: Starlette) -> None:
        self._app = app
        self._prefixes = (f"{PUBLIC_PREFIX}/".encode(), f"{BY_NAME_PREFIX}/".encode())

    # Not `async`, which would add a frame that each call has to resume.
    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http" or not scope["raw_path"].startswith(self._prefixes):
            return self._app(scope, receive, send)
        is_public = scope["raw_path"].startswith(self._prefixes[0])
        return GATEWAY.get(self._app).serve(Exchange(scope, receive, send), is_public=is_public)
