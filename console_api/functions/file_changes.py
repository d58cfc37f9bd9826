"""Applies a request's changes to a function's files, and turns the result into the arguments of a deploy."""

import asyncio
import re
import shutil
import tempfile
import unicodedata
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from console_api.functions.schemas import FileChange, NewFile
from console_api.shared.body_limit import MAX_ARCHIVE_BYTES, MAX_CODE_BYTES
from pulumi_fission.core.errors import InvalidInput, TooLarge
from pulumi_fission.core.kinds.code import as_text
from pulumi_fission.core.packaging import Archive, Language, Tree
from pulumi_fission.core.packaging.file import File, check_path, quote
from pulumi_fission.core.packaging.ignore import IGNORE_FILE
from pulumi_fission.core.packaging.zips import MAX_ENTRIES, MAX_EXPANDED_SIZE
from pulumi_fission.core.text import format_mib
from pulumi_fission.core.values import Values

BARE_FILE = "code"
"""What the editor calls the one file of a function whose language is not known. Fission stores no name for it."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def normalized_path(path: str) -> str:
    """Spell a path as an uploaded zip's would be: composed accents, and `/` between folders."""
    return unicodedata.normalize("NFC", path).replace("\\", "/").removeprefix("./")


def tree_of(files: Sequence[NewFile]) -> Tree:
    return apply_changes(Tree({}), files)


def apply_changes(base: Tree, changes: Sequence[NewFile]) -> Tree:
    """Return the files after the changes. Each change reads `base`, so their order does not matter."""
    files, changed = dict(base.files), set()
    for change in changes:
        # What another tool deployed may have a path that would be refused as a new one.
        path = change.path if change.path in base else _checked_path(change.path)
        if path in changed:
            raise InvalidInput(f"{quote(path)} is given twice. Give each path once.")
        changed.add(path)
        if isinstance(change, FileChange) and change.delete:
            _existing(base, path, "deleted")
            del files[path]
        else:
            files[path] = _changed_file(base, path, change)
    if not files:
        raise InvalidInput("That would leave the function with no files. Keep its handler, or delete the function.")
    _require_distinct(files, [path for path in files if path not in base])
    tree = Tree(files)
    if len(files) > MAX_ENTRIES or tree.size > MAX_EXPANDED_SIZE:
        raise TooLarge(
            f"The function would have {len(files):,} files of {format_mib(tree.size)}, and the limits are "
            f"{MAX_ENTRIES:,} and {format_mib(MAX_EXPANDED_SIZE)}. Delete some files."
        )
    return tree


def warnings_about(written: Iterable[str]) -> list[str]:
    if IGNORE_FILE not in map(normalized_path, written):
        return []
    return [f"{IGNORE_FILE} has no effect here: every file of the function is deployed. Delete those that it names."]


@asynccontextmanager
async def code_arguments(tree: Tree, language: Language | None, *, is_bare: bool = False) -> AsyncIterator[Values]:
    """Yield the App's arguments for exactly these files: `code` and `deps` where they can say it, or else a zip."""
    if inline := await asyncio.to_thread(_inline_arguments, tree, language, is_bare):
        yield inline
        return
    with tempfile.TemporaryDirectory(prefix="fission-console-") as folder:
        path = Path(folder, "archive.zip")
        await asyncio.to_thread(_write_zip, tree, path)
        yield {"archive": str(path)}


def _inline_arguments(tree: Tree, language: Language | None, is_bare: bool) -> Values | None:
    if is_bare and tree.paths == (BARE_FILE,):
        if tree.size > MAX_CODE_BYTES or not (text := as_text(tree.read(BARE_FILE))):
            raise InvalidInput(
                "This function's Environment loads one bare file, which must be text of at most 1 MiB to be edited. "
                "Rename the file and set an entrypoint, to deploy it as a zip."
            )
        return {"code": text}
    is_small = all(file.size <= MAX_CODE_BYTES for file in tree.files.values())
    code, deps = (language.code_of(tree) if language and is_small else None) or ("", None)
    return {"code": code, "deps": deps} if code.strip() else None


def _write_zip(tree: Tree, path: Path) -> None:
    with Archive.zip(tree, exact=True) as archive:
        if archive.size > MAX_ARCHIVE_BYTES:
            raise TooLarge(
                f"Zipped, the function's files are {archive.size:,} bytes, and the limit is 32 MiB. "
                "Leave out what a build installs, and fetch large files when the function starts."
            )
        with archive.open() as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)


def _checked_path(given: str) -> str:
    path = normalized_path(given)
    check_path(path)
    if re.match(r"[A-Za-z]:/", path):
        raise InvalidInput(f"{quote(given)} starts with a drive. Use a relative path, such as lib/util.py.")
    if _CONTROL.search(path):
        raise InvalidInput(f"The path {quote(given)} has a control character. Rename the file.")
    if any(name != name.strip() for name in path.split("/")):
        raise InvalidInput(f"A name in {quote(given)} starts or ends with a space. Remove that space.")
    return path


def _existing(base: Tree, path: str, verb: str) -> File:
    if path in base:
        return base.files[path]
    if any(other.startswith(f"{path}/") for other in base.paths):
        raise InvalidInput(f"{quote(path)} is a folder, and only a file can be {verb}. Name each of its files.")
    raise InvalidInput(f"{quote(path)} cannot be {verb}, because the function has no such file.")


def _changed_file(base: Tree, path: str, change: NewFile) -> File:
    source = change.source if isinstance(change, FileChange) else None
    file = base.files.get(path) if source is None else _existing(base, source, "copied or renamed")
    if change.contents is not None:
        file = File.of(change.contents, executable=bool(file and file.executable))
    file = file or _existing(base, path, "given a mode")
    return replace(file, executable=change.mode == "755") if change.mode else file


def _require_distinct(paths: Collection[str], added: Collection[str]) -> None:
    """Refuse a new name that differs from another only in letter case: macOS and Windows would unpack them as one."""
    spellings: dict[str, str] = {}
    kept = {name for path in set(paths).difference(added) for name in _with_folders(path)}
    for name in (*sorted(kept), *(name for path in added for name in _with_folders(path))):
        other = spellings.setdefault(name.casefold(), name)
        if other != name and name not in kept:
            raise InvalidInput(f"{quote(name)} and {quote(other)} differ only in letter case. Rename one of them.")


def _with_folders(path: str) -> Iterator[str]:
    yield from (path[: slash.start()] for slash in re.finditer("/", path))
    yield path
