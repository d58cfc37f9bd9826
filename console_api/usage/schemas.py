"""The usage routes' response bodies."""

from datetime import datetime

from pydantic import BaseModel, Field


class UsageTotals(BaseModel):
    """Figures for a whole window.

    Percentiles are exact below 100 ms, have two significant digits above, and are null without calls.
    """

    calls: int
    errors: int = Field(description="Calls that ended with a status of 400 or more.")
    p50_ms: int | None
    p95_ms: int | None
    p99_ms: int | None
    last_call_at: datetime | None


class UsageSeries(BaseModel):
    """Figures over time. Each list has one value for each of the report's `times`."""

    calls: list[int]
    errors: list[int]
    p50_ms: list[int | None]
    p95_ms: list[int | None]
    p99_ms: list[int | None]


class FunctionUsage(BaseModel):
    """One function's part of a usage report."""

    name: str
    deleted: bool | None = Field(default=None, description="Null while the cluster cannot be asked.")
    totals: UsageTotals
    series: UsageSeries


class Usage(BaseModel):
    """A tenant's calls, errors and latency in a window of time."""

    start: datetime
    end: datetime
    step_seconds: int
    times: list[datetime] = Field(description="When each step begins. The window may cut the first and the last.")
    totals: UsageTotals
    series: UsageSeries
    functions: list[FunctionUsage] = Field(description="Those that were called in the window, the busiest first.")
    replaced_functions: list[FunctionUsage] = Field(
        default=[], description="Deleted functions whose name another now has. Their calls are in the totals too."
    )
    sources: dict[str, int] = Field(default={}, description="The calls of each `trigger_type`.")


class Call(BaseModel):
    """One recorded call of a function."""

    function_name: str
    trigger_type: str | None = Field(description="http, cron, console or event.")
    route: str | None
    http_method: str | None
    started_at: datetime
    duration_ms: int | None
    status_code: int | None
    cold_start: bool | None
    request_bytes: int | None
    response_bytes: int | None
    error_msg: str | None
    recorded_by: str | None = Field(description="`router`: time and duration are those of a reading, not of this call.")
