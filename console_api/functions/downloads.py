"""Sends a user's bytes as a download, which no browser shows as a page of the console."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from pulumi_fission.core.packaging import Archive
from pulumi_fission.core.packaging.file import read_chunks

ZIP = "application/zip"
BYTES = "application/octet-stream"


def attachment(contents: Archive, filename: str, media_type: str) -> StreamingResponse:
    """Stream `contents`, and close them afterwards."""

    def chunks() -> Iterator[bytes]:
        with contents:
            yield from read_chunks(contents.open())

    plain = re.sub(r"[^A-Za-z0-9._-]", "_", filename)
    disposition = f'attachment; filename="{plain}"'
    if plain != filename:
        disposition += f"; filename*=UTF-8''{quote(filename, safe='')}"
    headers = {"Content-Disposition": disposition, "Content-Length": str(contents.size), "Cache-Control": "no-store"}
    return StreamingResponse(chunks(), media_type=media_type, headers=headers)
