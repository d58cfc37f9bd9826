"""The base class of the languages, and helpers that read source files."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from pulumi_fission.core.errors import InvalidInput, TooLarge
from pulumi_fission.core.packaging.archive import Archive
from pulumi_fission.core.packaging.file import File, quote
from pulumi_fission.core.packaging.languages.adapter import STEM, Adapter, adapter_source, read_record, without_adapter
from pulumi_fission.core.packaging.languages.build import Build
from pulumi_fission.core.packaging.languages.reuse import add_scripts
from pulumi_fission.core.packaging.languages.route_variables import route_settings
from pulumi_fission.core.packaging.languages.stamp import Stamp, stamp_settings
from pulumi_fission.core.packaging.project import LocalPath, Project
from pulumi_fission.core.packaging.tree import Tree
from pulumi_fission.core.renamed import renamed_attribute
from pulumi_fission.core.text import decode_text, format_mib, recode_wide_text

MAX_SOURCE_SIZE = 32 * 2**20
_MAX_SCANNED_SIZE = 16 * 2**20
_SAMPLE_SIZE = 2**16

_TEST_OR_DEPENDENCY = re.compile(
    r"(^|/)(node_modules|vendor|site-packages|tests?|specs?|__tests__)/|(^|/)test_[^/]*$|[._-](test|spec)\.\w+$"
    r"|\.d\.[cm]?ts$"
)


@dataclass(frozen=True)
class Entry:
    """The file and the symbol of a handler or an application."""

    file: str
    """Relative to the project's folder. In Node.js it may be a file that a build makes."""
    symbol: str
    """Empty when the adapter picks it as the file loads."""
    is_application: bool = False
    """Whether it is a web application, which gets each request whole, and not a handler."""


@dataclass(frozen=True)
class Bundle:
    """A user's files with their adapter, and what Fission needs to be told about them."""

    entrypoint: str
    """The Function's `functionName`."""
    build_command: str | None
    archive: Callable[[], Archive] = field(repr=False)
    """Makes the archive, which reads every file."""
    application: str | None = None
    """The application's entrypoint, as a user would write it. None for a handler."""
    warnings: tuple[str, ...] = ()

    @property
    def needs_build(self) -> bool:
        """Whether the archive is a Package's source, and not its deployment."""
        return self.build_command is not None


