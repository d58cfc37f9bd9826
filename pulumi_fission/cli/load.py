"""`pulumi-fission load`: measures the throughput and latency of routes."""

import asyncio
import functools
from dataclasses import asdict, dataclass

import aiohttp
import click
from multidict import CIMultiDict
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from yarl import URL

from pulumi_fission.cli import terminal
from pulumi_fission.cli.measure import CONNECT_FAILED, TLS_FAILED, Measurement, Send, measure, send_once
from pulumi_fission.core.errors import Unreachable
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.settings import Settings

_COLUMNS = ("route", "requests", "req/s", "p50 ms", "p95 ms", "p99 ms", "errors")


@dataclass(frozen=True)
class LoadTest:
    """Which routes to call, with what request, and how many times."""

    routes: list[str]
    requests: int
    concurrency: int
    warmup: int
    timeout: float
    method: str
    headers: CIMultiDict[str]
    body: bytes


def run_load_test(settings: Settings, test: LoadTest, as_json: bool) -> bool:
    """Run the test and print the results. Returns False if a request failed."""
    results = asyncio.run(_measure_routes(settings, test))
    errors = sum(result.errors for result in results)
    if as_json:
        terminal.print_json({"errors": errors, "routes": [asdict(result) for result in results]})
    else:
        click.echo(terminal.printable(_format_results(results)))
    return not errors


def parse_routes(targets: tuple[str, ...]) -> list[str]:
    """Expand the arguments: a URL that is followed by paths is their base, and is not called itself."""
    routes: list[str] = []
    base = ""
    for target, following in zip(targets, (*targets[1:], ""), strict=True):
        if target.startswith("/"):
            routes.append(base + target)
        elif following.startswith("/"):
            base = _validate_url(target).rstrip("/")
        else:
            routes.append(_validate_url(target))
    return routes


def _validate_url(text: str) -> str:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise click.UsageError(f"{text!r} is neither a URL (http://...) nor a path (/...).")
    if url.user or url.password:
        raise click.UsageError("The results show each URL, so pass credentials with -H 'Authorization: ...' instead.")
    return text


async def _measure_routes(settings: Settings, test: LoadTest) -> list[Measurement]:
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=test.timeout),
    )
    results = []
    async with session, Fission(settings) as fission:
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            for route in test.routes:
                send = await _sender(route, test, session, fission)
                for _ in range(test.warmup):
                    if (failure := await send_once(send, test.timeout)) in (CONNECT_FAILED, TLS_FAILED):
                        raise Unreachable(
                            f"{failure}. Check the address, and that the server is running.", subject=route
                        )
                task = progress.add_task(route, total=test.requests)
                on_done = functools.partial(_show_progress, progress, task, route, test.requests)
                results.append(await measure(route, send, test.requests, test.concurrency, test.timeout, on_done))
    return results


async def _sender(route: str, test: LoadTest, session: aiohttp.ClientSession, fission: Fission) -> Send:
    if not route.startswith("/"):
        return lambda: session.request(
            test.method, route, headers=test.headers, data=test.body or None, allow_redirects=False
        )
    await fission.router.check(by_name=False)
    path, _, query = route.partition("?")
    return functools.partial(
        fission.router.stream_route,
        path,
        method=test.method,
        query=query,
        headers=test.headers,
        body=test.body,
        timeout=test.timeout,
    )


def _show_progress(progress: Progress, task: TaskID, route: str, total: int, done: int) -> None:
    """Move the route's bar on a terminal, and otherwise print a line after each quarter of its requests."""
    if not progress.disable:
        progress.update(task, completed=done)
    elif done * 4 // total > (done - 1) * 4 // total:
        click.echo(f"{route}: {done}/{total}", err=True)


def _format_results(results: list[Measurement]) -> str:
    rows: list[tuple[str, ...]] = [_COLUMNS]
    for result in results:
        figures = (result.requests_per_second, result.p50_ms, result.p95_ms, result.p99_ms)
        cells = ("-" if figure is None else f"{figure:.1f}" for figure in figures)
        rows.append((result.route, str(result.requests), *cells, str(result.errors)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    for result in results:
        lines += [f"{result.route}: {count} x {cause}" for cause, count in result.errors_by_cause.items()]
    return "\n".join(lines)
