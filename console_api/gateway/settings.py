"""Settings of the gateways."""

from pydantic import Field

from console_api.auth.settings import SignInSettings
from console_api.shared.settings import Duration, RateLimit, text_default


class GatewaySettings(SignInSettings):
    """The gateways' limits. They include the sign-in settings, to recognise the console's own tokens."""

    fission_invoke_timeout: Duration = text_default(
        "20s", description="The time allowed to functions that have no timeout of their own."
    )
    gateway_rate_limit: RateLimit = text_default(
        "300000/1m", description="Gateway calls to each tenant's functions, on each replica; or `off`."
    )
    gateway_max_open_calls: int = Field(
        default=1000, ge=1, description="Gateway calls to each tenant's functions at once, on each replica."
    )
    gateway_max_body_bytes: int = Field(
        default=32 * 1024 * 1024, ge=1, description="The largest request body that the gateways pass on."
    )
    gateway_forward_bearer: bool = Field(
        default=False,
        description="Pass bearer tokens to functions even where one could be a Deck or test-mode token of the console.",
    )
    gateway_allow_anonymous: bool = Field(
        default=False, description="Open `/fission-function/` to callers without a token, while old ones migrate."
    )
