"""What the languages have in common."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pulumi_fission.core.errors import InvalidInput, TooLarge
from pulumi_fission.core.packaging.archive import Archive
from pulumi_fission.core.packaging.file import File, shown
from pulumi_fission.core.packaging.languages.adapter import Adapter, adapter_source, read_record, without_adapter
from pulumi_fission.core.packaging.languages.build import Build
from pulumi_fission.core.packaging.languages.reuse import add_scripts
from pulumi_fission.core.packaging.languages.route_variables import route_settings
from pulumi_fission.core.packaging.languages.stamp import Stamp, stamp_settings
from pulumi_fission.core.packaging.project import LocalPath, Project
from pulumi_fission.core.packaging.text import decode_text, mebibytes, narrowed
from pulumi_fission.core.packaging.tree import Tree

MAX_SOURCE_SIZE = 32 * 2**20
_MAX_SCANNED_SIZE = 16 * 2**20
_SAMPLE_SIZE = 2**16

_NOT_THE_FUNCTION = re.compile(
    r"(^|/)(node_modules|vendor|site-packages|tests?|specs?|__tests__)/|(^|/)test_[^/]*$|[._-](test|spec)\.\w+$"
    r"|\.d\.[cm]?ts$"
)


@dataclass(frozen=True)
class Entry:
    """Where the handler or the application is."""

    file: str
    """From the project's folder. In Node.js it may be one that a build makes."""
    symbol: str
    """Empty when the adapter picks it as the file loads."""
    is_application: bool = False
    """It is written for a web server, and gets each request whole."""


@dataclass(frozen=True)
class Bundle:
    """A user's files with their adapter, and what Fission needs to be told about them."""

    entrypoint: str
    """The Function's `functionName`."""
    build_command: str | None
    _make_archive: Callable[[], Archive] = field(repr=False)
    application: str | None = None
    """The application's entrypoint, as a user would write it. None for a handler."""
    warnings: tuple[str, ...] = ()

    @property
    def needs_build(self) -> bool:
        """Whether the archive is a Package's source, and not its deployment."""
        return self.build_command is not None

    def archive(self) -> Archive:
        return self._make_archive()


