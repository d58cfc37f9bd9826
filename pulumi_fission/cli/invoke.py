"""`pulumi-fission invoke`: sends one HTTP request to an App or Function, and prints the response."""

import asyncio
import codecs
import sys
from dataclasses import dataclass, replace

import aiohttp
import click
from multidict import CIMultiDict

from pulumi_fission.cli import terminal
from pulumi_fission.cli.options import ScopeOptions
from pulumi_fission.cli.target import Scope, Target
from pulumi_fission.core import invocation
from pulumi_fission.core.apps.reader import app_from_record
from pulumi_fission.core.apps.status import any_route
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import at
from pulumi_fission.core.errors import TimedOut, if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.packaging import REVISION_HEADER
from pulumi_fission.core.router.client import MAX_BODY
from pulumi_fission.core.router.requests import forwardable


@dataclass(frozen=True)
class RequestOptions:
    """The request as the command line gives it, before the defaults of the App are applied."""

    method: str | None
    path: str
    headers: CIMultiDict[str]
    body: bytes | None
    timeout: float | None


def call_app(options: ScopeOptions, app: str, given: RequestOptions, *, include: bool, as_json: bool) -> int:
    """Print the response, and return its HTTP status."""
    if given.path.lower().startswith(("http://", "https://")):
        raise click.BadParameter("is a URL. Give only its path, such as /orders.", param_hint="PATH")
    return asyncio.run(_call(Scope.read(options, require_stack=True).target(app), given, include, as_json))


async def _call(target: Target, given: RequestOptions, include: bool, as_json: bool) -> int:
    async with target.connect() as (fission, record):
        routes = None if record.route else await if_permitted(fission.cluster.list(apis.HTTP_TRIGGER, record.namespace))
        record = replace(record, route=any_route(record, routes or []))
        app = app_from_record(record)
        if at(record.route, "spec.keepPrefix"):
            app.route = ""
        path = given.path if given.path.startswith(("/", "?")) or not given.path else f"/{given.path}"
        request = invocation.Request.to_app(app, given.method, path, given.headers, given.body)
        timeout = given.timeout or (app.timeout or 60) + app.specialization_timeout
        await _warn_about_dropped_headers(fission, given.headers)
        if as_json:
            answer = await invocation.invoke(fission, record.function, request, timeout=timeout, most_bytes=MAX_BODY)
            if answer.timed_out:
                raise TimedOut(answer.text)
            if include:
                _print_status_and_headers(answer.status, list(answer.headers.items()))
            revision = CIMultiDict(answer.headers).get(REVISION_HEADER, "")
            terminal.print_json(answer.summary() | {"revision": int(revision) if revision.isdecimal() else None})
            return answer.status
        async with request.open(fission, record.function, timeout) as response:
            if include:
                _print_status_and_headers(response.status, invocation.header_lines(response))
            await (_print_text if sys.stdout.isatty() else _print_bytes)(response)
    if response.status >= 400 and not include:
        terminal.note(f"{record.namespace}/{record.name} answered {response.status}.")
    return response.status


async def _warn_about_dropped_headers(fission: Fission, headers: CIMultiDict[str]) -> None:
    sent = forwardable(headers)
    for name in headers:
        if name not in sent and name.lower() != "host":
            terminal.warn(f"The header {name} is not sent: it belongs to the connection with Fission's router.")
    if "authorization" in sent and (await fission.router.credentials(by_name=True)).token:
        terminal.warn("The header Authorization is not sent: the login of Fission's router uses it.")


def _print_status_and_headers(status: int, headers: list[tuple[str, str]]) -> None:
    terminal.note("\n".join([f"HTTP {status}", *(f"{name}: {value}" for name, value in headers), ""]))


async def _print_bytes(response: aiohttp.ClientResponse) -> None:
    async for chunk in response.content.iter_any():
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


async def _print_text(response: aiohttp.ClientResponse) -> None:
    decoder, last = codecs.getincrementaldecoder("utf-8")(errors="backslashreplace"), "\n"
    async for chunk in response.content.iter_any():
        text = terminal.printable(decoder.decode(chunk))
        click.echo(text, nl=False)
        last = text or last
    rest = decoder.decode(b"", final=True)
    click.echo(rest, nl=not (rest or last).endswith("\n"))
