"""Reads zips, which may come from anyone and from any tool, within limits on their size and entries."""

import io
import re
import stat
import struct
import threading
import time
import unicodedata
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from pulumi_fission.core.errors import InvalidInput, TooLarge
from pulumi_fission.core.packaging.archive import exact_comment
from pulumi_fission.core.packaging.file import CHUNK_SIZE, File, check_path, quote
from pulumi_fission.core.packaging.ignore import IGNORE_FILE, IgnoreRules, is_desktop_clutter
from pulumi_fission.core.packaging.zip_links import follow_links
from pulumi_fission.core.text import format_mib

MAX_EXPANDED_SIZE = 256 * 2**20
MAX_ENTRIES = 50_000

_MAX_DIRECTORY_SIZE = 32 * 2**20
_MAX_LINK_SIZE = 4096
_MAX_IGNORE_SIZE = 64 * 1024
_MAX_IGNORE_SECONDS = 5
_DIRECTORY_ENTRY = b"PK\x01\x02"
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_UNICODE_PATH_FIELD = 0x7075
_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError, OverflowError, RuntimeError)


def _damage_error(cause: str) -> InvalidInput:
    return InvalidInput(f"The archive is not a zip, or is damaged ({cause[:300]}). Zip the folder again.")


def _entry_limit_error() -> TooLarge:
    return TooLarge(
        f"The zip has over {MAX_ENTRIES:,} entries, which is the limit. Leave out installed dependencies, "
        "and list them in the language's dependency file."
    )


