"""Filters the headers that pass between a caller and a function.

A function is untrusted code that is served from the console's origin.
"""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress

import jwt

from console_api.auth.authenticator import API_TOKEN_PREFIX
from console_api.gateway.settings import GatewaySettings
from console_api.gateway.tokens import TOKEN_PREFIX

RawHeaders = Iterable[tuple[bytes, bytes]]

# Core's router client removes the hop-by-hop headers.
_CONSOLE_ONLY = frozenset(
    {"x-test-sub", "x-test-groups", "x-session-key", "x-auth-env", "x-gateway-token", "cookie", "cookie2", "forwarded"}
    | {"x-forwarded-for", "x-forwarded-proto", "x-forwarded-host", "x-real-ip"}
)
_INTERNAL_PREFIXES = ("x-fission-", "x-kubernetes-")
_ADDED_LATER = re.compile(r"x-(?:forwarded|fission)-[^,]*", re.IGNORECASE)
_TRIGGER_PREFIXES = ("x-fission-timer-", "x-fission-mqtrigger-", "x-kubernetes-")

_NOT_RETURNED = frozenset(
    {b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-connection", b"te", b"trailer"}
    | {b"transfer-encoding", b"upgrade", b"date", b"server", b"x-content-type-options", b"x-frame-options"}
    # These reach past the one reply, to the whole origin or to a proxy in front of it.
    | {b"set-cookie", b"set-cookie2", b"clear-site-data", b"service-worker-allowed", b"strict-transport-security"}
    | {b"alt-svc", b"nel", b"report-to", b"reporting-endpoints", b"accept-ch", b"access-control-allow-credentials"}
    | {b"x-sendfile", b"x-request-id"}
)
_NOT_RETURNED_PREFIXES = (b"x-accel-", b"x-fission-auth-")
# Without allow-same-origin a page runs in an origin of its own. A policy of the function's can only add to this one.
_SANDBOX_HEADERS = (
    (b"content-security-policy", b"sandbox allow-scripts allow-forms allow-popups allow-downloads allow-modals"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
)
ANY_ORIGIN = (b"access-control-allow-origin", b"*")


def gateway_token(headers: dict[str, str]) -> str:
    """Read the token from X-Gateway-Token, a bearer token, or Basic's password (for webhooks that take only a URL)."""
    if token := headers.get("x-gateway-token"):
        return token.strip()
    scheme, _, credentials = headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).decode().partition(":")[2]
    return credentials.strip() if scheme.lower() == "bearer" else ""


class RequestFilter:
    """Removes the request headers that a function must not see, above all the console's own credentials."""

    def __init__(self, settings: GatewaySettings) -> None:
        issuer = (settings.oidc_issuer or "").rstrip("/")
        self._issuers = (issuer, f"{issuer}/") if issuer else ()
        # Deck's tokens, and test mode's, cannot be told from any other.
        has_opaque_tokens = settings.fission_test_mode or bool(settings.deck_urls)
        self._drops_every_bearer = has_opaque_tokens and not settings.gateway_forward_bearer

    def for_function(self, headers: Iterable[tuple[str, str]], *, from_trigger: bool = False) -> list[tuple[str, str]]:
        """The headers, whose names are in lower case, that the function may see."""
        kept, meant_for_function = [], None
        for name, value in headers:
            if name in _CONSOLE_ONLY or (name == "authorization" and self._could_sign_in(value)):
                continue
            if name == "x-function-authorization":
                # An API token is of no use to a function, except to sign in as the caller.
                if not any(part.startswith(API_TOKEN_PREFIX) for part in _credentials(value)):
                    meant_for_function = value
            elif name == "connection":
                # What it names is removed later, by when the console has added headers of its own.
                kept.append((name, _ADDED_LATER.sub("", value)))
            elif not name.startswith(_INTERNAL_PREFIXES) or (from_trigger and name.startswith(_TRIGGER_PREFIXES)):
                kept.append((name, value))
        if meant_for_function is None:
            return kept
        return [pair for pair in kept if pair[0] != "authorization"] + [("authorization", meant_for_function)]

    def _could_sign_in(self, authorization: str) -> bool:
        if self._drops_every_bearer and authorization.lstrip().lower().startswith("bearer"):
            return True
        return any(
            part.startswith((TOKEN_PREFIX, API_TOKEN_PREFIX)) or self._is_from_issuer(part)
            for part in _credentials(authorization)
        )

    def _is_from_issuer(self, token: str) -> bool:
        if self._issuers:
            with suppress(jwt.PyJWTError):
                return jwt.decode(token, options={"verify_signature": False}).get("iss") in self._issuers
        return False


def _credentials(authorization: str) -> list[str]:
    """The parts of an Authorization header that may be a token. A function could sign in with one in any scheme."""
    scheme, *parts = authorization.split(maxsplit=1) or [""]
    if parts and scheme.lower() == "basic":
        with suppress(ValueError):
            parts += base64.b64decode(parts[0]).decode("latin-1").split(":", 1)
    return [part.strip(' \t"') for part in parts or [scheme]]


def for_caller(headers: RawHeaders, *, allows_any_origin: bool = True) -> list[tuple[bytes, bytes]]:
    """Remove the response headers that could affect the console's origin, and add those that sandbox the reply."""
    kept: list[tuple[bytes, bytes]] = list(_SANDBOX_HEADERS)
    names_origins = False
    for name, value in headers:
        name = name.lower()
        if name not in _NOT_RETURNED and not name.startswith(_NOT_RETURNED_PREFIXES):
            kept.append((name, value))
            names_origins |= name == ANY_ORIGIN[0]
    return kept if names_origins or not allows_any_origin else [*kept, ANY_ORIGIN]
