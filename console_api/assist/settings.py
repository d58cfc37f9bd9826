"""Settings of the assistant and of syntax checks."""

from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from console_api.shared.settings import Duration, EnvSettings, HttpUrl, text_default


def _check_key(key: SecretStr | None) -> SecretStr | None:
    text = key.get_secret_value().strip() if key else ""
    if not (text.isascii() and text.isprintable()):
        raise ValueError("must be one line of ASCII")
    return SecretStr(text) if text else None


class AssistSettings(EnvSettings):
    """The language model's API and budget, and the limits of a syntax check."""

    assistant_api_key: Annotated[SecretStr | None, AfterValidator(_check_key)] = Field(
        default=None, description="The key for the language model's API. Without one the assistant is off."
    )
    assistant_base_url: HttpUrl = Field(
        default="https://openrouter.ai/api/v1",
        description="An OpenAI-compatible API, up to and without `/chat/completions`. Tenants' code is sent there.",
    )
    assistant_model: str = Field(default="openrouter/auto", description="The model, as that API names it.")
    assistant_daily_tokens: int = Field(
        default=200_000, ge=0, description="Tokens that a tenant may use in a day (UTC), over all replicas."
    )
    assistant_max_answer_tokens: int = Field(default=4096, ge=1, description="The longest answer, in tokens.")
    assistant_timeout: Duration = text_default("2m", description="How long a whole answer may take.")
    check_timeout: Duration = text_default("5s", description="How long the syntax check of one file may take.")
    check_archive_timeout: Duration = text_default(
        "30s", description="After this long, the check of a zip names its remaining files as skipped."
    )
    check_memory_mib: int = Field(default=256, ge=128, description="The memory limit of one syntax check, in MiB.")
    check_concurrency: int = Field(
        default=2, ge=1, description="Syntax checks that run at once on each replica. A tenant runs one at a time."
    )
