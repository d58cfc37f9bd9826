"""Remembers which time and watch triggers there were, and when.

The router's counts are read some seconds after the calls. By then a trigger may have been changed, paused or deleted.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from pulumi_fission.core import cron
from pulumi_fission.core.cluster import Cluster, apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import Forbidden
from pulumi_fission.core.kinds import timers

KINDS = (apis.TIME_TRIGGER, apis.WATCH_TRIGGER)
# A call may be counted this long after its trigger made it: it waits its turn, then for a pod, then for the function.
LONGEST_CALL_S = 300
_KEPT_S = 3600

CallKey = tuple[str, str, str]
"""The namespace, the function and the HTTP method: all that the router's metrics tell of a call by name."""


@dataclass
class TriggerVersion:
    """One spec of a trigger, and the time for which it applied. `schedule` is None for a watch trigger."""

    id: str
    key: CallKey
    schedule: cron.Schedule | None
    since: float
    until: float | None = None

    @classmethod
    def of(cls, api: apis.Api, trigger: Json) -> "TriggerVersion | None":
        """None for a paused schedule, which makes no calls."""
        metadata, spec = trigger["metadata"], trigger["spec"]
        method, schedule = "POST", None
        if api == apis.TIME_TRIGGER:
            if timers.is_paused(trigger):
                return None
            method, schedule = spec.get("method") or "POST", cron.parse(timers.NEVER)
            with suppress(ValueError):
                schedule = cron.parse(spec.get("cron") or "")
        key = (metadata["namespace"], spec["functionref"].get("name", ""), method)
        version = f"{metadata.get('uid')}/{metadata.get('generation')}"
        return cls(version, key, schedule, timers.scheduled_at(trigger).timestamp())


class TriggerHistory:
    """The present and recent versions of the cluster's triggers. Every replica keeps one, since any may count next."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._present: dict[apis.Api, dict[str, TriggerVersion]] = {api: {} for api in KINDS}
        self._ended: list[TriggerVersion] = []
        self._followed: set[apis.Api] = set()

    async def follow(self, api: apis.Api) -> None:
        """Watch one kind, to learn the moment of each change. Without the right to, `versions` lists it instead."""
        try:
            async for event, obj in self._cluster.watch(api, None):
                if event == "SYNC":
                    self._replace_all(api, obj["items"])
                    self._followed.add(api)
                else:
                    self._replace(api, _uid(obj), None if event == "DELETED" else TriggerVersion.of(api, obj))
        except Forbidden:
            pass
        finally:
            self._followed.discard(api)

    async def versions(self) -> list[TriggerVersion]:
        for api in KINDS:
            if api not in self._followed:
                triggers = await self._cluster.list(api, None)
                if api not in self._followed:
                    self._replace_all(api, triggers)
        return [*self._ended, *(version for present in self._present.values() for version in present.values())]

    def _replace_all(self, api: apis.Api, triggers: Iterable[Json]) -> None:
        found = {_uid(trigger): TriggerVersion.of(api, trigger) for trigger in triggers}
        for uid in {*self._present[api], *found}:
            self._replace(api, uid, found.get(uid))

    def _replace(self, api: apis.Api, uid: str, new: TriggerVersion | None) -> None:
        present, now = self._present[api], time.time()
        if (old := present.get(uid)) and new and old.id == new.id:
            return
        if old:
            old.until = now
            self._ended = [each for each in self._ended if (each.until or now) > now - _KEPT_S] + [present.pop(uid)]
        if new:
            present[uid] = new


def versions_of(api: apis.Api, triggers: Iterable[Json]) -> Iterator[TriggerVersion]:
    return filter(None, (TriggerVersion.of(api, trigger) for trigger in triggers))


def _uid(trigger: Json) -> str:
    return str(trigger["metadata"].get("uid"))
