"""Reading an App's folder from disk, with what `include` adds and what its manifests name outside it."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import File, check_path, shown
from pulumi_fission.core.packaging.folders import read_file, read_folder
from pulumi_fission.core.packaging.languages.base import Language
from pulumi_fission.core.packaging.project import PROJECT_FILE, LocalPath, Project, joined, leaves
from pulumi_fission.core.packaging.tree import Tree

_INSTALLED = "node_modules"


class _ProjectOnDisk(Project):
    """Sees the folders around it too."""

    def __init__(self, tree: Tree, root: Path) -> None:
        super().__init__(tree)
        self.root = root
        self._read_file = cache(read_file)

    def parents(self) -> Iterator[tuple[str, str]]:
        below = self.root
        for count, parent in enumerate(self.root.parents, 1):
            if os.path.exists(below / ".git"):  # noqa: PTH110 (Path.exists raises where it may not look)
                return
            yield "/".join([".."] * count), _text_of(self.root.relative_to(parent))
            below = parent

    def file(self, path: str) -> File | None:
        if not leaves(inner := self.relative(path)):
            return super().file(inner)
        return self._read_file(self.root / inner) if os.path.isfile(self.root / inner) else None  # noqa: PTH113

    def has(self, path: str) -> bool:
        inner = self.relative(path)
        return os.path.exists(self.root / inner) if leaves(inner) else super().has(inner)  # noqa: PTH110

    def folders_in(self, folder: str) -> list[str]:
        with suppress(OSError), os.scandir(self.root / folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir())
        return []

    def relative(self, path: str) -> str:
        return joined(os.path.relpath(self.root / path, self.root))


def read_project(
    folder: Path,
    include: Mapping[str, Path],
    language: Language | None,
    *,
    entrypoint: str | None = None,
    has_builder: bool = True,
) -> Tree:
    """With `has_builder`, a project that the builder installs afresh ships no `node_modules`."""
    root, skipped = folder.resolve(), None
    if has_builder and language is not None and language.name == "nodejs":
        skipped = _INSTALLED
    tree = with_included(Tree.from_folder(folder, skipped), include, skipped)
    if language is None or not language.follows_paths:
        return tree
    project = Project.of(tree) if PROJECT_FILE in tree else _ProjectOnDisk(tree, root)
    if skipped and not _installs_afresh(language, project, entrypoint):
        skipped, tree = None, with_included(Tree.from_folder(folder), include)
    return _with_outside(tree, _ProjectOnDisk(tree, root), language, skipped) if PROJECT_FILE not in tree else tree


def with_included(tree: Tree, include: Mapping[str, Path], skipped: str | None = None) -> Tree:
    files = dict(tree.files)
    for name, source in include.items():
        place = joined(unicodedata.normalize("NFC", name))
        if place:
            check_path(place)
        if not source.exists():
            raise InvalidInput(f"{source.absolute()}, of `include`, does not exist. Paths start from {Path.cwd()}.")
        added = _files_at(source, place or ("" if source.is_dir() else source.name), skipped)
        if taken := sorted(added.keys() & files.keys()):
            raise InvalidInput(f"`include` puts a file at {shown(taken[0])}, where there is one. Choose another path.")
        files |= added
    return Tree(files, tree.outer_folders) if include else tree


def _installs_afresh(language: Language, project: Project, entrypoint: str | None) -> bool:
    try:
        return language.installs_afresh(project, entrypoint)
    except InvalidInput:
        return False  # The entrypoint may be in node_modules. If not, bundling says what is wrong.


def _with_outside(tree: Tree, project: _ProjectOnDisk, language: Language, skipped: str | None) -> Tree:
    root = project.root
    outside: dict[str, File] = {}
    for needed in language.local_paths(project):
        if leaves(path := project.relative(needed.path)) and not needed.path.startswith("/") and project.has(path):
            _require_beside(needed, path)
            outside |= _files_at(root / path, path, skipped)
    if not outside:
        return tree
    depth = max(path.split("/").count("..") for path in outside)
    inner = _text_of(Path(*root.parts[-depth:]))
    files = {joined(inner, path): file for path, file in (outside | dict(tree.files)).items()}
    return Tree(files | {PROJECT_FILE: File.of(f"{inner}\n".encode())})


def _require_beside(needed: LocalPath, path: str) -> None:
    if set(path.split("/")) == {".."}:
        raise InvalidInput(
            f"{needed.named_in} depends on {shown(needed.path)}, a folder that holds this one. "
            "Make that folder the source_dir, and name the code to run with entrypoint."
        )


def _files_at(source: Path, place: str, skipped: str | None) -> dict[str, File]:
    if not source.is_dir():
        return {place: read_file(source)}
    return {joined(place, path): file for path, file in read_folder(source, skipped).items()}


def _text_of(path: Path) -> str:
    return unicodedata.normalize("NFC", path.as_posix())
