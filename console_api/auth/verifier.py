"""Finds out whose token it is."""

import hashlib
import time
from contextlib import suppress
from functools import partial

import httpx
from cachetools import FIFOCache

from console_api.auth.authenticator import Authenticator, ProviderUnavailable, SignInRefused
from console_api.auth.deck import DeckAuthenticator
from console_api.auth.issuer import Issuer
from console_api.auth.oidc import OidcAuthenticator
from console_api.auth.settings import SignInSettings
from console_api.shared.errors import RateLimited
from console_api.shared.limits import RateLimiter
from console_api.shared.tasks import SingleFlight
from console_api.tenants.tenant import TEST_ISSUER, Env, Identity

_MAX_CACHED_TOKENS = 20_000


class TokenVerifier:
    """Tries each authenticator in order, caches the tokens that they accept, and rate-limits refused ones."""

    def __init__(self, http: httpx.AsyncClient, settings: SignInSettings) -> None:
        settings.require_sign_in_method()
        self._settings = settings
        self._authenticators: list[Authenticator] = []
        self.oidc: OidcAuthenticator | None = None
        if settings.oidc_issuer:
            self.oidc = OidcAuthenticator(Issuer(http, settings.oidc_issuer), settings)
            self._authenticators.append(self.oidc)
        if settings.deck_urls:
            self._authenticators.append(DeckAuthenticator(http, settings))
        self._failures = RateLimiter(settings.sign_in_failure_limit, "failed sign-ins")
        # Not a TTL cache: an expired entry still shows that its token was once good.
        self._cache: FIFOCache[str, tuple[Identity, float]] = FIFOCache(_MAX_CACHED_TOKENS)
        self._verifications: SingleFlight[Identity] = SingleFlight()

    async def identify(self, token: str, env: Env, *, client: str, test_subject: str = "") -> Identity:
        if self._settings.fission_test_mode and test_subject:
            return _test_user(test_subject, env)
        if not token:
            raise SignInRefused("Sign in: send the header Authorization: Bearer <token>.")
        key = f"{env}:{hashlib.sha256(token.encode()).hexdigest()}"
        identity, expires_at = self._cache.get(key, (None, 0.0))
        if identity and time.time() < expires_at:
            return identity
        # A token that was accepted before skips the failure limit, so others at its address cannot lock its owner out.
        verify = self._verify if identity else partial(self._verify_within_limit, client=client)
        try:
            identity = await self._verifications.run(key, partial(verify, token, env))
        except SignInRefused:
            self._cache.pop(key, None)
            raise
        expires_at = time.time() + self._settings.sign_in_cache_ttl.total_seconds()
        self._cache[key] = (identity, min(expires_at, identity.expires_at or expires_at))
        return identity

    async def _verify_within_limit(self, token: str, env: Env, client: str) -> Identity:
        """Verify a token, counting it as a failure until it succeeds, so that guessing many at once gains nothing."""
        try:
            self._failures.take(client)
        except RateLimited:
            # A signature cannot be guessed, and checking one costs the issuer nothing.
            with suppress(SignInRefused, ProviderUnavailable):
                if self.oidc and (signed := await self.oidc.identify(token, env)):
                    return signed
            raise
        try:
            identity = await self._verify(token, env)
        except ProviderUnavailable:
            self._failures.refund(client)
            raise
        self._failures.refund(client)
        return identity

    async def _verify(self, token: str, env: Env) -> Identity:
        failures: list[SignInRefused | ProviderUnavailable] = []
        for authenticator in self._authenticators:
            try:
                if identity := await authenticator.identify(token, env):
                    return identity
            except (SignInRefused, ProviderUnavailable) as failure:
                failures.append(failure)
        if self._settings.fission_test_mode and not any(isinstance(f, ProviderUnavailable) for f in failures):
            return _test_user(token, env)
        # The first authenticator that recognised the token has the most precise reason.
        raise next(iter(failures), SignInRefused(self._explain_unknown_token(env)))

    def _explain_unknown_token(self, env: Env) -> str:
        settings = self._settings
        if settings.oidc_issuer:
            return f"This is not a token of {settings.oidc_issuer}. Check that you copied all of it, and nothing else."
        if env not in settings.deck_urls:
            return f"Nobody signs in to the env {env} here. Choose {' or '.join(settings.deck_urls)}."
        return "This is not a Deck token. Check that you copied all of it, and nothing else."


def _test_user(subject: str, env: Env) -> Identity:
    return Identity(subject, subject if "@" in subject else "", TEST_ISSUER, env)
