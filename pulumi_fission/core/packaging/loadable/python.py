"""Follows a Python function's imports as its pod will, and refuses a syntax error or a missing handler."""

import hashlib
import re
import time
from collections.abc import Iterator

from pulumi_fission.core.packaging.languages.base import Entry, Language
from pulumi_fission.core.packaging.loadable import messages
from pulumi_fission.core.packaging.loadable.messages import SyntaxProblem
from pulumi_fission.core.packaging.loadable.python_modules import SERVER_MODULES, STANDARD_MODULES, ImportPath, Module
from pulumi_fission.core.packaging.loadable.python_outline import OUTLINER, Outline
from pulumi_fission.core.packaging.loadable.python_syntax import confirm_syntax_error
from pulumi_fission.core.packaging.project import Project
from pulumi_fission.core.text import decode_text

MAX_BYTES = 2**20
MAX_SECONDS = 2
_MAX_CACHED_FILES = 256
_MAX_CACHED_BYTES = 2**16

# For a file whose syntax is too new to outline: the signs that python_outliner.py looks for, as text.
_DYNAMIC_BINDING = re.compile(
    r"globals|locals|\b(?:vars|exec|eval|modules|getmodule)\b|[gs]etattr|__dict__|__class__|\bimport[\s\\]*+\*"
)
_DEFINITION = re.compile(r"(?:async[ \t]++)?(?:def|class)[ \t]++(\w++)")

# Apps often share a library, and each is read for its preview and again for its deploy.
_outline_cache: dict[bytes, tuple[Outline, SyntaxProblem | None]] = {}


def require_python_loads(language: Language, project: Project, entry: Entry) -> None:
    if project.files.files[entry.file].size <= MAX_BYTES:
        _ImportWalk(project, entry, language.as_compiled(project.files.read(entry.file))).check()


def _examine(source: bytes) -> tuple[Outline, SyntaxProblem | None]:
    key = hashlib.sha256(source).digest()
    if (result := _outline_cache.get(key)) is None:
        outline = OUTLINER.outline(source)
        result = outline, (confirm_syntax_error(source, *outline.error) if outline.error else None)
        if len(source) <= _MAX_CACHED_BYTES and outline != Outline():
            if len(_outline_cache) >= _MAX_CACHED_FILES:
                _outline_cache.clear()
            _outline_cache[key] = result
    return result


class _ImportWalk:
    """Checks the modules that load with the entry file, in the order in which Python would import them."""

    def __init__(self, project: Project, entry: Entry, source: bytes) -> None:
        self._tree, self._entry, self._source = project.files, entry, source
        self._path = ImportPath(project, entry)
        self._outlines: dict[str, Outline] = {}
        self._followed: set[str] = set()
        self._import_path_may_differ = False
        """Once a module may have changed where others are found, later imports cannot be resolved."""
        self._bytes_left = MAX_BYTES - len(source)
        self._deadline = time.monotonic() + MAX_SECONDS

    def check(self) -> None:
        chain = self._path.chain(self._path.entry_module)
        is_imported = bool(chain) and chain[-1].file == self._entry.file
        if self._entry.is_application and not is_imported:
            return  # It is imported by name, which may lead elsewhere: to app/ beside app.py.
        outline = self._outline(self._entry.file)
        if is_imported and self._entry.is_application:
            self._follow(iter(chain))
        elif is_imported:
            # The adapter ignores an ImportError in the handler's parent packages, and skips the rest of them.
            self._follow(iter(chain[:-1]), stops_at_installed=True)
            self._follow(iter(chain[-1:]))
        else:
            self._follow(iter([Module("", self._entry.file)]))
        self._require_symbol(outline)

    def _follow(self, modules: Iterator[Module | None], stops_at_installed: bool = False) -> None:
        pending = [modules]
        while pending and not self._import_path_may_differ and time.monotonic() < self._deadline:
            for module in pending[-1]:
                if module is None and stops_at_installed:
                    return
                if module and module.file and module.file not in self._followed:
                    self._followed.add(module.file)
                    pending.append(self._imported_by(module, self._outline(module.file)))
                    break
                if time.monotonic() > self._deadline:
                    return
            else:
                pending.pop()

    def _imported_by(self, importer: Module, outline: Outline) -> Iterator[Module | None]:
        """The modules that `importer` loads. None stands for one that is not the project's, and may be missing."""
        for dots, name, members in outline.imports:
            if dots:
                above = importer.package.split(".") if importer.package else []
                if dots > len(above):
                    yield None
                    return
                name = ".".join(filter(None, [*above[: len(above) - dots + 1], name]))
            chain = self._path.chain(name)
            yield from chain
            if not chain or chain[-1].name != name:
                if (top := name.partition(".")[0]) not in STANDARD_MODULES and top not in SERVER_MODULES:
                    yield None
                continue
            # `from package import name` loads a module only if the package has nothing else of that name.
            package = chain[-1]
            for member in members if package.folders else ():
                if package.file is None or self._is_submodule(package.file, member):
                    yield from self._path.chain(f"{name}.{member}")

    def _is_submodule(self, package_file: str, member: str) -> bool:
        outline = self._outline(package_file)
        return not outline.may_have(member) or member in outline.only_from_package

    def _outline(self, file: str) -> Outline:
        if file not in self._outlines:
            if file == self._entry.file:
                outline, problem = _examine(self._source)
            elif (size := self._tree.files[file].size) <= self._bytes_left:
                self._bytes_left -= size
                outline, problem = _examine(self._tree.read(file))
            else:
                outline, problem = Outline(), None
            if problem:
                raise messages.syntax_error(file, problem, self._entry.file)
            self._outlines[file] = outline
            self._import_path_may_differ |= outline.may_affect_imports
        return self._outlines[file]

    def _require_symbol(self, outline: Outline) -> None:
        symbol = self._entry.symbol
        if outline.error:
            text = decode_text(self._source)
            if symbol in text or not symbol.isascii() or _DYNAMIC_BINDING.search(text):
                return
            lines = enumerate(text.split("\n"), 1)
            found = {match[1]: number for number, line in lines if (match := _DEFINITION.match(line))}
        elif outline.may_have(symbol):
            return
        else:
            found = dict(outline.definitions)
        may_be_set_elsewhere = any(
            symbol in each.attributes_set or (each.may_affect_imports and each is not outline)
            for each in self._outlines.values()
        )
        if not may_be_set_elsewhere:
            what = "application" if self._entry.is_application else "function"
            raise messages.missing_error(self._entry.file, f"has no {what} named {symbol}", found)
