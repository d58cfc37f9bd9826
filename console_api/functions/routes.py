"""The routes for a tenant's functions and the Fission objects behind them."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from fastapi.responses import StreamingResponse

from console_api.functions import call_routes, file_routes, inventory, schemas
from console_api.functions.dependencies import EditorDep, FunctionsDep
from console_api.functions.downloads import ZIP, attachment
from console_api.functions.schemas import FunctionSummary
from console_api.functions.uploads import creation_body, form_body, read_creation, read_form
from console_api.shared.dependencies import ConsoleUrl, FissionDep
from console_api.shared.schemas import PathName
from console_api.tenants import CurrentTenant

router = APIRouter(tags=["functions"])


@router.get("/functions")
async def list_functions(functions: FunctionsDep) -> list[FunctionSummary]:
    return await functions.summaries()


@router.post("/functions", status_code=201, openapi_extra=creation_body())
async def create_function(request: Request, functions: FunctionsDep) -> schemas.CreatedFunction:
    """Make a function from code or files (JSON), or a zip (multipart). It answers once built, or leaves nothing.

    The same request may be sent again, and gets the same answer with the header `Already-Made: true`.
    """
    async with read_creation(request) as new_function:
        return await functions.create(new_function)


@router.get("/functions/{name}")
async def get_function(name: PathName, functions: FunctionsDep) -> schemas.FunctionDetail:
    return await functions.detail(name)


@router.delete("/functions/{name}")
async def delete_function(name: PathName, functions: EditorDep) -> schemas.Deleted:
    """Remove the function with its triggers, Packages, archives and variables."""
    await functions.delete(name)
    return schemas.Deleted(name=name, deleted=True)


@router.put("/functions/{name}/code")
async def update_code(name: PathName, change: schemas.CodeChange, functions: EditorDep) -> FunctionSummary:
    """Deploy new code as a new revision. If it fails, the old code goes on serving."""
    return await functions.set_code(name, change)


@router.put("/functions/{name}/archive", openapi_extra=form_body(schemas.ArchiveChange))
async def update_archive(name: PathName, request: Request, functions: EditorDep) -> FunctionSummary:
    """Deploy a zip as a new revision. If it fails, the old code goes on serving."""
    async with read_form(request, schemas.ArchiveChange) as change:
        return await functions.set_archive(name, change)


@router.put("/functions/{name}/timeout")
async def update_timeout(name: PathName, change: schemas.TimeoutChange, functions: EditorDep) -> FunctionSummary:
    return await functions.set_timeout(name, change.timeout)


@router.put("/functions/{name}/ttl")
async def update_ttl(name: PathName, change: schemas.TtlChange, functions: EditorDep) -> FunctionSummary:
    """Give the function a new lifetime, counted from now, or none."""
    return await functions.set_ttl(name, change.ttl)


@router.put("/functions/{name}/route")
async def update_route(name: PathName, change: schemas.RouteChange, functions: EditorDep) -> FunctionSummary:
    """Change the route, the methods or both. A new route joins the queue for its short form at the end."""
    return await functions.set_route(name, change)


@router.get("/functions/{name}/envvars")
async def get_variables(name: PathName, functions: FunctionsDep) -> schemas.FunctionVariables:
    return schemas.FunctionVariables(env_vars=await functions.variables(name))


@router.put("/functions/{name}/envvars")
async def update_variables(
    name: PathName, change: schemas.Variables, functions: EditorDep
) -> schemas.FunctionVariables:
    """Replace the variables that the handler finds in its environment."""
    await functions.set_variables(name, change)
    return schemas.FunctionVariables(env_vars=change.env_vars)


@router.post("/functions/{name}/clone", status_code=201)
async def clone_function(
    name: PathName, copy: schemas.CloneRequest, functions: FunctionsDep
) -> schemas.CreatedFunction:
    """Make an independent copy, with the same code, variables, methods and timeout."""
    return await functions.clone(name, copy)


@router.get("/functions/{name}/revisions")
async def list_revisions(name: PathName, functions: FunctionsDep) -> list[schemas.Revision]:
    """The last 10, newest first."""
    return await functions.revisions(name)


@router.get("/functions/{name}/revisions/{revision}")
async def get_revision(
    name: PathName, revision: Annotated[int, Path(ge=0)], functions: FunctionsDep
) -> schemas.RevisionDetail:
    return await functions.revision(name, revision)


@router.post("/functions/{name}/rollback")
async def roll_back(name: PathName, body: schemas.RollbackRequest, functions: EditorDep) -> FunctionSummary:
    """Serve an earlier revision again. Variables stay as they are."""
    return await functions.roll_back(name, body.revision)


@router.get("/functions/{name}/build")
async def get_build(name: PathName, functions: FunctionsDep) -> schemas.Build:
    """The build that a create or update of this name is waiting for. Poll it while that request is open."""
    return await functions.build(name)


router.include_router(file_routes.router)
router.include_router(call_routes.router)


@router.get("/environments")
async def list_environments(tenant: CurrentTenant, fission: FissionDep) -> list[schemas.EnvironmentSummary]:
    return await inventory.list_environments(fission.cluster, tenant.namespace)


@router.get("/packages")
async def list_packages(tenant: CurrentTenant, fission: FissionDep) -> list[schemas.PackageSummary]:
    """The tenant's Packages, without those that are kept only as a function's earlier revisions."""
    return await inventory.list_packages(fission.cluster, tenant.namespace)


@router.get("/httptriggers")
async def list_http_triggers(
    tenant: CurrentTenant, fission: FissionDep, base: ConsoleUrl
) -> list[schemas.HttpTriggerSummary]:
    return await inventory.list_http_triggers(fission.cluster, tenant.namespace, base)


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": {ZIP: {}}}})
async def export_to_pulumi(functions: FunctionsDep) -> StreamingResponse:
    """A zip of the Pulumi project that adopts the functions, except those with a TTL. It holds no variable's value."""
    return attachment(await functions.export(), f"{functions.namespace}.zip", ZIP)
