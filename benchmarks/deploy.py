"""Deploy the same functions in several ways, side by side on one local cluster, and print times and ratios.

    .venv/bin/python benchmarks/deploy.py --crds DIR

Each time is the wall clock of one command, its preview or plan included: first to create, then with nothing changed.
`apps` has verify=False, which is the work that the others do, and `verified` is the default. `spec` is `fission spec
apply`, and runs where Fission's CLI is on PATH.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import psutil
from deploy_tools import PLUGIN, TOOLS, Job, apps
from local_cluster import local_cluster, new_namespace, wait_until_quiet

KINDS = ("httptriggers", "functions", "packages", "environments")


@click.command(help=__doc__)
@click.option("--functions", default=100, show_default=True)
@click.option("--rounds", default=3, show_default=True, help="The median is shown. Terraform and spec run once.")
@click.option("--tool", "chosen", multiple=True, type=click.Choice(list(TOOLS)), help="Only these. Default: all.")
@click.option("--growth/--no-growth", default=True, help="Also measure the plugin's CPU time at 10 times the size.")
@click.option("--crds", type=click.Path(exists=True, resolve_path=True), help="Fission's own CRDs, as users have them.")
@click.option("--cluster", type=click.Path(exists=True), help="A running local cluster's folder. Default: a new one.")
def main(functions: int, rounds: int, chosen: tuple[str, ...], growth: bool, crds: str, cluster: str) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed plugin is not compiled at every start.
    with local_cluster(cluster, crds) as env:
        samples: dict[str, list[tuple[float, float]]] = {name: [] for name in chosen or TOOLS}
        for turn in range(rounds):
            for name, found in samples.items():
                if name not in ("terraform", "spec") or turn == 0:
                    found.append(_time(name, env, functions))
                    print(f"{name}: {found[-1][0]:.1f} s, then {found[-1][1]:.1f} s", file=sys.stderr)
        _report(
            functions,
            {name: tuple(map(statistics.median, zip(*found, strict=True))) for name, found in samples.items()},
        )
        if growth:
            small, large = _plugin_cpu(env, functions), _plugin_cpu(env, functions * 10)
            print(f"Plugin CPU time: {small:.1f} s for {functions} Apps, {large:.1f} s for {functions * 10}", end="")
            print(f": {large / small:.1f}x (goal: at most 12)")


def _time(name: str, env: dict[str, str], count: int) -> tuple[float, float]:
    with _job(env, count) as job:
        command = TOOLS[name](job)
        seconds = []
        for _ in range(2):
            wait_until_quiet()
            began = time.perf_counter()
            job.run(*command)
            seconds.append(time.perf_counter() - began)
        if name != "idle":
            _verify(job)
        return seconds[0], seconds[1]


def _plugin_cpu(env: dict[str, str], count: int) -> float:
    """Pulumi kills a plugin that it started, so this one is started here and attached to."""
    with _job(env, count) as job:
        command = [*apps(job), "--skip-preview"]
        start = [sys.executable, *PLUGIN]
        with subprocess.Popen(start, cwd=job.folder, env=job.env, stdout=subprocess.PIPE, text=True) as plugin:
            try:
                assert plugin.stdout is not None
                job.env["PULUMI_DEBUG_PROVIDERS"] = f"fission:{plugin.stdout.readline().strip()}"
                # The engine rewrites a state file after every step, which takes minutes at this size.
                job.env |= {"PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"}
                job.run(*command)
                used = psutil.Process(plugin.pid).cpu_times()
            finally:
                plugin.kill()
        _verify(job)
        return used.user + used.system


def _report(count: int, medians: dict[str, tuple[float, ...]]) -> None:
    print(f"\n| {count} functions | Create | Unchanged |\n|---|---|---|")
    for name, (create, unchanged) in medians.items():
        print(f"| {name} | {create:.1f} s | {unchanged:.1f} s |")
    print()
    if {"apps", "idle"} <= medians.keys():
        create, unchanged = (ours / idle for ours, idle in zip(medians["apps"], medians["idle"], strict=True))
        print(f"Apps / idle plugin: {create:.2f}x to create (goal: at most 1.5), {unchanged:.2f}x unchanged (1.2)")
    if {"apps", "idle", "bare"} <= medians.keys():
        ours, idle, bare = (medians[name][0] for name in ("apps", "idle", "bare"))
        print(f"To create, bare writes / idle plugin: {bare / idle:.2f}x")
        print(f"To create, Apps / bare writes: {ours / bare:.2f}x (goal: at most 1.15)")
    if {"checked", "bare"} <= medians.keys():
        ratio = medians["checked"][0] / medians["bare"][0]
        print(f"To create, bare writes with an App's checks and state / bare writes: {ratio:.2f}x")
    for other, words in (("verified", "Verified Apps"), ("spec", "fission spec apply")):
        if {"apps", other} <= medians.keys():
            create, unchanged = (theirs / ours for ours, theirs in zip(medians["apps"], medians[other], strict=True))
            print(f"{words} / Apps: {create:.2f}x to create, {unchanged:.2f}x unchanged")
    if {"apps", "terraform"} <= medians.keys():
        create, unchanged = (theirs / ours for ours, theirs in zip(medians["apps"], medians["terraform"], strict=True))
        print(f"Terraform / Apps: {create:.1f}x to create (goal: at least 15), {unchanged:.1f}x unchanged")


def _verify(job: Job) -> None:
    for kind in ("functions", "httptriggers"):
        made = len(job.run("kubectl", "get", f"{kind}.fission.io", "-n", job.namespace, "-o", "name").split())
        if made != job.count:
            sys.exit(f"Expected {job.count} {kind} in {job.namespace}, and found {made}.")


@contextmanager
def _job(env: dict[str, str], count: int) -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        job = Job(Path(folder), dict(env), new_namespace(env), count)
        try:
            yield job
        finally:
            for kind in KINDS:
                job.run("kubectl", "delete", "--raw", f"/apis/fission.io/v1/namespaces/{job.namespace}/{kind}")


if __name__ == "__main__":
    main()
