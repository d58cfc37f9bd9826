"""The soak's console replicas and database, and the outages that it gives them."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import click
import psutil

from tests.console.harness import Console
from tests.console_operations.postgres import Postgres

REPLICAS = 2
OUTAGE_SECONDS = 30
# A replica writes its records four times a second, and on a busy machine less often.
FLUSH_SECONDS = 2


@dataclass(eq=False)
class Replica:
    """One console process."""

    console: Console
    open_changes: int = 0
    killed_at: float | None = None
    # What it recorded after this moment was still in its buffer when it was killed.
    unwritten_since: float = math.inf

    @property
    def resident_mib(self) -> float:
        return psutil.Process(self.console.process.pid).memory_info().rss / 2**20


class Services:
    """Runs the replicas. `postgres` is None for a database that is not the soak's to stop."""

    def __init__(self, start_console: Callable[[], Console], postgres: Postgres | None) -> None:
        self._start_console, self._postgres = start_console, postgres
        self.started = [Replica(start_console()) for _ in range(REPLICAS)]
        self._database_up_since = 0.0

    @property
    def serving(self) -> list[Replica]:
        return [replica for replica in self.started if not replica.killed_at]

    def database_was_down_since(self, moment: float) -> bool:
        return self._database_up_since > moment

    async def cause_outages(self, seconds: float) -> None:
        """Crash the database twice. The first time, also kill a replica, whose buffer is then at its fullest.

        The kill comes early, so that the memory of the replica that takes its place can be judged too.
        """
        began = time.monotonic()
        await asyncio.sleep(seconds / 10)
        stopped_at = await self._stop_database()
        await asyncio.sleep(OUTAGE_SECONDS / 2)
        await self._kill_during_a_change(self.serving[0], stopped_at)
        replacing = asyncio.create_task(asyncio.to_thread(self._start_console))
        await asyncio.sleep(OUTAGE_SECONDS / 2)
        await self._start_database()
        self.started.append(Replica(await replacing))
        await asyncio.sleep(began + seconds * 0.6 - time.monotonic())
        await self._stop_database()
        await asyncio.sleep(OUTAGE_SECONDS)
        await self._start_database()

    async def _kill_during_a_change(self, replica: Replica, database_stopped_at: float) -> None:
        deadline = time.monotonic() + OUTAGE_SECONDS
        while not replica.open_changes and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
        replica.killed_at = time.monotonic()
        replica.unwritten_since = min(database_stopped_at, replica.killed_at) - FLUSH_SECONDS
        replica.console.process.kill()
        _announce(f"Killed a replica with {replica.open_changes} changes under way.")

    async def _stop_database(self) -> float:
        """The moment from which nothing could be written."""
        if not self._postgres:
            return math.inf
        self._database_up_since, stopped_at = math.inf, time.monotonic()
        await asyncio.to_thread(self._postgres.stop, "immediate")
        _announce("Stopped the database.")
        return stopped_at

    async def _start_database(self) -> None:
        if self._postgres:
            await asyncio.to_thread(self._postgres.start)
            self._database_up_since = time.monotonic()
            _announce("Started the database.")


def _announce(event: str) -> None:
    click.echo(f"{time.strftime('%T')} {event}")
