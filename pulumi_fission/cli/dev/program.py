"""The files of the Pulumi program itself. A change to one of them calls for `pulumi up`."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from modulefinder import ModuleFinder
from pathlib import Path
from stat import S_ISREG

from pulumi_fission.cli.dev import files
from pulumi_fission.cli.stack import Project
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.ignore import IGNORE_FILE

_CODE = {".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".cs", ".fs", ".java", ".php", ".rb", ".pl", ".sh"}
_DATA = {".yaml", ".yml", ".json", ".toml", ".ini", ".lock", ".mod"}
# Not every text file: one may hold this command's own output.
_DATA_NAMES = {"requirements.txt", "Gemfile"}


class Program:
    """Code and settings in the project's folder, outside the Apps' own folders, and whatever the program imports."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._folder = project.program_folder
        self._deployed: dict[Path, str] = {}
        self._digests: dict[Path, tuple[tuple[int, ...], str]] = {}
        self.app_paths: list[Path] = []
        self.folders: frozenset[Path] = frozenset()

    @contextmanager
    def deploying(self) -> Iterator[None]:
        """Around a run. A save of code during it counts as a change, but data that the run writes does not."""
        before = self._read()
        try:
            yield
        finally:
            written = {path: digest for path, digest in self._read().items() if not _is_written_by_hand(path)}
            self._deployed = written | {path: digest for path, digest in before.items() if _is_written_by_hand(path)}

    def changes(self) -> str:
        """Since the last run; empty if there are none. Blocks."""
        now, own = self._read(), self._own_files()
        before, after = (
            {
                os.path.relpath(path, self._project.folder): digest
                for path, digest in digests.items()
                if path in own or not self._is_in_app(path)
            }
            for digests in (self._deployed, now)
        )
        return files.describe_changes(before, after)

    def _is_in_app(self, path: Path) -> bool:
        return any(path.is_relative_to(each) for each in self.app_paths)

    def _read(self) -> dict[Path, str]:
        own = self._own_files()
        paths, folders = set(own), set()
        for root in {self._project.folder, self._program_folder()}:
            for folder, names in files.walk(root, (".gitignore", IGNORE_FILE)):
                if not any(part.startswith(".") for part in folder.relative_to(root).parts):  # Such as Pulumi's state.
                    folders.add(folder)
                    paths |= {folder / name for name in names if _may_be_read(name)}
        self.folders = frozenset(
            {each for each in folders if not self._is_in_app(each)} | {path.parent for path in own}
        )
        return {path: digest for path in paths if not files.is_temporary(path.name) and (digest := self._digest(path))}

    def _own_files(self) -> set[Path]:
        """Those that are the program's wherever they are, ignored or not."""
        folder = self._program_folder()
        found = {self._project.file, *self._project.folder.glob("Pulumi.*"), folder / "index.ts", folder / "index.js"}
        if (main := folder / "__main__.py").is_file():
            finder = ModuleFinder([str(folder)])
            with suppress(Exception):  # Pulumi says what is wrong with the program.
                finder.run_script(str(main))
            modules = (getattr(module, "__file__", None) for module in finder.modules.values())
            found |= {main, *(Path(module) for module in modules if module)}
        return found

    def _program_folder(self) -> Path:
        """The last one known while Pulumi.yaml is being edited."""
        with suppress(InvalidInput):
            self._folder = self._project.program_folder
        return self._folder

    def _digest(self, path: Path) -> str | None:
        try:
            status = path.stat()
            version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if not S_ISREG(status.st_mode):
                return None
            if self._digests.get(path, (None,))[0] != version:
                with path.open("rb") as stream:
                    self._digests[path] = version, hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError:
            return None
        return self._digests[path][1]


def _may_be_read(name: str) -> bool:
    return name in _DATA_NAMES or Path(name).suffix.lower() in _CODE | _DATA


def _is_written_by_hand(path: Path) -> bool:
    return path.suffix.lower() in _CODE or path.name.startswith("Pulumi.")
