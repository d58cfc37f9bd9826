"""Starts the usage recorder and its background jobs, and reads the query parameters that the routes share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial
from typing import Annotated

import httpx
from fastapi import Depends, Query

from console_api.database import Database
from console_api.shared.dependencies import FissionDep
from console_api.shared.schemas import FunctionFilter
from console_api.shared.tasks import background_tasks, run_periodically
from console_api.tenants import CurrentTenant
from console_api.usage.lifetimes import creation_times
from console_api.usage.recorder import UsageRecorder
from console_api.usage.retention import PRUNE_INTERVAL, prune
from console_api.usage.router_calls import RouterCallCounter, forget_router_calls
from console_api.usage.router_metrics import RouterScraper
from console_api.usage.rows import TriggerType
from console_api.usage.service import Selection, parse_period
from console_api.usage.settings import UsageSettings
from console_api.usage.trigger_history import KINDS
from pulumi_fission.core.cluster import Cluster

_SCRAPE_TIMEOUT_S = 5
_WATCH_AGAIN_AFTER = timedelta(minutes=1)


@asynccontextmanager
async def start_usage(settings: UsageSettings, database: Database, cluster: Cluster) -> AsyncIterator[UsageRecorder]:
    recorder = UsageRecorder(database, settings)
    async with recorder.running(), httpx.AsyncClient(timeout=_SCRAPE_TIMEOUT_S, trust_env=False) as http:
        if settings.router_metrics_enabled:
            interval, urls = settings.router_metrics_interval, settings.fission_router_metrics_url
            scraper = RouterScraper(http, cluster, settings.fission_system_namespace, urls)
            counter = RouterCallCounter(database, cluster, scraper, interval)
            jobs = [run_periodically(interval, counter.count, "Counting router calls")]
            for api in KINDS:
                follow = partial(counter.triggers.follow, api)
                jobs.append(run_periodically(_WATCH_AGAIN_AFTER, follow, f"Watching {api.kind}s"))
        else:
            forget = partial(database.run, forget_router_calls)
            jobs = [run_periodically(PRUNE_INTERVAL, forget, "Forgetting router counts")]
        pruning = run_periodically(PRUNE_INTERVAL, partial(prune, database, settings.usage_retention), "Pruning usage")
        async with background_tasks(*jobs, pruning):
            yield recorder


async def _selection(
    tenant: CurrentTenant, fission: FissionDep, function: FunctionFilter = None, trigger_type: TriggerType | None = None
) -> Selection:
    created = await creation_times(fission.cluster, tenant.namespace, function)
    return Selection(tenant.namespace, function, trigger_type, created)


async def _window(window: Annotated[str, Query(description="How far back, such as 1h or 7d.")] = "24h") -> timedelta:
    return parse_period("window", window)


SelectionDep = Annotated[Selection, Depends(_selection)]
WindowDep = Annotated[timedelta, Depends(_window)]
