"""Bundles Go code, which is built as a plugin for Fission's go-env."""

import json
import re

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.languages.adapter import LOAD_FIRST_PREFIX, STEM, Adapter, adapter_source
from pulumi_fission.core.packaging.languages.base import Entry, Language, source_bytes, source_text, source_texts
from pulumi_fission.core.packaging.languages.build import Build, require_local_paths
from pulumi_fission.core.packaging.languages.go_source import GoFile
from pulumi_fission.core.packaging.languages.reuse import Installer, files_ending_in, reuse_key
from pulumi_fission.core.packaging.project import LocalPath, Project, join_path
from pulumi_fission.core.packaging.tree import Tree
from pulumi_fission.core.text import decode_text

_BEFORE_INIT = ' if fissionAdapterCause != "" { return }; defer fissionAdapterRecover();'
# Naming the handler here turns a missing one into a failed build, and not a function that cannot start.
_SETTINGS = """package main

const (
\tfissionAdapterBakedRevision = "{revision}"
\tfissionAdapterRevisionKey   = "{revision_key}"
\tfissionAdapterTokenSHA256   = "{token_sha256}"
\tfissionAdapterPlace         = {place}
)

func fissionAdapterSymbol() interface{{}} {{ return {symbol} }}
"""
_MODULE = "function"
# A plugin of that module builds, and then cannot be loaded: the server has a package main of its own.
_MODULE_MAIN = re.compile(r'^[ \t]*+module[ \t]++"?main"?(?!\S)', re.MULTILINE)
_REPLACED_BY_PATH = re.compile(r"^(?:replace)?[ \t]++([^\s/]\S*+)(?: v\S++)? ++=> ++(\.\./\S++)", re.MULTILINE)
# `build` fails without go.sum. The modules themselves stay in Go's own cache, and `go build` fetches any that are not.
_TIDY_STEP = """reuse "the list of modules" "{key}" . "[ -f go.mod ] || go mod init {module}; go mod tidy" go.mod go.sum
"""
_NO_DOWNLOAD = Installer("go", '"mod download"', "true")
_BUILD_IGNORE = re.compile(r"^//go:build ignore\s*$", re.MULTILINE)
_HEAD_SIZE = 2**16
_HANDLER = re.compile(r"^func[ \t]++(\w++)[ \t]*+\([^()]*\bhttp\.ResponseWriter\b", re.MULTILINE)


