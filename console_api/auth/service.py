"""Signs requests in."""

from collections.abc import Callable
from dataclasses import replace

from fastapi import Request

from console_api.auth.api_tokens import ApiTokenVerifier
from console_api.auth.authenticator import API_TOKEN_PREFIX, SignInRefused, parse_env
from console_api.auth.code_flow import CodeFlow
from console_api.auth.cookies import SignInCookies
from console_api.auth.schemas import SignInMethod, SignInMethods
from console_api.auth.sessions import Sessions, SessionSecrets
from console_api.auth.settings import SignInSettings
from console_api.auth.teams import Teams, choose_workspace
from console_api.auth.verifier import TokenVerifier
from console_api.database import Database
from console_api.shared.dependencies import console_url
from console_api.shared.errors import ApiError
from console_api.shared.paths import API_PREFIX
from console_api.tenants import Tenant
from console_api.tenants.service import Caller, TenantService
from console_api.tenants.tenant import TEST_ISSUER

AUTH_PREFIX = f"{API_PREFIX}/auth"


class SignIn:
    """Has a request's token or session verified, and admits its owner to the workspace that it asks for."""

    def __init__(
        self, settings: SignInSettings, verifier: TokenVerifier, tenants: TenantService, database: Database
    ) -> None:
        self.listeners: list[Callable[[Tenant], object]] = []
        """Called, and not awaited, after each `POST /auth`."""
        self._settings = settings
        self._previous_sign_in = settings.previous_sign_in
        self._verifier = verifier
        self._tenants = tenants
        self._teams = Teams(settings)
        self._api_tokens = ApiTokenVerifier(database, settings)
        self._sessions: Sessions | None = None
        if verifier.oidc and settings.oidc_client_id:
            self._sessions = Sessions(database, CodeFlow(verifier.oidc, settings), settings)

    @property
    def sessions(self) -> Sessions:
        if self._sessions is None:
            detail = "This console has no sign-in button. Its operator can set OIDC_CLIENT_ID."
            raise ApiError(409, "not_configured", detail)
        return self._sessions

    async def authenticate(self, request: Request, token: str = "", env: str = "") -> Tenant:
        """Find the request's tenant, making its namespace if need be. `token` and `env` override the headers."""
        caller = await self._identify(request, token or _bearer_token(_text_header(request, "authorization")), env)
        workspace = choose_workspace(caller, _text_header(request, "x-workspace").strip())
        tenant = await self._tenants.admit(caller, workspace, self._previous_sign_in)
        request.state.caller, request.state.tenant = caller, tenant
        return tenant

    def list_methods(self, base_url: str) -> SignInMethods:
        issuer, envs = self._settings.oidc_issuer, list(self._settings.deck_urls)
        enabled: dict[SignInMethod, object] = {"oidc": issuer, "deck": envs, "test": self._settings.fission_test_mode}
        methods = [method for method, setting in enabled.items() if setting]
        if "prod" not in envs and methods != ["deck"]:
            envs.insert(0, "prod")
        login_url = f"{base_url}{AUTH_PREFIX}/login" if self._sessions else None
        return SignInMethods(methods=methods, envs=envs, oidc_issuer=issuer, login_url=login_url)

    async def _identify(self, request: Request, token: str, env: str) -> Caller:
        if token.startswith(API_TOKEN_PREFIX):
            return await self._api_tokens.identify(token)
        if not token and (session := session_secrets(request, await console_url(request))):
            if self._sessions is None:
                raise SignInRefused("The sign-in has ended. Sign in again.")
            identity = await self._sessions.identify(session)
        else:
            identity = await self._verifier.identify(
                token,
                parse_env(env or request.headers.get("x-auth-env")),
                client=request.client.host if request.client else "",
                test_subject=_text_header(request, "x-test-sub"),
            )
        if identity.issuer == TEST_ISSUER:
            groups = (group.strip() for group in _text_header(request, "x-test-groups").split(","))
            identity = replace(identity, groups=tuple(filter(None, groups)))
        return Caller(identity, self._teams.workspaces_of(identity))


def session_secrets(request: Request, base_url: str) -> SessionSecrets | None:
    """The request's session. Its cookie alone counts for nothing, since a browser sends that for any page."""
    key = request.headers.get("x-session-key")
    return SessionSecrets(SignInCookies(request, base_url).session, key) if key else None


def _bearer_token(authorization: str) -> str:
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _text_header(request: Request, name: str) -> str:
    # Starlette decodes headers as Latin-1; a sub must hash the same here as in a JSON body.
    return request.headers.get(name, "").encode("latin-1").decode(errors="replace")
