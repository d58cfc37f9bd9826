"""Starts the job that reconciles tenants' namespaces, and hands the signed-in tenant to routes."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Annotated, Generic, TypeVar, cast

from fastapi import Depends, Header, Request
from fastapi.security import HTTPBearer

from console_api.shared.dependencies import AppScoped
from console_api.shared.tasks import background_tasks, run_periodically
from console_api.tenants.service import TenantService
from console_api.tenants.settings import TenantSettings
from console_api.tenants.tenant import Tenant
from pulumi_fission.core.fission import Fission

T = TypeVar("T")

# Tenants are not served from a `helm upgrade` of Fission until the console has noticed it.
_UPGRADE_CHECK = timedelta(seconds=3)

_BEARER = HTTPBearer(auto_error=False, description="Send `X-Auth-Env: dev` or `test` with a token that is not prod's.")
_WorkspaceHeader = Annotated[
    str | None, Header(alias="X-Workspace", description="A team's name or namespace. Left out, the personal workspace.")
]


@asynccontextmanager
async def start_tenants(settings: TenantSettings, fission: Fission) -> AsyncIterator[TenantService]:
    tenants, interval = TenantService(fission, settings), settings.tenant_reconcile_interval
    async with background_tasks(
        run_periodically(interval, tenants.provisioner.reconcile, "Reconciling tenants"),
        run_periodically(
            _UPGRADE_CHECK, tenants.provisioner.follow_upgrades, "Listing tenants in Fission's Deployments"
        ),
    ):
        yield tenants


async def current_tenant(
    request: Request, _documented: Annotated[object, Depends(_BEARER)], _workspace: _WorkspaceHeader = None
) -> Tenant:
    """Return the tenant that SignInMiddleware found.

    The last two parameters only put their headers in the OpenAPI document.
    """
    return cast(Tenant, request.state.tenant)


CurrentTenant = Annotated[Tenant, Depends(current_tenant)]


class TenantScoped(Generic[T]):
    """A FastAPI dependency that builds a service for the request's tenant.

    A feature's `start_*` function sets `factory`, and routes receive the service as `Annotated[T, Depends(holder)]`.
    """

    def __init__(self) -> None:
        self.factory = AppScoped[Callable[[Tenant], T]]()

    async def __call__(self, request: Request, tenant: CurrentTenant) -> T:
        return self.factory.get(request.app)(tenant)
