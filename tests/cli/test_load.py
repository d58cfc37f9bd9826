"""`pulumi-fission load` measures routes, and counts failures by cause."""

import asyncio
import json

import pytest
from aiohttp import web
from click.testing import CliRunner

from pulumi_fission.cli import main
from pulumi_fission.cli.measure import percentile
from tests.cli.commands import run
from tests.support import eventually, http_get
from tests.support.clients import python_function, route, serve


async def load(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, main, ["load", *arguments])


async def test_it_sends_what_was_asked_so_many_at_a_time():
    seen, together = [], asyncio.Barrier(4)

    async def handle(request):
        seen.append((request.method, request.path_qs, request.headers["X-Key"], await request.text()))
        await together.wait()  # Opens only when four are in flight.
        return web.Response(text="ok")

    async with serve(handle) as url:
        options = ["-n", "12", "-c", "4", "--warmup", "0", "-d", "hi", "-H", "X-Key: a:b", "--json"]
        done = await load(f"{url}/", "/a", "/b?c=d", *options)
    assert done.exit_code == 0, done.output
    assert seen == [("POST", "/a", "a:b", "hi")] * 12 + [("POST", "/b?c=d", "a:b", "hi")] * 12
    report = json.loads(done.stdout)
    assert [(one["route"], one["requests"], one["errors"]) for one in report["routes"]] == [
        (f"{url}/a", 12, 0),
        (f"{url}/b?c=d", 12, 0),
    ]
    assert all(0 < one["p50_ms"] <= one["p95_ms"] <= one["p99_ms"] for one in report["routes"])
    assert f"{url}/a: 6/12" in done.stderr


async def test_errors_are_counted_by_cause_and_fail_the_command():
    async def handle(request):
        await asyncio.sleep(30 if request.path == "/slow" else 0)
        return web.Response(status=503)

    async with serve(handle) as url:
        refused = await load(f"{url}/bad", "-n", "3")
        slow = await load(f"{url}/slow", "-n", "2", "--timeout", "0.1")
    assert (refused.exit_code, slow.exit_code) == (1, 1)
    assert refused.stdout.splitlines()[1].split()[1:] == ["3", "0.0", "-", "-", "-", "3"]
    assert "3 x HTTP 503" in refused.stdout and "2 x timed out" in slow.stdout
    stopped = await load(url)
    assert stopped.exit_code == 1 and "could not connect" in stopped.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["router"], "neither a URL"),
        (["/a", "-n", "0"], "--requests"),
        (["/a", "-H", "key"], "Name: value"),
        (["/a", "-d", "@absent.json"], "Cannot read absent.json"),
        (["/a", "-X", "GE T"], "not an HTTP method"),
    ],
)
async def test_bad_arguments_are_refused_before_anything_is_sent(arguments, message):
    done = await load(*arguments)
    assert done.exit_code != 0 and message in done.stderr


def test_percentiles_are_by_nearest_rank():
    assert [percentile(list(range(1, 201)), rank) for rank in (50, 95, 99)] == [100, 190, 198]
    assert percentile([7], 50) == 7


def test_a_path_alone_goes_to_the_clusters_router(cluster, namespace):
    path = f"/{namespace}/hi"
    cluster.apply(*python_function(namespace, "hi", "def main():\n    return 'hi'\n"), route(namespace, "hi", path))
    eventually(lambda: http_get(cluster.router_url + path, timeout=60).is_success)
    done = run("load", path, "-n", 20, "-c", 3, "--json", "--kubeconfig", cluster.kubeconfig)
    assert json.loads(done.stdout)["errors"] == 0
