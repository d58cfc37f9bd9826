"""Mixed load from many tenants on two console replicas, then a search for what went wrong.

    .venv/bin/python -m benchmarks.soak

It fails on a 5xx that nothing explains, on a wrong answer, on an orphan, and on memory that keeps growing.
"""

import asyncio
import shutil
import statistics
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote

import click
import psutil

from benchmarks.console_support import crds_option, local_cluster
from benchmarks.soak_load import Load
from fission_local.config import Json
from tests.console.harness import Console, running_console
from tests.support import LocalCluster

SWEEP_SECONDS = 30
ALLOWED_GROWTH = 0.05
SAMPLES = 40


def orphans(cluster: LocalCluster, load: Load) -> list[str]:
    """What no function that the tenants still have accounts for."""
    kept = {(tenant.namespace, name): function for tenant in load.tenants for name, function in tenant.kept().items()}
    namespaces = {tenant.namespace for tenant in load.tenants}

    def stored(kind: str) -> dict[tuple[str, str], Json]:
        found = {(item["metadata"]["namespace"], item["metadata"]["name"]): item for item in cluster.list(kind)}
        return {key: item for key, item in found.items() if key[0] in namespaces}

    functions, packages = stored("Function"), stored("Package")
    needed = {
        "Function": set(kept),
        "Package": {(key[0], package) for key, function in kept.items() for package in function.packages},
        "Environment": {(key[0], package["spec"]["environment"]["name"]) for key, package in packages.items()},
        "Secret": {(key[0], s["name"]) for key, item in functions.items() for s in item["spec"].get("secrets") or []}
        | {(namespace, "fission-internal-auth-keys") for namespace in namespaces},
    }
    found = [f"{kind} {'/'.join(key)}" for kind, keys in needed.items() for key in stored(kind).keys() - keys]
    found += [f"lost: Function {'/'.join(key)}" for key in kept.keys() - functions.keys()]
    found += [f"lost: Package {'/'.join(key)}" for key in needed["Package"] - packages.keys()]
    for kind in ("HTTPTrigger", "TimeTrigger"):
        for key, trigger in stored(kind).items():
            if (key[0], trigger["spec"]["functionref"]["name"]) not in kept:
                found.append(f"{kind} {'/'.join(key)}")
    urls = [item["spec"].get(slot, {}).get("url") for item in packages.values() for slot in ("source", "deployment")]
    named = {unquote(url).rpartition("/")[2] for url in urls if url}
    archives = {path.name for path in (cluster.dir / "archives").rglob("*") if path.is_file()}
    return found + [f"archive {name}" for name in archives - named] + [f"lost: archive {n}" for n in named - archives]


async def orphans_after_sweeps(cluster: LocalCluster, load: Load) -> list[str]:
    """An archive is noticed by one sweep, and removed by a later one."""
    deadline = time.monotonic() + 5 * SWEEP_SECONDS
    while (found := await asyncio.to_thread(orphans, cluster, load)) and time.monotonic() < deadline:
        await asyncio.sleep(5)
    return found


async def sample_memory(replicas: list[Console], seconds: float) -> list[list[float]]:
    """Each replica's resident MiB, at even intervals."""
    samples: list[list[float]] = [[] for _ in replicas]
    for _ in range(SAMPLES):
        await asyncio.sleep(seconds / SAMPLES)
        for series, replica in zip(samples, replicas, strict=True):
            series.append(psutil.Process(replica.process.pid).memory_info().rss / 2**20)
    return samples


def growth(series: list[float]) -> float:
    """From the second quarter of the run to the last. The first is for warming up."""
    quarter = len(series) // 4
    return statistics.median(series[-quarter:]) / statistics.median(series[quarter : 2 * quarter]) - 1


def section(title: str, lines: list[str]) -> None:
    click.echo(f"\n{title}: {len(lines)}")
    for line, count in Counter(lines).most_common():
        click.echo(f"  {count} x {line}")


async def soak(cluster: LocalCluster, replicas: list[Console], load: Load, seconds: float) -> bool:
    async with load:
        await load.sign_up()
        click.echo(f"{len(load.tenants)} tenants have a function each. Running for {seconds:g} s.")
        memory, _ = await asyncio.gather(sample_memory(replicas, seconds), load.run(seconds))
        await load.note_revisions()
        left = await orphans_after_sweeps(cluster, load)
        await load.delete_everything()
        left_at_last = await orphans_after_sweeps(cluster, load)

    click.echo(f"\n{load.requests:,} requests. Steps: " + ", ".join(f"{k} {n:,}" for k, n in load.steps.most_common()))
    section("Explained 5xx", load.explained)
    section("Unexplained 5xx", load.unexplained)
    section("Wrong answers", load.wrong)
    section("Orphans beside the live functions", left)
    section("Orphans after deleting every function", left_at_last)
    click.echo(f"\nResident MiB, every {seconds / 10:g} s:")
    for number, series in enumerate(memory, 1):
        shown = " ".join(f"{value:.1f}" for value in series[SAMPLES // 10 - 1 :: SAMPLES // 10])
        click.echo(f"  replica {number}: {shown} ({growth(series):+.1%} from the second quarter to the last)")
    is_flat = all(growth(series) <= ALLOWED_GROWTH for series in memory)
    return is_flat and not (load.unexplained or load.wrong or left or left_at_last)


@click.command(help=__doc__)
@click.option("--minutes", type=click.FloatRange(0, min_open=True), default=10.0, show_default=True)
@click.option("--tenants", type=click.IntRange(1), default=50, show_default=True)
@click.option("--editors", type=click.IntRange(1), default=3, show_default=True, help="Tenants at work at one time.")
@click.option("--callers", type=click.IntRange(0), default=4, show_default=True, help="Gateway calls at one time.")
@click.option("--seed", default=0, show_default=True, help="Chooses the steps.")
@click.option("--dsn", help="An empty database for the replicas to share. Default: a SQLite file.")
@click.option("--logs", type=click.Path(file_okay=False, path_type=Path), help="A folder to keep the logs in.")
@crds_option
def main(
    minutes: float, tenants: int, editors: int, callers: int, seed: int, dsn: str, logs: Path | None, crds: str | None
) -> None:
    settings = {"REAPER_INTERVAL": f"{SWEEP_SECONDS}s", "SWEEP_GRACE": f"{2 * SWEEP_SECONDS}s"}
    settings |= {"BILLING_DSN": dsn} if dsn else {}
    with local_cluster(None, crds) as (cluster, folder), ExitStack() as running:
        replicas = [running.enter_context(running_console(cluster, folder, **settings)) for _ in range(2)]
        load = Load([replica.url for replica in replicas], tenants, editors, callers, seed)
        try:
            passed = asyncio.run(soak(cluster, replicas, load, minutes * 60))
        finally:
            if logs:
                shutil.copytree(cluster.dir / "logs", logs, dirs_exist_ok=True)
                for replica in replicas:
                    shutil.copy(replica.log_file, logs)
    click.echo("\nPassed." if passed else "\nFAILED.")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
