"""Reads an App's folder from disk, together with the files from outside it that the App needs.

Those are what `include` adds, and the path dependencies that a file such as `pyproject.toml` or `package.json` names.
"""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import File, check_path, quote
from pulumi_fission.core.packaging.folders import read_file, read_folder
from pulumi_fission.core.packaging.languages.base import Language
from pulumi_fission.core.packaging.project import PROJECT_FILE, Project, is_outside, join_path
from pulumi_fission.core.packaging.tree import Tree
from pulumi_fission.core.renamed import renamed_argument


class _ProjectOnDisk(Project):
    """A Project that also reads the folders around it from disk, up to the root of its git repository."""

    def __init__(self, tree: Tree, root: Path) -> None:
        super().__init__(tree)
        self.root = root
        self._read_file = cache(read_file)

    def parents(self) -> Iterator[tuple[str, str]]:
        below = self.root
        for count, parent in enumerate(self.root.parents, 1):
            if os.path.exists(below / ".git"):  # noqa: PTH110 (Path.exists raises where it may not look)
                return
            yield "/".join([".."] * count), _posix_text(self.root.relative_to(parent))
            below = parent

    def file(self, path: str) -> File | None:
        if not is_outside(inner := self.relative(path)):
            return super().file(inner)
        return self._read_file(self.root / inner) if os.path.isfile(self.root / inner) else None  # noqa: PTH113

    def has(self, path: str) -> bool:
        inner = self.relative(path)
        return os.path.exists(self.root / inner) if is_outside(inner) else super().has(inner)  # noqa: PTH110

    def folders_in(self, folder: str) -> list[str]:
        with suppress(OSError), os.scandir(self.root / folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir())
        return []

    def relative(self, path: str) -> str:
        return join_path(os.path.relpath(self.root / path, self.root))


def read_project(
    folder: Path,
    include: Mapping[str, Path],
    language: Language | None,
    *,
    entrypoint: str | None = None,
    has_builder: bool = True,
) -> Tree:
    """Read everything that the App ships.

    With `has_builder`, a `node_modules` that a build would replace is left out.
    """
    root = folder.resolve()
    excluded_name = "node_modules" if has_builder and language and language.name == "nodejs" else None
    tree = with_included(Tree.from_folder(folder, excluded_name), include, excluded_name)
    if language is None or not language.has_path_dependencies:
        return tree
    project = Project.of(tree) if PROJECT_FILE in tree else _ProjectOnDisk(tree, root)
    if excluded_name and not _installs_afresh(language, project, entrypoint):
        excluded_name, tree = None, with_included(Tree.from_folder(folder), include)
    return tree if PROJECT_FILE in tree else _with_outside_files(tree, root, language, excluded_name)


@renamed_argument("skipped", "excluded_name")
def with_included(tree: Tree, include: Mapping[str, Path], excluded_name: str | None = None) -> Tree:
    """The tree with the files and folders of `include` added, each at the path that is its key."""
    files = dict(tree.files)
    for name, source in include.items():
        destination = join_path(unicodedata.normalize("NFC", name))
        if destination:
            check_path(destination)
        if not source.exists():
            raise InvalidInput(f"{source.absolute()}, of `include`, does not exist. Paths start from {Path.cwd()}.")
        added = _files_at(source, destination or ("" if source.is_dir() else source.name), excluded_name)
        if taken := sorted(added.keys() & files.keys()):
            raise InvalidInput(f"`include` puts a file at {quote(taken[0])}, where there is one. Choose another path.")
        files |= added
    return Tree(files, tree.outer_folders) if include else tree


def _installs_afresh(language: Language, project: Project, entrypoint: str | None) -> bool:
    try:
        return language.installs_afresh(project, entrypoint)
    except InvalidInput:
        return False  # The entrypoint may be in node_modules. If not, bundling says what is wrong.


def _with_outside_files(tree: Tree, root: Path, language: Language, excluded_name: str | None) -> Tree:
    project = _ProjectOnDisk(tree, root)
    outside: dict[str, File] = {}
    for dependency in language.local_paths(project):
        path = project.relative(dependency.path)
        if is_outside(path) and not dependency.path.startswith("/") and project.has(path):
            if set(path.split("/")) == {".."}:
                raise InvalidInput(
                    f"{dependency.named_in} depends on {quote(dependency.path)}, a folder that holds this one. "
                    "Make that folder the source_dir, and name the code to run with entrypoint."
                )
            outside |= _files_at(root / path, path, excluded_name)
    if not outside:
        return tree
    depth = max(path.split("/").count("..") for path in outside)
    inner = _posix_text(Path(*root.parts[-depth:]))
    files = {join_path(inner, path): file for path, file in (outside | dict(tree.files)).items()}
    return Tree(files | {PROJECT_FILE: File.of(f"{inner}\n".encode())})


def _files_at(source: Path, destination: str, excluded_name: str | None) -> dict[str, File]:
    if not source.is_dir():
        return {destination: read_file(source)}
    return {join_path(destination, path): file for path, file in read_folder(source, excluded_name).items()}


def _posix_text(path: Path) -> str:
    return unicodedata.normalize("NFC", path.as_posix())