class _EntryLimitReader(io.BufferedIOBase):
    """A stream that refuses a central directory with too many entries, before zipfile builds an object for each."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.reading_directory = True

    def read(self, size: int | None = -1) -> bytes:
        if self.reading_directory and (size or 0) > _MAX_DIRECTORY_SIZE:
            raise _entry_limit_error()
        data = self.stream.read(-1 if size is None else size)
        if self.reading_directory and data.count(_DIRECTORY_ENTRY) > MAX_ENTRIES:
            raise _entry_limit_error()
        return data

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.stream.seek(offset, whence)

    def tell(self) -> int:
        return self.stream.tell()


class _Zip:
    """An open zip. It lives as long as any of its files, so a tree outlives the archive it was read from."""

    def __init__(self, stream: BinaryIO) -> None:
        weakref.finalize(self, stream.close)
        self._opening = threading.Lock()
        reader = _EntryLimitReader(stream)
        try:
            self.zip = zipfile.ZipFile(reader)
        except _ERRORS as error:
            raise _damage_error(str(error)) from None
        reader.reading_directory = False

    def chunks(self, info: zipfile.ZipInfo) -> Iterator[bytes]:
        size = 0
        try:
            with self._opening:
                member = self.zip.open(info)
            with member:
                while chunk := member.read(CHUNK_SIZE):
                    size += len(chunk)
                    yield chunk
        except _ERRORS as error:
            raise _damage_error(f"{quote(info.filename)}: {str(error) or 'it ends early'}") from None
        if size != info.file_size:
            raise _damage_error(f"{quote(info.filename)} is shorter than it claims")


def read_zip(stream: BinaryIO, *, as_uploaded: bool) -> tuple[dict[str, File], str]:
    """The files of a zip, and the top folder that was stripped from their paths.

    It closes `stream` once they are unused.
    """
    source = _Zip(stream)
    entries = source.zip.infolist()
    _check_limits(len(entries), sum(info.file_size for info in entries))
    if as_uploaded and entries and source.zip.comment:
        as_uploaded = source.zip.comment != exact_comment(entries)
    files: dict[str, File] = {}
    links: dict[str, str] = {}
    for info in entries:
        name = _entry_name(info)
        if as_uploaded:
            name = unicodedata.normalize("NFC", name).replace("\\", "/")
        path = _relative_path(name)
        mode = info.external_attr >> 16
        if not path or name.endswith("/") or stat.S_ISDIR(mode) or (info.external_attr & 0x10 and not info.file_size):
            continue
        if as_uploaded and any(map(is_desktop_clutter, path.split("/"))):
            continue
        check_path(path)
        _check_readable(info, path)
        # As with unzip and Fission's fetcher, the last entry of a name wins.
        files[path] = File(info.file_size, partial(source.chunks, info), executable=bool(mode & stat.S_IXUSR))
        links.pop(path, None)
        if stat.S_ISLNK(mode):
            if info.file_size > _MAX_LINK_SIZE:
                raise _damage_error(f"the link {quote(path)} has no usable target")
            target = files[path].read().decode(errors="replace")
            links[path] = unicodedata.normalize("NFC", target) if as_uploaded else target
    if as_uploaded:
        files = _without_ignored(files)
    if links:
        files = follow_links(files, {path: links[path] for path in links if path in files}, _check_limits)
    if not as_uploaded:
        return files, ""
    if not files:
        raise InvalidInput("The zip has no files in it. Zip the folder that holds the code.")
    top = _top_folder(files)
    return {path.removeprefix(top): file for path, file in files.items()}, top


def _check_limits(entries: int, size: int) -> None:
    if entries > MAX_ENTRIES:
        raise _entry_limit_error()
    if size > MAX_EXPANDED_SIZE:
        raise TooLarge(
            f"The zip expands to {format_mib(size)} ({size:,} bytes), and the limit is "
            f"{format_mib(MAX_EXPANDED_SIZE)}. Leave out large files, and fetch them when the function starts."
        )


def _check_readable(info: zipfile.ZipInfo, path: str) -> None:
    if info.flag_bits & _ENCRYPTED:
        raise InvalidInput(f"The zip's file {quote(path)} is encrypted. Zip the folder again without a password.")
    # zipfile puts no bound on what a single read of the other methods expands to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        method = {9: "Deflate64", 12: "BZip2", 14: "LZMA", 93: "Zstandard"}.get(info.compress_type, "an unknown method")
        raise InvalidInput(
            f"The zip's file {quote(path)} is compressed with {method}. Zip the folder again with Deflate."
        )


def _entry_name(info: zipfile.ZipInfo) -> str:
    if info.flag_bits & _UTF8_NAME or info.orig_filename.isascii():
        return info.orig_filename
    raw = info.orig_filename.encode("cp437")
    # Windows tools put the real name in an extra field. macOS writes UTF-8, and does not say so.
    for candidate in (*_unicode_paths(info.extra, raw), raw):
        with suppress(UnicodeDecodeError):
            return candidate.decode()
    return info.orig_filename


def _unicode_paths(extra: bytes, raw_name: bytes) -> Iterator[bytes]:
    at = 0
    while at + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, at)
        field = extra[at + 4 : at + 4 + size]
        if kind == _UNICODE_PATH_FIELD and field[5:] and field[:5] == struct.pack("<BI", 1, zlib.crc32(raw_name)):
            yield field[5:]
        at += 4 + size


def _relative_path(name: str) -> str:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts or (parts and re.match(r"/|[A-Za-z]:/", name)):
        raise InvalidInput(
            f"The zip's entry {quote(name)} escapes its folder. Zip the folder again from inside, with relative paths."
        )
    return "/".join(parts)


def _top_folder(files: dict[str, File]) -> str:
    """The folders that wrap every file, with a final slash."""
    top = ""
    first, last = min(files), max(files)
    for name in first.split("/")[:-1]:
        inner = f"{top}{name}/"
        # A Python package is imported by its folder's name, so that folder is part of the code.
        is_package = f"{inner}__init__.py" in files and f"{inner}requirements.txt" not in files
        if is_package or not last.startswith(inner):
            break
        top = inner
    return top


def _without_ignored(files: dict[str, File]) -> dict[str, File]:
    top = _top_folder(files) if files else ""
    ignore_file = files.get(top + IGNORE_FILE)
    if ignore_file is None:
        return files
    too_long = TooLarge(f"The zip's {IGNORE_FILE} is too long to apply. Leave those files out of the zip instead.")
    if ignore_file.size > _MAX_IGNORE_SIZE:
        raise too_long
    deadline = time.thread_time() + _MAX_IGNORE_SECONDS
    rules = IgnoreRules().extended(ignore_file.read())
    ignored_folders: dict[str, bool] = {}

    def is_ignored(path: str) -> bool:
        if time.thread_time() > deadline:
            raise too_long
        folder = ""
        for name in path.split("/")[:-1]:
            folder = f"{folder}/{name}" if folder else name
            if folder not in ignored_folders:
                ignored_folders[folder] = rules.ignores(folder, is_folder=True)
            if ignored_folders[folder]:
                return True
        return path == IGNORE_FILE or rules.ignores(path, is_folder=False)

    return {path: file for path, file in files.items() if not is_ignored(path.removeprefix(top))}
