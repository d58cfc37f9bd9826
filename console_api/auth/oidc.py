"""Sign-in with the JWTs of an OpenID Connect issuer."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

import httpx
import jwt

from console_api.auth.authenticator import ProviderUnavailable, SignInRefused
from console_api.tenants.tenant import Env, Identity

# Never `none`, nor an HMAC, whose key would be the public one.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_KEYS_MAX_AGE = 600.0
_FETCH_PAUSE = 2.0
_CLOCK_SKEW = 30


class OidcAuthenticator:
    """Verifies a JWT against the issuer's published keys, which it caches."""

    def __init__(self, http: httpx.AsyncClient, issuer: str, audiences: Sequence[str]) -> None:
        self._http = http
        self._issuer = issuer
        self._audiences = list(audiences)
        self._keys: list[dict[str, Any]] = []
        self._fetched_at = self._tried_at = -float("inf")
        self._failure: str | None = None
        self._fetching = asyncio.Lock()

    async def identify(self, token: str, env: Env) -> Identity | None:
        try:
            header = jwt.get_unverified_header(token)
            if jwt.decode(token, options={"verify_signature": False}).get("iss") != self._issuer:
                return None
        except jwt.PyJWTError:
            return None
        if header.get("alg") not in _ALGORITHMS:
            raise SignInRefused("The token is not signed with a public key of the issuer. Sign in again.")
        reason = "no key of the issuer signed it"
        for key in await self._keys_for(header.get("kid")):
            try:
                return self._verify(token, key, header["alg"], env)
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError):
                continue
            except jwt.PyJWTError as error:
                reason = str(error)
        raise SignInRefused(f"The token was refused: {reason}. Sign in again.")

    def _verify(self, token: str, key: dict[str, Any], algorithm: str, env: Env) -> Identity:
        claims = jwt.decode(
            token,
            jwt.PyJWK(key, key.get("alg") or algorithm),
            algorithms=list(_ALGORITHMS),
            issuer=self._issuer,
            audience=self._audiences,
            leeway=_CLOCK_SKEW,
            options={"require": ["exp", "iss", "aud", "sub"]},
        )
        # The leeway is for a token issued by a clock that runs ahead, not for one that has expired.
        if float(claims["exp"]) <= time.time():
            raise jwt.ExpiredSignatureError("Signature has expired")
        if not claims["sub"]:
            raise jwt.MissingRequiredClaimError("sub")
        return Identity(claims["sub"], str(claims.get("email") or ""), self._issuer, env, float(claims["exp"]))

    async def _keys_for(self, key_id: str | None) -> list[dict[str, Any]]:
        def matching() -> list[dict[str, Any]]:
            return [key for key in self._keys if key_id is None or key.get("kid") == key_id]

        asked_at = time.monotonic()
        if matching() and (asked_at - self._fetched_at < _KEYS_MAX_AGE or self._fetching.locked()):
            return matching()
        async with self._fetching:
            # An unknown key may be a rotation, but made-up ones must not flood the issuer.
            if self._tried_at < asked_at:
                await asyncio.sleep(max(0.0, self._tried_at + _FETCH_PAUSE - time.monotonic()))
                await self._fetch_keys()
        if self._failure and not matching():
            raise ProviderUnavailable("The OIDC issuer", self._failure)
        return matching()

    async def _fetch_keys(self) -> None:
        try:
            discovery = await self._get(f"{self._issuer.rstrip('/')}/.well-known/openid-configuration")
            if discovery["issuer"] != self._issuer:
                self._failure = "its discovery document names another issuer than OIDC_ISSUER"
                return
            keys = (await self._get(discovery["jwks_uri"]))["keys"]
            self._keys = [key for key in keys if key.get("use", "sig") == "sig"]
            self._fetched_at, self._failure = time.monotonic(), None
        except httpx.HTTPError as error:
            self._failure = type(error).__name__
        except (ValueError, LookupError, TypeError, AttributeError):
            self._failure = "its discovery document or key set is malformed"
        finally:
            self._tried_at = time.monotonic()

    async def _get(self, url: str) -> Any:
        return (await self._http.get(url, follow_redirects=True)).raise_for_status().json()
