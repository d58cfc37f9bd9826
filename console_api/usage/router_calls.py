"""Records the calls that went straight to Fission's router, such as cron's."""

import itertools
import logging
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy import Connection, delete

from console_api.database import Database
from console_api.database.leases import acquire_lease, release_lease, save_state
from console_api.database.tables import forwarded_calls, jobs
from console_api.database.writer import to_storable_text
from console_api.usage.attribution import Attribution
from console_api.usage.deduplication import DeduplicationState, Reading, RouterCount
from console_api.usage.router_metrics import RouterScraper
from console_api.usage.rows import InvocationRow, insert_invocations
from console_api.usage.trigger_history import LONGEST_CALL_S, TriggerHistory
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.errors import FissionError

log = logging.getLogger(__name__)

JOB_NAME = "router-calls"
_LEASE = timedelta(seconds=30)
_ROWS_AT_ONCE = 5000


class RouterCallCounter:
    """Turns the router's metrics into usage rows. One replica at a time does this for all."""

    def __init__(
        self, database: Database, cluster: Cluster, routers: RouterScraper, interval: timedelta, settle_s: float = 2
    ) -> None:
        """`settle_s` is how long every replica gets to store its own record of a call that the router counted."""
        self._database = database
        self.triggers = TriggerHistory(cluster)
        self._routers = routers
        self._interval = interval
        self._settle_s = settle_s

    async def count(self) -> None:
        lease = await self._database.run(lambda connection: acquire_lease(connection, JOB_NAME, _LEASE))
        if lease is None:
            return
        began = time.time()
        state = DeduplicationState.model_validate_json(lease.state) if lease.state else DeduplicationState(began=began)
        readings: dict[str, Reading | None] = dict.fromkeys(state.readings)
        versions = None
        try:
            readings = await self._routers.read()
            needs_triggers = any(not counted.series.path for counted in state.counted)
            versions = await self.triggers.versions() if needs_triggers else []
        except FissionError as error:
            # The round goes on, or the forwarded counts would pile up.
            log.warning("Counting the router's calls must wait: %s", error)

        def commit(connection: Connection) -> None:
            # A reading that another replica has overtaken would look like a counter reset.
            if not release_lease(connection, lease, self._interval):
                return
            state.readings = {source: old for source, old in state.readings.items() if source in readings}
            for source, reading in readings.items():
                if reading:
                    state.add_reading(source, reading)
            state.subtract_forwarded(connection, read_every_router=versions is not None and all(readings.values()))
            state.matching_since = state.matching_since or began
            if versions is not None:
                attribution = Attribution(
                    versions=versions, matched=state.matched_runs, matching_since=state.matching_since
                )
                rows = _rows(state.pop_older_than(began - self._settle_s), attribution)
                while chunk := list(itertools.islice(rows, _ROWS_AT_ONCE)):
                    insert_invocations(connection, chunk)
            state.forget_matched_runs(LONGEST_CALL_S)
            save_state(connection, lease, state.model_dump_json())

        await self._database.run(commit)


def forget_router_calls(connection: Connection) -> None:
    """Delete the counter's state. No forwarded counts are stored while counting is off, so it must begin afresh."""
    connection.execute(delete(jobs).where(jobs.c.name == JOB_NAME))
    connection.execute(delete(forwarded_calls))


def _rows(counts: Sequence[RouterCount], attribution: Attribution) -> Iterator[InvocationRow]:
    for counted in counts:
        series = counted.series
        for trigger_type, calls in attribution.split(counted).items():
            row = InvocationRow(
                namespace=series.namespace,
                function_name=series.function_name,
                trigger_type=trigger_type,
                route=to_storable_text(series.path, 1024),
                http_method=series.http_method,
                started_at=attribution.latest_start(counted),
                duration_ms=counted.mean_ms,
                status_code=series.status_code,
                recorded_by="router",
            )
            yield from itertools.repeat(row, calls)
