"""Serves the web UI: one page for every path under /console/ and /cron/, and the files that it loads."""

import gzip
import secrets
from functools import lru_cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.convertors import PathConvertor, register_url_convertor

BUNDLE = Path(__file__).parents[1] / "web" / "dist"

_NONCE_PLACEHOLDER = "__CSP_NONCE__"
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".woff2": "font/woff2"}
_READS = ["GET", "HEAD"]


class _PageConvertor(PathConvertor):
    # A mistyped API path must get the API's 404 or 405, not a page.
    regex = r"(?!(?:api|assets)(?:/|$)).*"


register_url_convertor("page", _PageConvertor())

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=_READS)
@router.api_route("/console", methods=_READS)
async def to_console() -> Response:
    return RedirectResponse("/console/")


@router.api_route("/cron", methods=_READS)
async def to_schedules() -> Response:
    return RedirectResponse("/cron/")


@router.api_route("/console/assets/{name}", methods=_READS)
def asset(name: str, request: Request) -> Response:
    file = next((path for path in (BUNDLE / "assets").glob("*") if path.name == name), None)
    if file is None:
        raise HTTPException(404, "This file belongs to another version of the console. Reload the page.")
    # A file's name holds the hash of its contents, so what is cached never goes stale.
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    media_type = _MEDIA_TYPES.get(file.suffix, "application/octet-stream")
    if file.suffix != ".woff2" and "gzip" in request.headers.get("accept-encoding", ""):
        return Response(_gzipped(file), media_type=media_type, headers={**headers, "Content-Encoding": "gzip"})
    return Response(file.read_bytes(), media_type=media_type, headers=headers)


@router.api_route("/console/{path:page}", methods=_READS)
@router.api_route("/cron/", methods=_READS)
def page() -> Response:
    try:
        html = (BUNDLE / "index.html").read_text(encoding="utf-8")
    except FileNotFoundError:
        raise HTTPException(503, "The web UI is not built. In the checkout, run: python hatch_build.py build") from None
    # The code editor writes its own <style> element, which the nonce admits. No script is inline.
    nonce = secrets.token_urlsafe(16)
    policy = (
        f"default-src 'self'; style-src 'self' 'nonce-{nonce}'; "
        "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-cache"}
    return HTMLResponse(html.replace(_NONCE_PLACEHOLDER, nonce), headers=headers)


@lru_cache(maxsize=128)
def _gzipped(file: Path) -> bytes:
    return gzip.compress(file.read_bytes(), mtime=0)
