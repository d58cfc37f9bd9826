"""The usage routes, and the jobs behind them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import Annotated

import httpx
from fastapi import APIRouter, Depends, Query

from console_api.database import Database
from console_api.database.feature import SharedDatabase
from console_api.durations import parse_duration
from console_api.feature import Feature, every, running
from console_api.models import NAME_PATTERN
from console_api.services import Services
from console_api.tenants import CurrentTenant
from console_api.usage import retention
from console_api.usage.models import Call, Usage
from console_api.usage.recorder import UsageRecorder
from console_api.usage.report import Selection, recent_calls, report, usual_step
from console_api.usage.router_calls import RouterCalls, forget_router_calls
from console_api.usage.router_metrics import RouterMetrics
from console_api.usage.rows import TriggerType
from console_api.usage.settings import UsageSettings
from pulumi_fission.core.errors import InvalidInput

_LONGEST_WINDOW = timedelta(days=366)
_MOST_STEPS = 500
_SCRAPE_TIMEOUT_S = 5

router = APIRouter(prefix="/usage", tags=["usage"])


async def _selection(
    tenant: CurrentTenant,
    function: Annotated[str | None, Query(pattern=NAME_PATTERN, max_length=253)] = None,
    trigger_type: TriggerType | None = None,
) -> Selection:
    return Selection(tenant.namespace, function, trigger_type)


async def _window(window: Annotated[str, Query(description="How far back, such as 1h or 7d.")] = "24h") -> timedelta:
    return _duration("window", window)


Selected = Annotated[Selection, Depends(_selection)]
Window = Annotated[timedelta, Depends(_window)]


@router.get("")
async def get_usage(
    database: SharedDatabase,
    selection: Selected,
    window: Window,
    step: Annotated[str | None, Query(description="Such as 5m. By default the window has up to 60 steps.")] = None,
) -> Usage:
    """Calls, errors and latency over time, in all and by function. `trigger_type=cron` gives schedules' figures."""
    step_s = max(round(_duration("step", step).total_seconds()), 1) if step else usual_step(window)
    if window.total_seconds() / step_s > _MOST_STEPS:
        raise InvalidInput(f"step: the window would have over {_MOST_STEPS} steps. Use a longer step.")
    end = datetime.now(UTC)
    return await database.read_for(
        selection.namespace, lambda connection: report(connection, selection, end - window, end, step_s)
    )


@router.get("/calls")
async def list_calls(
    database: SharedDatabase, selection: Selected, window: Window, limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> list[Call]:
    """The latest calls, the newest first."""
    since = datetime.now(UTC) - window
    return await database.read_for(
        selection.namespace, lambda connection: recent_calls(connection, selection, since, limit)
    )


def _duration(name: str, text: str) -> timedelta:
    try:
        duration = parse_duration(text)
    except ValueError as error:
        raise InvalidInput(f"{name}: {error}.") from None
    if duration > _LONGEST_WINDOW:
        raise InvalidInput(f"{name}: at most {_LONGEST_WINDOW.days}d.")
    return duration


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    settings, database, cluster = UsageSettings(), services.get(Database), services.fission.cluster
    recorder = services.provide(UsageRecorder(database, settings))
    async with recorder.running(), httpx.AsyncClient(timeout=_SCRAPE_TIMEOUT_S, trust_env=False) as http:
        if settings.router_metrics_enabled:
            system_namespace, interval = services.settings.fission_system_namespace, settings.router_metrics_interval
            routers = RouterMetrics(http, cluster, system_namespace, settings.fission_router_metrics_url)
            counting = every(interval, RouterCalls(database, cluster, routers, interval).count, "Counting router calls")
        else:
            counting = every(retention.EVERY, lambda: database.run(forget_router_calls), "Forgetting router counts")
        pruning = every(retention.EVERY, lambda: retention.prune(database, settings.usage_retention), "Pruning usage")
        async with running(counting, pruning):
            yield


feature = Feature(api=router, lifespan=lifespan)
