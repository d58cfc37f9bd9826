"""File helpers for `dev`: walks folders, recognises temporary files, and describes what changed."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pulumi_fission.core.packaging.ignore import IGNORE_FILE, IgnoreRules, is_clutter

FileDigests = Mapping[str, str]
"""A digest for each path."""

_MAX_LISTED = 3
_TEMPORARY = re.compile(
    r"""
    .*~ | \#.*\# | 4913 | \..*\.sw[a-z]x?       # Emacs and Vim, which writes 4913 to test a folder
    | .*___jb_\w+___                            # JetBrains
    | \.goutputstream-.* | .*\.kate-swp         # GNOME and KDE
    | .*\.(crswap|vsctmp|tmp|bck|save)          # Chrome, VS Code, Helix, nano and others
    | .*\.tmp\.[\d.a-f]+ | .*\.sb-\w+-\w+       # writes that end with a rename
    | sed\w{6}                                  # sed -i
    """,
    re.VERBOSE | re.DOTALL,
)


def is_temporary(path: str) -> bool:
    """Whether it is a temporary file that an editor keeps beside the file being edited."""
    return _TEMPORARY.fullmatch(PurePosixPath(path).name) is not None


def walk(root: Path, ignore_files: tuple[str, ...] = (IGNORE_FILE,)) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder with its files' names.

    Skips `node_modules`, virtualenvs, what packaging leaves out, and what `ignore_files` list.
    """
    pending = [(root, "", IgnoreRules())]
    while pending:
        folder, prefix, rules = pending.pop()
        names = []
        with suppress(OSError):  # It has just gone, or cannot be read. Packaging reports that.
            for name in ignore_files:
                if (folder / name).is_file():
                    rules = rules.extended((folder / name).read_bytes(), prefix.rstrip("/"))
            for entry in list(os.scandir(folder)):
                is_folder = entry.is_dir(follow_symlinks=False)
                is_installed = is_folder and (entry.name == "node_modules" or Path(entry, "pyvenv.cfg").exists())
                if rules.ignores(
                    prefix + entry.name, is_folder=is_folder, clutter=is_installed or is_clutter(entry.name)
                ):
                    continue
                if is_folder:
                    pending.append((Path(entry), f"{prefix}{entry.name}/", rules))
                else:
                    names.append(entry.name)
            yield folder, names


def nearest_folder_above(path: Path) -> Path:
    """The closest parent that exists: the folder to watch to see the path made, deleted or replaced."""
    return next((parent for parent in path.parents if os.path.isdir(parent)), path)  # noqa: PTH112 (never raises)


def describe_changes(before: FileDigests, after: FileDigests) -> str:
    """Summarize the difference, as in "main.py changed, old.py deleted"."""
    paths = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    named = [
        f"{path} {'added' if path not in before else 'deleted' if path not in after else 'changed'}"
        for path in paths[:_MAX_LISTED]
    ]
    return ", ".join(named) + (f" and {len(paths) - _MAX_LISTED} more" if len(paths) > _MAX_LISTED else "")
