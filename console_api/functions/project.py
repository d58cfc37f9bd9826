"""One revision of a function as a set of files, however it was deployed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from console_api.functions.file_changes import BARE_FILE, normalized_path
from console_api.functions.schemas import FileChange
from pulumi_fission.core import packaging
from pulumi_fission.core.apps import Revision
from pulumi_fission.core.errors import InvalidInput, NotFound
from pulumi_fission.core.kinds.code import Source
from pulumi_fission.core.packaging import Archive, Entry, Language, Tree
from pulumi_fission.core.packaging.file import File, quote
from pulumi_fission.core.packaging.languages.nodejs_applications import source_of


@dataclass(frozen=True)
class Project:
    """A revision's files, without the adapter's, and where its handler is. Its methods block."""

    tree: Tree
    revision: Revision
    language: Language | None
    entrypoint: str | None
    """The one that its author set, if the files have it."""
    entry: Entry | None
    is_bare: bool
    """Whether it is one file with no name, in an Environment of no known language."""

    @classmethod
    def of(cls, code: Source, revision: Revision, language_name: str | None) -> Self:
        entrypoint = (revision.entrypoint if revision.digest else revision.handler) or None
        if code.tree is None:
            assert code.verbatim
            with code.verbatim() as archive:
                return cls(Tree({BARE_FILE: File.of(archive.read())}), revision, None, entrypoint, None, True)
        if language_name is None:
            return cls(code.tree, revision, None, entrypoint, None, False)
        language = packaging.language(language_name)
        if (entry := _entry(language, code.tree, entrypoint)) is None:
            entrypoint, entry = None, _entry(language, code.tree, None)
        return cls(code.tree, revision, language, entrypoint, entry, False)

    @property
    def handler_file(self) -> str | None:
        if self.entry and (path := self._in_archive(self.entry.file)) in self.tree:
            return path
        if self.entry and (path := source_of(self.tree, self._in_archive(self.entry.file)) or ""):
            return path  # A build makes the entry file from this one.
        return self.tree.paths[0] if len(self.tree.paths) == 1 else None

    @property
    def deps_file(self) -> str | None:
        return self._in_archive(self.language.deps_file) if self.language and self.language.deps_file else None

    def copy_of(self, path: str) -> Archive:
        if path not in self.tree:
            raise NotFound(f"Revision {self.revision.number} has no file {quote(path)}. See its list of files.")
        with Archive.spool() as spool:
            for chunk in self.tree.files[path].chunks():
                spool.write(chunk)
            return spool.finish()

    def entrypoint_after(self, tree: Tree, changes: Sequence[FileChange], warn: Callable[[str], None]) -> str | None:
        """Choose the entrypoint of the changed files, so that the same handler goes on serving where it can."""
        language, old = self.language, self.entry
        if language is None or old is None:
            return self.entrypoint
        folder = self._in_archive("")
        moved = {each.source: normalized_path(each.path) for each in changes if each.source and each.source not in tree}
        file = moved.get(self._in_archive(old.file), old.file).removeprefix(f"{folder}/" if folder else "")
        exact = Tree(tree.files, outer_folders=())  # An entrypoint can no longer start with the first zip's top folder.
        found, same = _entry(language, exact, self.entrypoint), language.spell(replace(old, file=file))
        if found and (found.file == file or language.spell(found) == same):
            return self.entrypoint
        # The handler was renamed, or a new file would be detected in its place.
        if (kept := _entry(language, exact, same)) and language.defines(tree, kept):
            if found and file == old.file and self.entrypoint is None:
                warn(f"The handler is still {same}. To serve {language.spell(found)}, set the entrypoint to that.")
            return same
        if found is None and self.entrypoint and (detected := _entry(language, tree, None)):
            warn(f"The entrypoint {self.entrypoint} is gone, so {language.spell(detected)} is served.")
            return None
        return self.entrypoint

    def becomes_application(self, tree: Tree, entrypoint: str | None) -> bool:
        if self.language is None or self.entry is None or self.entry.is_application:
            return False
        return bool((entry := _entry(self.language, tree, entrypoint)) and entry.is_application)

    def _in_archive(self, path: str) -> str:
        with suppress(InvalidInput):
            return self.language.project(self.tree).in_archive(path) if self.language else path
        return path


def _entry(language: Language, tree: Tree, entrypoint: str | None) -> Entry | None:
    with suppress(InvalidInput):
        return language.entry(tree, entrypoint)
    return None
