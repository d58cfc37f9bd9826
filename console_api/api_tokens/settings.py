"""Settings of API tokens."""

from console_api.shared.settings import Duration, EnvSettings, text_default


class ApiTokenSettings(EnvSettings):
    """How long API tokens may last."""

    api_token_max_lifetime: Duration = text_default(
        "365d", description="The longest life that an API token can be given."
    )
