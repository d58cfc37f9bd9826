"""Which of a project's files an import is sure to load, as adapters/python/handler.py and server.py arrange it."""

import posixpath
import sys
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from pulumi_fission.core.packaging.languages.base import Entry
from pulumi_fission.core.packaging.languages.python_applications import import_path
from pulumi_fission.core.packaging.languages.python_dependencies import dependencies_of
from pulumi_fission.core.packaging.project import Project

# The standard library of this Python, and what other versions have besides.
STANDARD = sys.stdlib_module_names | {"__main__", "annotationlib", "compression", "profiling", "test"}
# The image's server has imported these, and a handler shares them with it.
SHARED = {"flask", "werkzeug", "jinja2", "markupsafe", "itsdangerous", "blinker", "gevent", "greenlet"}
_ALSO_IN_THE_IMAGE = {"certifi", "click", "dateutil", "idna", "redis", "requests", "sentry_sdk", "urllib3", "zope"}


@dataclass(frozen=True)
class Module:
    name: str
    file: str | None
    """None for a folder with no `__init__.py`."""
    folders: tuple[str, ...] = ()
    """Where a package's modules are."""

    @property
    def package(self) -> str:
        """What one leading dot means in it."""
        return self.name if self.folders else self.name.rpartition(".")[0]


class ImportPath:
    def __init__(self, project: Project, entry: Entry) -> None:
        self._project, self._tree = project, project.files
        folder = posixpath.dirname(entry.file)
        in_package = f"{folder}/__init__.py" in self._tree
        # `first` comes before what is installed, and `last` after it.
        last: list[str]
        if entry.is_application:
            first, last = import_path(self._tree, entry.file), []
        else:
            first, last = ([""], ["src", folder]) if in_package else (["", folder], ["src"])
        self.first, self._last = tuple(dict.fromkeys(first)), tuple(last)
        inside = entry.file.removeprefix(f"{first[0]}/").removesuffix(".py").removesuffix("/__init__")
        self.entry_module = inside.replace("/", ".")
        self._own_names = {inside.partition("/")[0], inside.removeprefix("src/").partition("/")[0]}

    def chain(self, name: str) -> list[Module]:
        """The packages above a module, and then the module. It ends early where the next is not surely a file here."""
        top, *rest = name.split(".")
        found = self._top_level(top)
        modules = []
        while found:
            modules.append(found)
            found = self._find(f"{found.name}.{rest.pop(0)}", found.folders) if rest else None
        return modules

    def _top_level(self, name: str) -> Module | None:
        if name in STANDARD or name in SHARED:  # Whether a file hides one of these depends on the interpreter.
            return None
        found = self._find(name, self.first)
        if found and found.file:
            return found
        # An installed package of this name would come before a bare folder, and before `last`.
        found = self._find(name, self.first + self._last)
        is_alone = found and (name in self._own_names or not (name in _ALSO_IN_THE_IMAGE or self._installs))
        return found if is_alone else None

    def _find(self, name: str, folders: tuple[str, ...]) -> Module | None:
        bare = []
        for folder in dict.fromkeys(folders):
            stem = posixpath.join(folder, name.rpartition(".")[2])
            if self._is_compiled(f"{stem}/__init__"):
                return None
            if f"{stem}/__init__.py" in self._tree:
                return Module(name, f"{stem}/__init__.py", (stem,))
            if self._is_compiled(stem):
                return None
            if f"{stem}.py" in self._tree:
                return Module(name, f"{stem}.py")
            if any(self._starting_with(f"{stem}/")):
                bare.append(stem)
        return Module(name, None, tuple(bare)) if bare else None

    def _is_compiled(self, stem: str) -> bool:
        return any(path.endswith((".so", ".pyc")) for path in self._starting_with(f"{stem}."))

    def _starting_with(self, start: str) -> list[str]:
        """The first few."""
        at = bisect_left(self._tree.paths, start)
        return [path for path in self._tree.paths[at : at + 20] if path.startswith(start)]

    @cached_property
    def _installs(self) -> bool:
        return dependencies_of(self._project).file is not None
