"""The code arguments that Package and App share. Code is compared by its content, whichever argument gave it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import Field, PrivateAttr

from pulumi_fission.core.changes import Change, compare
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.kinds.fields import Derived, Output
from pulumi_fission.core.kinds.resource import Resource
from pulumi_fission.core.packaging import Archive, Tree
from pulumi_fission.core.values import UNKNOWN, Values, is_known

# With more files, a preview says that the code changed but not where, because the list is stored in state twice.
_MAX_FILES_LISTED = 2000
MAX_INLINE_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Source:
    """A resource's code as the user gave it, with its digest.

    `verbatim` opens the bytes that ship unchanged. Without it, `tree` is zipped.
    """

    digest: str
    tree: Tree | None = None
    verbatim: Callable[[], Archive] | None = None
    # What an App's language found in it.
    application: str | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of_tree(cls, tree: Tree) -> Source:
        return cls(tree.digest, tree)

    @classmethod
    def of_bytes(cls, content: bytes) -> Source:
        return cls(digest_of(content), None, lambda: Archive.of_bytes(content))

    @classmethod
    def of_file(cls, path: Path) -> Source:
        with Archive.of_file(require_file(path)) as archive:
            return cls(f"sha256:{archive.sha256}", None, lambda: Archive.of_file(path))

    @property
    def files(self) -> dict[str, str] | None:
        return self.tree.manifest if self.tree and len(self.tree.paths) <= _MAX_FILES_LISTED else None

    def text(self) -> tuple[str | None, str] | None:
        """The file's name and text, when the code is one small file that a program can hold inline."""
        if self.tree is None:
            if self.verbatim is None:
                return None
            with self.verbatim() as archive:
                text = as_text(archive.read()) if archive.size <= MAX_INLINE_BYTES else None
            return (None, text) if text else None
        if len(self.tree.paths) != 1 or self.tree.size > MAX_INLINE_BYTES:
            return None
        (path,) = self.tree.paths
        text = as_text(self.tree.read(path))
        return (path, text) if text and Tree.from_files({path: text}).digest == self.digest else None


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def require_file(path: Path) -> Path:
    if not path.is_file():
        raise InvalidInput(f"{path.absolute()} is not a file. Paths start from the program's folder.")
    return path


def as_text(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


class HasCode(Resource):
    """The base of Package and App: a resource with code, which is compared by its digest."""

    # The arguments that say what the code is, and the others that its digest depends on.
    code_fields: ClassVar[tuple[str, ...]] = ("source_dir", "code", "archive")
    digest_fields: ClassVar[tuple[str, ...]] = ()
    derived_fields: ClassVar[tuple[str, ...]] = ("source_digest", "files")
    _deployed_digest: str | None = PrivateAttr(None)

    source_dir: str | None = Field(
        None,
        min_length=1,
        description="A folder of code, without `.git`, `.env`, caches and `.fissionignore` patterns.",
    )
    code: str | None = Field(None, min_length=1, description="The text of a single source file.")
    archive: str | None = Field(None, min_length=1, description="The path of a zip or jar.")
    source_digest: Annotated[str | None, Derived()] = Field(None, description="A digest of paths, modes and contents.")
    files: Annotated[dict[str, str] | None, Derived()] = Field(None, description="A short digest of each file.")
    archive_digest: Annotated[str | None, Output()] = Field(None, description="A digest of what the cluster holds.")

    def source(self) -> Source | None:
        """Read the code that the arguments name. Blocks. None if they name none, which keeps the cluster's code."""
        raise NotImplementedError

    def note_deployed(self, existing: Values) -> None:
        """Remember the digest of the deployed code, so that unchanged code is not checked for load errors again."""
        if all(existing.get(name) == getattr(self, name) for name in self.digest_fields):
            self._deployed_digest = existing.get("source_digest")

    def derive(self) -> None:
        values = self.values()
        if not is_known(*(values.get(name) for name in (*self.code_fields, *self.digest_fields))):
            for name in self.derived_fields:
                setattr(self, name, UNKNOWN)
        elif source := self.source():
            self.derive_from(source)

    def derive_from(self, source: Source) -> None:
        self.source_digest, self.files = source.digest, source.files

    def require_code(self) -> None:
        if self.source_digest is None:
            raise InvalidInput(
                "there is no code to deploy. Give source_dir, code or archive; "
                "only an imported resource can do without.",
                subject=self.title,
            )

    def ignores_code(self, old: Self, ignore: Collection[str]) -> bool:
        in_use = [name for name in self.code_fields if getattr(self, name) or getattr(old, name)]
        return any(name in ignore for name in (*in_use, "source_digest", "files"))

    def has_new_code(self, old: Self, ignore: Collection[str] = ()) -> bool:
        if self.source_digest is None or self.ignores_code(old, ignore):
            return False
        return not old.holds(self.source_digest)

    def holds(self, digest: str) -> bool:
        """Whether this state's code has the digest, as files or as an archive. False after a failed build."""
        return self.source_digest is not None and digest in (self.source_digest, self.archive_digest)

    def changes_from(self, old: Self, ignore: Collection[str] = ()) -> list[Change]:
        changes = super().changes_from(old, {*ignore, *self.code_fields})
        if self.has_new_code(old, ignore):
            before, after = old.values(), self.values()
            for name in (*self.code_fields, *self.derived_fields):
                changes += compare((name,), before.get(name), after.get(name))
        return changes

    def take_code_of(self, other: Self) -> None:
        for name in (*self.code_fields, *self.derived_fields, "archive_digest"):
            setattr(self, name, getattr(other, name))
