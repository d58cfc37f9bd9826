"""`pulumi-fission load`: throughput and latency of routes."""

import asyncio
import functools
from dataclasses import asdict, dataclass

import aiohttp
import click
from multidict import CIMultiDict
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from yarl import URL

from pulumi_fission.cli import terminal
from pulumi_fission.cli.measure import CONNECT_FAILED, TLS_FAILED, Measurement, Send, attempt, measure
from pulumi_fission.core.errors import Unreachable
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.settings import Settings

_COLUMNS = ("route", "requests", "req/s", "p50 ms", "p95 ms", "p99 ms", "errors")


@dataclass(frozen=True)
class Plan:
    routes: list[str]
    requests: int
    concurrency: int
    warmup: int
    timeout: float
    method: str
    headers: CIMultiDict[str]
    body: bytes


def run(settings: Settings, plan: Plan, as_json: bool) -> bool:
    """Prints the results. False if a request failed."""
    results = asyncio.run(_run(settings, plan))
    errors = sum(result.errors for result in results)
    if as_json:
        terminal.print_json({"errors": errors, "routes": [asdict(result) for result in results]})
    else:
        click.echo(terminal.printable(_table(results)))
    return not errors


def routes_of(targets: tuple[str, ...]) -> list[str]:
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


async def _run(settings: Settings, plan: Plan) -> list[Measurement]:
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
                    if (failure := await attempt(send, plan.timeout)) in (CONNECT_FAILED, TLS_FAILED):
                        raise Unreachable(
                            f"{failure}. Check the address, and that the server is running.", subject=route
                        )
                tick = _Ticker(progress, route, plan.requests)
                results.append(await measure(route, send, plan.requests, plan.concurrency, plan.timeout, tick))
    return results


async def _sender(route: str, plan: Plan, session: aiohttp.ClientSession, fission: Fission) -> Send:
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
