"""Deck, a cloud SSO that says whose token it is when asked with it."""

import asyncio

import httpx

from console_api.auth.identity import PROVIDER_TIMEOUT, Env, Identity, ProviderDown, Refused
from console_api.settings import SignInSettings

_ISSUER = "deck"


def deck_urls(settings: SignInSettings) -> dict[Env, str]:
    urls: dict[Env, str | None] = {
        "prod": settings.deck_url_prod,
        "dev": settings.deck_url_dev,
        "test": settings.deck_url_test,
    }
    return {env: url for env, url in urls.items() if url}


class DeckAuthenticator:
    def __init__(self, http: httpx.AsyncClient, settings: SignInSettings) -> None:
        self._http = http
        self._urls = deck_urls(settings)
        self._subject_field = settings.deck_subject_field
        self._email_field = settings.deck_email_field

    async def identify(self, token: str, env: Env) -> Identity | None:
        if env not in self._urls or not (token.isascii() and token.isprintable()):
            return None
        try:
            async with asyncio.timeout(PROVIDER_TIMEOUT):  # The client's own limit is for each step.
                url = f"{self._urls[env]}/api/v1/user"
                reply = await self._http.get(url, headers={"Authorization": f"Bearer {token}"})
        except (httpx.HTTPError, TimeoutError) as error:
            raise ProviderDown("Deck", type(error).__name__) from None
        if reply.is_server_error or reply.status_code == 429:
            raise ProviderDown("Deck", f"HTTP {reply.status_code}")
        if reply.status_code != 200:
            raise Refused(f"Deck ({env}) does not accept the token. Check the env, or sign in again.")
        try:
            user = reply.json()
        except ValueError:
            raise ProviderDown("Deck", "its reply is not JSON") from None
        if not (subject := _text_at(user, self._subject_field)):
            raise Refused(f"Deck's reply has no {self._subject_field!r}. The operator should check DECK_SUBJECT_FIELD.")
        return Identity(subject, _text_at(user, self._email_field), _ISSUER, env)


def _text_at(value: object, path: str) -> str:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) else ""
