"""The routes that call a function and read its log."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from console_api.functions import schemas
from console_api.functions.dependencies import FunctionsDep, InvokerDep, LogReaderDep
from console_api.functions.logs import LineFormat
from console_api.shared.dependencies import ConsoleUrl
from console_api.shared.schemas import PathName

router = APIRouter()

_ANY_BODY: dict[str, Any] = {"requestBody": {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}}
_LINES = "How followed lines are written. `json` is one `{time, pod, text}` a line."
_ROUTE = "The function's route with its variables filled in, such as `/items/7`. The call then goes as its URL's would."


@router.get("/functions/{name}/logs", response_model=schemas.Logs)
async def get_logs(
    name: PathName,
    functions: FunctionsDep,
    reader: LogReaderDep,
    follow: Annotated[bool, Query(description="Stream the lines, for up to an hour.")] = False,
    tail: Annotated[int, Query(ge=0, le=10_000, description="How many past lines of each pod.")] = 1000,
    lines: Annotated[LineFormat, Query(description=_LINES)] = "text",
) -> schemas.Logs | Response:
    """What the function's running pods have printed. Fission removes a pod, and its log, when it has been idle."""
    function = (await functions.record(name)).function
    if not follow:
        return await reader.recent(function, tail)
    media_type = "application/x-ndjson" if lines == "json" else "text/plain"
    unbuffered = {"X-Accel-Buffering": "no"}
    return StreamingResponse(reader.follow(function, tail, lines), media_type=media_type, headers=unbuffered)


@router.post("/functions/{name}/invoke", openapi_extra=_ANY_BODY)
async def invoke_function(
    name: PathName,
    request: Request,
    functions: FunctionsDep,
    invoker: InvokerDep,
    base: ConsoleUrl,
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] = "POST",
    path: Annotated[str, Query(max_length=4096, description="A subpath and query, such as `/items?page=2`.")] = "",
    route: Annotated[str, Query(max_length=4096, description=_ROUTE)] = "",
) -> schemas.Invocation:
    """Send the body to the function. Each `X-Invoke-Header-<Name>` header arrives as `<Name>`."""
    return await invoker.invoke(await functions.record(name), request, method, path, base, route)
