"""The routes that read and change a function's files, and list the templates."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from console_api.functions import schemas
from console_api.functions.dependencies import EditorDep, FunctionsDep
from console_api.functions.downloads import BYTES, ZIP, attachment
from console_api.functions.templates import read_templates
from console_api.functions.uploads import json_body, read_json
from console_api.shared.schemas import PathName

router = APIRouter()

_Revision = Annotated[int | None, Query(ge=0, description="Defaults to the one that is serving.")]


@router.get("/functions/{name}/files")
async def list_files(name: PathName, functions: FunctionsDep, revision: _Revision = None) -> schemas.ProjectFiles:
    """Every file of the function's own code, with the text of those that are small."""
    return await functions.files(name, revision)


@router.patch("/functions/{name}/files", openapi_extra=json_body(schemas.FilesChange))
async def update_files(name: PathName, request: Request, functions: EditorDep) -> schemas.FunctionSummary:
    """Deploy changes to some files as one new revision. If it fails, the old code goes on serving."""
    return await functions.set_files(name, await read_json(request, schemas.FilesChange))


@router.get("/functions/{name}/file", response_class=StreamingResponse, responses={200: {"content": {BYTES: {}}}})
async def download_file(
    name: PathName, path: Annotated[str, Query(max_length=2048)], functions: FunctionsDep, revision: _Revision = None
) -> StreamingResponse:
    """One file's bytes."""
    return attachment(await functions.file(name, revision, path), path.rpartition("/")[2], BYTES)


@router.get("/functions/{name}/archive", response_class=StreamingResponse, responses={200: {"content": {ZIP: {}}}})
async def download_archive(name: PathName, functions: FunctionsDep, revision: _Revision = None) -> StreamingResponse:
    """The function's own files as a zip, with their modes. Uploaded again, it gives the same files."""
    return attachment(*await functions.archive(name, revision), ZIP)


@router.get("/templates")
async def list_templates() -> list[schemas.Template]:
    """The templates of `pulumi-fission new`. Send a template's `files` to `POST /functions`."""
    return await asyncio.to_thread(read_templates)
