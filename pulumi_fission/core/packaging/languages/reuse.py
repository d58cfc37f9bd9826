"""Lets the builder reuse an earlier install of the same dependencies.

A reuse key is a digest of the files that the install reads. The builder keeps a copy of each install under its key: see
adapters/reuse.sh.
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
_INSTALL_SCRIPTS = ("reuse.sh", "python/build.py", "python/beside_the_code.sh", "nodejs/install.mjs")


@dataclass(frozen=True)
class Installer:
    """Replaces the install command in the image's `build`, such as `pip3 install`, with shell lines of ours."""

    program: str
    arguments: str
    """A shell pattern for the arguments of the call to replace. Any other call of the program runs as it is."""
    replacement: str
    """The shell lines that run instead, in the source folder."""


def reuse_key(project: Project, paths: Iterable[str], *other_inputs: object) -> str:
    """A digest of the files at or under `paths`, and of `other_inputs`. A file that appears there changes it too."""
    places = {project.in_archive(path) for path in paths}
    if places & set(_with_parents(project.folder)):
        return NO_REUSE
    files = project.tree.files
    read = [(path, files[path].fingerprint) for path in files if not places.isdisjoint(_with_parents(path))]
    return _digest([project.folder, read, other_inputs])


def files_ending_in(project: Project, *endings: str) -> list[str]:
    """The archive's files with one of these endings, relative to the project's folder. `node_modules` is skipped."""
    found = (path for path in project.tree.paths if f"/{path}".endswith(endings) and "node_modules/" not in path)
    return [posixpath.relpath(f"/{path}", f"/{project.folder}") for path in found]


def add_scripts(adapter: Adapter, installer: Installer | None, namespace: str) -> None:
    """Add reuse.sh to the adapter, and the script that stands in for the installer's program."""
    if installer:
        script = adapter_source("installer.sh").replace(b"@USUAL@", installer.arguments.encode())
        script = script.replace(b"@INSTEAD@", installer.replacement.encode())
        adapter.add(f"{adapter.stem}.bin/{installer.program}", script)
    # The scope separates installs by namespace and by the scripts that made them, even where builders share a volume.
    # Any edit to those scripts, even to a comment, therefore discards every install that builders have kept.
    install_code = [adapter_source(name).decode() for name in _INSTALL_SCRIPTS]
    scope = _digest([namespace, adapter.stem, install_code])[:16]
    adapter.add(f"{adapter.stem}.reuse.sh", adapter_source("reuse.sh").replace(b"@SCOPE@", scope.encode()))


def _with_parents(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield ""


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
