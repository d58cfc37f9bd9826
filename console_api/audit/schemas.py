"""The audit route's response bodies."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field


class AuditEntry(BaseModel):
    """One change that somebody made."""

    id: int
    at: datetime
    actor: str
    action: str = Field(description="`<kind>.<verb>`, such as `function.update` or `timetrigger.delete`.")
    target: str = Field(description="The name of what was changed.")
    function_name: str | None = Field(description="The function that was changed, or whose trigger was.")
    detail: dict[str, Any] = Field(description="If the request failed, `outcome` is `undone` or `unknown`.")
    request_id: str | None
    hash: str


class AuditPage(BaseModel):
    """One page of a tenant's audit log."""

    entries: list[AuditEntry] = Field(description="The newest first.")
    next_before: int | None = Field(description="Pass it as `before` for the next page; null on the last.")
