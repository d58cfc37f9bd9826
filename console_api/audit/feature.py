"""The audit log, as its tenant reads it."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy import select

from console_api.audit.log import AuditLog
from console_api.database import Database
from console_api.database.feature import SharedDatabase
from console_api.database.tables import audit_log
from console_api.feature import Feature
from console_api.models import NAME_PATTERN
from console_api.services import Services
from console_api.tenants import CurrentTenant

router = APIRouter(tags=["audit"])


class AuditEntry(BaseModel):
    id: int
    at: datetime
    actor: str
    action: str = Field(description="`<kind>.<verb>`, such as `function.update` or `timetrigger.delete`.")
    target: str = Field(description="The name of what was changed.")
    function_name: str | None = Field(description="The function that was changed, or whose trigger was.")
    detail: dict[str, Any]
    request_id: str | None
    hash: str


class AuditPage(BaseModel):
    entries: list[AuditEntry] = Field(description="The newest first.")
    next_before: int | None = Field(description="Pass it as `before` for the next page; null on the last.")


@router.get("/audit")
async def list_audit_entries(
    tenant: CurrentTenant,
    database: SharedDatabase,
    function: Annotated[str | None, Query(pattern=NAME_PATTERN, max_length=253)] = None,
    before: Annotated[int | None, Query(ge=1, le=2**53)] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> AuditPage:
    """Who changed what."""
    query = select(audit_log).where(audit_log.c.namespace == tenant.namespace)
    if function:
        query = query.where(audit_log.c.function_name == function)
    if before:
        query = query.where(audit_log.c.id < before)
    query = query.order_by(audit_log.c.id.desc()).limit(limit + 1)
    rows = await database.read_for(tenant.namespace, lambda connection: connection.execute(query).mappings().all())
    entries = [AuditEntry.model_validate({**row, "detail": json.loads(row["detail"])}) for row in rows[:limit]]
    return AuditPage(entries=entries, next_before=entries[-1].id if len(rows) > limit else None)


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    async with services.provide(AuditLog(services.get(Database))).running():
        yield


feature = Feature(api=router, lifespan=lifespan)
