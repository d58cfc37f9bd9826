"""Test calls from the console to a function."""

from dataclasses import dataclass

from fastapi import Request

from console_api.functions.route_calls import RoutedRequest, by_route
from console_api.functions.schemas import Invocation
from console_api.gateway.service import Gateway
from console_api.gateway.trigger_route import Route
from console_api.shared.paths import BY_NAME_PREFIX, PUBLIC_PREFIX
from console_api.usage.recorder import UsageRecorder
from console_api.usage.rows import InvocationRow
from pulumi_fission.core import invocation
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.fission import Fission

_HEADER_PREFIX = "x-invoke-header-"
_MAX_REPLY_BYTES = 4 * 1024 * 1024


@dataclass
class Invoker:
    """Calls a function for its owner, records the call, and reports the reply with its timing and pod."""

    fission: Fission
    gateway: Gateway
    usage: UsageRecorder

    async def invoke(
        self, record: AppRecord, request: Request, method: str, path: str, base: str, route: str = ""
    ) -> Invocation:
        """`route` is the function's route with its variables filled in. Without it the call goes by name."""
        namespace, name, gateway = record.namespace, record.name, self.gateway
        headers = gateway.filter.for_function(_headers_for_function(request).items(), from_trigger=True)
        call = invocation.Request(method, path, headers, await request.body())
        trigger = Route.of(record.route) if record.route else None
        if trigger:
            await gateway.cache.wait_for_router(trigger)
        url, recorded_route = f"{base}{BY_NAME_PREFIX}/{namespace}/{name}", path.partition("?")[0]
        if route:
            call, public_path = by_route(call, record, route, gateway.cache.routes, base)
            if isinstance(call, RoutedRequest) and trigger:
                url, recorded_route = f"{base}{PUBLIC_PREFIX}{public_path}", trigger.route
        answer = await invocation.invoke(
            self.fission,
            record.function,
            call,
            timeout=gateway.timeout_for(record.timeout),
            most_bytes=_MAX_REPLY_BYTES,
        )
        row = InvocationRow(
            namespace,
            name,
            "console",
            started_at=answer.started_at,
            duration_ms=round(answer.duration_ms),
            status_code=answer.status,
            http_method=method,
            route=recorded_route,
            request_bytes=len(call.body),
            response_bytes=answer.size,
            cold_start=answer.cold_start,
            error_msg=answer.text if answer.timed_out else "",
            sent_to="route" if isinstance(call, RoutedRequest) else "function",
        )
        self.usage.record_call(row)
        return Invocation(**answer.summary(), response_raw=answer.text, invoke_url=url)


def _headers_for_function(request: Request) -> dict[str, str]:
    """Pick the headers to pass on: the content type, and each `X-Invoke-Header-<Name>` as `<Name>`."""
    headers = {"content-type": request.headers["content-type"]} if "content-type" in request.headers else {}
    for name, value in request.headers.items():
        if name.startswith(_HEADER_PREFIX):
            headers[name.removeprefix(_HEADER_PREFIX)] = value.encode("latin-1").decode(errors="replace")
    if "authorization" in headers:
        headers["x-function-authorization"] = headers.pop("authorization")
    return headers
