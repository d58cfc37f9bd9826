"""Follows a Python function's imports as its pod will, and refuses a syntax error or a missing handler."""

import hashlib
import re
import time
from collections.abc import Iterator

from pulumi_fission.core.packaging.languages.base import Entry, Language
from pulumi_fission.core.packaging.loadable import refusals
from pulumi_fission.core.packaging.loadable.python_modules import SHARED, STANDARD, ImportPath, Module
from pulumi_fission.core.packaging.loadable.python_outline import OUTLINER, Outline
from pulumi_fission.core.packaging.loadable.python_syntax import confirmed_fault
from pulumi_fission.core.packaging.loadable.refusals import SyntaxFault
from pulumi_fission.core.packaging.project import Project
from pulumi_fission.core.packaging.text import decode_text

MOST_BYTES = 2**20
MOST_SECONDS = 2
_MOST_REMEMBERED = 256
_MOST_BYTES_REMEMBERED = 2**16

# For a file whose syntax is too new to outline: the signs that python_outliner.py looks for, as text.
_MAY_BIND_UNSEEN = re.compile(
    r"globals|locals|\b(?:vars|exec|eval|modules|getmodule)\b|[gs]etattr|__dict__|__class__|\bimport[\s\\]*+\*"
)
_DEFINITION = re.compile(r"(?:async[ \t]++)?(?:def|class)[ \t]++(\w++)")

# Apps often share a library, and each is read for its preview and again for its deploy.
_remembered: dict[bytes, tuple[Outline, SyntaxFault | None]] = {}


def require_python_loads(language: Language, project: Project, entry: Entry) -> None:
    if project.files.files[entry.file].size <= MOST_BYTES:
        _Loading(project, entry, language.as_compiled(project.files.read(entry.file))).check()


def _examine(source: bytes) -> tuple[Outline, SyntaxFault | None]:
    key = hashlib.sha256(source).digest()
    if (result := _remembered.get(key)) is None:
        outline = OUTLINER.outline(source)
        result = outline, (confirmed_fault(source, *outline.error) if outline.error else None)
        if len(source) <= _MOST_BYTES_REMEMBERED and outline != Outline():
            if len(_remembered) >= _MOST_REMEMBERED:
                _remembered.clear()
            _remembered[key] = result
    return result


class _Loading:
    """One pass over the modules that load with the entry file, in the order in which they do."""

    def __init__(self, project: Project, entry: Entry, source: bytes) -> None:
        self._tree, self._entry, self._source = project.files, entry, source
        self._path = ImportPath(project, entry)
        self._outlines: dict[str, Outline] = {}
        self._followed: set[str] = set()
        self._is_in_doubt = False
        """Once a module may have changed where others are found, no later import is sure."""
        self._bytes_left = MOST_BYTES - len(source)
        self._deadline = time.monotonic() + MOST_SECONDS

    def check(self) -> None:
        chain = self._path.chain(self._path.entry_module)
        is_imported = bool(chain) and chain[-1].file == self._entry.file
        if self._entry.is_application and not is_imported:
            return  # It is imported by name, which may lead elsewhere: to app/ beside app.py.
        outline = self._outline(self._entry.file)
        if is_imported and self._entry.is_application:
            self._follow(iter(chain))
        elif is_imported:
            # The handler's adapter gets over an ImportError in these, and then skips the rest of them.
            self._follow(iter(chain[:-1]), stops_at_installed=True)
            self._follow(iter(chain[-1:]))
        else:
            self._follow(iter([Module("", self._entry.file)]))
        self._require_symbol(outline)

    def _follow(self, modules: Iterator[Module | None], stops_at_installed: bool = False) -> None:
        pending = [modules]
        while pending and not self._is_in_doubt and time.monotonic() < self._deadline:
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
        """None stands for a module that is not the project's, and may be missing."""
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
                if (top := name.partition(".")[0]) not in STANDARD and top not in SHARED:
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
                outline, fault = _examine(self._source)
            elif (size := self._tree.files[file].size) <= self._bytes_left:
                self._bytes_left -= size
                outline, fault = _examine(self._tree.read(file))
            else:
                outline, fault = Outline(), None
            if fault:
                raise refusals.syntax_error(file, fault, self._entry.file)
            self._outlines[file] = outline
            self._is_in_doubt |= outline.reaches_out
        return self._outlines[file]

    def _require_symbol(self, outline: Outline) -> None:
        symbol = self._entry.symbol
        if outline.error:
            text = decode_text(self._source)
            if symbol in text or not symbol.isascii() or _MAY_BIND_UNSEEN.search(text):
                return
            lines = enumerate(text.split("\n"), 1)
            found = {match[1]: number for number, line in lines if (match := _DEFINITION.match(line))}
        elif outline.may_have(symbol):
            return
        else:
            found = dict(outline.definitions)
        may_be_given = any(
            symbol in each.attributes_set or (each.reaches_out and each is not outline)
            for each in self._outlines.values()
        )
        if not may_be_given:
            what = "application" if self._entry.is_application else "function"
            raise refusals.missing(self._entry.file, f"has no {what} named {symbol}", found)
