"""What lets the builder reuse an install: a digest of the files that the install reads, and the scripts that use it.

The builder keeps a copy of each install under that digest: see adapters/reuse.sh.
"""

import hashlib
import json
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pulumi_fission.core.packaging.languages.adapter import Adapter, adapter_source
from pulumi_fission.core.packaging.project import Project

NO_REUSE = ""
"""The key of an install that may read any file of the project."""
_INSTALLING_CODE = ("reuse.sh", "python/build.py", "python/beside_the_code.sh", "nodejs/install.mjs")


@dataclass(frozen=True)
class Installer:
    """The call in the image's `build` that installs, and what is done in its place."""

    program: str
    usual: str
    """A shell pattern for its arguments. Any other call of the program runs as it is."""
    instead: str
    """Shell lines, which run in the source folder."""


def key_of(project: Project, paths: Iterable[str], *facts: object) -> str:
    """A digest of the files at or under `paths`, and of `facts`. A file that appears there changes it too."""
    places = {project.in_archive(path) for path in paths}
    if places & set(_with_parents(project.folder)):
        return NO_REUSE
    files = project.tree.files
    read = [(path, files[path].fingerprint) for path in files if not places.isdisjoint(_with_parents(path))]
    return _digest([project.folder, read, facts])


def files_named(project: Project, *endings: str) -> list[str]:
    """The archive's files whose paths end so, outside installed packages, from the project's folder."""
    found = (path for path in project.tree.paths if f"/{path}".endswith(endings) and "node_modules/" not in path)
    return [posixpath.relpath(f"/{path}", f"/{project.folder}") for path in found]


def add_scripts(adapter: Adapter, installer: Installer | None, namespace: str) -> None:
    if installer:
        script = adapter_source("installer.sh").replace(b"@USUAL@", installer.usual.encode())
        adapter.add(f"{adapter.stem}.bin/{installer.program}", script.replace(b"@INSTEAD@", installer.instead.encode()))
    # Copies are told apart by namespace, and by the code that made them, even where builders share a volume.
    makers = [adapter_source(name).decode() for name in _INSTALLING_CODE]
    scope = _digest([namespace, adapter.stem, makers])[:16]
    adapter.add(f"{adapter.stem}.reuse.sh", adapter_source("reuse.sh").replace(b"@SCOPE@", scope.encode()))


def _with_parents(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield ""


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
