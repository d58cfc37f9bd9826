from pydantic import Field, SecretStr, field_validator

from console_api.database.dsn import parse_dsn
from console_api.durations import Duration
from console_api.settings import EnvSettings


class DatabaseSettings(EnvSettings):
    billing_dsn: SecretStr = Field(
        default=SecretStr(""),
        description="PostgreSQL, as a URL or in libpq's `key=value` form, or `sqlite:///PATH`. "
        "Unset, `fission-console/console.db` in `XDG_DATA_HOME` (`~/.local/share`).",
    )
    database_buffer_rows: int = Field(
        default=200_000, ge=1, description="Usage records, and as many audit records, held while the database is down."
    )
    database_flush_timeout: Duration = Field(
        default="10s",
        validate_default=True,
        description="How long shutdown waits for the database: once for usage, once for audit.",
    )

    @field_validator("billing_dsn")
    @classmethod
    def _readable(cls, dsn: SecretStr) -> SecretStr:
        parse_dsn(dsn.get_secret_value())
        return dsn
