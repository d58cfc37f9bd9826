"""Settings of sign-in."""

from pydantic import Field

from console_api.shared.settings import CommaList, Duration, EnvSettings, HttpUrl, RateLimit, text_default
from console_api.tenants.tenant import Env
from pulumi_fission.core.errors import InvalidInput


class SignInSettings(EnvSettings):
    """Which sign-in methods are on, and how tokens are cached and failures limited."""

    fission_test_mode: bool = Field(
        default=False, description="Let `X-Test-Sub: <sub>`, or any bearer token taken as the sub, sign in."
    )
    oidc_issuer: str | None = Field(
        default=None, description="The OpenID Connect issuer whose JWTs sign in, exactly as in their `iss`."
    )
    oidc_audience: CommaList = Field(
        default=(), description="Audiences, separated by commas, of which a JWT must name one. Required with an issuer."
    )
    deck_url_prod: HttpUrl | None = Field(default=None, description="Deck's base URL for the env `prod`.")
    deck_url_dev: HttpUrl | None = Field(default=None, description="Deck's base URL for the env `dev`.")
    deck_url_test: HttpUrl | None = Field(default=None, description="Deck's base URL for the env `test`.")
    deck_subject_field: str = Field(
        default="id", description="The field of Deck's reply that identifies the user; dots reach into objects."
    )
    deck_email_field: str = Field(default="email", description="The field of Deck's reply that holds the email.")
    sign_in_cache_ttl: Duration = text_default(
        "5m", description="How long an accepted token is remembered. A JWT never outlives its expiry."
    )
    sign_in_failure_limit: RateLimit = text_default(
        "30/1m", description="Refused tokens for each client address, on each replica; or `off`."
    )

    @property
    def deck_urls(self) -> dict[Env, str]:
        urls: dict[Env, str | None] = {"prod": self.deck_url_prod, "dev": self.deck_url_dev, "test": self.deck_url_test}
        return {env: url for env, url in urls.items() if url}

    def require_sign_in_method(self) -> None:
        """Raise InvalidInput unless somebody could sign in with these settings."""
        if self.oidc_issuer and not self.oidc_audience:
            raise InvalidInput("OIDC_ISSUER is set without OIDC_AUDIENCE. Name the audience that its tokens must have.")
        if not (self.oidc_issuer or self.deck_urls or self.fission_test_mode):
            raise InvalidInput(
                "Nobody could sign in. Set OIDC_ISSUER and OIDC_AUDIENCE, or DECK_URL_PROD; "
                "or, to try the console out, FISSION_TEST_MODE=true."
            )
