"""The base class and the field types of every feature's settings, such as durations (`1h30m`) and rates (`600/1m`)."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from pulumi_fission.core.durations import parse_duration


@dataclass(frozen=True)
class Rate:
    """A rate limit: a burst of up to `count`, and `count` more in every `period`."""

    count: int
    period: timedelta


def parse_rate(text: str) -> Rate | None:
    """Read `600/1m`; `off` gives None."""
    if text.strip().lower() in {"off", "0"}:
        return None
    count, slash, period = text.partition("/")
    if not slash or not count.strip().isdecimal() or int(count) < 1:
        raise ValueError(f"{text!r} is not a rate. Write it like 600/1m, or off")
    return Rate(int(count), parse_duration(period))


def _split_commas(value: object) -> object:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _check_http_url(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in {"http", "https"} or not parts.hostname:
        raise ValueError("must be an address that starts with http:// or https://")
    return value.strip().rstrip("/")


Duration = Annotated[timedelta, BeforeValidator(lambda v: parse_duration(v) if isinstance(v, str) else v)]
RateLimit = Annotated[Rate | None, NoDecode, BeforeValidator(lambda v: parse_rate(v) if isinstance(v, str) else v)]
CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]
HttpUrl = Annotated[str, AfterValidator(_check_http_url)]
Quantity = Annotated[str, Field(pattern=r"^[0-9]+(\.[0-9]+)?(m|k|[KMGT]i|[MGT])?$")]


def text_default(default: str, *, description: str) -> Any:
    """Declare a field whose default is text, which is parsed like an environment variable's value."""
    return Field(default=default, description=description)


class EnvSettings(BaseSettings):
    """Base of every settings class."""

    model_config = SettingsConfigDict(frozen=True, env_ignore_empty=True, hide_input_in_errors=True)


class CommonSettings(EnvSettings):
    """The settings that several features read."""

    console_url: HttpUrl | None = Field(
        default=None,
        description="The address at which users and pods reach the console. Unset, URLs follow the request's Host.",
    )
    fission_system_namespace: str = Field(default="fission", description="The namespace that Fission is installed in.")
