"""Compare creating a function with its bare API writes, and count the API calls that listing functions makes.

    .venv/bin/python benchmarks/console_functions.py --crds DIR

The bare writes are those of the Package, Function and HTTPTrigger, sent one after another on an open connection.
They are compared with a create that has `verify` off. By default a create also waits for a pod to load the code.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
from console_support import cluster_option, crds_option, local_cluster, spread

from pulumi_fission.core.documents import Json
from tests.console.api_spy import ApiSpy
from tests.console.harness import retire, running_console
from tests.console.samples import create, ok
from tests.support import LocalCluster


@click.command(help=__doc__)
@click.option("--creates", default=50, show_default=True)
@click.option("--functions", default=1000, show_default=True, help="How many to list.")
@cluster_option
@crds_option
def main(creates: int, functions: int, running: str | None, crds: str | None) -> None:
    settings = {"TENANT_MAX_FUNCTIONS": 2 * creates + functions + 10, "API_RATE_LIMIT": "off", "REAPER_INTERVAL": "1h"}
    with local_cluster(running, crds) as (cluster, folder):
        compare_creates(cluster, folder, settings, creates)
        count_list_calls(cluster, folder, settings, functions)


def compare_creates(cluster: LocalCluster, folder: Path, settings: Json, creates: int) -> None:
    """A create lists the tenant's routes, so it is measured within the default quota and well past it."""
    with running_console(cluster, folder, **settings) as console:
        for most in (20, 2 * creates + 1):
            pairs: list[tuple[float, float]] = []
            while len(pairs) < creates:
                with console.user() as user:
                    pairs += time_creates(cluster, user, min((most - 1) // 2, creates - len(pairs)))
            ours, bare = zip(*pairs, strict=True)
            click.echo(f"Milliseconds to create a function, median (range) of {creates}, in tenants of up to {most}:")
            click.echo(f"  bare writes  {spread(bare, 1)}")
            click.echo(f"  console      {spread(ours, 1)}")
            click.echo(f"  ratio        {statistics.median(ours) / statistics.median(bare):.2f}, target at most 2")
        with console.user() as user:
            create(user, "first")
            verified = [milliseconds(partial(create, user, f"verified-{number}")) for number in range(10)]
            click.echo(f"The same with verification, median (range) of 10: {spread(verified, 1)}")
            retire(cluster, user.namespace)


def time_creates(cluster: LocalCluster, user: Any, count: int) -> list[tuple[float, float]]:
    create(user, "first")  # Makes the tenant and the Environment.
    parts = {"Package": "first-pkg", "Function": "first", "HTTPTrigger": "first-route"}
    samples = [cluster.get(kind, user.namespace, name) for kind, name in parts.items()]
    pairs = [
        (
            milliseconds(partial(create, user, f"console-{number}", verify=False)),
            milliseconds(partial(write_bare, cluster, samples, f"bare-{number}")),
        )
        for number in range(count)
    ]
    retire(cluster, user.namespace)
    return pairs


def count_list_calls(cluster: LocalCluster, folder: Path, settings: Json, functions: int) -> None:
    with (
        ApiSpy(cluster, folder) as spy,
        running_console(cluster, folder, KUBECONFIG=spy.kubeconfig, **settings) as console,
        console.user() as user,
    ):
        click.echo("Listing functions:")
        made = 0
        for size in sorted({1, max(1, functions // 10), functions}):
            for number in range(made, size):
                create(user, f"f{number}", verify=False)
            made, before = size, len(spy.calls)
            started = time.perf_counter()
            listed = len(ok(user.get("/functions")))
            taken = (time.perf_counter() - started) * 1000
            calls = sum(f"{user.namespace}/" in call.path for call in spy.calls[before:])
            click.echo(f"  {listed:>5,} functions: {calls} API calls, {taken:,.0f} ms")
        retire(cluster, user.namespace)


def write_bare(cluster: LocalCluster, samples: list[Json], name: str) -> None:
    """The same three objects as the console makes, of the same size, with nothing checked."""
    namespace = samples[0]["metadata"]["namespace"]
    changes: list[Json] = [
        {},
        {"package": samples[1]["spec"]["package"] | {"packageref": {"name": name, "namespace": namespace}}},
        {"relativeurl": f"/{namespace}/{name}", "functionref": {"type": "name", "name": name}},
    ]
    for sample, change in zip(samples, changes, strict=True):
        kind = {key: sample[key] for key in ("apiVersion", "kind")}
        body = kind | {"metadata": {"name": name}, "spec": sample["spec"] | change}
        cluster.api.post(cluster.url(sample["kind"], namespace), json=body).raise_for_status()


def milliseconds(job: Callable[[], object]) -> float:
    time.sleep(0.1)  # So that Fission's work on one function is not charged to the next.
    started = time.perf_counter()
    job()
    return (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    main()
