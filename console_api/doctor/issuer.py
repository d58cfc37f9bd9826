"""Checks the OpenID Connect issuer: its discovery document, its keys, and the client of the sign-in button."""

from urllib.parse import parse_qs, urlsplit

import httpx
import jwt

from console_api.auth.authenticator import PROVIDER_TIMEOUT, ProviderUnavailable
from console_api.auth.code_flow import Attempt, CodeFlow
from console_api.auth.issuer import MALFORMED, Discovery, Issuer, WrongIssuer
from console_api.auth.oidc import ALGORITHMS, OidcAuthenticator
from console_api.auth.session_routes import callback_url
from console_api.settings import ConsoleSettings
from pulumi_fission.core.diagnosis import Finding, combine
from pulumi_fission.core.documents import Json

# What the button asks for, by the list of the discovery document that would leave it out. A list is optional.
_BUTTON_NEEDS = {"response_types_supported": "code", "code_challenge_methods_supported": "S256"}
_REFUSED_CLIENT = ("invalid_client", "unauthorized_client", "access_denied")


async def check_issuer(settings: ConsoleSettings) -> Finding:
    if not settings.oidc_issuer:
        return "ok", "None is set, so there is no sign-in button."
    async with httpx.AsyncClient(timeout=PROVIDER_TIMEOUT) as http:
        issuer = Issuer(http, settings.oidc_issuer)
        if failure := await _read(issuer):
            return "failed", failure
        if not any(map(_is_usable, await issuer.keys_for(None))):
            return "failed", (
                "The issuer publishes no key that the console can verify a token with. Have it sign with one of "
                f"{', '.join(ALGORITHMS)}."
            )
        if not settings.oidc_client_id:
            return "ok", "Its keys verify bearer tokens. Without OIDC_CLIENT_ID there is no sign-in button."
        try:
            return await _check_button(issuer, settings)
        except ProviderUnavailable as error:
            return "failed", f"The sign-in button cannot use the issuer: {error.cause}. Check the issuer's endpoints."


async def _read(issuer: Issuer) -> str | None:
    """Fetch what the issuer publishes, and say what went wrong."""
    spelling = "Set OIDC_ISSUER to the `iss` of its tokens, with no /.well-known at the end."
    try:
        await issuer.read()
    except WrongIssuer as error:
        return f"The issuer calls itself {str(error)[:200]}. Set OIDC_ISSUER to that, or change the issuer's address."
    except httpx.HTTPStatusError as error:
        return f"{_address(error.request)} answered {error.response.status_code}. {spelling}"
    except (httpx.UnsupportedProtocol, httpx.InvalidURL):
        return f"The issuer or its key set has no address that starts with https://. {spelling}"
    except httpx.RequestError as error:
        return (
            f"{_address(error.request)} cannot be reached ({str(error) or type(error).__name__}). Check OIDC_ISSUER "
            "and the way to it from here. For a private CA, set SSL_CERT_FILE."
        )
    except MALFORMED:
        return f"What the issuer answers is no discovery document or key set. {spelling}"
    return None


def _address(request: httpx.Request) -> str:
    return str(request.url.copy_with(userinfo=b"", query=None))


def _is_usable(key: Json) -> bool:
    try:
        return jwt.PyJWK(key).algorithm_name in ALGORITHMS
    except jwt.PyJWTError:
        return False


async def _check_button(issuer: Issuer, settings: ConsoleSettings) -> Finding:
    flow = CodeFlow(OidcAuthenticator(issuer, settings), settings)
    redirect_uri = callback_url(settings.console_url or "http://localhost")
    problems = _missing_features(await issuer.discovery())
    answer = await flow.try_client(redirect_uri)
    if answer in _REFUSED_CLIENT:
        return "failed", (
            f"The issuer refuses the client {settings.oidc_client_id} ({answer}). Check OIDC_CLIENT_ID and "
            "OIDC_CLIENT_SECRET, and that the client may use the authorization code flow."
        )
    if answer != "invalid_grant":
        text = f"Could not check the client's secret: the issuer answered {answer or 'no OAuth error'}. Try signing in."
        problems.append(("unknown", text))
    if not settings.console_url:
        problems.append(("unknown", "Could not check the redirect URI. Set CONSOLE_URL."))
    elif problem := await _try_login_page(issuer.http, flow, redirect_uri):
        problems.append(problem)
    return combine(problems, f"It has keys, takes the client {settings.oidc_client_id}, and shows its login page.")


def _missing_features(discovery: Discovery) -> list[Finding]:
    published = discovery.model_extra or {}
    return [
        ("warning", f"The sign-in button needs `{needed}`, which is not in the issuer's {name}. Turn it on there.")
        for name, needed in _BUTTON_NEEDS.items()
        if isinstance(published.get(name), list) and needed not in published[name]
    ]


async def _try_login_page(http: httpx.AsyncClient, flow: CodeFlow, redirect_uri: str) -> Finding | None:
    """Ask for the page that the button leads to. An issuer checks the redirect URI and the scopes before showing it."""
    try:
        reply = await http.get(await flow.authorization_url(Attempt(env="prod", return_to="/"), redirect_uri))
    except httpx.RequestError as error:
        # Only browsers have to reach it.
        return "unknown", f"Could not check the login page from here ({type(error).__name__}). Try signing in."
    if errors := parse_qs(urlsplit(reply.headers.get("Location", "")).query).get("error"):
        return "failed", (
            f"The issuer refuses the button's request ({errors[0][:100]}). Check OIDC_SCOPES and "
            f"OIDC_AUTHORIZATION_PARAMETERS, and that the client has the redirect URI {redirect_uri}."
        )
    if reply.status_code == 400:
        return "failed", f"The issuer's login page answers 400. Give the client the redirect URI {redirect_uri}."
    if reply.is_error:
        return "unknown", f"Could not check the login page, which answered {reply.status_code}. Try signing in."
    return None
