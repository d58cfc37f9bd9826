"""Sign-in through Deck, a cloud single sign-on service."""

import asyncio

import httpx

from console_api.auth.authenticator import PROVIDER_TIMEOUT, ProviderUnavailable, SignInRefused
from console_api.auth.settings import SignInSettings
from console_api.tenants.tenant import DECK_ISSUER, Env, Identity
from pulumi_fission.core.documents import Json, at


class DeckAuthenticator:
    """Sends a token to Deck's user endpoint, which answers with its owner."""

    def __init__(self, http: httpx.AsyncClient, settings: SignInSettings) -> None:
        self._http = http
        self._settings = settings

    async def identify(self, token: str, env: Env) -> Identity | None:
        settings = self._settings
        if env not in settings.deck_urls or not (token.isascii() and token.isprintable()):
            return None
        try:
            async with asyncio.timeout(PROVIDER_TIMEOUT):  # The client's own limit is for each step.
                url = f"{settings.deck_urls[env]}/api/v1/user"
                reply = await self._http.get(url, headers={"Authorization": f"Bearer {token}"})
        except (httpx.HTTPError, TimeoutError) as error:
            raise ProviderUnavailable("Deck", type(error).__name__) from None
        if reply.is_server_error or reply.status_code == 429:
            raise ProviderUnavailable("Deck", f"HTTP {reply.status_code}")
        if reply.status_code != 200:
            raise SignInRefused(f"Deck ({env}) does not accept the token. Check the env, or sign in again.")
        try:
            user = reply.json()
        except ValueError:
            raise ProviderUnavailable("Deck", "its reply is not JSON") from None
        if not (subject := _text_at(user, settings.deck_subject_field)):
            raise SignInRefused(
                f"Deck's reply has no {settings.deck_subject_field!r}. The operator should check DECK_SUBJECT_FIELD."
            )
        return Identity(subject, _text_at(user, settings.deck_email_field), DECK_ISSUER, env)


def _text_at(user: Json, path: str) -> str:
    value = at(user, path)
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) else ""
