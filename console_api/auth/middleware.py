"""The middleware that requires sign-in for the API, and keeps viewers to reading."""

import re

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from console_api.auth.dependencies import SIGN_IN
from console_api.auth.service import AUTH_PREFIX
from console_api.shared.errors import ApiError, error_response
from console_api.shared.paths import API_PREFIX
from pulumi_fission.core.errors import FissionError

_ANONYMOUS = {
    f"{API_PREFIX}/openapi.json",
    *(AUTH_PREFIX + path for path in ("", "/methods", "/login", "/callback", "/logout")),
}
# A viewer may read, and nothing else. These are the exceptions, in each direction.
_OPEN_TO_VIEWERS = {("POST", f"{API_PREFIX}/ai/check")}
# Grafana's link works for anybody, for ever. Starlette's routes also match a path that ends in a newline.
_SECRET_READS = re.compile(rf"{API_PREFIX}/(functions/[^/]+/envvars|stats/dashboard-url)\n?")


class SignInMiddleware:
    """Signs in every API request and checks its role before its body is read, so that no route can forget to."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith(f"{API_PREFIX}/") and scope["path"] not in _ANONYMOUS:
            try:
                tenant = await SIGN_IN.get(scope["app"]).authenticate(Request(scope))
                if not tenant.can_edit and not _viewer_may(scope["method"], scope["path"]):
                    raise ApiError(403, "forbidden", "You are a viewer of this workspace. Only an editor can do that.")
            except (ApiError, FissionError) as error:
                return await error_response(error)(scope, receive, send)
        return await self._app(scope, receive, send)


def _viewer_may(method: str, path: str) -> bool:
    return (method, path) in _OPEN_TO_VIEWERS or (method in {"GET", "HEAD"} and not _SECRET_READS.fullmatch(path))
