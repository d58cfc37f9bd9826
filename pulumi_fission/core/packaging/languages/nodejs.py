"""Node.js, on Fission's node-env."""

import json
import posixpath
import re

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.archive import Archive
from pulumi_fission.core.packaging.file import File
from pulumi_fission.core.packaging.languages.adapter import Adapter, adapter_source
from pulumi_fission.core.packaging.languages.base import (
    MAX_SOURCE_SIZE,
    Entry,
    Language,
    find_file,
    source_bytes,
    source_text,
)
from pulumi_fission.core.packaging.text import narrowed
from pulumi_fission.core.packaging.tree import Tree

_SUFFIXES = (".js", ".mjs", ".cjs")
_FILES = tuple(name + suffix for name in ("main", "index", "handler") for suffix in _SUFFIXES)
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_WRAPPER_CALL = re.compile(
    rf"""new Function\(\s*+['"]module['"]\s*+,\s*+(?:['"]\w++['"]\s*+,\s*+){{1,8}}({_STRING}|[\w$]++)\s*+\)"""
)


def _module_files(module: str) -> list[str]:
    if module.endswith(_SUFFIXES):
        return [module]
    return [f"{module}{index}{suffix}" for index in ("", "/index") for suffix in _SUFFIXES]


class NodeJs(Language):
    name = "nodejs"
    title = "Node.js"
    aliases = ("node", "node.js", "js", "javascript")
    runtime_image = "ghcr.io/fission/node-env:1.35"
    builder_image = "ghcr.io/fission/node-builder:1.35"
    main_file = "main.js"
    deps_file = "package.json"
    suffixes = _SUFFIXES
    entrypoint_example = "main.handler"

    def spell(self, entry: Entry) -> str:
        module, suffix = posixpath.splitext(entry.file)
        if suffix == ".js" and "." not in module:
            return f"{module}.{entry.symbol}" if entry.symbol else module
        return f"{entry.file}:{entry.symbol}" if entry.symbol else entry.file

    def defines(self, tree: Tree, entry: Entry) -> bool:
        code = source_text(tree, entry.file)
        if entry.symbol not in ("", "default"):
            return "export" in code and re.search(rf"(?<![\w$]){re.escape(entry.symbol)}(?![\w$])", code) is not None
        return re.search(r"\bexports\b|\bexport\b", code) is not None

    def unbundle(self, archive: Archive) -> Tree:
        tree = super().unbundle(archive)
        code = _wrapped_code(tree) if archive.is_zip and self.bundled_entrypoint(archive) is None else None
        if code is None:
            return tree
        files = {**tree.files, self.main_file: File.of(code)}
        if re.fullmatch(r'\s*\{\s*"type"\s*:\s*"module"\s*\}\s*', self._deps(tree)):
            del files["package.json"]  # it was there for the wrapper
        return Tree(files)

    def _entry(self, tree: Tree, entrypoint: str) -> Entry:
        if not entrypoint:
            main = self._json_deps(tree).get("main")
            named = _module_files(posixpath.normpath(main)) if isinstance(main, str) and main else []
            return Entry(self._conventional_file(tree, [*named, *_FILES]), "")
        place, colon, symbol = entrypoint.removeprefix("./").rpartition(":")
        if not colon:
            place, symbol = symbol, ""
            if not place.endswith(_SUFFIXES) and not find_file(tree, _module_files(place)):
                if "." in place:
                    place, _, symbol = place.rpartition(".")
                elif "/" not in place and self.sources(tree):
                    # Fission takes a bare word for a file. People also mean an export by it.
                    guess = Entry(self._entry(tree, "").file, place)
                    if self.defines(tree, guess):
                        return guess
        file = self._named_file(tree, entrypoint, _module_files(place.rstrip(":")))
        return Entry(file, self._checked_symbol(symbol, r"(?!\d)[\w$]+"))

    def _needs_build(self, tree: Tree) -> bool:
        manifest = self._json_deps(tree)
        wanted: list[str] = []
        for key in ("dependencies", "optionalDependencies"):
            section = manifest.get(key) or {}
            if not isinstance(section, dict):
                raise InvalidInput(f'"{key}" in package.json must map names to versions, such as {{"ms": "^2"}}.')
            wanted += section
        if "package.json" in tree:
            # Node reads this file whenever it loads code, and only a build can put a readable one in its place.
            contents = source_bytes(tree, "package.json")
            if narrowed(contents) != contents or not self._deps(tree).strip():
                return True
        return any(f"node_modules/{name}/package.json" not in tree for name in wanted)

    def _deps_for_builder(self, tree: Tree) -> str:
        return self._deps(tree) if self._deps(tree).strip() else "{}\n"

    def _adapt(self, adapter: Adapter, tree: Tree, entry: Entry) -> None:
        adapter.add(f"{adapter.stem}.mjs", adapter_source("adapter.mjs"))
        file = self._loadable_entry(adapter, tree, entry)
        adapter.settings.update(file=file, symbol=entry.symbol)

    def _function_name(self, stem: str, entry: Entry) -> str:
        return stem


def _wrapped_code(tree: Tree) -> bytes | None:
    """The code that the Go console's `main.js` hands to `new Function("module", "exports", ...)` as a JSON string."""
    if "main.js" not in tree or not set(tree.paths) <= {"main.js", "package.json"} or tree.size > MAX_SOURCE_SIZE:
        return None
    wrapper = source_text(tree, "main.js")
    call = _WRAPPER_CALL.search(wrapper)
    if call and not call[1].startswith('"'):
        call = re.search(rf"\b(?:const|let|var)\s++{re.escape(call[1])}\s*+=\s*+({_STRING})[ \t]*[;\n]", wrapper)
    try:
        return str(json.loads(call[1])).encode() if call else None
    except ValueError:
        return None
