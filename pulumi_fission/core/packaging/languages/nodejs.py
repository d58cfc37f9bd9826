"""Bundles JavaScript and TypeScript for Fission's node-env."""

import posixpath
import re

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.archive import Archive
from pulumi_fission.core.packaging.languages import nodejs_applications as applications
from pulumi_fission.core.packaging.languages.adapter import Adapter
from pulumi_fission.core.packaging.languages.base import MAX_SOURCE_SIZE, Entry, Language, find_file, source_text
from pulumi_fission.core.packaging.languages.build import Build
from pulumi_fission.core.packaging.languages.nodejs_applications import JAVASCRIPT, TYPESCRIPT, module_files
from pulumi_fission.core.packaging.languages.nodejs_build import installs_afresh, plan_build
from pulumi_fission.core.packaging.languages.nodejs_dependencies import MANIFEST, Packages
from pulumi_fission.core.packaging.languages.nodejs_wrapper import without_wrapper
from pulumi_fission.core.packaging.project import LocalPath, Project, as_strings, is_outside, join_path
from pulumi_fission.core.packaging.tree import Tree

_FILES = tuple(name + suffix for name in ("main", "index", "handler") for suffix in JAVASCRIPT)
_OTHER_FILES = tuple(
    f"{folder}{name}{suffix}"
    for folder in ("", "src/")
    for name in ("server", "main", "index", "app", "handler")
    for suffix in JAVASCRIPT + TYPESCRIPT
)
_TYPESCRIPT_OR_CONFIG = re.compile(r"\.([cm]?ts|tsx)$|(\.config|^\.\w+rc)\.[cm]?js$")
_COMMON_FILES = ("project.mjs", "front.mjs", "failure.mjs", "time_limit.mjs", "watchdog.cjs")
_HANDLER_FILES = ("handler.mjs", "event.mjs", "reply.mjs")
_APPLICATION_FILES = ("application.mjs", "mount.mjs")
_BUILD_FILES = ("build.mjs", "install.mjs", "unused.mjs", "typescript.mjs")


