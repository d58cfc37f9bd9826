"""The files that a bundle adds beside the user's, and how they are told apart again."""

import json
import posixpath
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pulumi_fission.core.packaging.file import File
from pulumi_fission.core.packaging.tree import Tree

ADAPTER_VERSION = 4
FIRST_APPLICATION_ADAPTER = 3
"""Earlier adapters took an application for a handler."""
FIRST_PROBE_ADAPTER = 4
"""Earlier adapters name no revision, and would pass a probe to the user's code."""
STEM = "fission_adapter"
LOADS_FIRST = "0000_"
"""Go and Ruby take a package's files in order of name."""

_RECORD = re.compile(rf"{STEM}(\d{{0,9}})\.json")
_MAX_RECORD_SIZE = 4 * 2**20


@cache
def adapter_source(name: str) -> bytes:
    # A checkout with Windows line ends must not change archives, or break the build script.
    return (Path(__file__).parent.parent / "adapters" / name).read_bytes().replace(b"\r\n", b"\n")


def _records(tree: Tree) -> dict[int, str]:
    return {int(match[1] or 1): path for path in tree.paths if (match := _RECORD.fullmatch(path))}


def read_record(tree: Tree) -> dict[str, Any] | None:
    """What the outermost adapter says of itself: a user's files may include an earlier one."""
    records = _records(tree)
    if not records or tree.files[path := records[max(records)]].size > _MAX_RECORD_SIZE:
        return None
    try:
        record = json.loads(tree.read(path))
    except (ValueError, RecursionError):
        return None
    match record:
        case {"adapter": int(), "entrypoint": str(), "added": list(added)} if all(isinstance(p, str) for p in added):
            return dict(record)
    return None


def without_adapter(tree: Tree) -> Tree:
    record = read_record(tree)
    if record is None:
        return tree
    added = set(record["added"])
    return Tree({path: file for path, file in tree.files.items() if path not in added})


class Adapter:
    """Every file added has `stem` in its name, and no path of the user's has."""

    def __init__(self, tree: Tree, folder: str = "") -> None:
        self._tree = tree
        self._folder = folder
        self._added: dict[str, bytes] = {}
        self.settings: dict[str, Any] = {"folder": folder} if folder else {}
        """Read by the adapter when the function starts."""
        taken = {digits for path in tree.paths for digits in re.findall(rf"{STEM}(\d*)", path.lower())}
        number = max(_records(tree), default=1) + 1
        while str(number) in taken:
            number += 1
        self.stem = f"{STEM}{number}" if taken else STEM

    def add(self, path: str, contents: bytes) -> None:
        self._added[path] = contents

    def add_folder(self, folder: str, source: str, names: Iterable[str]) -> None:
        for name in names:
            self.add(f"{folder}/{name}", adapter_source(f"{source}/{name}"))

    def replace_when_building(self, path: str, contents: bytes) -> None:
        """Have the builder see `contents` at `path`. The archive keeps the user's file there."""
        path = self._in_archive(path)
        if contents != self._tree.read(path):
            self.add(f"{self.stem}.overlay/{path}", contents)

    def loadable(self, path: str, contents: bytes) -> str:
        """Where the runtime finds `contents`: at `path`, or in a copy beside it if they differ from the user's."""
        if contents == self._tree.read(self._in_archive(path)):
            return path
        folder, slash, name = path.rpartition("/")
        copy = f"{folder}{slash}{self.stem}_entry{Path(name).suffix}"
        self.add(self._in_archive(copy), contents)
        self.settings["copy_of"] = path  # for error messages
        return copy

    def finish(self, language: str, entrypoint: str) -> Tree:
        path = f"{self.stem}.json"
        paths = sorted([*self._added, path])
        record = {"adapter": ADAPTER_VERSION, "language": language, "entrypoint": entrypoint, "added": paths}
        added = {**self._added, path: json.dumps(record | self.settings, indent=1).encode() + b"\n"}
        return Tree({**self._tree.files, **{path: File.of(contents) for path, contents in added.items()}})

    def _in_archive(self, path: str) -> str:
        """The user's paths start from the project's folder."""
        return posixpath.normpath(posixpath.join(self._folder, path))
