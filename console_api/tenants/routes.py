"""The routes that describe the tenant's namespace."""

from fastapi import APIRouter

from console_api.shared.dependencies import FissionDep
from console_api.tenants.dependencies import CurrentTenant
from console_api.tenants.schemas import NamespaceDebug, NamespaceStatus
from console_api.tenants.status import read_namespace_status
from console_api.tenants.storage import StorageQuotaDep
from pulumi_fission.core.cluster.apis import NAMESPACE

router = APIRouter(prefix="/ns", tags=["tenant"])


@router.get("/status")
async def get_namespace_status(tenant: CurrentTenant, fission: FissionDep, storage: StorageQuotaDep) -> NamespaceStatus:
    """Whether the tenant's namespace exists, how many functions it has, and how much of its quota is used."""
    return await read_namespace_status(fission.cluster, tenant.namespace, storage)


@router.get("/debug")
async def get_namespace_debug(tenant: CurrentTenant, fission: FissionDep) -> NamespaceDebug:
    """Who is signed in, and the labels of their namespace."""
    namespace = await fission.cluster.get(NAMESPACE, None, tenant.namespace)
    return NamespaceDebug(
        namespace=tenant.namespace, user=tenant.email or tenant.subject, labels=namespace["metadata"]["labels"]
    )
