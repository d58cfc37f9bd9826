"""Who a token belongs to, and the ways in which finding out can fail."""

import hashlib
from dataclasses import dataclass
from typing import Literal, Protocol, cast, get_args

from console_api.errors import ApiError

Env = Literal["prod", "dev", "test"]
TEST_ISSUER = "test-mode"
PROVIDER_TIMEOUT = 5.0


@dataclass(frozen=True)
class Identity:
    subject: str
    email: str
    issuer: str
    env: Env
    expires_at: float | None = None

    @property
    def namespace(self) -> str:
        prefix = "fission-test-" if self.issuer == TEST_ISSUER else "fission-"
        return prefix + hashlib.sha256(self.subject.encode()).hexdigest()[:16]


class Refused(ApiError):
    def __init__(self, reason: str) -> None:
        super().__init__(401, "unauthenticated", reason, {"WWW-Authenticate": "Bearer"})


class ProviderDown(ApiError):
    """The token may well be good, so the caller should keep it and try again."""

    def __init__(self, provider: str, cause: str) -> None:
        detail = f"{provider} cannot be asked about the token ({cause}). Try again shortly."
        super().__init__(503, "sign_in_unavailable", detail, {"Retry-After": "5"})


class Authenticator(Protocol):
    async def identify(self, token: str, env: Env) -> Identity | None:
        """The token's owner, or None for a token of another kind. Raises Refused or ProviderDown."""


def parse_env(text: str | None) -> Env:
    env = (text or "").strip().lower() or "prod"
    if env not in get_args(Env):
        raise ApiError(400, "invalid_input", "env: must be prod, dev or test.")
    return cast(Env, env)
