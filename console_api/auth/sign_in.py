"""Tries the authenticators in order, remembers what they accept, and limits what they refuse."""

import hashlib
import time
from contextlib import suppress
from functools import partial

import httpx

from console_api.auth.deck import DeckAuthenticator, deck_urls
from console_api.auth.identity import TEST_ISSUER, Authenticator, Env, Identity, ProviderDown, Refused
from console_api.auth.oidc import OidcAuthenticator
from console_api.errors import RateLimited
from console_api.rate_limits import RateLimiter
from console_api.settings import SignInSettings
from console_api.single_flight import SingleFlight
from pulumi_fission.core.errors import InvalidInput

_MAX_REMEMBERED = 20_000


def check_configured(settings: SignInSettings) -> None:
    if settings.oidc_issuer and not settings.oidc_audience:
        raise InvalidInput("OIDC_ISSUER is set without OIDC_AUDIENCE. Name the audience that its tokens must have.")
    if not (settings.oidc_issuer or deck_urls(settings) or settings.fission_test_mode):
        raise InvalidInput(
            "Nobody could sign in. Set OIDC_ISSUER and OIDC_AUDIENCE, or DECK_URL_PROD; "
            "or, to try the console out, FISSION_TEST_MODE=true."
        )


class SignIn:
    def __init__(self, http: httpx.AsyncClient, settings: SignInSettings) -> None:
        check_configured(settings)
        self._settings = settings
        self._authenticators: list[Authenticator] = []
        self._oidc: OidcAuthenticator | None = None
        if settings.oidc_issuer:
            self._oidc = OidcAuthenticator(http, settings.oidc_issuer, settings.oidc_audience)
            self._authenticators.append(self._oidc)
        if deck_urls(settings):
            self._authenticators.append(DeckAuthenticator(http, settings))
        self._failures = RateLimiter(settings.sign_in_failure_limit, "failed sign-ins")
        self._remembered: dict[str, tuple[Identity, float]] = {}
        self._asking: SingleFlight[Identity] = SingleFlight()

    async def identify(self, token: str, env: Env, *, client: str, test_subject: str = "") -> Identity:
        if self._settings.fission_test_mode and test_subject:
            return _test_user(test_subject, env)
        if not token:
            raise Refused("Sign in: send the header Authorization: Bearer <token>.")
        key = f"{env}:{hashlib.sha256(token.encode()).hexdigest()}"
        identity, until = self._remembered.get(key, (None, 0.0))
        if identity and time.time() < until:
            return identity
        # A token that was once good is no guess, so somebody who shares an address with a guesser stays signed in.
        ask = partial(self._ask, token, env) if identity else partial(self._ask_within_limit, token, env, client)
        try:
            identity = await self._asking.run(key, ask)
        except Refused:
            self._remembered.pop(key, None)
            raise
        self._remember(key, identity)
        return identity

    async def _ask_within_limit(self, token: str, env: Env, client: str) -> Identity:
        """Counts as a failure until it is known not to be one, so that asking many at once gains nothing."""
        try:
            self._failures.take(client)
        except RateLimited:
            # A signature cannot be guessed, and checking one costs the issuer nothing.
            with suppress(Refused, ProviderDown):
                if self._oidc and (signed := await self._oidc.identify(token, env)):
                    return signed
            raise
        try:
            identity = await self._ask(token, env)
        except ProviderDown:
            self._failures.refund(client)
            raise
        self._failures.refund(client)
        return identity

    async def _ask(self, token: str, env: Env) -> Identity:
        failures: list[Refused | ProviderDown] = []
        for authenticator in self._authenticators:
            try:
                if identity := await authenticator.identify(token, env):
                    return identity
            except (Refused, ProviderDown) as failure:
                failures.append(failure)
        if self._settings.fission_test_mode and not any(isinstance(f, ProviderDown) for f in failures):
            return _test_user(token, env)
        # The first to recognise the token knows best what is wrong with it.
        raise failures[0] if failures else Refused(f"No sign-in method for the env {env} knows this kind of token.")

    def _remember(self, key: str, identity: Identity) -> None:
        until = time.time() + self._settings.sign_in_cache_ttl.total_seconds()
        self._remembered.pop(key, None)  # To the end, so that those in use are the last to be forgotten.
        if len(self._remembered) >= _MAX_REMEMBERED:
            del self._remembered[next(iter(self._remembered))]
        self._remembered[key] = (identity, min(until, identity.expires_at or until))


def _test_user(subject: str, env: Env) -> Identity:
    return Identity(subject, subject if "@" in subject else "", TEST_ISSUER, env)
