"""Decides what caused a call that the router counted.

The router's metrics give a call's function, method and status, and not its caller. So the function's triggers decide.
Where a schedule and a watch trigger call one function with one method, no single call can be told apart. But it is
known when the schedule was due, so each due run is matched with one call, and the calls that remain are the watch's.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from console_api.usage.deduplication import RouterCount
from console_api.usage.rows import TriggerType
from console_api.usage.trigger_history import LONGEST_CALL_S, CallKey, TriggerVersion, versions_of
from pulumi_fission.core.apps.verification.trials import is_trial_name
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.packaging import PROBE_STATUS


class Attribution:
    """Splits router counts between HTTP, cron and events, given the cluster's time and watch triggers.

    `matched` has the latest due run of each schedule's version that was matched with a call, and `split` updates it.
    Runs that were due after `matching_since` and have no call yet are matched with later ones.
    """

    def __init__(
        self,
        time_triggers: Sequence[Json] = (),
        watch_triggers: Sequence[Json] = (),
        *,
        versions: Iterable[TriggerVersion] = (),
        matched: dict[str, float] | None = None,
        matching_since: float | None = None,
    ) -> None:
        self._versions: dict[CallKey, list[TriggerVersion]] = defaultdict(list)
        given = (*versions_of(apis.TIME_TRIGGER, time_triggers), *versions_of(apis.WATCH_TRIGGER, watch_triggers))
        for version in (*given, *versions):
            self._versions[version.key].append(version)
        self._matched = {} if matched is None else matched
        self._matching_since = matching_since

    def split(self, counted: RouterCount) -> dict[TriggerType, int]:
        """How many of the counted calls each type of trigger made."""
        series, callers = counted.series, self._callers(counted)
        is_probe = (series.http_method, series.status_code) == ("GET", PROBE_STATUS)
        if not series.path and (is_probe or (is_trial_name(series.function_name) and not callers)):
            return {}  # A deploy was verifying new code, which is not usage.
        if not callers:
            return {"http": counted.calls}
        schedules = [caller for caller in callers if caller.schedule]
        if not schedules:
            return {"event": counted.calls}
        # Even without a watch trigger, since one may be added, and these runs must not be matched again.
        scheduled = self._match_due_runs(schedules, counted)
        if len(schedules) == len(callers):
            return {"cron": counted.calls}
        return {"cron": scheduled, "event": counted.calls - scheduled}

    def latest_start(self, counted: RouterCount) -> float:
        """When the calls began at the latest. So a deleted function's last calls are not its successor's."""
        ends = (caller.until or counted.seen_at for caller in self._callers(counted))
        return min(max(ends, default=counted.seen_at), counted.seen_at)

    def _callers(self, counted: RouterCount) -> list[TriggerVersion]:
        series = counted.series
        if series.path:
            return []
        versions = self._versions.get((series.namespace, series.function_name, series.http_method), ())
        earliest = counted.since - LONGEST_CALL_S
        return [each for each in versions if each.since <= counted.seen_at and (each.until or earliest) >= earliest]

    def _match_due_runs(self, schedules: list[TriggerVersion], counted: RouterCount) -> int:
        earliest = max(counted.since - LONGEST_CALL_S, min(self._matching_since or counted.since, counted.since))
        due: list[tuple[float, str]] = []
        for version in schedules:
            after = max(earliest, version.since, self._matched.get(version.id, 0))
            runs = _runs(version, after, min(version.until or counted.seen_at, counted.seen_at), counted.calls)
            due += [(run, version.id) for run in runs]
        oldest = sorted(due)[: counted.calls]
        self._matched.update({version: run for run, version in oldest})
        return len(oldest)


def _runs(version: TriggerVersion, after: float, until: float, most: int) -> list[float]:
    began, runs = datetime.fromtimestamp(version.since, UTC), list[float]()
    while version.schedule and len(runs) < most:
        following = version.schedule.upcoming(began, datetime.fromtimestamp(runs[-1] if runs else after, UTC), 1)
        if not following or following[0].timestamp() > until:
            break
        runs.append(following[0].timestamp())
    return runs
