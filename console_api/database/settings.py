"""Settings of the database."""

from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from console_api.database.dsn import parse_dsn
from console_api.shared.settings import Duration, EnvSettings, text_default


def _check_dsn(dsn: SecretStr) -> SecretStr:
    parse_dsn(dsn.get_secret_value())
    return dsn


class DatabaseSettings(EnvSettings):
    """Where the database is, and how records wait while it is down."""

    billing_dsn: Annotated[SecretStr, AfterValidator(_check_dsn)] = Field(
        default=SecretStr(""),
        description="PostgreSQL, as a URL or in libpq's `key=value` form, or `sqlite:///PATH`. "
        "Unset, `fission-console/console.db` in `XDG_DATA_HOME` (`~/.local/share`).",
    )
    database_buffer_rows: int = Field(
        default=200_000, ge=1, description="Usage records, and as many audit records, held while the database is down."
    )
    database_flush_timeout: Duration = text_default(
        "10s", description="How long shutdown waits for the database: once for usage, once for audit."
    )
