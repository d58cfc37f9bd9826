"""The shape in which a package plugs into the console."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from fastapi import APIRouter
from starlette.types import ASGIApp

from console_api.services import Services
from pulumi_fission.core.errors import FissionError

API_PREFIX = "/console/api"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Feature:
    api: APIRouter | None = None
    """Served under /console/api, to signed-in tenants only."""
    root: APIRouter | None = None
    """Served as it is, to anybody."""
    lifespan: Callable[[Services], AbstractAsyncContextManager[object]] | None = None
    """Entered in the order of `app.FEATURES`, and left in reverse once the last request has ended."""
    middleware: Callable[[ASGIApp], ASGIApp] | None = None
    """Wraps every request, the gateways' included, so it must be cheap."""


@asynccontextmanager
async def running(*jobs: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run background jobs for the length of the block."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def every(interval: timedelta, job: Callable[[], Awaitable[object]], what: str) -> None:
    """Run a job now and after each interval. A failure is logged, and the next round tries again."""
    while True:
        try:
            await job()
        except FissionError as error:
            log.warning("%s failed: %s", what, error)
        except Exception:
            log.exception("%s failed", what)
        await asyncio.sleep(interval.total_seconds())
