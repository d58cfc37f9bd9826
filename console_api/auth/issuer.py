"""Fetches and caches what an OpenID Connect issuer publishes: its endpoints and its keys."""

import asyncio
import time
from typing import Any

import httpx
from pydantic import BaseModel

from console_api.auth.authenticator import ProviderUnavailable

ISSUER = "The OIDC issuer"
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)
_MAX_AGE = 600.0
_FETCH_PAUSE = 2.0


class WrongIssuer(Exception):
    """The discovery document names another issuer, which is the argument."""


class Discovery(BaseModel, extra="allow"):
    """The issuer's discovery document. The fields are what signing in needs."""

    issuer: str
    jwks_uri: str
    authorization_endpoint: str | None = None
    token_endpoint: str | None = None
    userinfo_endpoint: str | None = None
    end_session_endpoint: str | None = None
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


class Issuer:
    """One OpenID Connect issuer. What was fetched from it keeps serving while it is down."""

    def __init__(self, http: httpx.AsyncClient, url: str) -> None:
        self.http = http
        self._url = url.strip().rstrip("/")
        self._discovery: Discovery | None = None
        self._keys: list[dict[str, Any]] = []
        self._fetched_at = self._tried_at = -float("inf")
        self._failure: str | None = None
        self._fetching = asyncio.Lock()

    def is_named_by(self, issuer: object) -> bool:
        return isinstance(issuer, str) and issuer.rstrip("/") == self._url

    async def discovery(self) -> Discovery:
        if self._discovery is None:
            await self.keys_for(None)
        if self._discovery is None:
            raise ProviderUnavailable(ISSUER, self._failure or "it has not answered")
        return self._discovery

    async def keys_for(self, key_id: str | None) -> list[dict[str, Any]]:
        def matching() -> list[dict[str, Any]]:
            return [key for key in self._keys if key_id is None or key.get("kid") == key_id]

        asked_at = time.monotonic()
        if matching() and (asked_at - self._fetched_at < _MAX_AGE or self._fetching.locked()):
            return matching()
        async with self._fetching:
            # An unknown key may be a rotation, but made-up ones must not flood the issuer.
            if self._tried_at < asked_at:
                await asyncio.sleep(max(0.0, self._tried_at + _FETCH_PAUSE - time.monotonic()))
                await self._fetch()
        if self._failure and not matching():
            raise ProviderUnavailable(ISSUER, self._failure)
        return matching()

    async def read(self) -> None:
        """Fetch the discovery document and the keys now. Raises WrongIssuer, an HTTPError, or one of MALFORMED."""
        discovery = Discovery.model_validate(await self._get(f"{self._url}/.well-known/openid-configuration"))
        if not self.is_named_by(discovery.issuer):
            raise WrongIssuer(discovery.issuer)
        keys = (await self._get(discovery.jwks_uri))["keys"]
        self._keys = [key for key in keys if key.get("use", "sig") == "sig"]
        self._discovery, self._fetched_at, self._failure = discovery, time.monotonic(), None

    async def _fetch(self) -> None:
        try:
            await self.read()
        except WrongIssuer:
            self._failure = "its discovery document names another issuer than OIDC_ISSUER"
        except httpx.HTTPError as error:
            self._failure = type(error).__name__
        except MALFORMED:
            self._failure = "its discovery document or key set is malformed"
        finally:
            self._tried_at = time.monotonic()

    async def _get(self, url: str) -> Any:
        return (await self.http.get(url, follow_redirects=True)).raise_for_status().json()
