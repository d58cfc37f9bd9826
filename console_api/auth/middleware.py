"""Signs in every API request before its body is read, so that no route can forget to."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from console_api.auth.identity import parse_env
from console_api.auth.sign_in import SignIn
from console_api.errors import ApiError, error_response
from console_api.feature import API_PREFIX
from console_api.services import Services
from console_api.tenants import Tenant
from console_api.tenants.registry import Tenants
from pulumi_fission.core.errors import FissionError

_ANONYMOUS = {f"{API_PREFIX}/auth", f"{API_PREFIX}/auth/methods", f"{API_PREFIX}/openapi.json"}


def bearer_token(authorization: str) -> str:
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _text_header(request: Request, name: str) -> str:
    # Starlette decodes headers as Latin-1; a sub must hash the same here as in a JSON body.
    return request.headers.get(name, "").encode("latin-1").decode(errors="replace")


async def sign_in(request: Request, token: str = "", env: str = "") -> Tenant:
    """The tenant of the request, with its namespace made. A token or env given here wins over the headers."""
    services: Services = request.app.state.services
    identity = await services.get(SignIn).identify(
        token or bearer_token(_text_header(request, "authorization")),
        parse_env(env or request.headers.get("x-auth-env")),
        client=request.client.host if request.client else "",
        test_subject=_text_header(request, "x-test-sub"),
    )
    request.state.tenant = tenant = await services.get(Tenants).admit(identity)
    return tenant


class RequireSignIn:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith(f"{API_PREFIX}/") and scope["path"] not in _ANONYMOUS:
            try:
                await sign_in(Request(scope))
            except (ApiError, FissionError) as error:
                return await error_response(error)(scope, receive, send)
        return await self._app(scope, receive, send)
