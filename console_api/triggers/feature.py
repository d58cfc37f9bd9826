"""The routes of time, queue and watch triggers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from console_api.feature import Feature
from console_api.models import PathName
from console_api.services import Services
from console_api.triggers import models
from console_api.triggers.fission_triggers import NEXT_RUNS, TimeTriggers, WatchTriggers
from console_api.triggers.queue_triggers import QueueTriggers
from console_api.triggers.settings import TriggerSettings
from pulumi_fission.core.cron import parse

Timers = Annotated[TimeTriggers, Depends()]
Queues = Annotated[QueueTriggers, Depends()]
Watches = Annotated[WatchTriggers, Depends()]

router = APIRouter(tags=["triggers"])


@router.get("/cron/preview")
async def preview_cron(
    cron: Annotated[str, Query(max_length=256)], count: Annotated[int, Query(ge=1, le=50)] = NEXT_RUNS
) -> models.CronPreview:
    """When a schedule would run, or why Fission's timer would not take it."""
    try:
        schedule = parse(models.runnable_schedule(cron.strip()))
    except ValueError as error:
        return models.CronPreview(valid=False, next_runs=[], cause=str(error))
    return models.CronPreview(valid=True, next_runs=schedule.next_runs(datetime.now(UTC), count), cause=None)


@router.get("/timetriggers")
async def list_time_triggers(triggers: Timers) -> list[models.TimeTrigger]:
    return await triggers.list()


@router.post("/timetriggers", status_code=201)
async def create_time_trigger(triggers: Timers, request: models.NewTimeTrigger) -> models.TimeTrigger:
    """Call a function on a schedule."""
    return await triggers.create(request)


@router.get("/timetriggers/{name}")
async def get_time_trigger(triggers: Timers, name: PathName) -> models.TimeTrigger:
    return await triggers.get(name)


@router.put("/timetriggers/{name}")
async def update_time_trigger(
    triggers: Timers, name: PathName, request: models.TimeTriggerChange
) -> models.TimeTrigger:
    """Fields that are left out stay as they are."""
    return await triggers.update(name, request)


@router.delete("/timetriggers/{name}")
async def delete_time_trigger(triggers: Timers, name: PathName) -> models.TriggerDeleted:
    await triggers.delete(name)
    return models.TriggerDeleted(name=name)


@router.get("/kwtriggers")
async def list_watch_triggers(triggers: Watches) -> list[models.WatchTrigger]:
    return await triggers.list()


@router.post("/kwtriggers", status_code=201)
async def create_watch_trigger(triggers: Watches, request: models.NewWatchTrigger) -> models.WatchTrigger:
    """Call a function when objects in the tenant's namespace change. Fission ignores the label selector."""
    return await triggers.create(request)


@router.get("/kwtriggers/{name}")
async def get_watch_trigger(triggers: Watches, name: PathName) -> models.WatchTrigger:
    return await triggers.get(name)


@router.put("/kwtriggers/{name}")
async def update_watch_trigger(
    triggers: Watches, name: PathName, request: models.WatchTriggerChange
) -> models.WatchTrigger:
    """Fields that are left out stay as they are."""
    return await triggers.update(name, request)


@router.delete("/kwtriggers/{name}")
async def delete_watch_trigger(triggers: Watches, name: PathName) -> models.TriggerDeleted:
    await triggers.delete(name)
    return models.TriggerDeleted(name=name)


@router.get("/mqtriggers")
async def list_queue_triggers(triggers: Queues) -> list[models.QueueTrigger]:
    return await triggers.list()


@router.post("/mqtriggers", status_code=201)
async def create_queue_trigger(triggers: Queues, request: models.NewQueueTrigger) -> models.QueueTrigger:
    """Call a function with each message of an SQS queue. A message is deleted only after a 2xx."""
    return await triggers.create(request)


@router.get("/mqtriggers/{name}")
async def get_queue_trigger(triggers: Queues, name: PathName) -> models.QueueTrigger:
    return await triggers.get(name)


@router.put("/mqtriggers/{name}")
async def update_queue_trigger(
    triggers: Queues, name: PathName, request: models.QueueTriggerChange
) -> models.QueueTrigger:
    """Fields that are left out stay as they are."""
    return await triggers.update(name, request)


@router.delete("/mqtriggers/{name}")
async def delete_queue_trigger(triggers: Queues, name: PathName) -> models.TriggerDeleted:
    await triggers.delete(name)
    return models.TriggerDeleted(name=name)


@router.get("/mqtriggers/{name}/logs")
async def get_queue_trigger_logs(triggers: Queues, name: PathName) -> models.ConsumerLog:
    """The consumer's latest lines, which say why a queue cannot be read."""
    return await triggers.log(name)


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    services.provide(TriggerSettings())
    yield


feature = Feature(api=router, lifespan=lifespan)
