"""The routes that report on a tenant's calls."""

from typing import Annotated

from fastapi import APIRouter, Query

from console_api.database.dependencies import DatabaseDep
from console_api.usage.dependencies import SelectionDep, WindowDep
from console_api.usage.schemas import Call, Usage
from console_api.usage.service import read_calls, read_usage

router = APIRouter(prefix="/usage", tags=["usage"])


@router.get("")
async def get_usage(
    database: DatabaseDep,
    selection: SelectionDep,
    window: WindowDep,
    step: Annotated[str | None, Query(description="Such as 5m. By default the window has up to 60 steps.")] = None,
) -> Usage:
    """Calls, errors and latency over time, in all and by function. `trigger_type=cron` gives schedules' figures."""
    return await read_usage(database, selection, window, step)


@router.get("/calls")
async def list_calls(
    database: DatabaseDep, selection: SelectionDep, window: WindowDep, limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> list[Call]:
    """The latest calls, the newest first."""
    return await read_calls(database, selection, window, limit)
