"""A 24-hour /usage report on 1,000,000 rows of history, against the same on 100,000. The target is at most 2x.

    python benchmarks/usage_query.py [--postgres] [--rows 100000]

Both databases get calls at the same rate, so the larger holds ten times as many days: 100 against 10. Half of the
calls are the measured tenant's. The two are asked in turn, through the console's own query and serialisation.
"""

import argparse
import asyncio
import itertools
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, aclosing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from console_api.database import Database, DatabaseSettings
from console_api.usage.rows import InvocationRow, insert_invocations
from console_api.usage.service import Selection, default_step, report

TENANTS = [f"fission-{number:016x}" for number in range(20)]
DAY = timedelta(days=1)
DAYS_IN_THE_SMALLER = 10
TARGET = 2.0


def history(rows: int, gap_s: float, end: datetime) -> Iterator[InvocationRow]:
    """The oldest first. A row depends only on its age, so the last day is the same in every history."""
    rng = random.Random(0)
    kinds = [
        (
            rng.choice([TENANTS[0], rng.choice(TENANTS[1:])]),
            f"function-{rng.randrange(10)}",
            round(rng.lognormvariate(3.5, 1)),
            500 if rng.random() < 0.02 else 200,
        )
        for _ in range(9973)
    ]
    for age in range(rows, 0, -1):
        tenant, name, duration_ms, status = kinds[age % len(kinds)]
        started = end.timestamp() - age * gap_s
        yield InvocationRow(tenant, name, "http", f"/{name}", "GET", started, duration_ms, status, None, 0, 512)


async def fill(database: Database, rows: Iterator[InvocationRow]) -> None:
    while chunk := list(itertools.islice(rows, 20_000)):
        await database.run(partial(insert_invocations, rows=chunk))
    if not database.sqlite_file:  # as autovacuum would have by now
        await database.run(lambda connection: connection.exec_driver_sql("ANALYZE invocations"))


async def ask(database: Database, end: datetime) -> tuple[float, int]:
    began = time.perf_counter()
    usage = await database.read(lambda c: report(c, Selection(TENANTS[0]), end - DAY, end, default_step(DAY)))
    usage.model_dump_json()
    return time.perf_counter() - began, usage.totals.calls


async def measure(rows: int, repeats: int, on_postgres: bool) -> float:
    end, sizes = datetime.now(UTC), (rows, 10 * rows)
    async with AsyncExitStack() as stack:
        if on_postgres:
            sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
            from tests.console_operations.postgres import Postgres

            stack.callback((server := Postgres()).remove)  # type: ignore[no-untyped-call]
            dsns = [server.new_database() for _ in sizes]  # type: ignore[no-untyped-call]
        else:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            dsns = [f"sqlite:///{folder}/{size}.db" for size in sizes]
        databases = [await stack.enter_async_context(aclosing(Database(DatabaseSettings(billing_dsn=d)))) for d in dsns]
        for database, size in zip(databases, sizes, strict=True):
            await fill(database, history(size, DAYS_IN_THE_SMALLER * DAY.total_seconds() / rows, end))
        rounds = [[await ask(database, end) for database in databases] for _ in range(repeats + 1)][1:]
    (calls,) = {calls for answers in rounds for _, calls in answers}
    small, large = (statistics.median(answers[index][0] for answers in rounds) for index in (0, 1))
    print(f"{'PostgreSQL' if on_postgres else 'SQLite'}, {calls:,} calls in the window, median of {repeats}:")
    for size, seconds in zip(sizes, (small, large), strict=True):
        print(f"  {size:>9,} rows  {seconds * 1000:7.1f} ms")
    print(f"  ratio {large / small:.2f} (target: at most {TARGET:g})")
    return large / small


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000, help="rows in the smaller database")
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--postgres", action="store_true", help="install and start PostgreSQL, in place of SQLite")
    options = parser.parse_args()
    sys.exit(asyncio.run(measure(options.rows, options.repeats, options.postgres)) > TARGET)
