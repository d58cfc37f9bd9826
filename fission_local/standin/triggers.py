"""The stand-ins for Fission's timer and kubewatcher, which call functions through the router."""

import asyncio
import json
import logging
import time

import aiohttp
from yarl import URL

from fission_local.config import SYSTEM_NAMESPACE, Json
from fission_local.kube import API_ERRORS
from fission_local.standin import cron, signatures
from fission_local.standin.context import Context
from fission_local.standin.objects import Condition, Key, dig
from fission_local.standin.router import SIGNING_SERVICE, direct_path
from fission_local.standin.tasks import Requeue, WorkQueue, spawn

_ATTEMPTS = 10
_CALL_TIMEOUT = aiohttp.ClientTimeout(total=3600)
_WATCHED_KINDS = {kind.upper(): kind for kind in ("Pod", "Service", "ReplicationController", "Job")}

log = logging.getLogger(__name__)


async def _publish(context: Context, trigger: Json, method: str, subpath: str, headers: Json, body: bytes) -> None:
    """Calls the trigger's function. Like Fission, it tries again only while the router does not know the function."""
    target = direct_path(trigger["metadata"]["namespace"], trigger["spec"]["functionref"]["name"]) + subpath
    url = URL(context.config.url("router_internal" if context.config.modern else "router") + target)
    for attempt in range(1, _ATTEMPTS + 1):
        for master in context.master_secrets()[:1]:
            key = signatures.service_key(master, SIGNING_SERVICE)
            headers = headers | signatures.signed_headers(key, method, url.raw_path_qs, body)
        try:
            async with context.http.request(
                method, url, headers=headers, data=body or None, allow_redirects=False, timeout=_CALL_TIMEOUT
            ) as response:
                await response.read()
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            log.warning("calling %s: %s", target, error)
            return
        if response.status != 404 or not context.config.modern:
            return
        await asyncio.sleep(0.5 * 2**attempt)


class Timer:
    """Calls the function of each TimeTrigger when its schedule is due."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._triggers = context.view("timer", "TimeTrigger")
        self._scheduled: dict[Key, tuple[Json, cron.Schedule, int]] = {}
        self._triggers.on_spec_change(WorkQueue(self._schedule).add)
        spawn(self._tick())

    async def _schedule(self, key: Key) -> None:
        self._scheduled.pop(key, None)
        trigger = self._triggers.get(*key)
        if trigger is None:
            return
        try:
            self._scheduled[key] = trigger, cron.parse(trigger["spec"]["cron"]), int(time.time())
            outcome = True, "CronRegistered", "trigger is firing on schedule"
        except ValueError as error:
            outcome = False, "InvalidCron", f"invalid cron schedule {trigger['spec']['cron']!r}: {error}"
        await self._context.report("TimeTrigger", trigger, *Condition("Scheduled", *outcome).with_ready())

    async def _tick(self) -> None:
        done = int(time.time())
        while True:
            await asyncio.sleep(1 - time.time() % 1)
            current = int(time.time())
            # After a pause, such as a laptop's sleep, a trigger fires once at most.
            seconds, done = range(max(done + 1, current - 60), current + 1), current
            for trigger, schedule, since in self._scheduled.values():
                if any(schedule.is_due(second, since) for second in seconds):
                    method, subpath = dig(trigger, "spec.method", "GET"), dig(trigger, "spec.subpath", "")
                    headers = {"X-Fission-Timer-Name": trigger["metadata"]["name"]}
                    spawn(_publish(self._context, trigger, method, subpath, headers, b""))


class Kubewatcher:
    """Calls the function of each KubernetesWatchTrigger with the events of the objects that it watches."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._triggers = context.view("kubewatcher", "KubernetesWatchTrigger")
        self._watches: dict[Key, asyncio.Task[None]] = {}
        self._triggers.on_spec_change(WorkQueue(self._subscribe).add)

    async def _subscribe(self, key: Key) -> None:
        if watch := self._watches.pop(key, None):
            watch.cancel()
        trigger = self._triggers.get(*key)
        if trigger is None:
            return
        kind, namespace = _WATCHED_KINDS[trigger["spec"]["type"].upper()], trigger["spec"]["namespace"]
        # The tenant controller grants the kubewatcher nothing, so an onboarded namespace needs a binding of its own.
        allowed = await self._context.kube.allows(SYSTEM_NAMESPACE, "fission-kubewatcher", "watch", kind, namespace)
        if allowed:
            self._watches[key] = spawn(self._watch(trigger, kind))
        refusal = f'{kind.lower()}s is forbidden: fission-kubewatcher cannot watch them in the namespace "{namespace}"'
        outcome = (True, "Subscribed", "watching") if allowed else (False, "WatchStartFailed", refusal)
        await self._context.report("KubernetesWatchTrigger", trigger, *Condition("Subscribed", *outcome).with_ready())
        if not allowed:
            raise Requeue

    async def _watch(self, trigger: Json, kind: str) -> None:
        """Starts with an ADDED event for each object there is."""
        since = ""
        while True:
            try:
                async for event, item in self._context.kube.watch(kind, trigger["spec"]["namespace"], since):
                    since = item["metadata"]["resourceVersion"]
                    if event != "BOOKMARK" and trigger["spec"]["functionref"]["type"] == "name":
                        await self._deliver(trigger, event, kind, item)
            except API_ERRORS as error:
                log.warning("watching for %s again: %s", trigger["metadata"]["name"], error)
                since = ""
                await asyncio.sleep(1)

    async def _deliver(self, trigger: Json, event: str, kind: str, item: Json) -> None:
        headers = {
            "Content-Type": "application/json",
            "X-Kubernetes-Event-Type": event,
            "X-Kubernetes-Object-Type": kind,
        }
        # A typed Go client drops these two fields.
        body = json.dumps({field: value for field, value in item.items() if field not in ("kind", "apiVersion")})
        # Events go out in order, but one that is being tried again does not hold up the rest.
        await asyncio.wait([spawn(_publish(self._context, trigger, "POST", "", headers, body.encode()))], timeout=1)
