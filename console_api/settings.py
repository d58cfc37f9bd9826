"""The console's settings. Each is read from the environment variable of its name in upper case."""

import ipaddress
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from console_api.durations import Duration, RateLimit


def _split_commas(value: object) -> object:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _check_http_url(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in {"http", "https"} or not parts.hostname:
        raise ValueError("must be an address that starts with http:// or https://")
    return value.strip().rstrip("/")


def _check_cidrs(cidrs: tuple[str, ...]) -> tuple[str, ...]:
    return () if cidrs == ("none",) else tuple(str(ipaddress.ip_network(cidr)) for cidr in cidrs)


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]
HttpUrl = Annotated[str, AfterValidator(_check_http_url)]
Quantity = Annotated[str, Field(pattern=r"^[0-9]+(\.[0-9]+)?(m|k|[KMGT]i|[MGT])?$")]


def _spelled(default: str, *, description: str) -> Any:
    """A default that is written as an operator would write it, and parsed alike."""
    return Field(default=default, description=description)


class EnvSettings(BaseSettings):
    """Base of every settings class."""

    model_config = SettingsConfigDict(frozen=True, env_ignore_empty=True, hide_input_in_errors=True)


class SignInSettings(EnvSettings):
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
    sign_in_cache_ttl: Duration = _spelled(
        "5m", description="How long an accepted token is remembered. A JWT never outlives its expiry."
    )
    sign_in_failure_limit: RateLimit = _spelled(
        "30/1m", description="Refused tokens for each client address, on each replica; or `off`."
    )


class TenantSettings(EnvSettings):
    tenant_cpu_request: Quantity = Field(default="1", description="A tenant's quota of requested CPU.")
    tenant_cpu_limit: Quantity = Field(default="12", description="A tenant's quota of CPU limits.")
    tenant_memory_request: Quantity = Field(default="2Gi", description="A tenant's quota of requested memory.")
    tenant_memory_limit: Quantity = Field(default="6Gi", description="A tenant's quota of memory limits.")
    tenant_max_pods: int = Field(default=30, ge=1, description="A tenant's quota of pods.")
    tenant_max_functions: int = Field(default=20, ge=1, description="A tenant's quota of functions.")
    function_cpu_limit: Quantity = Field(default="400m", description="A function's CPU, in a new Environment.")
    function_memory_limit: Quantity = Field(default="192Mi", description="A function's memory, in a new Environment.")
    builder_cpu_limit: Quantity = Field(default="1", description="A new builder's CPU.")
    builder_memory_limit: Quantity = Field(default="640Mi", description="A new builder's memory.")
    tenant_blocked_cidrs: Annotated[CommaList, AfterValidator(_check_cidrs)] = _spelled(
        "169.254.0.0/16,fe80::/10",
        description="Address ranges, separated by commas, that a tenant's pods may not reach; or `none`.",
    )
    tenant_ready_timeout: Duration = _spelled(
        "1m", description="How long a first request waits for Fission to take on the new namespace."
    )
    tenant_batch_window: Duration = _spelled(
        "3s", description="In static tenancy, how long new namespaces are gathered for one restart of Fission."
    )
    tenant_reconcile_interval: Duration = _spelled(
        "2m", description="How often tenants' namespaces are checked against Fission's list of namespaces."
    )


class ConsoleSettings(SignInSettings, TenantSettings):
    host: str = Field(default="0.0.0.0", description="The address to listen on.")
    port: int = Field(default=8090, ge=0, le=65535, description="The port to listen on.")
    console_url: HttpUrl | None = Field(
        default=None,
        description="The address at which users and pods reach the console. Unset, URLs follow the request's Host.",
    )
    allowed_hosts: CommaList = Field(
        default=(),
        description="Host names, with or without port, separated by commas. When set, another Host or Origin gets 403.",
    )
    forwarded_allow_ips: str = Field(
        default="127.0.0.1",
        description="Addresses or ranges of the proxies whose `X-Forwarded-*` headers are believed.",
    )
    shutdown_timeout: Duration = _spelled("25s", description="How long running requests get after SIGTERM.")
    console_service_account: str = Field(
        default="fission-console/fission-console",
        pattern=r"^[a-z0-9-]+/[a-z0-9.-]+$",
        description="`namespace/name` of the console's ServiceAccount, for API servers that cannot tell (before 1.28).",
    )
    kubeconfig: str | None = Field(default=None, description="A kubeconfig file. Unset, the pod's own credentials.")
    fission_system_namespace: str = Field(default="fission", description="The namespace that Fission is installed in.")
    fission_router_url: HttpUrl = Field(
        default="http://router.fission.svc.cluster.local", description="The router's public listener."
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
    fission_invoke_timeout: Duration = _spelled(
        "20s", description="The time allowed to functions that have no timeout of their own."
    )
    allow_insecure_fission: bool = Field(
        default=False, description="Run on Fission before 1.24, where a function or build can read Secrets."
    )
    reaper_interval: Duration = _spelled("5m", description="How often expired functions and leftovers are removed.")
    sweep_grace: Duration = _spelled(
        "2m", description="How long an unfinished change may show no sign of life before it is swept away."
    )
    build_timeout: Duration = _spelled(
        "10m", description="How long a create or update may take, with its build and its checks."
    )
    api_rate_limit: RateLimit = _spelled(
        "3000/1m", description="API requests for each tenant, on each replica; or `off`."
    )
    gateway_rate_limit: RateLimit = _spelled(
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
