"""The project that an App runs, within the files that it ships.

They are usually the same. When a project needs files from outside its folder, such as a workspace's lock file or a
library beside it, the archive starts at the folder that holds them all, and `.fissionproject` says where the project
is. Every relative path in a manifest or lock file then holds on the builder, unchanged.
"""

import fnmatch
import json
import posixpath
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from pulumi_fission.core.errors import InvalidInput, TooLarge
from pulumi_fission.core.packaging.file import File, shown
from pulumi_fission.core.packaging.text import decode_text, mebibytes
from pulumi_fission.core.packaging.tree import Tree

PROJECT_FILE = ".fissionproject"
"""Stored in users' archives. Its one line is the project's folder."""

_MAX_MANIFEST_SIZE = 16 * 2**20
_MOST_FOLDERS_SEARCHED = 100_000
# A deploy plans its build several times, and parsing a large lock file is most of that work.
_PARSED: WeakKeyDictionary[File, dict[str, Any]] = WeakKeyDictionary()


@dataclass(frozen=True)
class LocalPath:
    """A file or folder that installing the project reads."""

    path: str
    """From the project's folder. It may start with `..`."""
    named_in: str
    is_optional: bool = False


class Project:
    """Paths are relative to the project's folder, and may lead out of it."""

    def __init__(self, tree: Tree, folder: str = "") -> None:
        self.tree = tree
        self.folder = folder
        self._folders_searched = 0

    @classmethod
    def of(cls, tree: Tree) -> "Project":
        if PROJECT_FILE not in tree:
            return cls(tree)
        folder = posixpath.normpath((cls(tree).text(PROJECT_FILE) or "").strip().replace("\\", "/"))
        if not any(path.startswith(f"{folder}/") for path in tree.paths):
            raise InvalidInput(f"{PROJECT_FILE} names the folder {shown(folder)}, which is missing. Fix or remove it.")
        return cls(tree, folder)

    @cached_property
    def files(self) -> Tree:
        """Those in the project's own folder."""
        if not self.folder:
            return self.tree
        start = f"{self.folder}/"
        inside = {path.removeprefix(start): file for path, file in self.tree.files.items() if path.startswith(start)}
        return Tree(inside, tuple(self.folder.split("/")))

    def in_archive(self, path: str) -> str:
        return joined(self.folder, path)

    def parents(self) -> Iterator[tuple[str, str]]:
        """Each folder above, nearest first: the way up to it, and the way back down."""
        names = self.folder.split("/") if self.folder else []
        for count in range(1, len(names) + 1):
            yield "/".join([".."] * count), "/".join(names[-count:])

    def file(self, path: str) -> File | None:
        return self.tree.files.get(self.in_archive(path))

    def has(self, path: str) -> bool:
        """A file or a folder."""
        place = self.in_archive(path)
        return not place or place in self.tree or place in self._folders

    def folders_in(self, folder: str) -> list[str]:
        return sorted(self._folders.get(self.in_archive(folder), ()))

    def folders_matching(self, folder: str, pattern: str) -> set[str]:
        """As workspaces name their members: `*` within a name, and `**` for any folders between."""
        found = {folder}
        for part in posixpath.normpath(pattern).split("/")[:10]:
            self._folders_searched += len(found)
            if self._folders_searched > _MOST_FOLDERS_SEARCHED:
                raise TooLarge("The workspace's patterns search too many folders. Name its members more closely.")
            if part == "**":
                found |= {inner for each in found for inner in self._beneath(each, depth=4)}
            elif "*" in part:
                found = {joined(each, name) for each in found for name in fnmatch.filter(self._visible(each), part)}
            else:
                found = {joined(each, part) for each in found}
        return found

    def text(self, path: str) -> str | None:
        file = self.file(path)
        if file is not None and file.size > _MAX_MANIFEST_SIZE:
            raise TooLarge(
                f"{shown(path)} is {mebibytes(file.size)}, and the limit is {mebibytes(_MAX_MANIFEST_SIZE)}."
            )
        return None if file is None else decode_text(file.read())

    def json(self, path: str) -> dict[str, Any]:
        """Empty if there is no such file."""
        try:
            document = json.loads((self.text(path) or "").strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{path} is not valid JSON: {error}. Fix it, or leave it out.") from None
        if not isinstance(document, dict):
            raise InvalidInput(f"{path} must be a JSON object. Fix it, or leave it out.")
        return document

    def toml(self, path: str) -> dict[str, Any]:
        """Empty if there is no such file."""
        if (file := self.file(path)) is None:
            return {}
        try:
            if file not in _PARSED:
                _PARSED[file] = tomllib.loads(self.text(path) or "")
            return _PARSED[file]
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{path} is not valid TOML: {error}. Fix it, or leave it out.") from None

    def _visible(self, folder: str) -> list[str]:
        return [name for name in self.folders_in(folder) if name != "node_modules" and not name.startswith(".")]

    def _beneath(self, folder: str, depth: int) -> Iterator[str]:
        for name in self._visible(folder) if depth else ():
            self._folders_searched += 1
            yield joined(folder, name)
            yield from self._beneath(joined(folder, name), depth - 1)

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        """The names of the folders in each folder."""
        found: dict[str, set[str]] = {}
        for folder in {posixpath.dirname(path) for path in self.tree.paths}:
            found.setdefault(folder, set())
            while folder:
                folder, name = posixpath.split(folder)
                found.setdefault(folder, set()).add(name)
        return found


def joined(*parts: str) -> str:
    """Empty for the project's own folder."""
    path = posixpath.normpath(posixpath.join(*(part.replace("\\", "/") for part in parts)))
    return "" if path == "." else path


def leaves(path: str) -> bool:
    return path == ".." or path.startswith(("../", "/"))


def table(document: Any, *keys: str) -> dict[str, Any]:
    """The mapping at these keys of a user's manifest; empty if anything else is there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def tables(value: Any) -> list[dict[str, Any]]:
    """The mappings in a value that may be one, a list of them, or anything else."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def texts(value: Any) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
