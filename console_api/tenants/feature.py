"""The `ns` routes, and the job that keeps tenants whole."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter
from pydantic import BaseModel, Field

from console_api.feature import Feature, every, running
from console_api.services import Services, SharedServices
from console_api.tenants.furniture import FUNCTION_COUNT, QUOTA_NAME, RESOURCE_QUOTA
from console_api.tenants.registry import Tenants
from console_api.tenants.tenant import CurrentTenant
from pulumi_fission.core.cluster.apis import FUNCTION, NAMESPACE

router = APIRouter(prefix="/ns", tags=["tenant"])


class QuotaUse(BaseModel):
    resource: str = Field(description="`functions`, `pods`, `requests.cpu`, `limits.memory` and so on.")
    used: str = Field(description="A Kubernetes quantity, such as `3`, `250m` or `512Mi`.")
    hard: str


class NamespaceStatus(BaseModel):
    namespace: str
    exists: bool
    functions: int
    quota: list[QuotaUse]


class NamespaceDebug(BaseModel):
    namespace: str
    user: str
    labels: dict[str, str]


@router.get("/status")
async def get_namespace_status(tenant: CurrentTenant, services: SharedServices) -> NamespaceStatus:
    """Whether the tenant's namespace exists, how many functions it has, and how much of its quota is used."""
    cluster, namespace = services.fission.cluster, tenant.namespace
    if not await cluster.find(NAMESPACE, None, namespace):
        return NamespaceStatus(namespace=namespace, exists=False, functions=0, quota=[])
    functions = len(await cluster.list(FUNCTION, namespace, metadata_only=True))
    quota = await cluster.find(RESOURCE_QUOTA, namespace, QUOTA_NAME) or {}
    used = quota.get("status", {}).get("used", {}) | {FUNCTION_COUNT: str(functions)}
    uses = [
        QuotaUse(resource="functions" if name == FUNCTION_COUNT else name, used=used.get(name, "0"), hard=hard)
        for name, hard in quota.get("spec", {}).get("hard", {}).items()
    ]
    return NamespaceStatus(namespace=namespace, exists=True, functions=functions, quota=uses)


@router.get("/debug")
async def get_namespace_debug(tenant: CurrentTenant, services: SharedServices) -> NamespaceDebug:
    """Who is signed in, and the labels of their namespace."""
    namespace = await services.fission.cluster.get(NAMESPACE, None, tenant.namespace)
    return NamespaceDebug(namespace=tenant.namespace, user=tenant.user, labels=namespace["metadata"]["labels"])


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    tenants = services.provide(Tenants(services.fission, services.settings))
    interval = services.settings.tenant_reconcile_interval
    async with running(every(interval, tenants.provisioner.reconcile, "Reconciling tenants")):
        yield


feature = Feature(api=router, lifespan=lifespan)
