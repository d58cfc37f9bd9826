"""Mixed load from many tenants on two console replicas, through outages, then a search for what went wrong.

    .venv/bin/python -m benchmarks.soak

It fails on a 5xx that nothing explains, on a wrong answer, on an orphan, on a record that is lost or doubled, and on
memory that keeps growing.
"""

import asyncio
import random
import shutil
import statistics
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, aclosing, suppress
from pathlib import Path

import click
from sqlalchemy import func, update

from benchmarks.console_support import crds_option, local_cluster
from benchmarks.soak_checks import compare_records, orphans
from benchmarks.soak_client import Client
from benchmarks.soak_load import Load
from benchmarks.soak_services import Replica, Services
from console_api.database import Database
from console_api.database.settings import DatabaseSettings
from console_api.database.tables import jobs
from console_api.usage.router_calls import JOB_NAME
from pulumi_fission.core.errors import Unreachable
from tests.console.harness import Console, running_console
from tests.console_operations.postgres import Postgres
from tests.support import LocalCluster

SWEEP_SECONDS = 60
# Rows from the router's metrics take two of its readings to appear, or to be taken back.
ROUTER_ROWS_SECONDS = 45
ALLOWED_GROWTH = 0.05
SAMPLES = 40


async def orphans_after_sweeps(cluster: LocalCluster, load: Load) -> list[str]:
    """An archive is noticed by one sweep, and removed by a later one."""
    deadline = time.monotonic() + 5 * SWEEP_SECONDS
    while (found := await asyncio.to_thread(orphans, cluster, load)) and time.monotonic() < deadline:
        await asyncio.sleep(5)
    return found


async def warm_up_router_counting(database: Database, seconds: float) -> None:
    """Keep the count of the router's calls due, so that every replica runs it before memory is judged.

    Otherwise it stays with one replica, and the step when an outage moves it to another would pass for growth.
    """
    make_due = update(jobs).where(jobs.c.name == JOB_NAME).values(due_at=func.now())
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(Unreachable):
            await database.run(lambda connection: connection.execute(make_due))
        await asyncio.sleep(2)


async def sample_memory(services: Services, seconds: float) -> dict[Replica, dict[int, float]]:
    """Each replica's resident MiB, by the number of the sample. The samples come at even intervals."""
    samples: dict[Replica, dict[int, float]] = defaultdict(dict)
    for number in range(SAMPLES):
        await asyncio.sleep(seconds / SAMPLES)
        for replica in services.serving:
            samples[replica][number] = replica.resident_mib
    return samples


def growth(samples: dict[int, float]) -> float:
    """From the second quarter of the run to the last. The first is for warming up."""
    series, quarter = [mib for number, mib in samples.items() if number >= SAMPLES // 4], SAMPLES // 4
    return statistics.median(series[-quarter:]) / statistics.median(series[:quarter]) - 1


def section(title: str, lines: list[str]) -> None:
    click.echo(f"\n{title}: {len(lines)}")
    for line, count in Counter(lines).most_common():
        click.echo(f"  {count} x {line}")


async def soak(cluster: LocalCluster, load: Load, dsn: str, seconds: float) -> bool:
    client, services = load.client, load.client.services
    database = Database(DatabaseSettings(billing_dsn=dsn))
    async with client:
        await load.sign_up()
        click.echo(
            f"{time.strftime('%T')} {len(load.tenants)} tenants have a function each. Running for {seconds:g} s."
        )
        memory, *_ = await asyncio.gather(
            sample_memory(services, seconds),
            load.run(seconds),
            services.cause_outages(seconds),
            warm_up_router_counting(database, seconds / 4),
        )
        await load.note_revisions()
        left = await orphans_after_sweeps(cluster, load)
        await load.delete_everything()
        left_at_last = await orphans_after_sweeps(cluster, load)
    await asyncio.sleep(ROUTER_ROWS_SECONDS)
    async with aclosing(database):
        records = await database.read(lambda connection: compare_records(connection, client))

    click.echo(
        f"\n{client.requests:,} requests. Steps: " + ", ".join(f"{k} {n:,}" for k, n in load.steps.most_common())
    )
    section("Explained failures", client.explained)
    problems = {
        "Unexplained failures": client.unexplained,
        "Wrong answers": client.wrong,
        "Orphans beside the live functions": left,
        "Orphans after deleting every function": left_at_last,
        "Records that are lost or doubled": records.problems,
    }
    for title, lines in problems.items():
        section(title, lines)
    click.echo("\n" + "\n".join(f"{title}: {figure:,}" for title, figure in records.figures.items()))
    click.echo(f"\nResident MiB, every {seconds / 10:g} s:")
    for replica in services.serving:
        shown = " ".join(f"{mib:.1f}" for number, mib in memory[replica].items() if (number + 1) % (SAMPLES // 10) == 0)
        click.echo(f"  {shown} ({growth(memory[replica]):+.1%} from the second quarter to the last)")
    is_flat = all(growth(memory[replica]) <= ALLOWED_GROWTH for replica in services.serving)
    return is_flat and not any(problems.values())


@click.command(help=__doc__)
@click.option("--minutes", type=click.FloatRange(2), default=30.0, show_default=True)
@click.option("--tenants", type=click.IntRange(1), default=200, show_default=True)
@click.option("--editors", type=click.IntRange(1), default=3, show_default=True, help="Tenants at work at one time.")
@click.option("--callers", type=click.IntRange(0), default=4, show_default=True, help="Gateway calls at one time.")
@click.option("--seed", default=0, show_default=True, help="Chooses the steps.")
@click.option("--dsn", help="An empty database, which is then not restarted. Default: a PostgreSQL of the soak's own.")
@click.option("--logs", type=click.Path(file_okay=False, path_type=Path), help="A folder to keep the logs in.")
@crds_option
def main(
    minutes: float, tenants: int, editors: int, callers: int, seed: int, dsn: str, logs: Path | None, crds: str | None
) -> None:
    with local_cluster(None, crds) as (cluster, folder), ExitStack() as running:
        if postgres := None if dsn else Postgres():
            running.callback(postgres.remove)
            dsn = postgres.new_database()

        def start_console() -> Console:
            sweeps = {"REAPER_INTERVAL": f"{SWEEP_SECONDS}s", "SWEEP_GRACE": f"{SWEEP_SECONDS}s"}
            return running.enter_context(running_console(cluster, folder, BILLING_DSN=dsn, **sweeps))

        services = Services(start_console, postgres)
        load = Load(Client(services, random.Random(seed)), tenants, editors, callers, seed)
        try:
            passed = asyncio.run(soak(cluster, load, dsn, minutes * 60))
        finally:
            if logs:
                shutil.copytree(cluster.dir / "logs", logs, dirs_exist_ok=True)
                for replica in services.started:
                    shutil.copy(replica.console.log_file, logs)
    click.echo("\nPassed." if passed else "\nFAILED.")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
