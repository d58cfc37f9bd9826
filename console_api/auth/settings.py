"""Settings of sign-in."""

from typing import Annotated, Literal
from urllib.parse import parse_qsl

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from console_api.shared.settings import CommaList, Duration, EnvSettings, HttpUrl, RateLimit, text_default
from console_api.tenants.tenant import Env
from pulumi_fission.core.errors import InvalidInput

TEAM_PLACEHOLDER = "{team}"
_OWN_PARAMETERS = {"client_id", "redirect_uri", "response_type", "response_mode", "scope", "state", "nonce", "url"}


def _check_group_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    if patterns == ("none",):
        return ()
    if wrong := [pattern for pattern in patterns if pattern.count(TEAM_PLACEHOLDER) != 1]:
        raise ValueError(f"{wrong[0]!r} must hold {TEAM_PLACEHOLDER} once, as in fission-{TEAM_PLACEHOLDER}")
    return patterns


def _check_parameters(query: str) -> str:
    names = {name for name, _ in parse_qsl(query, strict_parsing=True)} if query else set()
    if reserved := sorted(name for name in names if name in _OWN_PARAMETERS or name.startswith("code_")):
        raise ValueError(f"the console sets {reserved[0]} itself")
    return query


_GroupPatterns = Annotated[CommaList, AfterValidator(_check_group_patterns)]
_SignInMethod = Annotated[
    Literal["oidc", "deck-prod", "deck-dev", "deck-test", "none"], BeforeValidator(lambda v: str(v).strip().lower())
]


class SignInSettings(EnvSettings):
    """Which sign-in methods are on, and how tokens are cached and failures limited."""

    fission_test_mode: bool = Field(
        default=False, description="Let `X-Test-Sub: <sub>`, or any bearer token taken as the sub, sign in."
    )
    oidc_issuer: str | None = Field(
        default=None, description="The OpenID Connect issuer, as in its tokens' `iss`. A last slash does not matter."
    )
    oidc_audience: CommaList = Field(
        default=(), description="Audiences, separated by commas. A bearer JWT that names one signs in."
    )
    oidc_authorized_parties: CommaList = Field(
        default=(), description="Clients, separated by commas. If set, such a JWT's `azp` must name one."
    )
    oidc_client_id: str | None = Field(
        default=None, description="The console's client at the issuer. It turns the sign-in button on."
    )
    oidc_client_secret: SecretStr | None = Field(
        default=None, description="That client's secret. A public client has none."
    )
    oidc_scopes: str = Field(default="openid profile email", description="The scopes that the button asks for.")
    oidc_authorization_parameters: Annotated[str, AfterValidator(_check_parameters)] = Field(
        default="", description="More parameters for the issuer's login page, as a query string."
    )
    oidc_groups_claim: str = Field(
        default="groups", description="The claim that lists a user's groups; dots reach into objects."
    )
    team_groups: _GroupPatterns = text_default(
        "{team}", description="Patterns, separated by commas, of the groups that are teams; or `none`."
    )
    team_viewer_suffixes: CommaList = text_default(
        "/viewers,-viewers", description="What follows such a group's name, in the group of the team's viewers."
    )
    team_editor_suffixes: CommaList = text_default(
        "/editors,-editors", description="The same for its editors. A group with no suffix also holds editors."
    )
    session_max_age: Duration = text_default(
        "24h", description="How long a sign-in by the button lasts at most, however often it is renewed."
    )
    previous_console_sign_in: _SignInMethod | None = Field(
        default=None, description="Whose users own the Go console's namespaces. Unset, the only method that is on."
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

    @property
    def previous_sign_in(self) -> str | None:
        """The sign-in method whose users own the namespaces that name no owner, if that is known."""
        methods = [f"deck-{env}" for env in self.deck_urls] + (["oidc"] if self.oidc_issuer else [])
        chosen = self.previous_console_sign_in or (methods[0] if len(methods) == 1 else "none")
        return None if chosen == "none" else chosen

    def require_sign_in_method(self) -> None:
        """Raise InvalidInput unless somebody could sign in with these settings."""
        if self.oidc_issuer and not (self.oidc_audience or self.oidc_client_id):
            raise InvalidInput(
                "OIDC_ISSUER is set without OIDC_AUDIENCE or OIDC_CLIENT_ID. "
                "Name the audience that its tokens must have, or the console's client."
            )
        if self.oidc_client_id and not self.oidc_issuer:
            raise InvalidInput("OIDC_CLIENT_ID is set without OIDC_ISSUER. Name the issuer that the client is at.")
        if self.oidc_client_secret and not self.oidc_client_id:
            raise InvalidInput("OIDC_CLIENT_SECRET is set without OIDC_CLIENT_ID. Name the client that it is for.")
        if self.oidc_authorized_parties and not self.oidc_audience:
            raise InvalidInput("OIDC_AUTHORIZED_PARTIES is set without OIDC_AUDIENCE. Name their tokens' audience.")
        if not (self.oidc_issuer or self.deck_urls or self.fission_test_mode):
            raise InvalidInput(
                "Nobody could sign in. Set OIDC_ISSUER and OIDC_CLIENT_ID, or DECK_URL_PROD; "
                "or, to try the console out, FISSION_TEST_MODE=true."
            )
