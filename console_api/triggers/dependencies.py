"""Hands routes the signed-in tenant's service for time, watch or queue triggers."""

from typing import Annotated

from fastapi import Depends, FastAPI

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


def start_triggers(
    app: FastAPI, settings: TriggerSettings, cluster: Cluster, audit: AuditLog, tokens: GatewayTokens
) -> None:
    _TIME.factory.set(app, lambda tenant: TimeTriggers(tenant, cluster, settings, audit))
    _WATCH.factory.set(app, lambda tenant: WatchTriggers(tenant, cluster, settings, audit))
    _QUEUE.factory.set(app, lambda tenant: QueueTriggers(tenant, cluster, settings, audit, tokens))
