"""One file of a tree, and the checks on file paths."""

import hashlib
import io
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, Protocol

from pulumi_fission.core.errors import InvalidInput

CHUNK_SIZE = 256 * 1024
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 2048
_MAX_DEPTH = 100


@dataclass(eq=False)
class File:
    """A file's size, mode and contents. The contents are read only when they are needed, a chunk at a time."""

    size: int
    chunks: Callable[[], Iterator[bytes]]
    executable: bool = False
    on_disk: Path | None = None

    @classmethod
    def of(cls, data: bytes, *, executable: bool = False) -> "File":
        return cls(len(data), lambda: read_chunks(io.BytesIO(data)), executable=executable)

    @property
    def mode(self) -> int:
        return 0o755 if self.executable else 0o644

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the mode and the contents. Pulumi state holds it, so it must never change."""
        digest = hashlib.sha256(b"%o\0" % self.mode)
        for chunk in self.chunks():
            digest.update(chunk)
        return digest.hexdigest()

    def read(self) -> bytes:
        return b"".join(self.chunks())


class HasFiles(Protocol):
    """Files by their paths, such as a `Tree` holds."""

    files: Mapping[str, File]


def read_chunks(stream: BinaryIO) -> Iterator[bytes]:
    """Read the stream to its end, and close it."""
    with stream:
        yield from iter(partial(stream.read, CHUNK_SIZE), b"")


def quote(path: str) -> str:
    """Quote a user's path or name for a message, and shorten a very long one."""
    return repr(path if len(path) <= 200 else path[:200] + "...")


def check_path(path: str) -> None:
    try:
        encoded = path.encode()
    except UnicodeEncodeError:
        raise InvalidInput(f"The file name {quote(path)} is not valid UTF-8. Rename the file.") from None
    names = encoded.split(b"/")
    if b"\0" in encoded or any(name in (b"", b".", b"..") for name in names):
        raise InvalidInput(f"{quote(path)} is not a path inside the package. Use a relative one, such as lib/util.py.")
    if len(encoded) > _MAX_PATH_BYTES or len(names) > _MAX_DEPTH or any(len(name) > _MAX_NAME_BYTES for name in names):
        raise InvalidInput(f"The path {quote(path)} is too long or too deep. Shorten it.")


def check_paths(files: Mapping[str, object]) -> None:
    """Refuse a set of paths that no file system could hold."""
    paths = sorted(files)
    for path in paths:
        check_path(path)
        after = bisect_left(paths, path + "/")
        if after < len(paths) and paths[after].startswith(path + "/"):
            raise InvalidInput(f"{quote(path)} is both a file and a folder. Rename one of them.")