class Go(Language):
    """Go functions. They are always built, and the adapter is compiled into the plugin."""

    name = "go"
    title = "Go"
    aliases = ("golang",)
    runtime_image = "ghcr.io/fission/go-env-1.26:1.34.0"
    builder_image = "ghcr.io/fission/go-builder-1.26:1.34.0"
    main_file = "main.go"
    deps_file = "go.mod"
    function_name = "FissionAdapter{number}"
    suffixes = (".go",)
    entrypoint_example = "Handler"

    def as_compiled(self, code: bytes) -> bytes:
        return GoFile(decode_text(code)).completed().encode()

    def spell(self, entry: Entry) -> str:
        return entry.symbol

    def _defines(self, tree: Tree, entry: Entry) -> bool:
        return entry.symbol in GoFile(source_text(tree, entry.file)).declared_names

    def _package_files(self, tree: Tree) -> list[str]:
        """The files that the builder compiles."""
        at_root = [path for path in tree.paths if "/" not in path and path.endswith(".go")]
        return [path for path in at_root if not path.startswith(("_", ".")) and not path.endswith("_test.go")]

    def _find_entry(self, tree: Tree, entrypoint: str) -> Entry:
        paths = self._package_files(tree)
        if not paths:
            raise InvalidInput(
                f"The Go code has no .go file at its top level, which is where Fission builds. "
                f"{self._describe_files(tree)} Move the handler's package there, or check the language."
            )
        place, _, symbol = entrypoint.rpartition(":" if ":" in entrypoint else ".")
        place, symbol = (entrypoint, "") if entrypoint.endswith(".go") else (place.rstrip(":"), symbol)
        self._require_symbol(symbol, r"(?!\d)\w+")
        code = source_texts(tree, paths)
        is_package = any(re.search(rf"^package {re.escape(place)}\b", text, re.MULTILINE) for text in code.values())
        if place not in ("", "main", "main.go") and not is_package:
            file = self._require_file(tree, entrypoint, [place.removesuffix(".go") + ".go"])
            code = {file: code[file]} if file in code and not symbol else code
        handlers = [name for text in code.values() for name in _HANDLER.findall(text)]
        for name in [symbol] if symbol else ["Handler", "handler", *(handlers if len(handlers) == 1 else ())]:
            for path, text in code.items():
                if name in text and name in GoFile(text).declared_names:
                    return Entry(path, name)
        return Entry(self.main_file if self.main_file in tree else paths[0], symbol or "Handler")

    def _plan_build(self, project: Project, entry: Entry, has_builder: bool) -> Build:
        deps = self._deps_text(project.files)
        if not project.has("vendor"):
            replaced = [path for module, path in _REPLACED_BY_PATH.findall(deps)[:100] if deps.count(module) > 1]
            require_local_paths(project, (LocalPath(join_path(path), "go.mod") for path in replaced))
        deps = _MODULE_MAIN.sub(f"module {_MODULE}", deps)
        deps = deps if re.search(r"^[ \t]*+module\b", deps, re.MULTILINE) else f"{deps}\nmodule {_MODULE}\n"
        steps = "" if project.has("vendor") else _TIDY_STEP.format(key=_modules_key(project), module=_MODULE)
        replacement = {"go.mod": deps} if project.file("go.mod") else {}
        return Build(f"{steps}build_without go", overlay=replacement, installer=_NO_DOWNLOAD)

    def _add_adapter(self, adapter: Adapter, tree: Tree, entry: Entry) -> None:
        place = json.dumps(f"{entry.symbol} in {entry.file}", ensure_ascii=False)
        template = _number_names(_SETTINGS, adapter.stem)
        settings = template.format(**adapter.settings, place=place, symbol=entry.symbol)
        adapter.add(f"{LOAD_FIRST_PREFIX}{adapter.stem}_settings.go", settings.encode())
        for name in ("variables.go", "front.go", "writer.go", "failure.go"):
            text = _number_names(adapter_source(f"go/{name}").decode(), adapter.stem)
            adapter.add(f"{LOAD_FIRST_PREFIX}{adapter.stem}_{name}", text.encode())
        files = {path: GoFile(text) for path, text in source_texts(tree, self._package_files(tree)).items()}
        declared_names = {name for file in files.values() for name in file.declared_names}
        texts = {path: file.completed(declared_names) for path, file in files.items()}
        before_init = _number_names(_BEFORE_INIT, adapter.stem)
        texts |= {path: GoFile(text).with_init_prefix(before_init) for path, text in texts.items() if "init" in text}
        if _MODULE_MAIN.search(self._deps_text(tree)):
            own = [path for path in tree.paths if path.endswith(".go") and not path.startswith("vendor/")]
            texts = source_texts(tree, own) | texts
            texts = {path: GoFile(text).with_module_renamed("main", _MODULE) for path, text in texts.items()}
        for path, text in texts.items():
            if text.encode() != source_bytes(tree, path).replace(b"\r\n", b"\n"):
                adapter.replace_when_building(path, text.encode())


def _modules_key(project: Project) -> str:
    """The reuse key of `go mod tidy`, which reads the module files and the non-standard imports."""
    manifests = files_ending_in(project, "/go.mod", "/go.sum", "/go.work", "/go.work.sum")
    # A module's path has a dot in its first part, unless a go.mod says where that module is.
    modules = " ".join(_head(project, path) for path in manifests if path.endswith(".mod"))
    named = {_MODULE, *re.findall(r"[\w-]++", modules)}
    imports = set()
    for path in files_ending_in(project, ".go"):
        folder, _, file = path.rpartition("/")
        head = _head(project, path)
        is_skipped = file.startswith(("_", ".")) or _BUILD_IGNORE.search(head) is not None
        for name in () if is_skipped else GoFile(head).import_paths:
            if "." in (first := name.partition("/")[0]) or first in named:
                imports.add((folder, name, file.endswith("_test.go")))
    return reuse_key(project, manifests, sorted(imports))


def _head(project: Project, path: str) -> str:
    """The start of a file, which has its imports. Generated files may be too large to read whole."""
    return decode_text(next(project.tree.files[path].chunks(), b"")[:_HEAD_SIZE])


def _number_names(code: str, stem: str) -> str:
    """Add the stem's number to the adapter's identifiers, because the user's files may include an earlier adapter."""
    return re.sub(r"\b[Ff]issionAdapter", lambda name: name[0] + stem.removeprefix(STEM), code)
