"""Settings of tenants' namespaces."""

import ipaddress
from typing import Annotated

from pydantic import AfterValidator, Field

from console_api.shared.quantities import parse_bytes
from console_api.shared.settings import (
    CommaList,
    CommonSettings,
    Duration,
    EnvSettings,
    Quantity,
    RateLimit,
    text_default,
)


def _check_cidrs(cidrs: tuple[str, ...]) -> tuple[str, ...]:
    return () if cidrs == ("none",) else tuple(str(ipaddress.ip_network(cidr)) for cidr in cidrs)


def _check_bytes(quantity: str) -> str:
    parse_bytes(quantity)
    return quantity


class StorageSettings(EnvSettings):
    """The one quota that the console enforces itself on every deploy."""

    tenant_max_storage: Annotated[str, AfterValidator(_check_bytes)] = Field(
        default="1Gi",
        description="A tenant's quota of stored code: sources, built code and kept revisions.",
    )


class TenantSettings(CommonSettings, StorageSettings):
    """Each tenant's quota and rate limit, and how its namespace is provisioned."""

    tenant_cpu_request: Quantity = Field(default="1", description="A tenant's quota of requested CPU.")
    tenant_cpu_limit: Quantity = Field(default="12", description="A tenant's quota of CPU limits.")
    tenant_memory_request: Quantity = Field(default="2Gi", description="A tenant's quota of requested memory.")
    tenant_memory_limit: Quantity = Field(default="9Gi", description="A tenant's quota of memory limits.")
    tenant_max_pods: int = Field(default=30, ge=1, description="A tenant's quota of pods.")
    tenant_max_functions: int = Field(default=20, ge=1, description="A tenant's quota of functions.")
    tenant_blocked_cidrs: Annotated[CommaList, AfterValidator(_check_cidrs)] = text_default(
        "169.254.0.0/16,fe80::/10",
        description="Address ranges, separated by commas, that a tenant's pods may not reach; or `none`.",
    )
    tenant_ready_timeout: Duration = text_default(
        "1m", description="How long a first request waits for Fission to take on the new namespace."
    )
    tenant_batch_window: Duration = text_default(
        "3s", description="In static tenancy, how long new namespaces are gathered for one restart of Fission."
    )
    tenant_reconcile_interval: Duration = text_default(
        "2m", description="How often tenants' namespaces are checked against Fission's list of namespaces."
    )
    api_rate_limit: RateLimit = text_default(
        "3000/1m", description="API requests for each tenant, on each replica; or `off`."
    )
    console_service_account: str = Field(
        default="fission-console/fission-console",
        pattern=r"^[a-z0-9-]+/[a-z0-9.-]+$",
        description="`namespace/name` of the console's ServiceAccount, for API servers that cannot tell (before 1.28).",
    )
