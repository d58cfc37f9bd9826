"""The console as a client of the issuer: OpenID Connect's authorization code flow with PKCE, renewal and sign-out."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

import httpx
from pydantic import BaseModel, Field

from console_api.auth.authenticator import PROVIDER_TIMEOUT, ProviderUnavailable, SignInRefused
from console_api.auth.issuer import ISSUER, Discovery
from console_api.auth.oidc import NONCE_PREFIX, OidcAuthenticator
from console_api.auth.settings import SignInSettings
from console_api.tenants.tenant import Env, Identity
from pulumi_fission.core.documents import Json

if TYPE_CHECKING:
    from authlib.integrations.httpx_client import AsyncOAuth2Client

# The errors of a token endpoint that say nothing about the grant.
_TRANSIENT_ERRORS = frozenset(
    {"temporarily_unavailable", "server_error", "slow_down", "too_many_requests", "invalid_client"}
)
_DEFAULT_TOKEN_SECONDS = 300

log = logging.getLogger(__name__)


class Attempt(BaseModel):
    """A sign-in that has been sent to the issuer. The browser keeps it until it comes back."""

    env: Env
    return_to: str
    state: str = Field(default_factory=lambda: secrets.token_hex(16))
    nonce: str = Field(default_factory=lambda: NONCE_PREFIX + secrets.token_hex(16))
    code_verifier: str = Field(default_factory=lambda: secrets.token_hex(32))


class Grant(BaseModel):
    """What the issuer gave for one sign-in. The identity holds until its `expires_at`, and must then be renewed."""

    identity: Identity
    id_token: str = Field(repr=False)
    refresh_token: str | None = Field(repr=False)

    @property
    def is_current(self) -> bool:
        return time.time() < (self.identity.expires_at or 0)


class CodeFlow:
    """Sends users to the issuer, and turns what it answers into a Grant."""

    def __init__(self, oidc: OidcAuthenticator, settings: SignInSettings) -> None:
        self._oidc = oidc
        self._settings = settings

    async def authorization_url(self, attempt: Attempt, redirect_uri: str) -> str:
        scopes = dict.fromkeys(["openid", *self._settings.oidc_scopes.replace(",", " ").split()])
        async with self._client() as (client, discovery):
            url, _ = client.create_authorization_url(
                str(discovery.authorization_endpoint),
                attempt.state,
                attempt.code_verifier,
                redirect_uri=redirect_uri,
                scope=" ".join(scopes),
                nonce=attempt.nonce,
                **dict(parse_qsl(self._settings.oidc_authorization_parameters)),
            )
        return url

    async def redeem(self, attempt: Attempt, code: str, redirect_uri: str) -> Grant:
        async with self._client() as (client, discovery):
            tokens = await client.fetch_token(
                discovery.token_endpoint,
                grant_type="authorization_code",
                code=code,
                code_verifier=attempt.code_verifier,
                redirect_uri=redirect_uri,
            )
        _require_tokens(tokens)
        claims = await self._oidc.verify_id_token(str(tokens.get("id_token")))
        if claims.get("nonce") != attempt.nonce:
            raise SignInRefused("The ID token belongs to another sign-in (nonce doesn't match).")
        identity = self._identity_of(await self._with_user_info(claims, tokens), tokens, attempt.env)
        return Grant(identity=identity, id_token=tokens["id_token"], refresh_token=tokens.get("refresh_token"))

    async def try_client(self, redirect_uri: str) -> str | None:
        """The issuer's error for a code that it never gave: `invalid_grant` once it has accepted the client."""
        from authlib.integrations.base_client import OAuthError

        async with self._client() as (client, discovery):
            try:
                await client.fetch_token(
                    discovery.token_endpoint,
                    grant_type="authorization_code",
                    code="fission-console-doctor",
                    code_verifier=secrets.token_hex(32),
                    redirect_uri=redirect_uri,
                )
            except OAuthError as error:
                return _error_code(error.error)
        return None

    async def renew(self, grant: Grant) -> Grant:
        """Ask the issuer whether the user is still signed in, and for their groups of today.

        If the issuer gives tokens and then fails, the result is not current, but holds the next refresh token.
        """
        if not grant.refresh_token:
            raise SignInRefused("The sign-in has expired. Sign in again.")
        async with self._client() as (client, discovery):
            tokens = await client.refresh_token(discovery.token_endpoint, grant.refresh_token)
        _require_tokens(tokens)
        renewed = grant.model_copy(update={"refresh_token": tokens["refresh_token"]})
        try:
            claims = await self._renewed_claims(grant.identity, tokens)
        except ProviderUnavailable:
            return renewed
        if claims["sub"] != grant.identity.subject:
            raise SignInRefused("The issuer renewed the sign-in for another user. Sign in again.")
        return renewed.model_copy(update={"identity": self._identity_of(claims, tokens, grant.identity.env)})

    async def sign_out_url(self, grant: Grant | None, redirect_uri: str) -> str | None:
        """The address that ends the user's session at the issuer too, if it has one."""
        endpoint = (await self._oidc.issuer.discovery()).end_session_endpoint
        query = {"client_id": self._settings.oidc_client_id, "post_logout_redirect_uri": redirect_uri}
        query |= {"id_token_hint": grant.id_token} if grant else {}
        return str(httpx.URL(endpoint).copy_merge_params(query)) if endpoint else None

    async def _renewed_claims(self, before: Identity, tokens: Json) -> Json:
        if id_token := tokens.get("id_token"):
            return await self._with_user_info(await self._oidc.verify_id_token(id_token), tokens)
        # A renewal need not have an ID token. What the user info does not say then stays as it was.
        expires_at = time.time() + float(tokens.get("expires_in") or _DEFAULT_TOKEN_SECONDS)
        claims = await self._with_user_info({"iss": before.issuer, "sub": before.subject, "exp": expires_at}, tokens)
        if self._oidc.groups_claim_of(claims) is None:
            claims[self._settings.oidc_groups_claim] = list(before.groups)
        return {"email": before.email, "preferred_username": before.username} | claims

    def _identity_of(self, claims: Json, tokens: Json, env: Env) -> Identity:
        # An ID token may last far longer than the access that the issuer gave.
        access_ends_at = time.time() + float(tokens.get("expires_in") or "inf")
        return replace(self._oidc.identity_of(claims, env), expires_at=min(float(claims["exp"]), access_ends_at))

    async def _with_user_info(self, claims: Json, tokens: Json) -> Json:
        """Some issuers keep ID tokens small, and give the email and the groups only as user info."""
        issuer = self._oidc.issuer
        endpoint = (await issuer.discovery()).userinfo_endpoint
        if not endpoint or (claims.get("email") and self._oidc.groups_claim_of(claims) is not None):
            return claims
        try:
            async with asyncio.timeout(PROVIDER_TIMEOUT):
                reply = await issuer.http.get(endpoint, headers={"Authorization": f"Bearer {tokens['access_token']}"})
        except (httpx.HTTPError, TimeoutError) as error:
            raise ProviderUnavailable(ISSUER, type(error).__name__) from None
        if reply.is_server_error or reply.status_code == 429:
            raise ProviderUnavailable(ISSUER, f"HTTP {reply.status_code}")
        with suppress(ValueError, AttributeError):
            if reply.is_success and (info := reply.json()).get("sub") == claims["sub"]:
                return {**info, **claims}
        log.warning("The issuer gave no user info (HTTP %s), so the user's teams may be missing.", reply.status_code)
        return claims

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[tuple["AsyncOAuth2Client", Discovery]]:
        """A client for one call, since Authlib's keeps the last user's tokens. Its failures become the console's."""
        import httpx2  # These are slow to import, and only a console with the button needs them.
        from authlib.integrations.base_client import OAuthError
        from authlib.integrations.httpx_client import AsyncOAuth2Client

        discovery, secret = await self._oidc.issuer.discovery(), self._settings.oidc_client_secret
        if not (discovery.authorization_endpoint and discovery.token_endpoint):
            raise ProviderUnavailable(ISSUER, "its discovery document names no authorization or token endpoint")
        takes_basic = "client_secret_basic" in discovery.token_endpoint_auth_methods_supported
        client = AsyncOAuth2Client(
            self._settings.oidc_client_id,
            secret.get_secret_value() if secret else None,
            "none" if not secret else "client_secret_basic" if takes_basic else "client_secret_post",
            code_challenge_method="S256",
            timeout=PROVIDER_TIMEOUT,
        )
        try:
            async with asyncio.timeout(PROVIDER_TIMEOUT), client:
                yield client, discovery
        except OAuthError as error:
            code = _error_code(error.error)
            if code in _TRANSIENT_ERRORS:
                log.warning("The issuer gave no tokens: %s.", code)
                raise ProviderUnavailable(ISSUER, code) from None
            raise SignInRefused(f"The issuer refused the sign-in ({code}). Sign in again.") from None
        except (httpx2.HTTPError, TimeoutError, ValueError) as error:
            raise ProviderUnavailable(ISSUER, type(error).__name__) from None


def _error_code(error: object) -> str:
    """The code of an OAuth error. Never its description, which may quote a token."""
    return str(error)[:100].lower().replace(" ", "_")


def _require_tokens(reply: Json) -> None:
    """Authlib takes any JSON object without `error` for tokens, also a proxy's refusal."""
    if not reply.get("access_token"):
        raise ProviderUnavailable(ISSUER, "its answer holds no token")
