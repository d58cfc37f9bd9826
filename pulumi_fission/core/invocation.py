"""Calls a Function by name, as a caller of its route would reach it, and measures the call."""

import asyncio
import base64
import json
import re
import time
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

import aiohttp
from multidict import CIMultiDict

from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import FissionError, TimedOut
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.metadata import address_of
from pulumi_fission.core.pods import FunctionPods
from pulumi_fission.core.router.requests import Headers
from pulumi_fission.core.router.timeouts import DEFAULT_SECONDS, is_router_timeout

_VARIABLE = re.compile(r"\{(\w+)(?::((?:[^{}]|\{[^{}]*\})*))?\}")


@dataclass(frozen=True)
class Request:
    """An HTTP request to send to a Function."""

    method: str
    path: str = ""
    """Beneath the Function, percent-encoded, with the query."""
    headers: Headers = ()
    body: bytes = b""

    @classmethod
    def to_app(cls, app: App, method: str | None, path: str, headers: Headers, body: bytes | None) -> "Request":
        """What the router would pass on. `path` may have the App's route in front, and then fills its variables."""
        usual = "POST" if body is not None else "GET" if "GET" in app.methods else app.methods[0]
        sent = CIMultiDict[str](headers)
        # An application may answer only for its own host.
        hostnames = (app.route_config and app.route_config.hostnames) or [""]
        host = sent.popall("host", [""])[0] or app.host or (app.ingress and app.ingress.host) or hostnames[0]
        if host and "*" not in host:
            sent.setdefault("x-forwarded-host", host)
        if body is not None:
            sent.setdefault("content-type", _content_type(body))
        path, question_mark, query = path.partition("?")
        if app.route and "{" in app.route and (variables := _route_variables(app.route, path)):
            sent.update({f"X-Fission-Params-{name}": value for name, value in variables.items()})
            path = ""
        elif app.route and (path == app.route or (app.match_prefix and path.startswith(app.route.rstrip("/") + "/"))):
            path = path.removeprefix(app.route.rstrip("/"))
        return cls(method or usual, path + question_mark + query, sent, body or b"")

    def open(
        self, fission: Fission, function: Json, timeout: float
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """The answer as it arrives. `timeout` bounds each silence."""
        subpath, _, query = self.path.partition("?")
        return fission.router.stream(
            *address_of(function),
            method=self.method,
            subpath=subpath,
            query=query,
            headers=self.headers,
            body=self.body,
            timeout=timeout,
        )


@dataclass(frozen=True)
class Answer:
    """A Function's answer, with its timing and the pod that gave it."""

    status: int
    content: bytes
    headers: dict[str, str] = field(default_factory=dict)
    size: int = 0
    """How many bytes were read, which is more than `content` holds if that was cut."""
    timed_out: bool = False
    """Then the status is 504, and `content` says so."""
    started_at: float = 0
    latency_ms: float = 0
    duration_ms: float = 0
    cold_start: bool | None = None
    pod: str | None = None

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    def summary(self) -> Json:
        """The answer as a JSON document. A body that is not UTF-8 is also given in base64."""
        return {
            "status": self.status,
            "headers": self.headers,
            "body": self.text,
            "body_base64": None if self.text.encode() == self.content else base64.b64encode(self.content).decode(),
            "truncated": self.size > len(self.content),
            "latency_ms": round(self.latency_ms, 1),
            "duration_ms": round(self.duration_ms, 1),
            "cold_start": self.cold_start,
            "pod": self.pod,
        }


async def invoke(fission: Fission, function: Json, request: Request, *, timeout: float, most_bytes: int) -> Answer:
    """The whole answer, up to `most_bytes`, within `timeout` seconds."""
    call = request.open(fission, function, timeout)
    warm = await _serving_pods(fission, function)
    started_at, start = time.time(), time.perf_counter()
    try:
        async with asyncio.timeout(timeout), call as response:
            began = time.perf_counter()
            allowed = at(function, "spec.functionTimeout") or DEFAULT_SECONDS
            is_late = is_router_timeout(response, began - start, allowed)
            answer = _no_answer(allowed) if is_late else await _read(response, most_bytes)
    except (TimeoutError, TimedOut):
        began, answer = time.perf_counter(), _no_answer(timeout)
    latency, duration = (began - start) * 1000, (time.perf_counter() - start) * 1000
    cold_start, pod = _infer_start(warm, await _serving_pods(fission, function), answer.status)
    return replace(
        answer, started_at=started_at, latency_ms=latency, duration_ms=duration, cold_start=cold_start, pod=pod
    )


def _no_answer(seconds: float) -> Answer:
    said = f"The function gave no answer in {seconds:g} s. See its logs, or raise its timeout.".encode()
    return Answer(504, said, size=len(said), timed_out=True)


def header_lines(response: aiohttp.ClientResponse) -> list[tuple[str, str]]:
    return [(name.decode(errors="replace"), value.decode(errors="replace")) for name, value in response.raw_headers]


async def _read(response: aiohttp.ClientResponse, most_bytes: int) -> Answer:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > most_bytes:
            break
    headers: dict[str, str] = {}
    for name, value in header_lines(response):
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return Answer(response.status, bytes(content[:most_bytes]), headers, len(content))


async def _serving_pods(fission: Fission, function: Json) -> set[str] | None:
    try:
        return await FunctionPods(fission, function).names()
    except FissionError:
        return None


def _infer_start(before: set[str] | None, after: set[str] | None, status: int) -> tuple[bool | None, str | None]:
    """Fission's reply says neither whether the start was cold nor which pod answered; the pods around the call may."""
    if before is None or not after:
        # The pod has gone again, or there never was one.
        return True if before == set() and status < 400 else None, None
    candidates = after - before or after
    return bool(after - before), next(iter(candidates)) if len(candidates) == 1 else None


def _content_type(body: bytes) -> str:
    with suppress(ValueError, RecursionError):
        json.loads(body.decode())
        return "application/json"
    with suppress(UnicodeDecodeError):
        body.decode()
        return "text/plain; charset=utf-8"
    return "application/octet-stream"


def _route_variables(route: str, path: str) -> dict[str, str] | None:
    """What the router would take from `path` for a route such as `/users/{id}`. None if that does not match."""
    parts = _VARIABLE.split(route)
    texts, names, patterns = parts[::3], parts[1::3], parts[2::3]
    groups = [f"(?P<v{number}>{pattern or '[^/]+'})" for number, pattern in enumerate(patterns)]
    try:
        found = re.fullmatch("".join(map(str.__add__, map(re.escape, texts), [*groups, ""])), unquote(path))
    except re.error:  # Go's syntax is not all Python's.
        return None
    return found and {name: found[f"v{number}"] for number, name in enumerate(names)}
