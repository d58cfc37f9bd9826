"""Tries the authenticators in order, remembers what they accept, and limits what they refuse."""

import hashlib
import time

import httpx

from console_api.auth.deck import DeckAuthenticator, deck_urls
from console_api.auth.identity import TEST_ISSUER, Authenticator, Env, Identity, ProviderDown, Refused
from console_api.auth.oidc import OidcAuthenticator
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
        if settings.oidc_issuer:
            self._authenticators.append(OidcAuthenticator(http, settings.oidc_issuer, settings.oidc_audience))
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
        # Somebody who shares an address with a guesser stays signed in.
        if identity and time.time() < until:
            return identity
        self._failures.check(client)
        try:
            identity = await self._asking.run(key, lambda: self._ask(token, env))
        except Refused:
            self._failures.take(client)
            raise
        self._remember(key, identity)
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
        if len(self._remembered) >= _MAX_REMEMBERED:
            del self._remembered[next(iter(self._remembered))]
        self._remembered[key] = (identity, min(until, identity.expires_at or until))


def _test_user(subject: str, env: Env) -> Identity:
    return Identity(subject, subject if "@" in subject else "", TEST_ISSUER, env)
