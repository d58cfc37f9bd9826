"""Chooses which of a project's files the language model is shown."""

import re
from dataclasses import dataclass

from console_api.assist.schemas import AskRequest
from console_api.assist.secret_files import DEPS_FILES, SOURCE_SUFFIXES, holds_secret

MAX_SHOWN_BYTES = 60_000

_GENERATED = re.compile(r"(^|/)(node_modules|vendor|site-packages)/|([.-]lock(\.\w+)?|go\.sum|\.min\.js|\.map)$")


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
        is_code = path.endswith(SOURCE_SUFFIXES) or path in DEPS_FILES
        return path != request.path, path not in mentions, not is_code, path.count("/")

    shown, remaining = {}, MAX_SHOWN_BYTES
    for path in sorted(texts, key=rank):
        size = len(texts[path].encode())
        is_wanted = path == request.path or (size <= remaining and not _GENERATED.search(path))
        if is_wanted and not holds_secret(path, texts[path]):
            shown[path], remaining = texts[path], remaining - size
    return ProjectExcerpt(shown, sorted(texts.keys() - shown.keys()))
