"""Reads a source folder from disk, following its links and its `.fissionignore` files."""

import errno
import os
import stat
import unicodedata
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import File, quote, read_chunks
from pulumi_fission.core.packaging.ignore import IGNORE_FILE, IgnoreRules, is_clutter

_MAX_PROBLEMS_SHOWN = 10


def read_folder(folder: Path, excluded_name: str | None = None) -> dict[str, File]:
    """The folder's files by relative path. Files and folders called `excluded_name` are left out like clutter."""
    try:
        if not folder.is_dir():
            problem = "is a file, not a folder" if folder.exists() else "does not exist"
            raise InvalidInput(f"The source folder {folder} {problem}. Check the path, relative to {Path.cwd()}.")
        walk = _FolderWalk(folder.resolve(), excluded_name)
        walk.enter(walk.root, "", IgnoreRules(), ())
    except OSError as error:
        raise _read_error(error.filename or folder, error) from None
    if walk.problems:
        more = len(walk.problems) - _MAX_PROBLEMS_SHOWN
        problems = "; ".join(walk.problems[:_MAX_PROBLEMS_SHOWN]) + (f"; and {more} more" if more > 0 else "")
        raise InvalidInput(
            f"The source folder {folder} cannot be packaged: {problems}. "
            f"Put a real file in the place of each, or list it in {IGNORE_FILE}."
        )
    if not walk.files:
        raise InvalidInput(f"The source folder {folder} has no files to ship. Add the code, or check {IGNORE_FILE}.")
    return walk.files


def read_file(path: Path) -> File:
    try:
        status = path.stat()
    except OSError as error:
        raise _read_error(path, error) from None
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInput(f"{path} is a pipe, socket or device. Give a file or a folder.")
    return _file(path, status)


def _file(path: Path, status: os.stat_result) -> File:
    return File(status.st_size, partial(_chunks, path), executable=bool(status.st_mode & stat.S_IXUSR), on_disk=path)


def _read_error(path: object, error: OSError) -> InvalidInput:
    return InvalidInput(f"Cannot read {path}: {error.strerror}. Fix that, or list it in {IGNORE_FILE}.")


def _chunks(path: Path) -> Iterator[bytes]:
    try:
        yield from read_chunks(path.open("rb"))
    except OSError as error:
        raise _read_error(path, error) from None


class _FolderWalk:
    """Collects a folder's files, and the problems with entries that cannot be packaged."""

    def __init__(self, root: Path, excluded_name: str | None) -> None:
        self.root = root
        self.excluded_name = excluded_name
        self.files: dict[str, File] = {}
        self.problems: list[str] = []

    def enter(self, folder: Path, prefix: str, rules: IgnoreRules, ancestors: tuple[Path, ...]) -> None:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        if any(entry.name == IGNORE_FILE and not entry.is_dir() for entry in entries):
            rules = rules.extended((folder / IGNORE_FILE).read_bytes(), prefix.rstrip("/"))
        ancestors = (*ancestors, folder)
        for entry in entries:
            name = os.fsencode(entry.name).decode(errors="surrogateescape")  # UTF-8, whatever the locale
            # macOS spells accents apart from their letters; code and other systems spell them composed.
            path = prefix + unicodedata.normalize("NFC", name)
            source = Path(entry.path)
            is_folder = os.path.isdir(entry)  # noqa: PTH112 (Path.is_dir raises on some broken links)
            is_virtualenv = is_folder and os.path.exists(source / "pyvenv.cfg")  # noqa: PTH110
            clutter = is_virtualenv or is_clutter(entry.name) or entry.name == self.excluded_name
            if rules.ignores(path, is_folder=is_folder, clutter=clutter):
                continue
            if entry.is_symlink():
                target = self._follow(source, path, ancestors)
                if target is None:
                    continue
                source = target
            if is_folder:
                self.enter(source, path + "/", rules, ancestors)
            else:
                self._add(source, path)

    def _follow(self, link: Path, path: str, ancestors: tuple[Path, ...]) -> Path | None:
        try:
            target = Path(os.path.realpath(link, strict=True))
        except OSError as error:
            problem = "is part of a cycle" if error.errno == errno.ELOOP else "is dangling"
        else:
            if not target.is_relative_to(self.root):
                problem = "leads outside the folder"
            elif any(ancestor.is_relative_to(target) for ancestor in ancestors):
                problem = "is part of a cycle"
            else:
                return target
        self.problems.append(f"the link {quote(path)} (to {quote(str(link.readlink()))}) {problem}")
        return None

    def _add(self, source: Path, path: str) -> None:
        status = source.stat()
        if not stat.S_ISREG(status.st_mode):
            self.problems.append(f"{quote(path)} is a pipe, socket or device")
        elif path in self.files:
            self.problems.append(f"{quote(path)} exists twice, with its accents encoded in two ways")
        else:
            self.files[path] = _file(source, status)
