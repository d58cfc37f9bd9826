"""The interface of a sign-in method, and the errors that it raises."""

from typing import Protocol, cast, get_args

from console_api.shared.errors import ApiError
from console_api.tenants.tenant import Env, Identity

PROVIDER_TIMEOUT = 5.0
API_TOKEN_PREFIX = "fct_"


class SignInRefused(ApiError):
    """A 401 response: the token is missing or was not accepted."""

    def __init__(self, reason: str) -> None:
        super().__init__(401, "unauthenticated", reason, {"WWW-Authenticate": "Bearer"})


class ProviderUnavailable(ApiError):
    """A 503 response: the identity provider gave no answer. The token may be good, so the caller should try again."""

    def __init__(self, provider: str, cause: str) -> None:
        detail = f"{provider} cannot be asked about the token ({cause}). Try again shortly."
        super().__init__(503, "sign_in_unavailable", detail, {"Retry-After": "5"})
        self.cause = cause


class Authenticator(Protocol):
    """One way to sign in, such as OIDC or Deck."""

    async def identify(self, token: str, env: Env) -> Identity | None:
        """Return the token's owner, or None for another kind of token. Raises SignInRefused or ProviderUnavailable."""


def parse_env(text: str | None) -> Env:
    env = (text or "").strip().lower() or "prod"
    if env not in get_args(Env):
        raise ApiError(400, "invalid_input", "env: must be prod, dev or test.")
    return cast(Env, env)
