"""Locates an App's project within the files that it ships, and reads the project's manifests.

The project is usually all of the files. When it needs files from outside its folder, such as a workspace's lock file or
a library beside it, the archive starts at the folder that holds them all, and `.fissionproject` says where the project
is. Every relative path in a manifest or lock file is then valid on the builder, unchanged.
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
from pulumi_fission.core.packaging.file import File, quote
from pulumi_fission.core.packaging.tree import Tree
from pulumi_fission.core.text import decode_text, format_mib

PROJECT_FILE = ".fissionproject"
"""Stored in users' archives. Its one line is the project's folder."""

_MAX_MANIFEST_SIZE = 16 * 2**20
_MAX_FOLDERS_SEARCHED = 100_000
# A deploy plans its build several times, and parsing a large lock file is most of that work.
_TOML_CACHE: WeakKeyDictionary[File, dict[str, Any]] = WeakKeyDictionary()


@dataclass(frozen=True)
class LocalPath:
    """A file or folder that is read when the project is installed, and the manifest that names it."""

    path: str
    """Relative to the project's folder. It may start with `..`."""
    named_in: str
    is_optional: bool = False


class Project:
    """A view of a tree from the project's folder. Paths are relative to that folder, and may lead out of it."""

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
            raise InvalidInput(f"{PROJECT_FILE} names the folder {quote(folder)}, which is missing. Fix or remove it.")
        return cls(tree, folder)

    @cached_property
    def files(self) -> Tree:
        """The files inside the project's own folder."""
        if not self.folder:
            return self.tree
        start = f"{self.folder}/"
        inside = {path.removeprefix(start): file for path, file in self.tree.files.items() if path.startswith(start)}
        return Tree(inside, tuple(self.folder.split("/")))

    def in_archive(self, path: str) -> str:
        return join_path(self.folder, path)

    def parents(self) -> Iterator[tuple[str, str]]:
        """For each parent folder, nearest first: the path to it (`../..`), and the path from it back to the project."""
        names = self.folder.split("/") if self.folder else []
        for count in range(1, len(names) + 1):
            yield "/".join([".."] * count), "/".join(names[-count:])

    def file(self, path: str) -> File | None:
        return self.tree.files.get(self.in_archive(path))

    def has(self, path: str) -> bool:
        """Whether there is a file or a folder at the path."""
        place = self.in_archive(path)
        return not place or place in self.tree or place in self._folders

    def folders_in(self, folder: str) -> list[str]:
        return sorted(self._folders.get(self.in_archive(folder), ()))

    def folders_matching(self, folder: str, pattern: str) -> set[str]:
        """The folders that match a workspace's member pattern, in which `*` is part of a name and `**` any folders."""
        found = {folder}
        for part in posixpath.normpath(pattern).split("/")[:10]:
            self._folders_searched += len(found)
            if self._folders_searched > _MAX_FOLDERS_SEARCHED:
                raise TooLarge("The workspace's patterns search too many folders. Name its members more closely.")
            if part == "**":
                found |= {inner for each in found for inner in self._descendants(each, depth=4)}
            elif "*" in part:
                found = {
                    join_path(each, name) for each in found for name in fnmatch.filter(self._subfolders(each), part)
                }
            else:
                found = {join_path(each, part) for each in found}
        return found

    def text(self, path: str) -> str | None:
        file = self.file(path)
        if file is not None and file.size > _MAX_MANIFEST_SIZE:
            raise TooLarge(
                f"{quote(path)} is {format_mib(file.size)}, and the limit is {format_mib(_MAX_MANIFEST_SIZE)}."
            )
        return None if file is None else decode_text(file.read())

    def json(self, path: str) -> dict[str, Any]:
        """Parse a JSON manifest. Empty if there is no such file."""
        try:
            document = json.loads((self.text(path) or "").strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{path} is not valid JSON: {error}. Fix it, or leave it out.") from None
        if not isinstance(document, dict):
            raise InvalidInput(f"{path} must be a JSON object. Fix it, or leave it out.")
        return document

    def toml(self, path: str) -> dict[str, Any]:
        """Parse a TOML manifest. Empty if there is no such file."""
        if (file := self.file(path)) is None:
            return {}
        try:
            if file not in _TOML_CACHE:
                _TOML_CACHE[file] = tomllib.loads(self.text(path) or "")
            return _TOML_CACHE[file]
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{path} is not valid TOML: {error}. Fix it, or leave it out.") from None

    def _subfolders(self, folder: str) -> list[str]:
        return [name for name in self.folders_in(folder) if name != "node_modules" and not name.startswith(".")]

    def _descendants(self, folder: str, depth: int) -> Iterator[str]:
        for name in self._subfolders(folder) if depth else ():
            self._folders_searched += 1
            yield join_path(folder, name)
            yield from self._descendants(join_path(folder, name), depth - 1)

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


def join_path(*parts: str) -> str:
    """Join and normalize a path. The project's own folder is the empty string."""
    path = posixpath.normpath(posixpath.join(*(part.replace("\\", "/") for part in parts)))
    return "" if path == "." else path


def is_outside(path: str) -> bool:
    """Whether a normalized path leads out of the folder that it starts from."""
    return path == ".." or path.startswith(("../", "/"))


def table_at(document: Any, *keys: str) -> dict[str, Any]:
    """The mapping at these keys of a user's manifest; empty if anything else is there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def as_tables(value: Any) -> list[dict[str, Any]]:
    """The mappings in a value that may be one, a list of them, or anything else."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def as_strings(value: Any) -> list[str]:
    """The strings in a value that may be one, a list of them, or anything else."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
