"""Forwards one call to an instance of a Function, as Fission's router does."""

import asyncio
import time
import uuid
from dataclasses import dataclass, field
from urllib.parse import quote

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from fission_local.config import LOOPBACK, Json
from fission_local.standin.context import Context
from fission_local.standin.executor import Executor
from fission_local.standin.instances import Instance, SpecializationError
from fission_local.standin.metrics import Metrics
from fission_local.standin.objects import dig, key_of

_DEFAULT_TIMEOUT = 60
_MAX_BUFFERED_BYTES = 2**20
_REQUEST_ID = "X-Fission-Request-ID"
_HOP_BY_HOP = frozenset(
    {"connection", "proxy-connection", "keep-alive", "proxy-authenticate", "proxy-authorization"}
    | {"te", "trailer", "transfer-encoding", "upgrade", "host", "expect"}
)
_METADATA_HEADERS = {"Uid": "uid", "Name": "name", "Namespace": "namespace", "ResourceVersion": "resourceVersion"}


@dataclass
class Call:
    """One request to a Function, with what the router learned from matching its route."""

    request: web.BaseRequest
    body: bytes
    function: Json
    path: str
    route: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    reply_headers: dict[str, str] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)
    response: web.StreamResponse | None = None


class Proxy:
    """Gets an instance from the executor, forwards a call to it, and turns failures into Fission's responses."""

    def __init__(self, context: Context, executor: Executor, metrics: Metrics) -> None:
        self._context, self._executor, self._metrics = context, executor, metrics

    async def forward(self, call: Call) -> web.StreamResponse:
        headers = self._request_headers(call)
        try:
            async with self._executor.instance(call.function) as instance:
                if instance.container is None:
                    cause = "the local cluster has no stand-in for this Function's image"
                    return self._failure(call, headers, 500, "function", "connection_refused", cause)
                async with asyncio.timeout(dig(call.function, "spec.functionTimeout", _DEFAULT_TIMEOUT)):
                    return await self._exchange(call, instance, headers)
        except SpecializationError as error:
            return self._failure(call, headers, 500, "executor", "specialization_failed", str(error))
        except TimeoutError:
            # Fission's router has a 504 for this, but does not recognise its own deadline.
            return self._failure(call, headers, 500, "function", "function_error", "roundtripper timeout exceeded")
        except (aiohttp.ClientError, ConnectionError) as error:
            return self._failure(call, headers, 500, "function", "function_error", str(error))

    async def _exchange(self, call: Call, instance: Instance, headers: CIMultiDict[str]) -> web.StreamResponse:
        query = call.request.raw_path.partition("?")[2]
        target = quote(call.path, safe="/$&+,:;=@", errors="surrogateescape") + (f"?{query}" if query else "")
        url = URL(f"http://{LOOPBACK}:{instance.port}{target}", encoded=True)
        async with self._context.http.request(
            call.request.method,
            url,
            headers=headers,
            data=call.body or None,
            chunked=True if call.body and call.request.content_length is None else None,
            allow_redirects=False,
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
        ) as upstream:
            reply_headers = _end_to_end(upstream.headers)
            reply_headers.extend(call.reply_headers)
            if self._context.config.modern:
                reply_headers.setdefault("X-Content-Type-Options", "nosniff")
                reply_headers.add("Vary", "Origin")
                reply_headers[_REQUEST_ID] = headers[_REQUEST_ID]
            if upstream.content_length is not None and upstream.content_length <= _MAX_BUFFERED_BYTES:
                body = await upstream.read()
                self._record(call, upstream.status)
                return web.Response(status=upstream.status, headers=reply_headers, body=body)
            self._record(call, upstream.status)
            call.response = web.StreamResponse(status=upstream.status, headers=reply_headers)
            await call.response.prepare(call.request)
            async for chunk in upstream.content.iter_any():
                await call.response.write(chunk)
            return call.response

    def _request_headers(self, call: Call) -> CIMultiDict[str]:
        request, headers = call.request, call.request.headers.copy()
        headers.popall("Content-Length", None)
        for name, value in call.variables.items():
            headers[f"X-Fission-Params-{name}"] = quote(value) if not (value or "").isprintable() else value or ""
        headers["X-Fission-Full-Url"] = request.raw_path
        for suffix, metadata_field in _METADATA_HEADERS.items():
            headers[f"X-Fission-Function-{suffix}"] = call.function["metadata"][metadata_field]
        headers = _end_to_end(headers)
        if self._context.config.modern:
            headers.setdefault(_REQUEST_ID, str(uuid.uuid4()))
        headers["X-Forwarded-For"] = ", ".join([*headers.getall("X-Forwarded-For", []), LOOPBACK])
        if "Forwarded" not in headers and "X-Forwarded-Host" not in headers:
            headers.update({"Forwarded": f"host={request.host};", "X-Forwarded-Host": request.host})
        return headers

    def _failure(
        self, call: Call, headers: CIMultiDict[str], status: int, component: str, reason: str, cause: str
    ) -> web.StreamResponse:
        if call.response is not None:  # the status has been sent, so the body can only be cut short
            if call.request.transport:
                call.request.transport.abort()
            return call.response
        self._record(call, status)
        if not self._context.config.modern:
            return web.Response(status=status, text="error sending request to function")
        body = {"component": component, "reason": reason, "requestId": headers[_REQUEST_ID]}
        if headers.get("X-Fission-Debug", "").lower() == "true":
            body["message"] = cause
        error_headers = {"X-Fission-Component": component, _REQUEST_ID: headers[_REQUEST_ID]}
        return web.json_response(body, status=status, headers=error_headers)

    def _record(self, call: Call, status: int) -> None:
        seconds = time.monotonic() - call.started
        self._metrics.record(*key_of(call.function), call.route, call.request.method, status, seconds)


def _end_to_end(headers: CIMultiDict[str] | CIMultiDictProxy[str]) -> CIMultiDict[str]:
    """The headers without the hop-by-hop ones. As in Go's reverse proxy, those include any that `Connection` names."""
    named = {name.strip().lower() for value in headers.getall("Connection", []) for name in value.split(",")}
    dropped = _HOP_BY_HOP | named
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in dropped)
