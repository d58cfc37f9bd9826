"""Signs requests in."""

from collections.abc import Callable

from fastapi import Request

from console_api.auth.authenticator import parse_env
from console_api.auth.schemas import SignInMethod, SignInMethods
from console_api.auth.settings import SignInSettings
from console_api.auth.verifier import TokenVerifier
from console_api.tenants import Tenant
from console_api.tenants.service import TenantService


class SignIn:
    """Reads a request's token, has it verified, and admits its owner as a tenant."""

    def __init__(self, settings: SignInSettings, verifier: TokenVerifier, tenants: TenantService) -> None:
        self.listeners: list[Callable[[Tenant], object]] = []
        """Called, and not awaited, after each `POST /auth`."""
        self._settings = settings
        self._verifier = verifier
        self._tenants = tenants

    async def authenticate(self, request: Request, token: str = "", env: str = "") -> Tenant:
        """Find the request's tenant, making its namespace if need be. `token` and `env` override the headers."""
        identity = await self._verifier.identify(
            token or _bearer_token(_text_header(request, "authorization")),
            parse_env(env or request.headers.get("x-auth-env")),
            client=request.client.host if request.client else "",
            test_subject=_text_header(request, "x-test-sub"),
        )
        request.state.tenant = tenant = await self._tenants.admit(identity)
        return tenant

    def list_methods(self) -> SignInMethods:
        issuer, envs = self._settings.oidc_issuer, list(self._settings.deck_urls)
        enabled: dict[SignInMethod, object] = {"oidc": issuer, "deck": envs, "test": self._settings.fission_test_mode}
        methods = [method for method, setting in enabled.items() if setting]
        if "prod" not in envs and methods != ["deck"]:
            envs.insert(0, "prod")
        return SignInMethods(methods=methods, envs=envs, oidc_issuer=issuer)


def _bearer_token(authorization: str) -> str:
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _text_header(request: Request, name: str) -> str:
    # Starlette decodes headers as Latin-1; a sub must hash the same here as in a JSON body.
    return request.headers.get(name, "").encode("latin-1").decode(errors="replace")
