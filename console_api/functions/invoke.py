"""A test call to a function, with what can be learnt about it."""

from fastapi import Request

from console_api.functions.responses import Invocation
from console_api.gateway.directory import Directory
from console_api.gateway.proxy import BY_NAME_PREFIX, Gateway
from console_api.gateway.route import Route
from console_api.services import Services
from console_api.usage.recorder import UsageRecorder
from pulumi_fission.core import invocation
from pulumi_fission.core.apps import AppRecord

_HEADER_PREFIX = "x-invoke-header-"
_MAX_REPLY_BYTES = 4 * 1024 * 1024


async def invoke(
    services: Services, record: AppRecord, request: Request, method: str, path: str, base: str
) -> Invocation:
    namespace, name, gateway = record.namespace, record.name, services.get(Gateway)
    headers = gateway.filter.for_function(_headers_for_function(request).items(), from_trigger=True)
    call = invocation.Request(method, path, headers, await request.body())
    if record.route:
        await services.get(Directory).wait_for_router(Route.of(record.route))
    answer = await invocation.invoke(
        services.fission,
        record.function,
        call,
        timeout=gateway.seconds_for(record.timeout),
        most_bytes=_MAX_REPLY_BYTES,
    )
    services.get(UsageRecorder).record_call(
        namespace,
        name,
        "console",
        started_at=answer.started_at,
        duration_ms=answer.duration_ms,
        status_code=answer.status,
        http_method=method,
        route=path.partition("?")[0],
        request_bytes=len(call.body),
        response_bytes=answer.size,
        cold_start=answer.cold_start,
        error_msg=answer.text if answer.timed_out else None,
    )
    url = f"{base}{BY_NAME_PREFIX}/{namespace}/{name}"
    return Invocation(**answer.summary(), response_raw=answer.text, invoke_url=url)


def _headers_for_function(request: Request) -> dict[str, str]:
    """Of the request's own headers, which are for the console, only the body's type."""
    headers = {"content-type": request.headers["content-type"]} if "content-type" in request.headers else {}
    for name, value in request.headers.items():
        if name.startswith(_HEADER_PREFIX):
            headers[name.removeprefix(_HEADER_PREFIX)] = value.encode("latin-1").decode(errors="replace")
    if "authorization" in headers:
        headers["x-function-authorization"] = headers.pop("authorization")
    return headers
