"""Decides what caused a call that the router counted.

The router's metrics do not say, so the function's triggers decide.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from console_api.usage.deduplication import RouterCount
from console_api.usage.rows import TriggerType
from pulumi_fission.core import cron
from pulumi_fission.core.apps.verification.trials import is_trial_name
from pulumi_fission.core.cluster import Cluster, apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.packaging import PROBE_STATUS


class Attribution:
    """Splits a router count between HTTP, cron and events, given the cluster's time and watch triggers."""

    def __init__(self, time_triggers: Sequence[Json] = (), watch_triggers: Sequence[Json] = ()) -> None:
        self._timers: dict[tuple[str, str, str], list[Json]] = defaultdict(list)
        for trigger in time_triggers:
            self._timers[_call_key(trigger, trigger["spec"].get("method") or "POST")].append(trigger)
        self._watched = {_call_key(trigger, "POST") for trigger in watch_triggers}

    @classmethod
    async def load(cls, cluster: Cluster) -> "Attribution":
        return cls(*await asyncio.gather(cluster.list(apis.TIME_TRIGGER, None), cluster.list(apis.WATCH_TRIGGER, None)))

    def split(self, counted: RouterCount) -> dict[TriggerType, int]:
        """How many of the counted calls each type of trigger made."""
        series = counted.series
        key = (series.namespace, series.function_name, series.http_method)
        timers, watched = self._timers.get(key), key in self._watched
        is_probe = (series.http_method, series.status_code) == ("GET", PROBE_STATUS)
        if not (series.path or timers or watched) and (is_probe or is_trial_name(series.function_name)):
            return {}  # A deploy was verifying new code, which is not usage.
        if series.path or not (timers or watched):
            return {"http": counted.calls}
        if not timers or not watched:
            return {"cron" if timers else "event": counted.calls}
        scheduled = min(counted.calls, sum(_runs_within(timer, counted) for timer in timers))
        return {"cron": scheduled, "event": counted.calls - scheduled}


def _call_key(trigger: Json, method: str) -> tuple[str, str, str]:
    return trigger["metadata"]["namespace"], trigger["spec"]["functionref"].get("name", ""), method


def _runs_within(trigger: Json, counted: RouterCount) -> int:
    try:
        schedule = cron.parse(trigger["spec"]["cron"])
    except ValueError:
        return 0
    since, until = (datetime.fromtimestamp(moment, UTC) for moment in (counted.since, counted.seen_at))
    if "@every" in trigger["spec"]["cron"]:
        # `@every` counts from when Fission's timer first saw the trigger. Its creation time is the estimate of that.
        created = datetime.fromisoformat(trigger["metadata"]["creationTimestamp"])
        period = schedule.next_runs(created, 1)[0] - created
        return max((until - created) // period - max((since - created) // period, 0), 0)
    return sum(run <= until for run in schedule.next_runs(since, min(counted.calls, 1000)))
