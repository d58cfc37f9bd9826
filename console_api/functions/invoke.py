"""A test call to a function, with what can be learnt about it."""

import asyncio
import base64
import time
from typing import Any, NamedTuple

import aiohttp
from fastapi import Request

from console_api.functions.responses import Invocation
from console_api.gateway.directory import Directory
from console_api.gateway.proxy import BY_NAME_PREFIX, Gateway
from console_api.gateway.route import Route
from console_api.services import Services
from console_api.usage.recorder import UsageRecorder
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.cluster.apis import POD
from pulumi_fission.core.errors import FissionError, TimedOut
from pulumi_fission.core.pods import pods_of

Json = dict[str, Any]

_HEADER_PREFIX = "x-invoke-header-"
_MAX_REPLY_BYTES = 4 * 1024 * 1024


class _Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    content: bytes
    began: float


async def invoke(
    services: Services, record: AppRecord, request: Request, method: str, path: str, base: str
) -> Invocation:
    namespace, name, function = record.namespace, record.name, record.function
    gateway = services.get(Gateway)
    seconds = gateway.seconds_for(record.timeout)
    subpath, _, query = path.partition("?")
    body = await request.body()
    headers = gateway.filter.for_function(_headers_for_function(request).items(), from_trigger=True)
    call = services.fission.router.stream(
        namespace, name, method=method, subpath=subpath, query=query, headers=headers, body=body, timeout=seconds
    )
    if record.route:
        await services.get(Directory).wait_for_router(Route.of(record.route))
    warm = await _serving_pods(services, function)
    started_at, start = time.time(), time.perf_counter()
    failure = None
    try:
        async with asyncio.timeout(seconds), call as response:
            reply = await _read(response)
    except (TimeoutError, TimedOut):
        failure = f"The function gave no answer in {seconds:g} s. See its logs, or raise its timeout."
        reply = _Reply(504, {}, failure.encode(), time.perf_counter())
    duration_ms = (time.perf_counter() - start) * 1000
    cold_start, pod = _infer_start(warm, await _serving_pods(services, function), reply.status)
    services.get(UsageRecorder).record_call(
        namespace,
        name,
        "console",
        started_at=started_at,
        duration_ms=duration_ms,
        status_code=reply.status,
        http_method=method,
        route=subpath,
        request_bytes=len(body),
        response_bytes=len(reply.content),
        cold_start=cold_start,
        error_msg=failure,
    )
    content = reply.content[:_MAX_REPLY_BYTES]
    text = content.decode(errors="replace")
    return Invocation(
        status=reply.status,
        body=text,
        headers=reply.headers,
        response_raw=text,
        body_base64=None if text.encode() == content else base64.b64encode(content).decode(),
        truncated=len(reply.content) > len(content),
        invoke_url=f"{base}{BY_NAME_PREFIX}/{namespace}/{name}",
        latency_ms=round((reply.began - start) * 1000, 1),
        duration_ms=round(duration_ms, 1),
        cold_start=cold_start,
        pod=pod,
    )


def _headers_for_function(request: Request) -> dict[str, str]:
    """Of the request's own headers, which are for the console, only the body's type."""
    headers = {"content-type": request.headers["content-type"]} if "content-type" in request.headers else {}
    for name, value in request.headers.items():
        if name.startswith(_HEADER_PREFIX):
            headers[name.removeprefix(_HEADER_PREFIX)] = value.encode("latin-1").decode(errors="replace")
    if "authorization" in headers:
        headers["x-function-authorization"] = headers.pop("authorization")
    return headers


async def _read(response: aiohttp.ClientResponse) -> _Reply:
    began, content = time.perf_counter(), bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > _MAX_REPLY_BYTES:
            break
    headers: dict[str, str] = {}
    for raw_name, raw_value in response.raw_headers:
        name, value = raw_name.decode(errors="replace"), raw_value.decode(errors="replace")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return _Reply(response.status, headers, bytes(content), began)


async def _serving_pods(services: Services, function: Json) -> set[str] | None:
    try:
        pods = await services.fission.cluster.list(
            POD, function["metadata"]["namespace"], pods_of(function), metadata_only=True
        )
    except FissionError:
        return None
    return {pod["metadata"]["name"] for pod in pods if not pod["metadata"].get("deletionTimestamp")}


def _infer_start(before: set[str] | None, after: set[str] | None, status: int) -> tuple[bool | None, str | None]:
    """Fission's reply says neither whether the start was cold nor which pod answered; the pods around the call may."""
    if before is None or not after:
        # The pod has gone again, or there never was one.
        return True if before == set() and status < 400 else None, None
    candidates = after - before or after
    return bool(after - before), next(iter(candidates)) if len(candidates) == 1 else None
