"""Bundles Python code for Fission's python-env."""

import posixpath
import re
from collections.abc import Iterator

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.languages import python_applications as applications
from pulumi_fission.core.packaging.languages import python_reuse
from pulumi_fission.core.packaging.languages.adapter import Adapter
from pulumi_fission.core.packaging.languages.base import Entry, Language, find_file, source_text
from pulumi_fission.core.packaging.languages.build import Build, require_local_paths
from pulumi_fission.core.packaging.languages.python_dependencies import (
    REQUIREMENTS,
    dependencies_of,
    name_and_version,
    unused_file_warnings,
)
from pulumi_fission.core.packaging.project import LocalPath, Project
from pulumi_fission.core.packaging.tree import Tree

_FILES = ("main.py", "handler.py", "app.py", "index.py", "function.py", "lambda_function.py")
_HANDLERS = ("main", "handler", "lambda_handler")
_MAX_SEARCHED = 2**18
_COMMON_FILES = ("__init__.py", "project.py", "probe.py", "failure.py", "time_limit.py", "limited_wsgi.py")
_HANDLER_FILES = ("handler.py", "importing.py", "front.py", "event.py", "reply.py")
_APPLICATION_FILES = (
    *("handover.py", "process.py", "server.py", "failed.py"),
    *("asgi.py", "limited_asgi.py", "wsgi.py", "mount.py"),
)
# The packages wait outside the source folder, so that `build` need not copy them.
_ADAPTER_INSTALL_STEPS = """trap 'rm -rf "$DEPLOY_PKG.installed"' EXIT
python3 -m "_${adapter}_python.build"
build
mv "$DEPLOY_PKG.installed" "$DEPLOY_PKG/_${adapter}_python/installed\""""
_FRAMEWORK = re.compile(r"^(?:from|import) (django|fastapi|starlette|quart|litestar|bottle)\b", re.MULTILINE)


def _module_files(module: str) -> list[str]:
    path = module.removeprefix("./").replace(".", "/")
    files = [module] if module.endswith(".py") else [f"{path}.py", f"{path}/__init__.py", f"{module}.py"]
    return files + [f"src/{file}" for file in files]


def _binds(code: str, name: str) -> bool:
    name = re.escape(name)
    definition = rf"(async[ \t]+)?def[ \t]+{name}\b|{name}[ \t]*[:=]|from[ \t]+\S+[ \t]+import\b.*\b{name}\b"
    return re.search(rf"^({definition})", code, re.MULTILINE) is not None


def _handler_in(code: str) -> str | None:
    bound = (name for name in _HANDLERS if _binds(code, name))
    return next((name for name in bound if not applications.is_part_of_application(code[:_MAX_SEARCHED], name)), None)


