"""What may pass between a caller and a function, which is a stranger's code served from the console's origin."""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress

import jwt

from console_api.auth.deck import deck_urls
from console_api.gateway.tokens import TOKEN_PREFIX
from console_api.settings import ConsoleSettings

RawHeaders = Iterable[tuple[bytes, bytes]]

# Core's router client removes the hop-by-hop headers.
_CONSOLES_OWN = frozenset(
    {"x-test-sub", "x-auth-env", "x-gateway-token", "cookie", "forwarded"}
    | {"x-forwarded-for", "x-forwarded-proto", "x-forwarded-host", "x-real-ip"}
)
_INTERNAL = ("x-fission-", "x-kubernetes-")
_ADDED_LATER = re.compile(r"x-(?:forwarded|fission)-[^,]*", re.IGNORECASE)
_OF_A_TRIGGER = ("x-fission-timer-", "x-fission-mqtrigger-", "x-kubernetes-")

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
_CONTAINMENT = (
    (b"content-security-policy", b"sandbox allow-scripts allow-forms allow-popups allow-downloads allow-modals"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
)
ANY_ORIGIN = (b"access-control-allow-origin", b"*")


def gateway_token(headers: dict[str, str]) -> str:
    """From its own header, as a bearer token, or, for webhooks that take only a URL, as Basic's password."""
    if token := headers.get("x-gateway-token"):
        return token.strip()
    scheme, _, credentials = headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).decode().partition(":")[2]
    return credentials.strip() if scheme.lower() == "bearer" else ""


class RequestFilter:
    def __init__(self, settings: ConsoleSettings) -> None:
        self._issuer = settings.oidc_issuer
        # Deck's tokens, and test mode's, cannot be told from any other.
        signs_in_opaquely = settings.fission_test_mode or bool(deck_urls(settings))
        self._drops_every_bearer = signs_in_opaquely and not settings.gateway_forward_bearer

    def for_function(self, headers: Iterable[tuple[str, str]], *, from_trigger: bool = False) -> list[tuple[str, str]]:
        """The headers, whose names are in lower case, that the function may see."""
        kept, meant_for_function = [], None
        for name, value in headers:
            if name in _CONSOLES_OWN or (name == "authorization" and self._could_sign_in(value)):
                continue
            if name == "x-function-authorization":
                meant_for_function = value
            elif name == "connection":
                # What it names is removed later, by when the console has added headers of its own.
                kept.append((name, _ADDED_LATER.sub("", value)))
            elif not name.startswith(_INTERNAL) or (from_trigger and name.startswith(_OF_A_TRIGGER)):
                kept.append((name, value))
        if meant_for_function is None:
            return kept
        return [pair for pair in kept if pair[0] != "authorization"] + [("authorization", meant_for_function)]

    def _could_sign_in(self, authorization: str) -> bool:
        token = gateway_token({"authorization": authorization})
        if token.startswith(TOKEN_PREFIX):
            return True
        if not authorization.lstrip().lower().startswith("bearer"):
            return False
        if self._issuer and not self._drops_every_bearer:
            with suppress(jwt.PyJWTError):
                return bool(jwt.decode(token, options={"verify_signature": False}).get("iss") == self._issuer)
        return self._drops_every_bearer


def for_caller(headers: RawHeaders, *, allows_any_origin: bool = True) -> list[tuple[bytes, bytes]]:
    kept: list[tuple[bytes, bytes]] = list(_CONTAINMENT)
    names_origins = False
    for name, value in headers:
        name = name.lower()
        if name not in _NOT_RETURNED and not name.startswith(_NOT_RETURNED_PREFIXES):
            kept.append((name, value))
            names_origins |= name == ANY_ORIGIN[0]
    return kept if names_origins or not allows_any_origin else [*kept, ANY_ORIGIN]
