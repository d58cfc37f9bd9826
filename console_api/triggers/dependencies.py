"""Hands routes the signed-in tenant's service for time, watch or queue triggers."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, FastAPI, Header

from console_api.audit.service import AuditLog
from console_api.gateway.tokens import GatewayTokens
from console_api.tenants.dependencies import TenantScoped
from console_api.triggers.fission_triggers import TimeTriggers, WatchTriggers
from console_api.triggers.queue_triggers import QueueTriggers
from console_api.triggers.settings import TriggerSettings
from pulumi_fission.core.cluster import Cluster

_TIME = TenantScoped[TimeTriggers]()
_WATCH = TenantScoped[WatchTriggers]()
_QUEUE = TenantScoped[QueueTriggers]()
TimeTriggersDep = Annotated[TimeTriggers, Depends(_TIME)]
WatchTriggersDep = Annotated[WatchTriggers, Depends(_WATCH)]
QueueTriggersDep = Annotated[QueueTriggers, Depends(_QUEUE)]
_IfMatch = Annotated[str | None, Header(description="The `etag` last read. If it is no longer the trigger's: 412.")]


async def _time_editor(triggers: TimeTriggersDep, if_match: _IfMatch = None) -> TimeTriggers:
    return replace(triggers, if_match=if_match)


async def _watch_editor(triggers: WatchTriggersDep, if_match: _IfMatch = None) -> WatchTriggers:
    return replace(triggers, if_match=if_match)


async def _queue_editor(triggers: QueueTriggersDep, if_match: _IfMatch = None) -> QueueTriggers:
    return replace(triggers, if_match=if_match)


# The services for a route that changes or deletes a trigger, and so takes If-Match.
TimeEditorDep = Annotated[TimeTriggers, Depends(_time_editor)]
WatchEditorDep = Annotated[WatchTriggers, Depends(_watch_editor)]
QueueEditorDep = Annotated[QueueTriggers, Depends(_queue_editor)]


def start_triggers(
    app: FastAPI, settings: TriggerSettings, cluster: Cluster, audit: AuditLog, tokens: GatewayTokens
) -> None:
    _TIME.factory.set(app, lambda tenant: TimeTriggers(tenant, cluster, settings, audit))
    _WATCH.factory.set(app, lambda tenant: WatchTriggers(tenant, cluster, settings, audit))
    _QUEUE.factory.set(app, lambda tenant: QueueTriggers(tenant, cluster, settings, audit, tokens))
