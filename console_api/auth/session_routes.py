"""The routes behind the sign-in button: to the issuer, back from it, and signing out."""

import logging
import re
from contextlib import suppress
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from console_api.audit.dependencies import AuditLogDep
from console_api.audit.service import NO_WORKSPACE
from console_api.auth.authenticator import ProviderUnavailable, SignInRefused, parse_env
from console_api.auth.code_flow import Attempt
from console_api.auth.cookies import SignInCookies
from console_api.auth.dependencies import SignInDep
from console_api.auth.schemas import SignedOut
from console_api.auth.service import AUTH_PREFIX, session_secrets
from console_api.shared.dependencies import ConsoleUrl
from pulumi_fission.core.errors import Unreachable

_HOME = "/console/"
# The UI's page that ends a sign-in. It reads the outcome from the fragment, which no server or proxy is sent.
_LANDING = "/console/signed-in"
# Only the UI's own pages, so that a link cannot send a user on to another site or to a function.
_PAGE = re.compile(r"/(console|cron)/(?!api(/|\?|$))([a-z0-9][a-z0-9.-]*+/?)*(\?[!-~]*)?")
_MAX_PAGE_LENGTH = 1000

router = APIRouter(prefix=AUTH_PREFIX, tags=["sign-in"])
log = logging.getLogger(__name__)


@router.get("/login", include_in_schema=False)
async def log_in(
    request: Request, sign_in: SignInDep, base: ConsoleUrl, return_to: str = _HOME, env: str = ""
) -> Response:
    """Send the browser to the issuer."""
    attempt = Attempt(env=parse_env(env), return_to=_own_page(return_to))
    try:
        response = RedirectResponse(await sign_in.sessions.flow.authorization_url(attempt, callback_url(base)), 303)
    except ProviderUnavailable as error:
        return _failed("unavailable", attempt, error.detail)
    SignInCookies(request, base).add_attempt(response, attempt)
    return response


@router.get("/callback", include_in_schema=False)
async def finish_log_in(
    request: Request,
    sign_in: SignInDep,
    audit: AuditLogDep,
    base: ConsoleUrl,
    state: str = "",
    code: str = "",
    error: str = "",
) -> Response:
    """Take the issuer's answer, and start a session. The issuer also sends a user here who has signed out."""
    if not (state or code or error):
        return RedirectResponse(_HOME, 303)
    cookies, sessions = SignInCookies(request, base), sign_in.sessions
    attempt = cookies.find_attempt(state)
    if attempt is None:
        return _failed("expired", None, "The browser has no cookie for this sign-in.")
    if error:
        response = _failed("denied" if error == "access_denied" else "refused", attempt, f"It says {error[:100]!r}.")
    else:
        try:
            grant = await sessions.flow.redeem(attempt, code, callback_url(base))
            session = await sessions.start(grant, cookies.session)
        except SignInRefused as refusal:
            response = _failed("refused", attempt, refusal.detail)
        except (ProviderUnavailable, Unreachable) as failure:
            response = _failed("unavailable", attempt, str(failure))
        else:
            audit.record(NO_WORKSPACE, grant.identity.user, "session.start", grant.identity.user)
            response = _to_landing(attempt, key=session.key)
            cookies.set_session(response, session.cookie, sessions.max_age)
    cookies.clear_attempt(response, attempt)
    return response


@router.post("/logout")
async def log_out(
    request: Request, response: Response, sign_in: SignInDep, audit: AuditLogDep, base: ConsoleUrl
) -> SignedOut:
    """End the browser's session on every replica."""
    session = session_secrets(request, base)
    if session is None:
        raise SignInRefused("Only a browser's session can be signed out, and this request has none.")
    grant, url = await sign_in.sessions.find(session), None
    if grant:
        with audit.recording(NO_WORKSPACE, grant.identity.user, "session.end", grant.identity.user):
            await sign_in.sessions.end(session)
    SignInCookies(request, base).clear_session(response)
    with suppress(ProviderUnavailable):
        url = await sign_in.sessions.flow.sign_out_url(grant, callback_url(base))
    return SignedOut(issuer_url=url)


def callback_url(base: str) -> str:
    return f"{base}{AUTH_PREFIX}/callback"


def _own_page(address: str) -> str:
    return address if len(address) <= _MAX_PAGE_LENGTH and _PAGE.fullmatch(address) else _HOME


def _failed(outcome: str, attempt: Attempt | None, cause: str) -> Response:
    """The page gets only a code, so that no link can put words of its own there. The cause goes to the log."""
    log.warning("A sign-in at the issuer failed (%s). %s", outcome, cause)
    return _to_landing(attempt, error=outcome)


def _to_landing(attempt: Attempt | None, **outcome: str) -> Response:
    context = {"env": attempt.env, "return_to": _own_page(attempt.return_to)} if attempt else {}
    return RedirectResponse(f"{_LANDING}#{urlencode(outcome | context)}", 303)
