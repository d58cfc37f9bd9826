"""Bundles Perl code for Fission's perl-env.

That image loads a single file, so the archive is the adapter, then a line of JSON settings, then the user's bytes: any
other files, which the adapter unpacks when it starts, and last the handler's.
"""

import json
import re
from contextlib import suppress
from typing import Any

from pulumi_fission.core.errors import InvalidInput, TooLarge
from pulumi_fission.core.packaging.archive import Archive
from pulumi_fission.core.packaging.file import File
from pulumi_fission.core.packaging.languages.adapter import ADAPTER_VERSION, STEM, Adapter, adapter_source
from pulumi_fission.core.packaging.languages.base import MAX_SOURCE_SIZE, Entry, Language, source_bytes, source_text
from pulumi_fission.core.packaging.languages.build import Build
from pulumi_fission.core.packaging.languages.stamp import Stamp, stamp_settings
from pulumi_fission.core.packaging.project import Project, as_tables
from pulumi_fission.core.packaging.tree import Tree
from pulumi_fission.core.text import format_mib

_FIRST_LINE = f"# {STEM}\n".encode()
_END = b"\n__END__\n"


def _split_archive(archive: Archive) -> tuple[dict[str, Any], bytes] | None:
    with archive.open() as stream:
        if stream.read(len(_FIRST_LINE)) != _FIRST_LINE:
            return None
        line, _, code = stream.read().partition(_END)[2].partition(b"\n")
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"file": str(), "executable": bool(), "entrypoint": str()} as record:
                return dict(record), code
    return None


def _unpacked(record: dict[str, Any], contents: bytes) -> Tree:
    files, start = {}, 0
    for other in as_tables(record.get("others")):
        match other:
            case {"path": str(path), "size": int(size), "executable": bool(executable)}:
                files[path] = File.of(contents[start : start + size], executable=executable)
                start += size
    return Tree(files | {record["file"]: File.of(contents[start:], executable=record["executable"])})


class Perl(Language):
    """Perl handlers, with their own modules and data files. They have no dependencies and no build."""

    name = "perl"
    title = "Perl"
    aliases = ("pl", "perl5")
    runtime_image = "ghcr.io/fission/perl-env:1.32.0"
    builder_image = None
    environment_version = 1
    main_file = "main.pl"
    deps_file = None
    function_name = "handler"  # Version 1 of the interface ignores it.
    suffixes = (".pl", ".pm")
    entrypoint_example = "handler"

    def spell(self, entry: Entry) -> str:
        return entry.symbol or "handler"

    def _defines(self, tree: Tree, entry: Entry) -> bool:
        name = re.escape(entry.symbol.rpartition("::")[2])
        pattern = rf"\bsub\s++{name}\b" if name else r"\bsub\s++handler\b|\bsub\s*+[({]|\\&\w"
        return re.search(pattern, source_text(tree, entry.file)) is not None

    def _make_archive(
        self, project: Project, entry: Entry, build: Build, route: str, stamp: Stamp | None, namespace: str
    ) -> Archive:
        record = {
            "adapter": ADAPTER_VERSION,
            "entrypoint": self.spell(entry),
            "file": entry.file,
            "symbol": entry.symbol,
            "executable": project.tree.files[entry.file].executable,
            **stamp_settings(stamp),
        }
        others = {path: file for path, file in project.tree.files.items() if path != entry.file}
        if others:
            record["others"] = [
                {"path": path, "size": file.size, "executable": file.executable} for path, file in others.items()
            ]
        head = _FIRST_LINE + adapter_source("adapter.pl") + _END + json.dumps(record).encode() + b"\n"
        return Archive(
            b"".join([head, *(file.read() for file in others.values()), source_bytes(project.tree, entry.file)])
        )

    def unbundle(self, archive: Archive) -> Tree:
        if parts := _split_archive(archive):
            return _unpacked(*parts)
        return super().unbundle(archive)

    def bundled_entrypoint(self, archive: Archive) -> str | None:
        parts = _split_archive(archive)
        return str(parts[0]["entrypoint"]) if parts else None

    def _handler_file(self, tree: Tree) -> str:
        if len(tree.paths) == 1:
            return tree.paths[0]
        at_top = [path for path in tree.paths if "/" not in path and path.endswith(self.suffixes)]
        if len(at_top) != 1:
            raise InvalidInput(
                f"The Perl code in a function's top folder is one file, the handler's, and this code has {len(at_top)} "
                f"there. {self._describe_files(tree)} Move modules and other scripts to lib/, where Perl finds them."
            )
        return at_top[0]

    def _find_entry(self, tree: Tree, entrypoint: str) -> Entry:
        file = self._handler_file(tree)
        if re.search(r"\.(py|[mc]?js|go|php|rb)$", file):
            raise self._no_entry_error(tree)
        stem = file.rpartition("/")[2].partition(".")[0]
        place, _, symbol = entrypoint.removeprefix("./").removeprefix(file).lstrip(":").rpartition(".")
        if place not in ("", "main", stem):
            self._require_file(tree, entrypoint, [entrypoint if symbol == "pl" else f"{place}.pl"])
        if (place and symbol == "pl") or (symbol in ("main", stem) and not self._defines(tree, Entry(file, symbol))):
            symbol = ""  # It names the file.
        # `handler` is the default, which also allows a file that ends in a code reference.
        return Entry(file, "" if symbol == "handler" else self._require_symbol(symbol, r"(?!\d)\w+(::\w+)*"))

    def _plan_build(self, project: Project, entry: Entry, has_builder: bool) -> Build:
        if len(project.tree.paths) > 1 and project.tree.size > MAX_SOURCE_SIZE:
            raise TooLarge(
                f"The Perl function's files are {format_mib(project.tree.size)}, and the limit is "
                f"{format_mib(MAX_SOURCE_SIZE)}, since Fission's image loads them as one. Leave out large files."
            )
        return Build()

    def _add_adapter(self, adapter: Adapter, tree: Tree, entry: Entry) -> None:
        """Unused: `_make_archive` writes the adapter into the single file itself."""
