"""The middleware that requires sign-in for the API."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from console_api.auth.dependencies import SIGN_IN
from console_api.shared.errors import ApiError, error_response
from console_api.shared.paths import API_PREFIX
from pulumi_fission.core.errors import FissionError

_ANONYMOUS = {f"{API_PREFIX}/auth", f"{API_PREFIX}/auth/methods", f"{API_PREFIX}/openapi.json"}


class SignInMiddleware:
    """Signs in every API request before its body is read, so that no route can forget to."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith(f"{API_PREFIX}/") and scope["path"] not in _ANONYMOUS:
            try:
                await SIGN_IN.get(scope["app"]).authenticate(Request(scope))
            except (ApiError, FissionError) as error:
                return await error_response(error)(scope, receive, send)
        return await self._app(scope, receive, send)