class Language(ABC):
    """One language's images and conventions, and how its code is bundled for Fission.

    A subclass sets the attributes and implements the abstract methods. `bundle` calls them in turn: it finds the entry,
    plans the build and adds the adapter.
    """

    name: str
    title: str
    aliases: tuple[str, ...]
    runtime_image: str
    builder_image: str | None
    environment_version = 3
    main_file: str
    deps_file: str | None
    suffixes: tuple[str, ...]
    entrypoint_example: str
    function_name: str
    """The `functionName` with which Fission's image loads the adapter. It may use the adapter's `{stem}`, and the
    `{number}` at the end of that, which is usually empty."""
    has_path_dependencies = False
    """Whether a project may depend on paths outside its folder: see project.py."""
    follows_paths = renamed_attribute("has_path_dependencies")

    def __repr__(self) -> str:
        return f"<Language {self.name}>"

    def tree_from_code(self, code: str, deps: str | None = None) -> Tree:
        files = {self.main_file: code}
        if deps and deps.strip():
            if self.deps_file is None:
                raise InvalidInput(
                    f"{self.title} functions cannot have dependencies, because Fission has no builder for them. "
                    "Use an Environment whose image has them installed."
                )
            files[self.deps_file] = deps
        return Tree.from_files(files)

    def code_of(self, tree: Tree) -> tuple[str, str | None] | None:
        """The inverse of `tree_from_code`: the code and dependency list that give exactly this tree, or None."""
        if self.main_file not in tree or not set(tree.paths) <= {self.main_file, self.deps_file}:
            return None
        if tree.size > MAX_SOURCE_SIZE or any(file.executable for file in tree.files.values()):
            return None
        try:
            texts: dict[str | None, str] = {path: tree.read(path).decode() for path in tree.paths}
        except UnicodeDecodeError:
            return None
        deps = texts.get(self.deps_file)
        return None if deps is not None and not deps.strip() else (texts[self.main_file], deps)

    def sources(self, tree: Tree) -> list[str]:
        """The function's own source files: no tests, and no installed dependencies."""
        return [path for path in tree.paths if path.endswith(self.suffixes) and not _TEST_OR_DEPENDENCY.search(path)]

    def as_compiled(self, code: bytes) -> bytes:
        """A handler's file as the compiler or interpreter gets it, with every line where the user put it."""
        return recode_wide_text(code)

    def entry(self, tree: Tree, entrypoint: str | None = None) -> Entry:
        """Find the handler or application that `entrypoint` names, or the conventional one."""
        given = unicodedata.normalize("NFC", (entrypoint or "").strip()).replace("\\", "/")
        return self._find_entry(self.project(tree).files, given)

    def project(self, tree: Tree) -> Project:
        return Project.of(tree) if self.has_path_dependencies else Project(tree)

    def local_paths(self, project: Project) -> list[LocalPath]:
        """The files and folders that installing the project reads."""
        return []

    def installs_afresh(self, project: Project, entrypoint: str | None) -> bool:
        """Whether the builder installs the dependencies anyway, so that those installed in the folder need not ship."""
        return False

    def defines(self, tree: Tree, entry: Entry) -> bool:
        """Whether the entry file looks as if it has the handler. This reads the text, and runs nothing."""
        return self._defines(self.project(tree).files, entry)

    def detect_entrypoint(self, tree: Tree) -> str:
        return self.spell(self.entry(tree))

    def bundle(
        self,
        tree: Tree,
        entrypoint: str | None = None,
        *,
        route: str = "",
        has_builder: bool = True,
        stamp: Stamp | None = None,
        namespace: str = "",
    ) -> Bundle:
        """Find the entry and plan the build. The archive is made only when the bundle is asked for it.

        `route` gives a handler the names of its route variables. Without a builder, an optional build is left out. A
        build reuses only what was installed for the same `namespace`.
        """
        project, entry = self.project(tree), self.entry(tree, entrypoint)
        build, stem = self._plan_build(project, entry, has_builder), Adapter(tree).stem
        if not (entrypoint or entry.is_application) and (other := self._other_application(project.files, entry)):
            build.warnings.append(
                f"The handler {self.spell(entry)} is served, and not the application {self.spell(other)}. "
                "Set the entrypoint to the one that you mean."
            )

        function_name = self.function_name.format(stem=stem, number=stem.removeprefix(STEM))
        command = None if build.steps is None else f"sh {stem}.sh"
        make_archive = partial(self._make_archive, project, entry, build, route, stamp, namespace)
        application = self.spell(entry) if entry.is_application else None
        return Bundle(function_name, command, make_archive, application, tuple(build.warnings))

    def unbundle(self, archive: Archive) -> Tree:
        """The user's files, without the adapter.

        Pass a Package's source archive if it has one, or else its deployment.
        """
        if not archive.is_zip:
            return Tree({self.main_file: File.of(archive.read())})
        return without_adapter(Tree.from_zip(archive, as_uploaded=False))

    def bundled_entrypoint(self, archive: Archive) -> str | None:
        """The user's entrypoint, as `spell` writes it. None when the archive has no adapter."""
        record = read_record(Tree.from_zip(archive, as_uploaded=False)) if archive.is_zip else None
        return str(record["entrypoint"]) if record else None

    @abstractmethod
    def spell(self, entry: Entry) -> str:
        """Format `entry` as the entrypoint that a user would write."""

    @abstractmethod
    def _defines(self, tree: Tree, entry: Entry) -> bool:
        """Whether the text of the entry file seems to define the entry's symbol."""

    @abstractmethod
    def _find_entry(self, tree: Tree, entrypoint: str) -> Entry:
        """Resolve `entrypoint`, or the conventional entry if it is empty. Raises InvalidInput if there is none."""

    @abstractmethod
    def _plan_build(self, project: Project, entry: Entry, has_builder: bool) -> Build:
        """Decide what the builder must do, if anything."""

    @abstractmethod
    def _add_adapter(self, adapter: Adapter, tree: Tree, entry: Entry) -> None:
        """Add the language's files from ../adapters, and their settings, to `adapter`."""

    def _make_archive(
        self, project: Project, entry: Entry, build: Build, route: str, stamp: Stamp | None, namespace: str
    ) -> Archive:
        adapter = Adapter(project.tree, project.folder)
        adapter.settings |= {"application": True} if entry.is_application else route_settings(route)
        adapter.settings |= {"build": build.plan} if build.plan else {}
        adapter.settings |= stamp_settings(stamp)
        self._add_adapter(adapter, project.files, entry)
        if build.steps is not None:
            adapter.add(f"{adapter.stem}.sh", adapter_source("build.sh").replace(b"@STEPS@", build.steps.encode()))
            add_scripts(adapter, build.installer, namespace)
            for path, text in build.overlay.items():
                adapter.replace_when_building(path, text.encode())
        return Archive.zip(adapter.finish(self.name, self.spell(entry)))

    def _other_application(self, tree: Tree, entry: Entry) -> Entry | None:
        """An application that the code has beside the handler `entry`, so that the user can be warned."""
        return None

    def _add_entry(self, adapter: Adapter, tree: Tree, entry: Entry) -> str:
        """Tell the adapter which file and symbol to load. Returns that file, which may be a corrected copy."""
        file = entry.file
        if file in tree:  # Otherwise a build makes it.
            file = adapter.add_entry_copy(file, self.as_compiled(source_bytes(tree, file)))
        adapter.settings.update(file=file, symbol=entry.symbol)
        return file

    def _deps_text(self, tree: Tree) -> str:
        return source_text(tree, self.deps_file) if self.deps_file and self.deps_file in tree else ""

    def _unused_deps_warnings(self, project: Project, entry: Entry) -> list[str]:
        """A warning for a dependency file beside a handler that is not at the top."""
        folder = entry.file.rpartition("/")[0]
        if not (folder and project.file(path := f"{folder}/{self.deps_file}")) or project.has(f"{folder}/vendor"):
            return []
        return [f"{path} is not used, because dependencies are read only from the top folder. Move it there."]

    def _require_file(self, tree: Tree, entrypoint: str, candidates: list[str]) -> str:
        if found := find_file(tree, candidates):
            return found
        raise InvalidInput(
            f"The entrypoint {quote(entrypoint)} needs the file {quote(candidates[0])}, which is missing. "
            f"{self._describe_files(tree)} Add the file, or write the entrypoint like {self.entrypoint_example}."
        )

    def _conventional_file(self, tree: Tree, names: Sequence[str]) -> str:
        """The first of `names` that exists, or else the only source file that could be the entry."""
        sources = self.sources(tree)
        at_root = [path for path in sources if "/" not in path]
        for name in names:
            if name in tree:
                return name
        for matches in (
            *([path for path in at_root if path.lower() == name] for name in names),
            at_root,
            *([path for path in sources if path.endswith(f"/{name}")] for name in names),
            sources,
        ):
            if len(matches) == 1 and not matches[0].endswith("__init__.py"):
                return matches[0]
        raise self._no_entry_error(tree)

    def _no_entry_error(self, tree: Tree) -> InvalidInput:
        return InvalidInput(
            f"The {self.title} code has no {self.main_file}. {self._describe_files(tree)} "
            f"Add {self.main_file}, check the language, or set an entrypoint such as {self.entrypoint_example}."
        )

    def _describe_files(self, tree: Tree) -> str:
        paths = self.sources(tree) or tree.paths
        more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
        return f"It has {', '.join(map(quote, paths[:5])) or 'no files'}{more}."

    def _require_symbol(self, symbol: str, pattern: str) -> str:
        if symbol and not re.fullmatch(pattern, symbol):
            raise InvalidInput(
                f"{quote(symbol)} cannot be the name of a {self.title} handler. "
                f"Write the entrypoint like {self.entrypoint_example}."
            )
        return symbol