class Language(ABC):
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
    follows_paths = False
    """Whether path dependencies may be outside the project's folder: see project.py."""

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
        """The code and dependency list that `tree_from_code` would make exactly this tree from, if there are any."""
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
        return [path for path in tree.paths if path.endswith(self.suffixes) and not _NOT_THE_FUNCTION.search(path)]

    def as_compiled(self, code: bytes) -> bytes:
        """A handler's file as the compiler or interpreter gets it, with every line where the user put it."""
        return narrowed(code)

    def entry(self, tree: Tree, entrypoint: str | None = None) -> Entry:
        """Find the handler or application that `entrypoint` names, or the conventional one."""
        given = unicodedata.normalize("NFC", (entrypoint or "").strip()).replace("\\", "/")
        return self._entry(self.project(tree).files, given)

    def project(self, tree: Tree) -> Project:
        return Project.of(tree) if self.follows_paths else Project(tree)

    def local_paths(self, project: Project) -> list[LocalPath]:
        """The files and folders that installing the project reads."""
        return []

    def installs_afresh(self, project: Project, entrypoint: str | None) -> bool:
        """Whether the packages that are installed in its folder are of no use to the builder."""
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
        """`route` gives a handler the names of its variables. Without a builder, a build that can be is left out.

        A build reuses only what was installed for the same `namespace`.
        """
        project, entry = self.project(tree), self.entry(tree, entrypoint)
        build, stem = self._build(project, entry, has_builder), Adapter(tree).stem
        if not (entrypoint or entry.is_application) and (other := self._unserved(project.files, entry)):
            build.warnings.append(
                f"The handler {self.spell(entry)} is served, and not the application {self.spell(other)}. "
                "Set the entrypoint to the one that you mean."
            )

        def make_archive() -> Archive:
            adapter = Adapter(tree, project.folder)
            adapter.settings |= {"application": True} if entry.is_application else route_settings(route)
            adapter.settings |= {"build": build.plan} if build.plan else {}
            adapter.settings |= stamp_settings(stamp)
            self._adapt(adapter, project.files, entry)
            if build.steps is not None:
                adapter.add(f"{stem}.sh", adapter_source("build.sh").replace(b"@STEPS@", build.steps.encode()))
                add_scripts(adapter, build.installer, namespace)
                for path, text in build.replaced.items():
                    adapter.replace_when_building(path, text.encode())
            return Archive.zip(adapter.finish(self.name, self.spell(entry)))

        command = None if build.steps is None else f"sh {stem}.sh"
        application = self.spell(entry) if entry.is_application else None
        return Bundle(self._function_name(stem, entry), command, make_archive, application, tuple(build.warnings))

    def unbundle(self, archive: Archive) -> Tree:
        """The user's files, from a Package's source archive if it has one, and else from its deployment."""
        if not archive.is_zip:
            return Tree({self.main_file: File.of(archive.read())})
        return without_adapter(Tree.from_zip(archive, as_uploaded=False))

    def bundled_entrypoint(self, archive: Archive) -> str | None:
        """The user's entrypoint, as `spell` writes it. None when the archive has no adapter."""
        record = read_record(Tree.from_zip(archive, as_uploaded=False)) if archive.is_zip else None
        return str(record["entrypoint"]) if record else None

    @abstractmethod
    def spell(self, entry: Entry) -> str:
        """The entrypoint that names `entry`."""

    @abstractmethod
    def _defines(self, tree: Tree, entry: Entry) -> bool: ...

    @abstractmethod
    def _entry(self, tree: Tree, entrypoint: str) -> Entry: ...

    @abstractmethod
    def _build(self, project: Project, entry: Entry, has_builder: bool) -> Build: ...

    @abstractmethod
    def _adapt(self, adapter: Adapter, tree: Tree, entry: Entry) -> None: ...

    @abstractmethod
    def _function_name(self, stem: str, entry: Entry) -> str: ...

    def _unserved(self, tree: Tree, entry: Entry) -> Entry | None:
        """An application beside the handler that was found."""
        return None

    def _loadable_entry(self, adapter: Adapter, tree: Tree, entry: Entry) -> str:
        return adapter.loadable(entry.file, self.as_compiled(source_bytes(tree, entry.file)))

    def _deps(self, tree: Tree) -> str:
        return source_text(tree, self.deps_file) if self.deps_file and self.deps_file in tree else ""

    def _stray_deps(self, project: Project, entry: Entry) -> list[str]:
        """A warning for a dependency file beside a handler that is not at the top."""
        folder = entry.file.rpartition("/")[0]
        if not (folder and project.file(path := f"{folder}/{self.deps_file}")) or project.has(f"{folder}/vendor"):
            return []
        return [f"{path} is not used, because dependencies are read only from the top folder. Move it there."]

    def _named_file(self, tree: Tree, entrypoint: str, candidates: Iterable[str]) -> str:
        candidates = list(candidates)
        if found := find_file(tree, candidates):
            return found
        raise InvalidInput(
            f"The entrypoint {shown(entrypoint)} needs the file {shown(candidates[0])}, which is missing. "
            f"{self._listing(tree)} Add the file, or write the entrypoint like {self.entrypoint_example}."
        )

    def _conventional_file(self, tree: Tree, names: Iterable[str]) -> str:
        names = list(names)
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
        raise self._no_entry(tree)

    def _no_entry(self, tree: Tree) -> InvalidInput:
        return InvalidInput(
            f"The {self.title} code has no {self.main_file}. {self._listing(tree)} "
            f"Add {self.main_file}, check the language, or set an entrypoint such as {self.entrypoint_example}."
        )

    def _listing(self, tree: Tree) -> str:
        paths = self.sources(tree) or tree.paths
        more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
        return f"It has {', '.join(map(shown, paths[:5])) or 'no files'}{more}."

    def _checked_symbol(self, symbol: str, pattern: str) -> str:
        if symbol and not re.fullmatch(pattern, symbol):
            raise InvalidInput(
                f"{shown(symbol)} cannot be the name of a {self.title} handler. "
                f"Write the entrypoint like {self.entrypoint_example}."
            )
        return symbol


def source_bytes(tree: Tree, path: str) -> bytes:
    if (size := tree.files[path].size) > MAX_SOURCE_SIZE:
        raise TooLarge(
            f"{shown(path)} is {mebibytes(size)}, and the limit for a source file is {mebibytes(MAX_SOURCE_SIZE)}. "
            "Move its data to another file."
        )
    return tree.read(path)


def source_text(tree: Tree, path: str) -> str:
    return decode_text(source_bytes(tree, path))


def source_sample(tree: Tree, path: str) -> str:
    """A file's text to search in. Of a very large one, only its start and its end, which keeps the search quick."""
    text = source_text(tree, path)
    return text if len(text) <= 2 * _SAMPLE_SIZE else f"{text[:_SAMPLE_SIZE]}\n{text[-_SAMPLE_SIZE:]}"


def source_texts(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    """Files that are read together, to see what each one declares."""
    paths = sorted(paths)
    if (size := sum(tree.files[path].size for path in paths)) > _MAX_SCANNED_SIZE:
        raise TooLarge(
            f"The function's own source files add up to {mebibytes(size)}, and the limit is "
            f"{mebibytes(_MAX_SCANNED_SIZE)}. Move data to other files, and libraries to vendor/."
        )
    return {path: source_text(tree, path) for path in paths}


def find_file(tree: Tree, candidates: list[str]) -> str | None:
    """The first that exists. It may start with the folders that the files were in, which an archive does not have."""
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