class NodeJs(Language):
    """Node.js handlers and applications, in JavaScript or TypeScript."""

    name = "nodejs"
    title = "Node.js"
    aliases = ("node", "node.js", "js", "javascript", "ts", "typescript")
    runtime_image = "ghcr.io/fission/node-env:1.35"
    builder_image = "ghcr.io/fission/node-builder:1.35"
    main_file = "main.js"
    deps_file = "package.json"
    function_name = "{stem}"
    suffixes = JAVASCRIPT + TYPESCRIPT
    entrypoint_example = "main.handler"
    has_path_dependencies = True

    def spell(self, entry: Entry) -> str:
        module, suffix = posixpath.splitext(entry.file)
        if suffix == ".js" and "." not in module:
            return f"{module}.{entry.symbol}" if entry.symbol else module
        return f"{entry.file}:{entry.symbol}" if entry.symbol else entry.file

    def _defines(self, tree: Tree, entry: Entry) -> bool:
        return entry.is_application or entry.file not in tree or self._exports(tree, entry)

    def _exports(self, tree: Tree, entry: Entry) -> bool:
        code = source_text(tree, entry.file)
        if entry.symbol not in ("", "default"):
            return "export" in code and re.search(rf"(?<![\w$]){re.escape(entry.symbol)}(?![\w$])", code) is not None
        return re.search(r"\bexports\b|\bexport\b", code) is not None

    def unbundle(self, archive: Archive) -> Tree:
        tree = super().unbundle(archive)
        if not archive.is_zip or self.bundled_entrypoint(archive) is not None or tree.size > MAX_SOURCE_SIZE:
            return tree
        return without_wrapper(tree)

    def local_paths(self, project: Project) -> list[LocalPath]:
        return Packages(project).paths()

    def installs_afresh(self, project: Project, entrypoint: str | None) -> bool:
        return installs_afresh(project, self.entry(project.tree, entrypoint))

    def _find_entry(self, tree: Tree, entrypoint: str) -> Entry:
        if not entrypoint:
            return self._default_entry(tree)
        module, colon, symbol = entrypoint.removeprefix("./").rpartition(":")
        if not colon:
            module, symbol = symbol, ""
            if not module.endswith(self.suffixes) and not self._module_file(tree, module):
                if "." in module:
                    module, _, symbol = module.rpartition(".")
                elif "/" not in module and self.sources(tree):
                    # Fission takes a bare word for a file. People also mean an export by it.
                    guess = self._make_entry(tree, self._default_entry(tree).file, module)
                    if guess.file in tree and self._exports(tree, guess):
                        return guess
        module = module.rstrip(":")
        file = self._module_file(tree, module) or self._require_file(tree, entrypoint, module_files(module))
        return self._make_entry(tree, file, self._require_symbol(symbol, r"(?!\d)[\w$]+"))

    def _default_entry(self, tree: Tree) -> Entry:
        """The entry when none is given.

        A handler wins over an application, as earlier releases deployed the handler.
        """
        mains = as_strings(Project(tree).json(MANIFEST).get("main"))
        named = [file for main in mains if main for file in module_files(join_path(main))]
        script = self._conventional_script(tree, named)
        handler = script if script and not script.is_application and self._exports(tree, script) else None
        if handler and handler.file in (*named, *_FILES):
            return handler
        if handler and "/" not in handler.file and applications.exports_handler(tree, handler.file):
            return handler
        others = self._start_entries(tree) + ([script] if script else [])
        found = next((each for each in others if each.is_application), handler or next(iter(others), None))
        return found or self._make_entry(tree, self._conventional_file(tree, ()), "")

    def _other_application(self, tree: Tree, entry: Entry) -> Entry | None:
        return next((each for each in self._start_entries(tree) if each.is_application), None)

    def _start_entries(self, tree: Tree) -> list[Entry]:
        files = [self._module_file(tree, module) for module in applications.start_files(Project(tree).json(MANIFEST))]
        files += [file for file in _OTHER_FILES if file in tree]
        return [self._make_entry(tree, file, "") for file in files if file]

    def _conventional_script(self, tree: Tree, named: list[str]) -> Entry | None:
        scripts = {path: file for path, file in tree.files.items() if not _TYPESCRIPT_OR_CONFIG.search(path)}
        try:
            return self._make_entry(tree, self._conventional_file(Tree(scripts), [*named, *_FILES]), "")
        except InvalidInput:
            return None

    def _module_file(self, tree: Tree, module: str) -> str | None:
        """The file of a module: one that exists, or one that the `build` script is likely to make."""
        files = module_files(module)
        without_ending = [module] if module.startswith("bin/") else []  # as Express's generator makes it
        if found := find_file(tree, files + without_ending):
            return found
        if not module or is_outside(module) or module != join_path(module):
            return None
        source = applications.source_of(tree, files[0])
        if not self._has_build_script(tree, files[0]):
            return source
        return files[0] if source or re.search(r"(^|/)(dist|build|out|lib|\.output)/", module) else None

    def _has_build_script(self, tree: Tree, file: str) -> bool:
        packages, folders = Packages(Project(tree)), file.split("/")[:-1]
        return any(packages.has_build_script("/".join(folders[:depth])) for depth in range(len(folders) + 1))

    def _make_entry(self, tree: Tree, file: str, symbol: str) -> Entry:
        return Entry(file, symbol, applications.is_application(tree, file, symbol, Project(tree).json(MANIFEST)))

    def _plan_build(self, project: Project, entry: Entry, has_builder: bool) -> Build:
        return plan_build(project, entry, has_builder)

    def _add_adapter(self, adapter: Adapter, tree: Tree, entry: Entry) -> None:
        folder, files = f"{adapter.stem}_nodejs", _APPLICATION_FILES if entry.is_application else _HANDLER_FILES
        adapter.add_folder(
            folder, "nodejs", [*_COMMON_FILES, *files, *(_BUILD_FILES if "build" in adapter.settings else ())]
        )
        adapter.add(f"{adapter.stem}.mjs", f'export {{ default }} from "./{folder}/{files[0]}";\n'.encode())
        self._add_entry(adapter, tree, entry)
        if entry.is_application:
            preloads, _ = applications.start_options(Project(tree).json(MANIFEST), entry.file, tree)
            listens, reads_port = applications.listens(tree, entry.file), applications.reads_port(tree, entry.file)
            adapter.settings.update(listens=listens, reads_port=reads_port, preloads=preloads)