def source_bytes(tree: Tree, path: str) -> bytes:
    if (size := tree.files[path].size) > MAX_SOURCE_SIZE:
        raise TooLarge(
            f"{quote(path)} is {format_mib(size)}, and the limit for a source file is {format_mib(MAX_SOURCE_SIZE)}. "
            "Move its data to another file."
        )
    return tree.read(path)


def source_text(tree: Tree, path: str) -> str:
    return decode_text(source_bytes(tree, path))


def source_sample(tree: Tree, path: str) -> str:
    """A file's text to search in. A very large file is cut to its start and its end, which keeps the search quick."""
    text = source_text(tree, path)
    return text if len(text) <= 2 * _SAMPLE_SIZE else f"{text[:_SAMPLE_SIZE]}\n{text[-_SAMPLE_SIZE:]}"


def source_texts(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    """The texts of several files, within a limit on their total size."""
    paths = sorted(paths)
    if (size := sum(tree.files[path].size for path in paths)) > _MAX_SCANNED_SIZE:
        raise TooLarge(
            f"The function's own source files add up to {format_mib(size)}, and the limit is "
            f"{format_mib(_MAX_SCANNED_SIZE)}. Move data to other files, and libraries to vendor/."
        )
    return {path: source_text(tree, path) for path in paths}


def find_file(tree: Tree, candidates: list[str]) -> str | None:
    """The first of the candidate paths that is in the tree.

    A candidate may start with the tree's `outer_folders`: users write paths from above the folder that is shipped.
    """
    split = [candidate.removeprefix("./").split("/") for candidate in candidates]
    for dropped in range(min(max(map(len, split), default=0), 8)):
        for parts in split:
            if (path := "/".join(parts[dropped:])) in tree and _may_drop(tree, parts[:dropped], path):
                return path
    return None


def _may_drop(tree: Tree, folders: list[str], rest: str) -> bool:
    if not folders:
        return True
    if tree.outer_folders is None:  # What is left must at least be a name that the user gave.
        return not rest.startswith(("index.", "__init__."))
    return tuple(folders) == tree.outer_folders[-len(folders) :]
