"""The stand-in for Fission's storagesvc, with its local backend."""

import asyncio
import hashlib
import re
import shutil
import uuid
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import quote_plus

from aiohttp import web
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header

from fission_local.config import SYSTEM_NAMESPACE
from fission_local.standin import signatures
from fission_local.standin.context import Context

MAX_UPLOAD = 256 * 2**20
_CONTAINER = "/fission/fission-functions/"
_ID = re.compile(re.escape(_CONTAINER) + r"(_tenant_/(?P<namespace>[a-z0-9-]+)/)?[0-9a-f-]{36}")


class Storage:
    """Keeps archives in the cluster's folder, and serves /v1/archive to callers that sign their requests."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._root = context.folder.root / "archives"
        self._root.mkdir(exist_ok=True)

    def file(self, archive_id: str, caller: str) -> Path | None:
        """The archive, if it exists and `caller` may have it. The caller is a namespace, or "" for the master."""
        parsed = _ID.fullmatch(archive_id)
        if parsed is None or (caller and parsed["namespace"] not in (None, caller)):
            return None
        path = self._root / archive_id.removeprefix(_CONTAINER)
        return path if path.is_file() else None

    def archives(self, caller: str) -> dict[str, Path]:
        """The file of each archive that is the caller's own, by its ID. All are the master's."""
        folder = self._root / "_tenant_" / caller if caller else self._root
        stored = {f"{_CONTAINER}{path.relative_to(self._root)}": path for path in folder.rglob("*")}
        return {archive_id: path for archive_id, path in stored.items() if _ID.fullmatch(archive_id)}

    def put(self, content: IO[bytes], caller: str) -> str:
        name = (f"_tenant_/{caller}/" if caller else "") + str(uuid.uuid4())
        (self._root / name).parent.mkdir(parents=True, exist_ok=True)
        with (self._root / name).open("wb") as stored:
            shutil.copyfileobj(content, stored)
        return _CONTAINER + name

    @staticmethod
    def url(archive_id: str) -> str:
        return f"http://storagesvc.{SYSTEM_NAMESPACE}/v1/archive?id={quote_plus(archive_id)}"

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path == "/healthz":
            return web.Response()
        with TemporaryFile(dir=self._root) as body:
            caller = await self._receive(request, body)
            if request.path != "/v1/archive":
                raise web.HTTPNotFound(text="404 page not found\n")
            if request.method == "POST":
                return web.json_response({"id": await asyncio.to_thread(self._upload, request, body, caller)})
        if request.method not in ("GET", "HEAD", "DELETE"):
            raise web.HTTPMethodNotAllowed(request.method, ("GET", "HEAD", "POST", "DELETE"))
        if "id" in request.query:
            return self._handle_archive(request.method, request.query["id"], caller)
        if request.method != "GET":
            raise web.HTTPBadRequest(text="missing `id' query param\n")
        return web.json_response(sorted(self.archives(caller)))

    async def _receive(self, request: web.BaseRequest, body: IO[bytes]) -> str:
        """Spools the body, checks its signature, and says who signed it."""
        masters = self._context.master_secrets()
        if masters:
            signatures.require_recent(request)
        digest = hashlib.sha256()
        async for chunk in request.content.iter_any():
            digest.update(chunk)
            body.write(chunk)
            if masters and body.tell() > MAX_UPLOAD:
                raise web.HTTPRequestEntityTooLarge(MAX_UPLOAD, body.tell(), text="")
        body.seek(0)
        if not masters:
            return ""
        claimed = request.headers.get("X-Fission-Auth-Namespace", "")
        for caller in {claimed if re.fullmatch("[a-z0-9-]+", claimed) else "", ""}:
            keys = [signatures.service_key(master, "storagesvc", caller) for master in masters]
            if signatures.is_signed_with(request, keys, digest.hexdigest()):
                return caller
        raise web.HTTPUnauthorized(text="")

    def _upload(self, request: web.BaseRequest, body: IO[bytes], caller: str) -> str:
        mimetype, options = parse_options_header(request.headers.get("Content-Type"))
        files = FormDataParser().parse(body, mimetype, None, options)[2]
        upload = files.get("uploadfile")
        if upload is None or not upload.filename:
            raise web.HTTPBadRequest(text="missing upload file\n")
        with upload.stream as content:
            size = request.headers.get("X-File-Size", "")
            if not size.isdecimal():
                raise web.HTTPBadRequest(text="missing or bad X-File-Size header\n")
            return self.put(content, caller)

    def _handle_archive(self, method: str, archive_id: str, caller: str) -> web.StreamResponse:
        path = self.file(archive_id, caller)
        if path is None and method == "DELETE" and self.file(archive_id, "") is None:
            raise web.HTTPBadRequest(text="not found\n")
        if path is None:
            raise web.HTTPNotFound(text="Error retrieving item: not found\n")
        if method == "GET":
            return web.FileResponse(path)
        if method == "DELETE":
            path.unlink()
            return web.Response()
        return web.Response(headers={"X-FISSION-STORAGETYPE": "local"})
