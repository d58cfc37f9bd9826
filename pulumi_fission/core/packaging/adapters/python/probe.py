"""The revision header of every answer, and the answer to a deployer's probe."""

from __future__ import annotations

import hashlib
import hmac
import re
from contextlib import suppress

from .project import SECRETS, SETTINGS

Headers = list[tuple[str, str]]

STATUS = "226 IM Used"
PLAIN_TEXT = "text/plain; charset=utf-8"


def read_setting(name: str, pattern: bytes) -> str:
    """A setting that the code was packaged with, unless a mounted Secret has a newer value."""
    key = SETTINGS[f"{name}_key"]
    for file in sorted(SECRETS.glob(f"*/*/{key}") if key else (), reverse=True):
        with suppress(OSError):
            if re.fullmatch(pattern, value := file.read_bytes().strip()):
                return value.decode()
    return str(SETTINGS[name])


REVISION_HEADER = ("X-App-Revision", read_setting("revision", rb"[!-~]+"))
SECRET_NAMES = sorted(folder.name for folder in SECRETS.glob("*/*") if folder.is_dir())


def with_revision(headers: Headers) -> Headers:
    return [*(pair for pair in headers if pair[0].lower() != "x-app-revision"), REVISION_HEADER]


def answer_probe(token: str, cause: str | None = None) -> tuple[Headers, bytes]:
    """The headers and body of the answer to a probe. The caller adds the revision, as to any other answer."""
    body = b""
    if hmac.compare_digest(hashlib.sha256(token.encode(errors="replace")).hexdigest(), SETTINGS["token_sha256"]):
        first_line = " ".join(["loaded" if cause is None else "failed", *SECRET_NAMES])
        body = f"{first_line}\n{cause or ''}".encode(errors="replace")
    # Closing takes one of the router's kept connections away from a pod that is being replaced.
    fixed = [("Content-Type", PLAIN_TEXT), ("Cache-Control", "no-store"), ("Connection", "close")]
    return [*fixed, ("Content-Length", str(len(body)))], body