class Python(Language):
    """Python handlers, and WSGI and ASGI applications."""

    name = "python"
    title = "Python"
    aliases = ("py", "python3")
    runtime_image = "ghcr.io/fission/python-env:1.35.0"
    builder_image = "ghcr.io/fission/python-builder:1.35.0"
    main_file = "main.py"
    deps_file = REQUIREMENTS
    function_name = "{stem}.main"
    suffixes = (".py",)
    entrypoint_example = "main.main"
    has_path_dependencies = True

    def spell(self, entry: Entry) -> str:
        module = entry.file.removesuffix(".py")
        if "." in module:
            return f"{entry.file}:{entry.symbol}"
        return f"{module.replace('/', '.')}{':' if entry.is_application else '.'}{entry.symbol}"

    def local_paths(self, project: Project) -> list[LocalPath]:
        return dependencies_of(project).paths

    def _defines(self, tree: Tree, entry: Entry) -> bool:
        return entry.is_application or _binds(source_text(tree, entry.file), entry.symbol)

    def _find_entry(self, tree: Tree, entrypoint: str) -> Entry:
        if not entrypoint:
            return self._default_entry(tree)
        is_factory = entrypoint.endswith("()")
        entrypoint = entrypoint.removesuffix("()")
        place, colon, symbol = entrypoint.rpartition(":")
        if not colon:
            place, symbol = (entrypoint, "") if entrypoint.endswith(".py") else entrypoint.rpartition(".")[::2]
        if place:
            file = self._require_file(tree, entrypoint, _module_files(place.rstrip(":")))
        elif (module := find_file(tree, _module_files(symbol))) and not self._main_binds(tree, symbol):
            file, symbol = module, ""
        else:  # as in Fission, a bare word is a function of the main file
            file = self._conventional_module(tree)
        if not symbol:
            return self._entry_in(tree, file)
        self._require_symbol(symbol, r"[^\W\d]\w*")
        return Entry(file, symbol, is_factory or applications.is_application(tree, file, symbol))

    def _default_entry(self, tree: Tree) -> Entry:
        """The entry when none is given.

        A handler wins over an application, as earlier releases deployed the handler.
        """
        try:
            file = self._conventional_module(tree)
        except InvalidInput:
            file = None
        if file and _handler_in(source_text(tree, file)):
            return self._entry_in(tree, file)
        if declared := applications.declared_entrypoint(tree):
            named = self._find_entry(tree, declared)
            return Entry(named.file, named.symbol, is_application=True)
        if found := applications.find_application(tree):
            return found
        if file is None:
            raise self._no_entry_error(tree)
        return self._entry_in(tree, file)

    def _conventional_module(self, tree: Tree) -> str:
        """The conventional entry file. An `__init__.py` counts only if it has a handler."""
        if "__init__.py" in tree and self.main_file not in tree and _handler_in(source_text(tree, "__init__.py")):
            return "__init__.py"
        modules = {path: file for path, file in tree.files.items() if posixpath.basename(path) != "__init__.py"}
        return self._conventional_file(Tree(modules), _FILES)

    def _entry_in(self, tree: Tree, file: str) -> Entry:
        code = source_text(tree, file)
        if handler := _handler_in(code):
            return Entry(file, handler, applications.is_application(tree, file, handler))
        named = next((name for name in _HANDLERS if _binds(code, name)), "main")
        return applications.application_in(tree, file) or Entry(file, named)

    def _main_binds(self, tree: Tree, symbol: str) -> bool:
        return self.main_file in tree and self._defines(tree, Entry(self.main_file, symbol))

    def _plan_build(self, project: Project, entry: Entry, has_builder: bool) -> Build:
        deps = dependencies_of(project)
        build = Build(overlay=deps.overlay, warnings=list(unused_file_warnings(project, deps.file, entry.file)))
        if deps.file not in (None, REQUIREMENTS) and not has_builder and not entry.is_application:
            return Build(warnings=[f"{deps.file} is not used, because the App's Environment has no builder."])
        require_local_paths(project, deps.paths)
        plan = deps.plan
        if deps.file == REQUIREMENTS and (entry.is_application or project.folder):
            plan = {"pip": ["--requirement", REQUIREMENTS]}
        if plan or entry.is_application:
            servers = applications.servers_for(project.files, entry) if entry.is_application else []
            metadata = {} if deps.file in (None, REQUIREMENTS) else name_and_version(project)
            keys = python_reuse.reuse_keys(project, deps) if plan else {}
            build.plan = plan | metadata | {"servers": servers, "keys": keys}
            build.steps = _ADAPTER_INSTALL_STEPS
        elif deps.file:
            build.steps, build.installer = "build_without pip3", python_reuse.requirements_installer(project, deps)
        if entry.is_application and deps.file is None:
            build.warnings += _missing_framework_warnings(project.files, entry)
        return build

    def _other_application(self, tree: Tree, entry: Entry) -> Entry | None:
        try:
            return applications.find_application(tree)
        except InvalidInput:
            return None

    def _add_adapter(self, adapter: Adapter, tree: Tree, entry: Entry) -> None:
        # With `_` in front, setuptools does not take the folder for one of the project's packages.
        package, files = f"_{adapter.stem}_python", _APPLICATION_FILES if entry.is_application else _HANDLER_FILES
        builds = ["build.py"] if "build" in adapter.settings else []
        adapter.add_folder(package, "python", [*_COMMON_FILES, *files, *builds])
        first = f"import {package}.handover" if entry.is_application else f"from {package}.handler import main"
        adapter.add(f"{adapter.stem}.py", f"{first}\n".encode())
        file = self._add_entry(adapter, tree, entry)
        if entry.is_application:
            path = applications.import_path(tree, entry.file)
            module = posixpath.relpath(file, path[0] or ".").removesuffix(".py").removesuffix("/__init__")
            adapter.settings.update(module=module.replace("/", "."), import_path=path)


def _missing_framework_warnings(tree: Tree, entry: Entry) -> Iterator[str]:
    imported = _FRAMEWORK.search(source_text(tree, entry.file))
    if imported and not {f"{imported[1]}/__init__.py", f"{imported[1]}.py"} & tree.files.keys():
        yield f"{entry.file} imports {imported[1]}, which Fission's image lacks. List it in {REQUIREMENTS}."
