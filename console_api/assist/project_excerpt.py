"""Chooses which of a project's files the language model is shown."""

import posixpath
import re
from dataclasses import dataclass

from console_api.assist.schemas import AskRequest
from pulumi_fission.core.packaging import LANGUAGES

MAX_SHOWN_BYTES = 60_000

_SECRET_FILE = re.compile(
    r"\.env(rc|\..*)?|.*\.(env|pem|key|p12|pfx|jks)|id_(rsa|dsa|ecdsa|ed25519)|\.(npmrc|yarnrc.*|netrc|pypirc|htpasswd)"
    r"|auth\.json|pip\.conf|(secrets?|credentials?|service[-_]?account.*)(\.(json|ya?ml|toml|ini|txt))?",
    re.IGNORECASE,
)
_PRIVATE_KEY = "PRIVATE KEY-----"
_PASSWORD_IN_URL = re.compile(r"://(?!git@)[^/\s@]{1,1000}@")
_GENERATED = re.compile(r"(^|/)(node_modules|vendor|site-packages)/|([.-]lock(\.\w+)?|go\.sum|\.min\.js|\.map)$")
_SOURCE_SUFFIXES = tuple(suffix for each in LANGUAGES.values() for suffix in each.suffixes)
_DEPS_FILES = {each.deps_file for each in LANGUAGES.values()} | {"pyproject.toml"}


@dataclass(frozen=True)
class ProjectExcerpt:
    """The files that the model is shown, each one whole, and the paths of the others."""

    shown: dict[str, str]
    left_out: list[str]


def excerpt_of(request: AskRequest) -> ProjectExcerpt:
    """Take the open file, then those that the error or the question names, then the rest while there is room."""
    texts = {file.path: file.text for file in request.files}
    if request.path and request.code:
        texts[request.path] = request.code
    mentions = f"{request.error[-MAX_SHOWN_BYTES:]}\n{request.prompt[:MAX_SHOWN_BYTES]}"

    def rank(path: str) -> tuple[bool, bool, bool, int]:
        is_code = path.endswith(_SOURCE_SUFFIXES) or path in _DEPS_FILES
        return path != request.path, path not in mentions, not is_code, path.count("/")

    shown, remaining = {}, MAX_SHOWN_BYTES
    for path in sorted(texts, key=rank):
        size = len(texts[path].encode())
        is_wanted = path == request.path or (size <= remaining and not _GENERATED.search(path))
        if is_wanted and not _holds_secret(path, texts[path]):
            shown[path], remaining = texts[path], remaining - size
    return ProjectExcerpt(shown, sorted(texts.keys() - shown.keys()))


def _holds_secret(path: str, text: str) -> bool:
    if _SECRET_FILE.fullmatch(posixpath.basename(path)):
        return True
    # Source code is what the user asks about. Another file may hold a key, or a registry's password.
    return not path.endswith(_SOURCE_SUFFIXES) and (_PRIVATE_KEY in text or bool(_PASSWORD_IN_URL.search(text)))
