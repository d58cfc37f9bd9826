"""Reads and documents the bodies that FastAPI cannot declare: JSON or a form on one route, and forms with a zip."""

import asyncio
import json
import shutil
import tempfile
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import UploadFile

from console_api.functions.schemas import FileChange, NewFile, NewFunctionFromArchive, NewFunctionFromCode
from console_api.shared.body_limit import MAX_ARCHIVE_BYTES
from pulumi_fission.core.errors import InvalidInput, TooLarge

Model = TypeVar("Model", bound=BaseModel)

_FORM = "multipart/form-data"
_INLINE_BYTES = 64 * 1024
# Decoding takes several times a body's size, so bodies take turns. More threads would only wait for the GIL.
_DECODER = ThreadPoolExecutor(1, "json-decoder")


def form_body(model: type[BaseModel]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {_FORM: {"schema": _schema_of(model)}}}}


def _schema_of(model: type[BaseModel]) -> dict[str, Any]:
    """Return a model's JSON schema.

    Nested models that responses have too are in the OpenAPI document already. The others are written out in place.
    """
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    nested = schema.pop("$defs", {})
    for field in schema["properties"].values():
        for option in field.get("anyOf", [field]):
            name = option.get("items", {}).get("$ref", "").rpartition("/")[2]
            if name in (NewFile.__name__, FileChange.__name__):
                option["items"] = nested[name]
    return schema


def creation_body() -> dict[str, Any]:
    documented = form_body(NewFunctionFromArchive)
    documented["requestBody"]["content"]["application/json"] = {"schema": _schema_of(NewFunctionFromCode)}
    return documented


@asynccontextmanager
async def read_creation(request: Request) -> AsyncIterator[NewFunctionFromCode | NewFunctionFromArchive]:
    if _is_form(request):
        async with read_form(request, NewFunctionFromArchive) as new_function:
            yield new_function
        return
    yield await read_json(request, NewFunctionFromCode)


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": _schema_of(model)}}}}


async def read_json(request: Request, model: type[Model]) -> Model:
    """Read a JSON body that may hold whole files. A large one is decoded in a thread."""
    if _is_form(request):  # BodyLimitMiddleware has not counted a form's values.
        raise InvalidInput(f"This route takes JSON, and not {_FORM}.")
    body = bytearray()  # `request.body()` would keep it for the whole deploy.
    async for chunk in request.stream():
        body += chunk
    if len(body) < _INLINE_BYTES:
        return _parse(model, body)
    return await asyncio.get_running_loop().run_in_executor(_DECODER, _parse, model, body)


def _parse(model: type[Model], body: bytearray) -> Model:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"body: not valid JSON ({error}).") from None
    body.clear()
    return _validate(model, document)


@asynccontextmanager
async def read_form(request: Request, model: type[Model]) -> AsyncIterator[Model]:
    if not _is_form(request):
        raise InvalidInput(f"Send the zip as the field `archive` of a {_FORM} body.")
    async with request.form(max_files=1, max_fields=50) as form:
        yield _validate(model, {key: form.getlist(key) if key.lower() == "methods" else form[key] for key in form})


@asynccontextmanager
async def saved_zip(upload: UploadFile) -> AsyncIterator[tuple[Path, str]]:
    """Save an uploaded zip to a file for the length of the block.

    Yields its path and the name that its sender gave it.
    """
    if (upload.size or 0) > MAX_ARCHIVE_BYTES:
        raise TooLarge(f"The archive is {upload.size} bytes, and the limit is 32 MiB. Leave out what a build installs.")
    if await upload.read(2) != b"PK":
        raise InvalidInput("The archive is not a zip. Zip the function's folder and send that.")
    await upload.seek(0)
    filename = PureWindowsPath(upload.filename or "").name.encode(errors="replace").decode() or "archive.zip"
    with tempfile.TemporaryDirectory(prefix="fission-console-") as folder:
        path = Path(folder, "archive.zip")
        with path.open("wb") as file:
            await asyncio.to_thread(shutil.copyfileobj, upload.file, file)
        try:
            yield path, filename
        except InvalidInput as error:
            error.reason = error.reason.replace(str(path), filename)  # The sender knows no temporary path.
            raise


def _is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith(_FORM)


def _validate(model: type[Model], document: object) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
