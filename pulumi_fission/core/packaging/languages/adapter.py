"""Adds an adapter's files beside the user's, and removes them again.

An adapter is the code in ../adapters that runs between Fission's image and the user's handler or application. Its
record, `fission_adapter.json`, holds its settings and lists the files that were added.
"""

import json
import posixpath
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pulumi_fission.core.packaging.file import File
from pulumi_fission.core.packaging.tree import Tree

ADAPTER_VERSION = 6
FIRST_APPLICATION_ADAPTER = 3
"""The first version that serves applications. Earlier ones called an application as a handler."""
FIRST_PROBE_ADAPTER = 4
"""The first version that reports its revision and answers probes. Earlier ones pass a probe to the user's code."""
FIRST_TIME_LIMIT_ADAPTER = 6
"""The first version that ends a call which outlives the function's timeout."""
STEM = "fission_adapter"
LOAD_FIRST_PREFIX = "0000_"
"""Makes a file load before the user's: Go and Ruby load a package's files in order of name."""

_RECORD = re.compile(rf"{STEM}(\d{{0,9}})\.json")
_MAX_RECORD_SIZE = 4 * 2**20


@cache
def adapter_source(name: str) -> bytes:
    # A checkout with Windows line ends must not change archives, or break the build script.
    return (Path(__file__).parent.parent / "adapters" / name).read_bytes().replace(b"\r\n", b"\n")


def _records(tree: Tree) -> dict[int, str]:
    return {int(match[1] or 1): path for path in tree.paths if (match := _RECORD.fullmatch(path))}


def read_record(tree: Tree) -> dict[str, Any] | None:
    """The record of the adapter that was added last, or None. A user's files may include an earlier adapter."""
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
    """Collects the files and settings that are added to a user's tree.

    Every added file has `stem` in its name. The stem is chosen so that none of the user's paths has it.
    """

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

    def add_entry_copy(self, path: str, contents: bytes) -> str:
        """Add a copy of the entry file with `contents`, if they differ from the user's. Returns the path to load."""
        if contents == self._tree.read(self._in_archive(path)):
            return path
        folder, slash, name = path.rpartition("/")
        copy = f"{folder}{slash}{self.stem}_entry{Path(name).suffix}"
        self.add(self._in_archive(copy), contents)
        self.settings["copy_of"] = path  # for error messages
        return copy

    def finish(self, language: str, entrypoint: str) -> Tree:
        """The user's files with the adapter's files and its record."""
        path = f"{self.stem}.json"
        paths = sorted([*self._added, path])
        record = {"adapter": ADAPTER_VERSION, "language": language, "entrypoint": entrypoint, "added": paths}
        added = {**self._added, path: json.dumps(record | self.settings, indent=1).encode() + b"\n"}
        return Tree({**self._tree.files, **{path: File.of(contents) for path, contents in added.items()}})

    def _in_archive(self, path: str) -> str:
        """Turn a path that is relative to the project's folder into its path in the archive."""
        return posixpath.normpath(posixpath.join(self._folder, path))
