"""The routes for time, watch and queue triggers."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query

from console_api.shared.schemas import PathName
from console_api.triggers import schemas
from console_api.triggers.dependencies import (
    QueueEditorDep,
    QueueTriggersDep,
    TimeEditorDep,
    TimeTriggersDep,
    WatchEditorDep,
    WatchTriggersDep,
)
from console_api.triggers.fission_triggers import NEXT_RUNS
from pulumi_fission.core.cron import parse

router = APIRouter(tags=["triggers"])


@router.get("/cron/preview")
async def preview_cron(
    cron: Annotated[str, Query(max_length=256)], count: Annotated[int, Query(ge=1, le=50)] = NEXT_RUNS
) -> schemas.CronPreview:
    """When a schedule would run, or why Fission's timer would not take it."""
    try:
        schedule = parse(schemas.runnable_schedule(cron.strip()))
    except ValueError as error:
        return schemas.CronPreview(valid=False, next_runs=[], cause=str(error))
    next_runs = schedule.next_runs(datetime.now(UTC), count)
    return schemas.CronPreview(
        valid=True, words=schedule.in_words(), warnings=schedule.pitfalls(), next_runs=next_runs, cause=None
    )


@router.get("/timetriggers")
async def list_time_triggers(triggers: TimeTriggersDep) -> list[schemas.TimeTrigger]:
    return await triggers.list()


@router.post("/timetriggers", status_code=201)
async def create_time_trigger(triggers: TimeTriggersDep, request: schemas.NewTimeTrigger) -> schemas.TimeTrigger:
    """Call a function on a schedule."""
    return await triggers.create(request)


@router.get("/timetriggers/{name}")
async def get_time_trigger(triggers: TimeTriggersDep, name: PathName) -> schemas.TimeTrigger:
    return await triggers.get(name)


@router.put("/timetriggers/{name}")
async def update_time_trigger(
    triggers: TimeEditorDep, name: PathName, request: schemas.TimeTriggerChange
) -> schemas.TimeTrigger:
    """Fields that are left out stay as they are. `paused` pauses or resumes it."""
    return await triggers.update(name, request)


@router.delete("/timetriggers/{name}")
async def delete_time_trigger(triggers: TimeEditorDep, name: PathName) -> schemas.TriggerDeleted:
    await triggers.delete(name)
    return schemas.TriggerDeleted(name=name)


@router.get("/kwtriggers")
async def list_watch_triggers(triggers: WatchTriggersDep) -> list[schemas.WatchTrigger]:
    return await triggers.list()


@router.post("/kwtriggers", status_code=201)
async def create_watch_trigger(triggers: WatchTriggersDep, request: schemas.NewWatchTrigger) -> schemas.WatchTrigger:
    """Call a function when objects in the tenant's namespace change. Fission ignores the label selector."""
    return await triggers.create(request)


@router.get("/kwtriggers/{name}")
async def get_watch_trigger(triggers: WatchTriggersDep, name: PathName) -> schemas.WatchTrigger:
    return await triggers.get(name)


@router.put("/kwtriggers/{name}")
async def update_watch_trigger(
    triggers: WatchEditorDep, name: PathName, request: schemas.WatchTriggerChange
) -> schemas.WatchTrigger:
    """Fields that are left out stay as they are."""
    return await triggers.update(name, request)


@router.delete("/kwtriggers/{name}")
async def delete_watch_trigger(triggers: WatchEditorDep, name: PathName) -> schemas.TriggerDeleted:
    await triggers.delete(name)
    return schemas.TriggerDeleted(name=name)


@router.get("/mqtriggers")
async def list_queue_triggers(triggers: QueueTriggersDep) -> list[schemas.QueueTrigger]:
    return await triggers.list()


@router.post("/mqtriggers", status_code=201)
async def create_queue_trigger(triggers: QueueTriggersDep, request: schemas.NewQueueTrigger) -> schemas.QueueTrigger:
    """Call a function with each message of an SQS queue. A message is deleted only after a 2xx."""
    return await triggers.create(request)


@router.get("/mqtriggers/{name}")
async def get_queue_trigger(triggers: QueueTriggersDep, name: PathName) -> schemas.QueueTrigger:
    return await triggers.get(name)


@router.put("/mqtriggers/{name}")
async def update_queue_trigger(
    triggers: QueueEditorDep, name: PathName, request: schemas.QueueTriggerChange
) -> schemas.QueueTrigger:
    """Fields that are left out stay as they are."""
    return await triggers.update(name, request)


@router.delete("/mqtriggers/{name}")
async def delete_queue_trigger(triggers: QueueEditorDep, name: PathName) -> schemas.TriggerDeleted:
    await triggers.delete(name)
    return schemas.TriggerDeleted(name=name)


@router.get("/mqtriggers/{name}/logs")
async def get_queue_trigger_logs(triggers: QueueTriggersDep, name: PathName) -> schemas.ConsumerLog:
    """The consumer's latest lines, which say why it is failing."""
    return await triggers.log(name)
