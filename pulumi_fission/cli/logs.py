"""`pulumi-fission logs`: prints or follows the logs of an App's pods, or prints its build log."""

import asyncio
import os
import stat
import sys
import zlib
from contextlib import aclosing, suppress
from dataclasses import asdict
from datetime import UTC, datetime

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.options import ScopeOptions
from pulumi_fission.cli.target import Scope, Target
from pulumi_fission.core.apps.status import build_status, last_built
from pulumi_fission.core.drivers.builds import build_log
from pulumi_fission.core.durations import parse_duration
from pulumi_fission.core.errors import NotFound
from pulumi_fission.core.logs import FunctionLogs, LogLine

_POD_COLOURS = ("cyan", "magenta", "blue", "green", "yellow")


def parse_since(since: str) -> datetime:
    """Parse `--since`: a duration back from now, or a time. A time with no zone is local."""
    with suppress(ValueError):
        return datetime.now(UTC) - parse_duration(since)
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(since.strip().upper()).astimezone(UTC)
    hint = "is neither a duration such as 10m or 1h30m, nor a time such as 2026-01-31T09:00."
    raise click.BadParameter(f"{since[:64]!r} {hint}", param_hint="--since")


def show_logs(
    options: ScopeOptions, app: str, since: datetime | None, tail: int | None, *, follow: bool, as_json: bool
) -> None:
    asyncio.run(_show_pod_logs(Scope.read(options).target(app), since, tail, follow, as_json))


def show_build_log(options: ScopeOptions, app: str, as_json: bool) -> None:
    asyncio.run(_show_build(Scope.read(options).target(app), as_json))


async def _show_pod_logs(target: Target, since: datetime | None, tail: int | None, follow: bool, as_json: bool) -> None:
    async with target.connect() as (fission, record):
        logs = FunctionLogs(fission, record.function, warn=terminal.warn)
        if not (pods := await logs.pods()):
            then = "Waiting for one." if follow else "Fission deletes an idle pod, and its log with it."
            terminal.note(f"{record.namespace}/{record.name} has no pod. {then}")
        if not follow:
            for line in await logs.read(since, tail=tail, pods=pods):
                _print_line(line, as_json)
            return
        following = asyncio.create_task(_follow(logs, since, tail, as_json))
        await asyncio.wait([following, _stdout_closed()], return_when=asyncio.FIRST_COMPLETED)
        if following.cancel():
            await asyncio.wait([following])
            raise BrokenPipeError
        following.result()


async def _follow(logs: FunctionLogs, since: datetime | None, tail: int | None, as_json: bool) -> None:
    async with aclosing(logs.follow(since, tail=tail)) as lines:
        async for line in lines:
            _print_line(line, as_json)


def _stdout_closed() -> asyncio.Future[None]:
    """A future that completes when the pipe on stdout is closed.

    It ends `logs --follow | grep -m1 ...` at once, and not only at the next line.
    """
    loop, output = asyncio.get_running_loop(), sys.stdout.fileno()
    closed: asyncio.Future[None] = loop.create_future()

    def on_closed() -> None:
        loop.remove_reader(output)
        closed.set_result(None)

    if stat.S_ISFIFO(os.fstat(output).st_mode):  # The writing end of a pipe is readable only once it is broken.
        loop.add_reader(output, on_closed)
    return closed


def _print_line(line: LogLine, as_json: bool) -> None:
    if as_json:
        terminal.print_json(asdict(line), indent=None)
        return
    time = click.style(line.time.astimezone().replace(tzinfo=None).isoformat(" ", "milliseconds"), dim=True)
    source = f"r{line.revision} " * bool(line.revision) + line.pod.rpartition("-")[2]
    colour = _POD_COLOURS[zlib.crc32(line.pod.encode()) % len(_POD_COLOURS)]
    text = terminal.printable(line.text.removesuffix("\r"))
    click.echo(f"{time} {click.style(f'[{source}]', fg=colour)} {text}")


async def _show_build(target: Target, as_json: bool) -> None:
    async with target.connect() as (fission, record):
        package = await last_built(fission, record)
    if package is None:
        raise NotFound(f"{record.namespace}/{record.name} has no Package, and so no build.")
    build, log = build_status(package), target.scrub(build_log(package))
    if as_json:
        terminal.print_json(asdict(build) | {"log": log})
    elif log.strip():
        click.echo(terminal.printable(log).rstrip("\n"))
    elif build.status == "none":
        terminal.note(f"Package {build.package} needed no build.")
    else:
        terminal.note(f"The build of Package {build.package} has no log. Its status is {build.status}.")
