"""Routes about one tenant's functions."""

from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from console_api.functions import requests, responses
from console_api.functions.invoke import invoke
from console_api.functions.logs import LogReader
from console_api.functions.service import Functions
from console_api.functions.uploads import creation_body, form_body, read_creation, read_form
from console_api.gateway.urls import ConsoleUrl
from console_api.models import PathName
from console_api.services import SharedServices
from console_api.tenants import CurrentTenant

Tagged = TypeVar("Tagged", bound=responses.FunctionSummary)

router = APIRouter(prefix="/functions", tags=["functions"])


async def _functions(tenant: CurrentTenant, services: SharedServices, base: ConsoleUrl) -> Functions:
    return Functions(services, tenant, base)


Mine = Annotated[Functions, Depends(_functions)]
IfMatch = Annotated[str | None, Header(description="The `etag` last read. If it is no longer the function's: 412.")]
_ANY_BODY: dict[str, Any] = {"requestBody": {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}}


def _tagged(response: Response, function: Tagged) -> Tagged:
    response.headers["ETag"] = function.etag
    return function


@router.get("")
async def list_functions(functions: Mine) -> list[responses.FunctionSummary]:
    return await functions.summaries()


@router.post("", status_code=201, openapi_extra=creation_body())
async def create_function(request: Request, functions: Mine) -> responses.CreatedFunction:
    """Make a function from code (JSON) or a zip (multipart). Answers once it is built: a failure leaves nothing."""
    async with read_creation(request) as wanted:
        return await functions.create(wanted)


@router.get("/{name}")
async def get_function(name: PathName, functions: Mine, response: Response) -> responses.FunctionDetail:
    return _tagged(response, await functions.detail(name))


@router.delete("/{name}")
async def delete_function(name: PathName, functions: Mine, if_match: IfMatch = None) -> responses.Deleted:
    """Remove the function with its triggers, Packages, archives and variables."""
    await functions.delete(name, if_match)
    return responses.Deleted(name=name, deleted=True)


@router.put("/{name}/code")
async def update_code(
    name: PathName, change: requests.CodeChange, functions: Mine, response: Response, if_match: IfMatch = None
) -> responses.FunctionSummary:
    """Deploy new code as a new revision. If it fails, the old code goes on serving."""
    return _tagged(response, await functions.set_code(name, change, if_match))


@router.put("/{name}/archive", openapi_extra=form_body(requests.ArchiveChange))
async def update_archive(
    name: PathName, request: Request, functions: Mine, response: Response, if_match: IfMatch = None
) -> responses.FunctionSummary:
    """Deploy a zip as a new revision. If it fails, the old code goes on serving."""
    async with read_form(request, requests.ArchiveChange) as change:
        return _tagged(response, await functions.set_archive(name, change, if_match))


@router.put("/{name}/timeout")
async def update_timeout(
    name: PathName, change: requests.TimeoutChange, functions: Mine, response: Response, if_match: IfMatch = None
) -> responses.FunctionSummary:
    return _tagged(response, await functions.set_timeout(name, change.timeout, if_match))


@router.put("/{name}/ttl")
async def update_ttl(
    name: PathName, change: requests.TtlChange, functions: Mine, response: Response, if_match: IfMatch = None
) -> responses.FunctionSummary:
    """Give the function a new lifetime, counted from now, or none."""
    return _tagged(response, await functions.set_ttl(name, change.ttl, if_match))


@router.put("/{name}/route")
async def update_route(
    name: PathName, change: requests.RouteChange, functions: Mine, response: Response, if_match: IfMatch = None
) -> responses.FunctionSummary:
    """Change the route, the methods or both. A new route joins the queue for its short form at the end."""
    return _tagged(response, await functions.set_route(name, change, if_match))


@router.get("/{name}/envvars")
async def get_variables(name: PathName, functions: Mine, response: Response) -> responses.FunctionVariables:
    variables, response.headers["ETag"] = await functions.variables(name)
    return responses.FunctionVariables(env_vars=variables)


@router.put("/{name}/envvars")
async def update_variables(
    name: PathName, change: requests.Variables, functions: Mine, response: Response, if_match: IfMatch = None
) -> responses.FunctionVariables:
    """Replace the variables that the handler finds in its environment."""
    _tagged(response, await functions.set_variables(name, change, if_match))
    return responses.FunctionVariables(env_vars=change.env_vars)


@router.post("/{name}/clone", status_code=201)
async def clone_function(name: PathName, copy: requests.CloneRequest, functions: Mine) -> responses.CreatedFunction:
    """Make an independent copy, with the same code, variables, methods and timeout."""
    return await functions.clone(name, copy)


@router.get("/{name}/revisions")
async def list_revisions(name: PathName, functions: Mine) -> list[responses.Revision]:
    """The last 10, newest first."""
    return await functions.revisions(name)


@router.get("/{name}/revisions/{revision}")
async def get_revision(
    name: PathName, revision: Annotated[int, Path(ge=0)], functions: Mine
) -> responses.RevisionDetail:
    return await functions.revision(name, revision)


@router.post("/{name}/rollback")
async def roll_back(
    name: PathName, target: requests.RollbackRequest, functions: Mine, response: Response, if_match: IfMatch = None
) -> responses.FunctionSummary:
    """Serve an earlier revision again. Variables stay as they are."""
    return _tagged(response, await functions.roll_back(name, target.revision, if_match))


@router.get("/{name}/build")
async def get_build(name: PathName, functions: Mine) -> responses.Build:
    """The build that a create or update of this name is waiting for. Poll it while that request is open."""
    return await functions.build(name)


@router.get("/{name}/logs", response_model=responses.Logs)
async def get_logs(
    name: PathName,
    functions: Mine,
    services: SharedServices,
    follow: Annotated[bool, Query(description="Stream the lines as `text/plain`, for up to an hour.")] = False,
    tail: Annotated[int, Query(ge=0, le=10_000, description="How many past lines of each pod.")] = 1000,
) -> responses.Logs | Response:
    """What the function's running pods have printed. Fission removes a pod, and its log, when it has been idle."""
    function, reader = (await functions.record(name)).function, services.get(LogReader)
    if follow:
        unbuffered = {"X-Accel-Buffering": "no"}
        return StreamingResponse(reader.follow(function, tail), media_type="text/plain", headers=unbuffered)
    return await reader.recent(function, tail)


@router.post("/{name}/invoke", openapi_extra=_ANY_BODY)
async def invoke_function(
    name: PathName,
    request: Request,
    functions: Mine,
    services: SharedServices,
    base: ConsoleUrl,
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] = "POST",
    path: Annotated[str, Query(max_length=4096, description="A subpath and query, such as `/items?page=2`.")] = "",
) -> responses.Invocation:
    """Send the body to the function. Each `X-Invoke-Header-<Name>` header arrives as `<Name>`."""
    return await invoke(services, await functions.record(name), request, method, path, base)
