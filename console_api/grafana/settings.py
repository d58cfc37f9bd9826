"""Settings of the Grafana integration."""

from typing import Literal

from pydantic import Field, SecretStr

from console_api.shared.settings import EnvSettings, HttpUrl


class GrafanaSettings(EnvSettings):
    """Where Grafana is, and how it reaches the console's database."""

    grafana_internal_url: HttpUrl | None = Field(
        default=None, description="Where the console reaches Grafana. Unset, Grafana is off. It needs PostgreSQL."
    )
    grafana_public_url: HttpUrl | None = Field(
        default=None, description="Where browsers reach Grafana. Unset, `GRAFANA_INTERNAL_URL`."
    )
    grafana_admin_user: str = Field(default="admin", description="A Grafana server admin, who can make organisations.")
    grafana_admin_password: SecretStr = Field(default=SecretStr(""), description="That user's password.")
    grafana_database_host: str | None = Field(
        default=None, description="`host:port` at which Grafana reaches PostgreSQL. Unset, as in `BILLING_DSN`."
    )
    grafana_database_sslmode: Literal["disable", "require", "verify-ca", "verify-full"] | None = Field(
        default=None,
        description="Grafana's TLS mode toward PostgreSQL. Unset, that of `BILLING_DSN` if Grafana has it, "
        "or else `require` where the console's own connection uses TLS and `disable` where not.",
    )
