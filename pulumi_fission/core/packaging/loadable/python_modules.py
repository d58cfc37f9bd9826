"""Resolves an import to a file of the project, with the import path that the Python adapter sets up in the pod.

See adapters/python/importing.py for a handler's path, and server.py for an application's.
"""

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
STANDARD_MODULES = sys.stdlib_module_names | {"__main__", "annotationlib", "compression", "profiling", "test"}
# The image's server has imported these, and a handler shares them with it.
SERVER_MODULES = {"flask", "werkzeug", "jinja2", "markupsafe", "itsdangerous", "blinker", "gevent", "greenlet"}
_OTHER_IMAGE_MODULES = {"certifi", "click", "dateutil", "idna", "redis", "requests", "sentry_sdk", "urllib3", "zope"}


@dataclass(frozen=True)
class Module:
    """A module or package of the project."""

    name: str
    file: str | None
    """None for a folder with no `__init__.py`."""
    folders: tuple[str, ...] = ()
    """Where a package's modules are."""

    @property
    def package(self) -> str:
        """The package that a relative import with one dot refers to in this module."""
        return self.name if self.folders else self.name.rpartition(".")[0]


class ImportPath:
    """The folders of a project that the pod's Python searches for modules."""

    def __init__(self, project: Project, entry: Entry) -> None:
        self._project, self._tree = project, project.files
        folder = posixpath.dirname(entry.file)
        in_package = f"{folder}/__init__.py" in self._tree
        # The folders of `first` are searched before the installed packages, and those of `last` after them.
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
        """A module's parent packages, and then the module.

        It stops at the first that may not be a file of the project.
        """
        top, *rest = name.split(".")
        found = self._top_level(top)
        modules = []
        while found:
            modules.append(found)
            found = self._find(f"{found.name}.{rest.pop(0)}", found.folders) if rest else None
        return modules

    def _top_level(self, name: str) -> Module | None:
        if name in STANDARD_MODULES or name in SERVER_MODULES:
            return None  # Whether a file hides one of these depends on the interpreter.
        found = self._find(name, self.first)
        if found and found.file:
            return found
        # An installed package of this name would come before a bare folder, and before `last`.
        found = self._find(name, self.first + self._last)
        if found is None or name in self._own_names:
            return found
        return None if name in _OTHER_IMAGE_MODULES or self._has_dependencies else found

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
        """The first 20 paths that start with `start`."""
        at = bisect_left(self._tree.paths, start)
        return [path for path in self._tree.paths[at : at + 20] if path.startswith(start)]

    @cached_property
    def _has_dependencies(self) -> bool:
        return dependencies_of(self._project).file is not None
