"""All of the console's settings. Each is read from the environment variable of its name in upper case."""

from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from console_api.api_tokens.settings import ApiTokenSettings
from console_api.assist.settings import AssistSettings
from console_api.database import DatabaseSettings
from console_api.functions.settings import FunctionSettings
from console_api.gateway.settings import GatewaySettings
from console_api.grafana.settings import GrafanaSettings
from console_api.observability.settings import LogSettings
from console_api.shared.connections import ConnectionSettings
from console_api.shared.errors import problem_text
from console_api.shared.settings import CommaList, Duration, HttpUrl, text_default
from console_api.tenants.settings import TenantSettings
from console_api.triggers.settings import TriggerSettings
from console_api.usage.settings import UsageSettings
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.settings import Settings


class ConsoleSettings(
    ConnectionSettings,
    LogSettings,
    DatabaseSettings,
    UsageSettings,
    TenantSettings,
    GatewaySettings,
    ApiTokenSettings,
    FunctionSettings,
    GrafanaSettings,
    TriggerSettings,
    AssistSettings,
):
    """Every feature's settings, plus those of the HTTP server and of the connection to Fission."""

    host: str = Field(default="0.0.0.0", description="The address to listen on.")
    port: int = Field(default=8090, ge=0, le=65535, description="The port to listen on.")
    allowed_hosts: CommaList = Field(
        default=(),
        description="Host names, with or without port, separated by commas. When set, another Host or Origin gets 403.",
    )
    forwarded_allow_ips: str = Field(
        default="127.0.0.1",
        description="Addresses or ranges of the proxies whose `X-Forwarded-*` headers are believed.",
    )
    shutdown_timeout: Duration = text_default("25s", description="How long running requests get after SIGTERM.")
    startup_checks: bool = Field(
        default=True, description="Run the checks of `fission-console doctor` at each start, and log what they find."
    )
    kubeconfig: str | None = Field(default=None, description="A kubeconfig file. Unset, the pod's own credentials.")
    fission_router_url: HttpUrl | None = Field(
        default=None, description="The router's public listener. Unset, the Service `router` in Fission's namespace."
    )
    fission_router_internal_url: HttpUrl | None = Field(
        default=None, description="The router's internal listener (Fission 1.23 and later). Unset, it is looked up."
    )
    fission_storagesvc_url: HttpUrl | None = Field(
        default=None, description="Fission's storage service. Unset, it is looked up."
    )
    fission_router_auth: Literal["auto", "token-file"] = Field(
        default="auto",
        description="`auto` logs in or signs as the cluster wants; `token-file` sends `SA_TOKEN_PATH` instead.",
    )
    sa_token_path: Path = Field(
        default=Path("/var/run/secrets/kubernetes.io/serviceaccount/token"),
        description="The token file that `FISSION_ROUTER_AUTH=token-file` sends.",
    )
    allow_insecure_fission: bool = Field(
        default=False, description="Run on Fission before 1.24, where a function or build can read Secrets."
    )

    def core_settings(self) -> Settings:
        return Settings(
            kubeconfig=self.kubeconfig,
            system_namespace=self.fission_system_namespace,
            router_url=self.fission_router_url or f"http://router.{self.fission_system_namespace}.svc.cluster.local",
            router_internal_url=self.fission_router_internal_url,
            storage_url=self.fission_storagesvc_url,
            router_token_path=str(self.sa_token_path) if self.fission_router_auth == "token-file" else None,
        )


def read_settings() -> ConsoleSettings:
    """Read the environment. Raises InvalidInput, which names the variables at fault and never their values."""
    try:
        settings = ConsoleSettings()
    except ValidationError as error:
        problems = (f"{str(p['loc'][0]).upper()}: {problem_text(p).rstrip('.')}." for p in error.errors())
        raise InvalidInput(" ".join(problems)) from None
    settings.require_sign_in_method()
    return settings
