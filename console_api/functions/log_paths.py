"""Tells which of the paths in a log are the user's own files, wherever a pod or a builder had them."""

import posixpath
import re
from contextlib import suppress
from functools import cache
from urllib.parse import unquote

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging import Tree, decode_text
from pulumi_fission.core.packaging.languages.adapter import STEM
from pulumi_fission.core.packaging.project import Project

_MAX_READ_BYTES = 4 * 2**20
# A file there is a library's or the image's, even if the user has one of the same name.
_NOT_THE_USERS = re.compile(
    rf"^/app/|/(node_modules|site-packages|dist-packages|vendor|gems|pkg/mod|go/src|{STEM}[^/]*)/"
    r"|/(lib|lib64|share)/([^/]*-linux-[^/]*/)?(python|ruby|perl|php)"
)
_ENTRY_COPY = re.compile(rf"{STEM}\d*_entry\.\w+")


class LogPaths:
    """Finds a function's files by the names that a log has for them."""

    def __init__(self, tree: Tree, handler_file: str | None = None) -> None:
        self._tree, self._handler_file = tree, handler_file
        self._folder = ""
        with suppress(InvalidInput):
            self._folder = Project.of(tree).folder
        self.lines_of = cache(self._read_lines)

    def find(self, printed: str) -> str | None:
        """The path in the function of the file that was printed, or None if it is not one of the function's."""
        printed = unquote(printed.removeprefix("file://")) if printed.startswith("file://") else printed
        printed = re.sub(r"\?attempt=\d+$", "", printed)
        if _ENTRY_COPY.fullmatch(posixpath.basename(printed)):
            return self._handler_file
        if (path := posixpath.normpath(posixpath.join(self._folder, printed))) in self._tree:
            return path
        if not printed.startswith(("/", "../")):
            return None
        names = posixpath.normpath(printed).split("/")
        for start in range(1, len(names)):
            if (path := "/".join(names[start:])) in self._tree:
                return None if _NOT_THE_USERS.search("/".join(names[:start]) + "/") else path
        return None

    def line_naming(self, path: str, name: str) -> int | None:
        """The first line of a file, comments aside, that has `name` as a whole word."""
        spelt = "[-_.]".join(map(re.escape, re.split(r"[-_.]", name)))
        pattern = re.compile(rf"(?<![\w@-]){spelt}(?![\w-])", re.IGNORECASE)
        lines = enumerate(self.lines_of(path) or (), 1)
        return next(
            (n for n, text in lines if not text.lstrip().startswith(("#", "//")) and pattern.search(text)), None
        )

    def _read_lines(self, path: str) -> list[str] | None:
        """None for a file that is too large to read for this."""
        if self._tree.files[path].size > _MAX_READ_BYTES:
            return None
        return re.split(r"\r\n|\r|\n", decode_text(self._tree.read(path)))
