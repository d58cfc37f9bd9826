"""Compare creating a function with its bare API writes, and in a large tenant with a small one. Count a list's calls.

    .venv/bin/python benchmarks/console_functions.py --crds DIR

The bare writes are those of the Package, Function and HTTPTrigger, sent one after another on an open connection.
They are compared with a create that has `verify` off. By default a create also waits for a pod to load the code.

The small and the large tenant share one console and take turns, and each new function is deleted again. CPU time is
given too, since other work on the machine changes it far less than the time that passes.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import psutil
from console_support import cluster_option, crds_option, local_cluster, spread

from fission_local.config import ClusterFolder
from fission_local.processes import Processes
from pulumi_fission.core.documents import Json
from tests.console.api_spy import ApiSpy
from tests.console.crowds import add_copies, cost_of_create
from tests.console.harness import retire, running_console
from tests.console.samples import create, ok
from tests.support import LocalCluster

SMALL_TENANT = 5


@click.command(help=__doc__)
@click.option("--creates", default=50, show_default=True)
@click.option("--functions", default=1000, show_default=True, help="How many to list.")
@click.option("--large", default=500, show_default=True, help="How many functions the large tenant has.")
@cluster_option
@crds_option
def main(creates: int, functions: int, large: int, running: str | None, crds: str | None) -> None:
    settings = {"TENANT_MAX_FUNCTIONS": max(functions, large) + 30, "API_RATE_LIMIT": "off", "REAPER_INTERVAL": "1h"}
    with local_cluster(running, crds) as (cluster, folder):
        compare_creates(cluster, folder, settings, creates)
        compare_tenants(cluster, folder, settings, creates, large)
        count_list_calls(cluster, folder, settings, functions)


def compare_creates(cluster: LocalCluster, folder: Path, settings: Json, creates: int) -> None:
    with running_console(cluster, folder, **settings) as console:
        pairs: list[tuple[float, float]] = []
        while len(pairs) < creates:
            with console.user() as user:
                pairs += time_creates(cluster, user, min(9, creates - len(pairs)))  # Within the default quota.
        ours, bare = zip(*pairs, strict=True)
        click.echo(f"Milliseconds to create a function, median (range) of {creates}:")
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


def compare_tenants(cluster: LocalCluster, folder: Path, settings: Json, creates: int, large: int) -> None:
    with running_console(cluster, folder, **settings) as console, console.user() as few, console.user() as many:
        for user, size in ((few, SMALL_TENANT), (many, large)):
            create(user, "original", verify=False)
            add_copies(cluster, user.namespace, "original", [f"copy-{number}" for number in range(1, size)])
            assert ok(user.get("/ns/status"))["functions"] == size
        api_server = Processes(ClusterFolder(cluster.dir.resolve())).find("kube-apiserver")
        assert api_server
        processes = [psutil.Process(console.process.pid), api_server]
        samples: dict[Any, list[list[float]]] = {few: [], many: []}
        for number in range(creates):
            for user in (few, many) if number % 2 else (many, few):
                samples[user].append(measure(partial(create, user, "measured", verify=False), processes))
                ok(user.delete("/functions/measured"))
    # The spy is a slow proxy, so a console of its own does the counting.
    with ApiSpy(cluster, folder) as spy, running_console(cluster, folder, KUBECONFIG=spy.kubeconfig, **settings) as c:
        columns = []
        for tenant, measured in samples.items():
            with c.user(tenant.sub) as user:
                costs = [cost_of_create(spy, user, f"counted-{number}", verify=False) for number in range(6)]
            cost = min(costs, key=lambda cost: cost.bytes)  # A new console also sweeps, and checks the tenant.
            elapsed, *cpu = zip(*measured, strict=True)
            # CPU time comes in ticks of 10 ms, so it takes a mean.
            columns.append([statistics.median(elapsed), *map(statistics.mean, cpu), len(cost.calls), cost.bytes])
            retire(cluster, tenant.namespace)
    click.echo(f"{f'One create, of {creates}, in a tenant of':<36}{SMALL_TENANT:>10}{large:>10}{'ratio':>8}")
    labels = (
        "ms, median",
        "ms of the console's CPU, mean",
        "ms of the API server's CPU, mean",
        "API calls",
        "API bytes",
    )
    for label, in_small, in_large in zip(labels, *columns, strict=True):
        click.echo(f"  {label:<34}{in_small:>10,.1f}{in_large:>10,.1f}{in_large / in_small:>8.2f}")


def measure(job: Callable[[], object], processes: list[psutil.Process]) -> list[float]:
    """The milliseconds that pass, and those of each process's CPU."""
    time.sleep(0.3)  # For what the delete before it set off.
    before = [sum(process.cpu_times()[:2]) for process in processes]
    elapsed = milliseconds(job, pause=0)
    after = [sum(process.cpu_times()[:2]) for process in processes]
    return [elapsed, *((end - start) * 1000 for start, end in zip(before, after, strict=True))]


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


def milliseconds(job: Callable[[], object], pause: float = 0.1) -> float:
    time.sleep(pause)  # So that Fission's work on one function is not charged to the next.
    started = time.perf_counter()
    job()
    return (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    main()
