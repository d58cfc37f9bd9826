"""Holds the bytes of a Package's archive, and writes reproducible zips."""

import hashlib
import io
import json
import os
import stat
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Self

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import File, HasFiles, read_chunks
from pulumi_fission.core.packaging.ignore import IGNORE_FILE

_MAX_IN_MEMORY = 2**20
_UNIX = 3


def exact_comment(entries: Iterable[zipfile.ZipInfo]) -> bytes:
    """The comment of a zip that holds exactly a function's files. It is in users' downloads, so it never changes.

    Tools keep a comment when they edit a zip. So it has a digest of all that decides what an upload leaves out: the
    paths, and the contents of `.fissionignore`.
    """
    listed = sorted(
        (each.filename, each.CRC if each.filename.rpartition("/")[2] == IGNORE_FILE else 0)
        for each in entries
        if not each.filename.endswith("/")
    )
    return b"fission: exact paths " + hashlib.sha256(json.dumps(listed).encode()).hexdigest().encode()


class _TemporaryFile:
    """A file that is removed on request, when the last reference to it goes, or at exit."""

    def __init__(self) -> None:
        descriptor, name = tempfile.mkstemp(prefix="pulumi-fission-")
        self.path = Path(name)
        self.stream: BinaryIO = os.fdopen(descriptor, "wb")
        self.remove = weakref.finalize(self, self._remove, self.stream, self.path)

    @staticmethod
    def _remove(stream: BinaryIO, path: Path) -> None:
        with suppress(OSError):
            stream.close()
        with suppress(OSError):
            path.unlink()


class _TemporaryFileOwner:
    """A context manager that removes its temporary file, if it has one, when it is closed."""

    _temporary: _TemporaryFile | None = None

    def close(self) -> None:
        if self._temporary:
            self._temporary.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Archive(_TemporaryFileOwner):
    """The bytes of an archive: in memory when small, and in a file when large. Closing it removes a temporary file."""

    def __init__(self, contents: bytes | Path | _TemporaryFile) -> None:
        self._temporary = contents if isinstance(contents, _TemporaryFile) else None
        self._contents = contents.path if isinstance(contents, _TemporaryFile) else contents
        self.size = len(self._contents) if isinstance(self._contents, bytes) else self._contents.stat().st_size

    @classmethod
    def of_bytes(cls, data: bytes) -> "Archive":
        return cls(bytes(data))

    @classmethod
    def of_file(cls, path: str | os.PathLike[str]) -> "Archive":
        """Wrap an existing file, which is neither copied nor ever removed."""
        try:
            Path(path).open("rb").close()
        except OSError as error:
            raise InvalidInput(
                f"Cannot read the archive {path}: {error.strerror}. Check the path, relative to {Path.cwd()}."
            ) from None
        return cls(Path(path).absolute())

    @classmethod
    def zip(cls, tree: HasFiles, *, exact: bool = False) -> "Archive":
        """The same files always give the same zip: sorted, with no times or owners, and modes 0644 or 0755.

        An `exact` zip is read back as it is, even as an upload: it keeps its top folder, and no file is left out.
        """
        if sum(file.size for file in tree.files.values()) <= _MAX_IN_MEMORY:
            buffer = io.BytesIO()
            _write_zip(tree, buffer, exact)
            return cls(buffer.getvalue())
        temporary = _TemporaryFile()
        try:
            with temporary.stream:
                _write_zip(tree, temporary.stream, exact)
        except BaseException:
            temporary.remove()
            raise
        return cls(temporary)

    @staticmethod
    def spool() -> "Spool":
        return Spool()

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for chunk in read_chunks(self.open()):
            digest.update(chunk)
        return digest.hexdigest()

    @cached_property
    def is_zip(self) -> bool:
        """Whether it starts like a zip, so that Fission's fetcher would unpack it."""
        with self.open() as stream:
            return stream.read(4) == b"PK\x03\x04"

    def open(self) -> BinaryIO:
        """A new reader at the start, which the caller closes."""
        return io.BytesIO(self._contents) if isinstance(self._contents, bytes) else self._contents.open("rb")

    def read(self) -> bytes:
        return self._contents if isinstance(self._contents, bytes) else self._contents.read_bytes()


class Spool(_TemporaryFileOwner):
    """Collects the chunks of a download or an upload into an Archive. Closing it before `finish` discards them."""

    def __init__(self) -> None:
        self.size = 0
        self._buffer = bytearray()

    def write(self, chunk: bytes) -> int:
        self.size += len(chunk)
        if self._temporary is None and self.size > _MAX_IN_MEMORY:
            self._temporary = _TemporaryFile()
            self._temporary.stream.write(self._buffer)
            self._buffer.clear()
        if self._temporary:
            self._temporary.stream.write(chunk)
        else:
            self._buffer += chunk
        return len(chunk)

    def finish(self) -> Archive:
        temporary, self._temporary = self._temporary, None
        if temporary is None:
            return Archive(bytes(self._buffer))
        temporary.stream.close()
        return Archive(temporary)


def _write_zip(tree: HasFiles, stream: BinaryIO, exact: bool) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for path, file in tree.files.items():
            _write_entry(archive, path, file)
        if exact:
            archive.comment = exact_comment(archive.infolist())


def _write_entry(archive: zipfile.ZipFile, path: str, file: File) -> None:
    chunks = file.chunks()
    first = next(chunks, b"")
    # Deflating a large file that is compressed already takes seconds and saves nothing.
    incompressible = file.size > _MAX_IN_MEMORY and len(zlib.compress(first, 1)) > 0.98 * len(first)
    info = zipfile.ZipInfo(path)
    info.create_system = _UNIX
    info.external_attr = (stat.S_IFREG | file.mode) << 16
    info.compress_type = zipfile.ZIP_STORED if incompressible else zipfile.ZIP_DEFLATED
    info.file_size = file.size
    with archive.open(info, "w") as entry:
        for chunk in chain([first], chunks):
            entry.write(chunk)
