"""Compare `/fn/` with a minimal uvicorn and aiohttp proxy, in alternating rounds, with usage recording on.

    .venv/bin/python benchmarks/console_gateway.py

Both forward to the same router, which answers at once, so that only the proxies are measured.
"""

import asyncio
import os
import socket
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import click
import httpx
import psutil
from calls import load
from console_baseline import BODY
from console_support import cluster_option, crds_option, local_cluster, spread

from tests.console.api_spy import ApiSpy
from tests.console.harness import running_console
from tests.console.samples import create
from tests.support import eventually


@click.command(help=__doc__)
@click.option("--connections", default=90, show_default=True)
@click.option("--seconds", default=5.0, show_default=True, help="Of each round.")
@click.option("--rounds", default=5, show_default=True)
@cluster_option
@crds_option
def main(connections: int, seconds: float, rounds: int, running: str | None, crds: str | None) -> None:
    with (
        local_cluster(running, crds) as (cluster, folder),
        serving("router") as (router, _),
        serving("proxy", ROUTER_URL=router) as (proxy, proxy_pid),
        ApiSpy(cluster, folder) as spy,
    ):
        # The limiter stays on, with more room than the benchmark can use.
        settings = {"KUBECONFIG": spy.kubeconfig, "FISSION_ROUTER_URL": router, "GATEWAY_RATE_LIMIT": "10000000/1m"}
        with running_console(cluster, folder, **settings) as console, console.user() as user:
            gateway = create(user, "hello")["url"]
            baseline = proxy + urlsplit(gateway).path
            asyncio.run(load(baseline, BODY, connections, 1))
            calls = asyncio.run(load(gateway, BODY, connections, 1))
            ours, theirs, asked_before = [], [], len(spy.calls)
            cpu_before = cpu_seconds(console.process.pid), cpu_seconds(proxy_pid)
            for _ in range(rounds):
                theirs.append(asyncio.run(load(baseline, BODY, connections, seconds)) / seconds)
                answered = asyncio.run(load(gateway, BODY, connections, seconds))
                ours.append(answered / seconds)
                calls += answered
            our_cpu = (cpu_seconds(console.process.pid) - cpu_before[0]) / (sum(ours) * seconds)
            their_cpu = (cpu_seconds(proxy_pid) - cpu_before[1]) / (sum(theirs) * seconds)
            asked = len(spy.calls) - asked_before
            user.delete("/functions/hello").raise_for_status()
        with closing(sqlite3.connect(folder / "console.db")) as database:
            query = "SELECT count(*) FROM invocations WHERE trigger_type = 'http' AND namespace = ?"
            (rows,) = database.execute(query, [user.namespace]).fetchone()
    click.echo(f"Requests a second at {connections} connections, median (range) of {rounds} rounds:")
    click.echo(f"  minimal proxy  {spread(theirs)}")
    click.echo(f"  /fn/           {spread(ours)}")
    click.echo(f"  ratio          {spread([a / b for a, b in zip(ours, theirs, strict=True)], 2)}, target at least 0.8")
    click.echo(f"CPU time a request: minimal proxy {their_cpu * 1e6:.0f} us, /fn/ {our_cpu * 1e6:.0f} us")
    click.echo(f"{calls:,} calls, {rows:,} usage rows, {asked} Kubernetes calls (background work included)")


def cpu_seconds(pid: int) -> float:
    used = psutil.Process(pid).cpu_times()
    return used.user + used.system


@contextmanager
def serving(app: str, **env: str) -> Iterator[tuple[str, int]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", f"console_baseline:{app}", "--port", str(port), "--lifespan", "off"]
    command += ["--log-level", "error", "--timeout-keep-alive", "75", "--app-dir", str(Path(__file__).parent)]
    process = subprocess.Popen(command, env=os.environ | env)

    def answers() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/", trust_env=False).is_success
        return False

    try:
        eventually(answers)
        yield f"http://127.0.0.1:{port}", process.pid
    finally:
        process.kill()
        process.wait()


if __name__ == "__main__":
    main()
