"""The route through which a tenant reads its audit log."""

from typing import Annotated

from fastapi import APIRouter, Query

from console_api.audit.dependencies import AuditLogDep
from console_api.audit.schemas import AuditPage
from console_api.shared.schemas import FunctionFilter
from console_api.tenants import CurrentTenant

router = APIRouter(tags=["audit"])


@router.get("/audit")
async def list_audit_entries(
    tenant: CurrentTenant,
    audit: AuditLogDep,
    function: FunctionFilter = None,
    before: Annotated[int | None, Query(ge=1, le=2**53)] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> AuditPage:
    """Who changed what."""
    return await audit.read_page(tenant.namespace, function, before, limit)
