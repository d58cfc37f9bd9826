"""Starts the audit log, and hands it to routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI

from console_api.audit.service import AuditLog
from console_api.database import Database
from console_api.shared.dependencies import AppScoped

_AUDIT_LOG = AppScoped[AuditLog]()
AuditLogDep = Annotated[AuditLog, Depends(_AUDIT_LOG)]


@asynccontextmanager
async def start_audit(app: FastAPI, database: Database) -> AsyncIterator[AuditLog]:
    audit = _AUDIT_LOG.set(app, AuditLog(database))
    async with audit.running():
        yield audit
