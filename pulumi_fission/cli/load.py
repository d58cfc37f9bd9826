"""`pulumi-fission load`: throughput and latency of routes."""

import asyncio
import functools
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import aiohttp
import click
from multidict import CIMultiDict
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from yarl import URL

from pulumi_fission.cli.measure import Measurement, Send, attempt, measure
from pulumi_fission.cli.options import cluster_options
from pulumi_fission.core.errors import Unreachable
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.router.requests import forwardable, method_name
from pulumi_fission.core.settings import Settings

_COLUMNS = ("route", "requests", "req/s", "p50 ms", "p95 ms", "p99 ms", "errors")


@dataclass(frozen=True)
class _Plan:
    routes: list[str]
    requests: int
    concurrency: int
    warmup: int
    timeout: float
    method: str
    headers: CIMultiDict[str]
    body: bytes


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="[URL] ROUTE...")
@click.option("-n", "--requests", type=click.IntRange(1), default=100, show_default=True, help="For each route.")
@click.option("-c", "--concurrency", type=click.IntRange(1), default=10, show_default=True, help="Requests at a time.")
@click.option("-X", "--method", help="The HTTP method.  [default: GET, or POST with --data]")
@click.option("-d", "--data", help="The request body, or @FILE.")
@click.option("-H", "--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="A header; may be repeated.")
@click.option("--warmup", type=click.IntRange(0), default=1, show_default=True, help="Unmeasured first requests.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=60,
    show_default=True,
    help="Seconds a request.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@cluster_options
def load(
    settings: Settings,
    targets: tuple[str, ...],
    requests: int,
    concurrency: int,
    method: str | None,
    data: str | None,
    headers: tuple[str, ...],
    warmup: int,
    timeout: float,
    as_json: bool,
) -> None:
    """Load-test routes, one after the other.

    Give whole URLs, a URL and then paths under it, or only paths, which go to the cluster's router. Exits with 1
    when any request fails or is answered with 400 or above.
    """
    verb = method_name(method or ("GET" if data is None else "POST"))
    plan = _Plan(_routes(targets), requests, concurrency, warmup, timeout, verb, _headers(headers), _body(data))
    results = asyncio.run(_run(settings, plan))
    errors = sum(result.errors for result in results)
    if as_json:
        click.echo(json.dumps({"errors": errors, "routes": [asdict(result) for result in results]}, indent=2))
    else:
        click.echo(_table(results))
    if errors:
        raise SystemExit(1)


def _routes(targets: tuple[str, ...]) -> list[str]:
    routes: list[str] = []
    base = ""
    for target, following in zip(targets, (*targets[1:], ""), strict=True):
        if target.startswith("/"):
            routes.append(base + target)
        elif following.startswith("/"):
            base = _url(target).rstrip("/")
        else:
            routes.append(_url(target))
    return routes


def _url(text: str) -> str:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise click.UsageError(f"{text!r} is neither a URL (http://...) nor a path (/...).")
    if url.user or url.password:
        raise click.UsageError("The results show each URL, so pass credentials with -H 'Authorization: ...' instead.")
    return text


def _headers(lines: tuple[str, ...]) -> CIMultiDict[str]:
    if any(":" not in line for line in lines):
        raise click.UsageError("Write a header as 'Name: value'.")
    pairs = [(name.strip(), value.strip()) for name, _, value in (line.partition(":") for line in lines)]
    forwardable(pairs)  # Refuses what HTTP cannot carry.
    return CIMultiDict(pairs)


def _body(data: str | None) -> bytes:
    if not (data and data.startswith("@")):
        return (data or "").encode(errors="surrogateescape")
    try:
        return Path(data[1:]).read_bytes()
    except OSError as error:
        raise click.UsageError(f"Cannot read {data[1:]}: {error.strerror}.") from None


async def _run(settings: Settings, plan: _Plan) -> list[Measurement]:
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=plan.timeout),
    )
    results = []
    async with session, Fission(settings) as fission:
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            for route in plan.routes:
                send = await _sender(route, plan, session, fission)
                for _ in range(plan.warmup):
                    if (failure := await attempt(send, plan.timeout)) in ("could not connect", "TLS failed"):
                        raise Unreachable(f"{route}: {failure}. Check the address, and that the server is running.")
                tick = _Ticker(progress, route, plan.requests)
                results.append(await measure(route, send, plan.requests, plan.concurrency, plan.timeout, tick))
    return results


async def _sender(route: str, plan: _Plan, session: aiohttp.ClientSession, fission: Fission) -> Send:
    if not route.startswith("/"):
        return lambda: session.request(
            plan.method, route, headers=plan.headers, data=plan.body or None, allow_redirects=False
        )
    await fission.router.check(by_name=False)
    path, _, query = route.partition("?")
    return functools.partial(
        fission.router.stream_route,
        path,
        method=plan.method,
        query=query,
        headers=plan.headers,
        body=plan.body,
        timeout=plan.timeout,
    )


class _Ticker:
    """A bar on a terminal; in a log, a line for each quarter."""

    def __init__(self, progress: Progress, route: str, total: int) -> None:
        self._progress = progress
        self._task = progress.add_task(route, total=total)
        self._route = route
        self._total = total
        self._done = 0

    def __call__(self) -> None:
        self._done += 1
        if not self._progress.disable:
            self._progress.update(self._task, completed=self._done)
        elif self._done * 4 // self._total > (self._done - 1) * 4 // self._total:
            click.echo(f"{self._route}: {self._done}/{self._total}", err=True)


def _table(results: list[Measurement]) -> str:
    rows: list[tuple[str, ...]] = [_COLUMNS]
    for result in results:
        figures = (result.requests_per_second, result.p50_ms, result.p95_ms, result.p99_ms)
        shown = ("-" if figure is None else f"{figure:.1f}" for figure in figures)
        rows.append((result.route, str(result.requests), *shown, str(result.errors)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    for result in results:
        lines += [f"{result.route}: {count} x {cause}" for cause, count in result.errors_by_cause.items()]
    return "\n".join(lines)
