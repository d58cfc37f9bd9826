"""Verifies the JWTs of an OpenID Connect issuer."""

import time
from typing import Any

import jwt

from console_api.auth.authenticator import SignInRefused
from console_api.auth.issuer import Issuer
from console_api.auth.settings import SignInSettings
from console_api.tenants.tenant import Env, Identity
from pulumi_fission.core.documents import Json, at

# Starts the nonce of every ID token that the sign-in button asks for.
NONCE_PREFIX = "fission-console."
# Never `none`, nor an HMAC, whose key would be the public one.
ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW = 30
# Where access tokens name their client: by OpenID Connect, by RFC 9068, at Okta and at Entra.
_CLIENT_CLAIMS = ("azp", "client_id", "cid", "appid")


class OidcAuthenticator:
    """Checks a JWT's signature against the issuer's keys, and that the token is meant for this console."""

    def __init__(self, issuer: Issuer, settings: SignInSettings) -> None:
        self.issuer = issuer
        self._settings = settings

    async def identify(self, token: str, env: Env) -> Identity | None:
        """Verify a bearer token."""
        try:
            if not self.issuer.is_named_by(jwt.decode(token, options={"verify_signature": False}).get("iss")):
                return None
        except jwt.PyJWTError:
            return None
        claims, settings = await self._verified_claims(token), self._settings
        party = claims.get("azp")
        # Signing out puts such a token in an address, and so in the browser's history.
        if str(claims.get("nonce")).startswith(NONCE_PREFIX):
            raise _refusal("it is the ID token of a browser's session")
        # A default Keycloak names the client only in `azp`. Its `aud` is `account`, as in every other client's tokens.
        if not (settings.oidc_client_id and party == settings.oidc_client_id):
            if not any(audience in settings.oidc_audience for audience in _as_list(claims.get("aud"))):
                raise _refusal("it is for another application (Audience doesn't match)")
            party = next(filter(None, map(claims.get, _CLIENT_CLAIMS)), None)
            if settings.oidc_authorized_parties and party not in settings.oidc_authorized_parties:
                raise _refusal("it was issued to a client that may not sign in here (azp doesn't match)")
        return self.identity_of(claims, env)

    async def verify_id_token(self, token: str) -> Json:
        """Return the claims of an ID token that was issued to the console's own client."""
        claims, client = await self._verified_claims(token), self._settings.oidc_client_id
        audiences = _as_list(claims.get("aud"))
        # A token for several audiences must say which of them asked for it.
        if client not in audiences or claims.get("azp", client if len(audiences) == 1 else None) != client:
            raise _refusal("it was issued to another client (aud or azp doesn't match)")
        return claims

    def identity_of(self, claims: Json, env: Env) -> Identity:
        return Identity(
            claims["sub"],
            str(claims.get("email") or ""),
            claims["iss"],
            env,
            float(claims["exp"]),
            str(claims.get("preferred_username") or claims.get("name") or ""),
            tuple(group for group in _as_list(self.groups_claim_of(claims)) if isinstance(group, str)),
        )

    def groups_claim_of(self, claims: Json) -> object:
        # The whole name comes first, since Auth0 names a claim with a URL.
        name = self._settings.oidc_groups_claim
        return claims[name] if name in claims else at(claims, name)

    async def _verified_claims(self, token: str) -> Json:
        try:
            header = jwt.get_unverified_header(token)
        except jwt.PyJWTError:
            raise _refusal("it is not a JWT") from None
        if header.get("alg") not in ALGORITHMS:
            raise SignInRefused("The token is not signed with a public key of the issuer. Sign in again.")
        reason = "no key of the issuer signed it"
        for key in await self.issuer.keys_for(header.get("kid")):
            try:
                # The issuer's own spelling, which is what its users' namespaces are labelled with.
                return _decode(token, key, header["alg"], (await self.issuer.discovery()).issuer)
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError):
                continue
            except jwt.ExpiredSignatureError:
                reason = "it has expired"
            except jwt.PyJWTError as error:
                reason = str(error)
        raise _refusal(reason)


def _decode(token: str, key: Json, algorithm: str, issuer: str) -> Json:
    claims = jwt.decode(
        token,
        jwt.PyJWK(key, key.get("alg") or algorithm),
        algorithms=list(ALGORITHMS),
        issuer=issuer,
        leeway=_CLOCK_SKEW,
        options={"require": ["exp", "iss", "sub"], "verify_aud": False},
    )
    # The leeway is for a token issued by a clock that runs ahead, not for one that has expired.
    if float(claims["exp"]) <= time.time():
        raise jwt.ExpiredSignatureError
    if not claims["sub"]:
        raise jwt.MissingRequiredClaimError("sub")
    return claims


def _as_list(claim: object) -> list[Any]:
    """A claim that may have several values is often a plain string when it has one."""
    return claim if isinstance(claim, list) else [claim] if claim else []


def _refusal(reason: str) -> SignInRefused:
    return SignInRefused(f"The token was refused: {reason}. Sign in again.")
