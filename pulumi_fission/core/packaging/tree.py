"""The set of a function's files, read from a folder, a zip or strings."""

import hashlib
import io
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType

from pulumi_fission.core.errors import InvalidInput, NotFound
from pulumi_fission.core.packaging.archive import Archive
from pulumi_fission.core.packaging.file import File, check_paths, quote
from pulumi_fission.core.packaging.folders import read_folder
from pulumi_fission.core.packaging.ignore import IGNORE_FILE, rules_to_keep
from pulumi_fission.core.packaging.zips import read_zip
from pulumi_fission.core.renamed import renamed_argument


class Tree:
    """An immutable set of files, by relative path. Contents are read when they are needed."""

    def __init__(self, files: Mapping[str, File], outer_folders: tuple[str, ...] | None = None) -> None:
        check_paths(files)
        self.outer_folders = outer_folders
        """The folders that the files were in, outermost first, with which an entrypoint may start. None if unknown."""
        self.files: Mapping[str, File] = MappingProxyType(dict(sorted(files.items())))

    @classmethod
    @renamed_argument("skipped", "excluded_name")
    def from_folder(cls, path: str | os.PathLike[str], excluded_name: str | None = None) -> "Tree":
        """Read a folder, without clutter and what `.fissionignore` names. Links inside the folder are followed."""
        return cls(read_folder(Path(path), excluded_name), Path(os.path.abspath(path)).parts[1:])  # noqa: PTH100 (no links)

    @classmethod
    def from_files(cls, files: Mapping[str, str | bytes]) -> "Tree":
        return cls({path: File.of(_encode(path, contents)) for path, contents in files.items()})

    @classmethod
    def from_zip(cls, source: Path | bytes | Archive, *, as_uploaded: bool = True, verify: bool = True) -> "Tree":
        """Read a zip, within limits on its size. The tree stays readable after `source` is closed.

        With `as_uploaded`, the zip is one that a user made: its top folder and the files that Finder or Explorer added
        are dropped, and `verify` checks it for damage at once. Otherwise its paths are kept exactly.
        """
        if isinstance(source, Path):
            source = Archive.of_file(source)
        stream = io.BytesIO(source) if isinstance(source, bytes) else source.open()
        files, top = read_zip(stream, as_uploaded=as_uploaded)
        tree = cls(files, tuple(top.split("/")[:-1]) if as_uploaded else None)
        if as_uploaded and verify:
            _ = tree.digest  # reads every file, and so checks every CRC
        return tree

    @cached_property
    def digest(self) -> str:
        """A digest of the paths, executable bits and contents. Pulumi state holds it, so it must never change."""
        digest = hashlib.sha256()
        for path, file in self.files.items():
            digest.update(f"{path}\0{file.fingerprint}\0".encode())
        return f"sha256:{digest.hexdigest()}"

    @property
    def manifest(self) -> dict[str, str]:
        """A short hash of each file, to tell which ones changed."""
        return {path: file.fingerprint[:12] for path, file in self.files.items()}

    @cached_property
    def paths(self) -> tuple[str, ...]:
        return tuple(self.files)

    @cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    def __contains__(self, path: str) -> bool:
        return path in self.files

    def __repr__(self) -> str:
        return f"<Tree of {len(self.files)} files, {self.size} bytes>"

    def read(self, path: str) -> bytes:
        if path not in self.files:
            raise NotFound(f"The package has no file {quote(path)}.")
        return self.files[path].read()

    def files_for_folder(self) -> dict[str, File]:
        """The files to write to disk, with a `.fissionignore` if `from_folder` would take some of them for clutter."""
        rules = rules_to_keep(self.paths)
        return ({IGNORE_FILE: File.of(rules.encode())} if rules else {}) | dict(self.files)

    def write_to(self, folder: str | os.PathLike[str]) -> None:
        """Write the files so that `from_folder` reads the same tree back."""
        root = Path(folder).resolve()
        try:
            root.mkdir(parents=True, exist_ok=True)
            for path, file in self.files_for_folder().items():
                target = (root / os.fsdecode(path.encode())).resolve()  # UTF-8, whatever the locale
                if not target.is_relative_to(root):
                    raise InvalidInput(f"{quote(path)} would be written outside {folder}. Use an empty folder.")
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as stream:
                    stream.writelines(file.chunks())
                target.chmod(file.mode)
        except OSError as error:
            raise InvalidInput(
                f"Cannot write {error.filename or folder}: {error.strerror}. Use an empty, writable folder."
            ) from None


def _encode(path: str, contents: str | bytes) -> bytes:
    try:
        return contents.encode() if isinstance(contents, str) else contents
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"{quote(path)} has half of a surrogate pair at character {error.start}. Send it as valid Unicode."
        ) from None
