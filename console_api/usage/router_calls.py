"""Records the calls that went straight to the router. One replica at a time does it, for all."""

import itertools
import logging
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy import Connection, delete

from console_api.database import Database
from console_api.database.jobs import end_turn, save_state, take_turn
from console_api.database.tables import forwarded_calls, jobs
from console_api.database.writer import storable
from console_api.usage.attribution import Attribution
from console_api.usage.ledger import Counted, Ledger, Reading
from console_api.usage.router_metrics import RouterMetrics
from console_api.usage.rows import Invocation, insert_invocations
from pulumi_fission.core.cluster.client import Cluster
from pulumi_fission.core.errors import FissionError

log = logging.getLogger(__name__)

_JOB = "router-calls"
_LEASE = timedelta(seconds=30)
_ROWS_AT_ONCE = 5000


class RouterCalls:
    def __init__(
        self, database: Database, cluster: Cluster, routers: RouterMetrics, interval: timedelta, settle_s: float = 2
    ) -> None:
        """`settle_s` is how long every replica gets to store its own record of a call that the router counted."""
        self._database = database
        self._cluster = cluster
        self._routers = routers
        self._interval = interval
        self._settle_s = settle_s

    async def count(self) -> None:
        turn = await self._database.run(lambda connection: take_turn(connection, _JOB, _LEASE))
        if turn is None:
            return
        began = time.time()
        ledger = Ledger.model_validate_json(turn.state) if turn.state else Ledger(began=began)
        readings: dict[str, Reading | None] = dict.fromkeys(ledger.readings)
        attribution = None
        try:
            readings = await self._routers.read()
            unexplained = any(not counted.series.path for counted in ledger.counted)
            attribution = await Attribution.load(self._cluster) if unexplained else Attribution()
        except FissionError as error:
            # The round goes on, or the console's notes would pile up.
            log.warning("Counting the router's calls must wait: %s", error)

        def commit(connection: Connection) -> None:
            # A reading that another replica has overtaken would look like a counter reset.
            if not end_turn(connection, turn, self._interval):
                return
            ledger.readings = {source: old for source, old in ledger.readings.items() if source in readings}
            for source, reading in readings.items():
                if reading:
                    ledger.add_reading(source, reading)
            ledger.cancel_out(connection, read_every_router=attribution is not None and all(readings.values()))
            if attribution:
                rows = _rows(ledger.take_settled(began - self._settle_s), attribution)
                while chunk := list(itertools.islice(rows, _ROWS_AT_ONCE)):
                    insert_invocations(connection, chunk)
            save_state(connection, turn, ledger.model_dump_json())

        await self._database.run(commit)


def forget_router_calls(connection: Connection) -> None:
    """While counting is off nothing is noted, so it must begin afresh when it is turned on again."""
    connection.execute(delete(jobs).where(jobs.c.name == _JOB))
    connection.execute(delete(forwarded_calls))


def _rows(settled: Sequence[Counted], attribution: Attribution) -> Iterator[Invocation]:
    for counted in settled:
        series = counted.series
        for trigger_type, calls in attribution.split(counted).items():
            row = Invocation(
                namespace=series.namespace,
                function_name=series.function_name,
                trigger_type=trigger_type,
                route=storable(series.path, 1024),
                http_method=series.http_method,
                started_at=counted.seen_at,
                duration_ms=counted.mean_ms,
                status_code=series.status_code,
                cold_start=None,
                request_bytes=0,
                response_bytes=0,
                error_msg="",
                recorded_by="router",
                event_type="invoke",
            )
            yield from itertools.repeat(row, calls)
