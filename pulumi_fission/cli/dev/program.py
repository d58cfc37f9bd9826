"""Detects changes to the Pulumi program itself, which need a `pulumi up`."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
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
# A file that changes during this many runs in a row is taken to be written by the program.
_RUNS_UNTIL_GENERATED = 3
_QUIET_SECONDS, _MAX_PAUSES = 0.3, 20


class Program:
    """Tracks the files of the Pulumi program.

    These are the code and settings in the project's folder, outside the Apps' own folders, and whatever the program
    imports.
    """

    def __init__(self, project: Project, warn: Callable[[str], None]) -> None:
        self._project, self._warn = project, warn
        self._main = project.main
        self._changed_by_runs: Counter[Path] = Counter()
        self._deployed: dict[Path, str] = {}
        self._digests: dict[Path, tuple[tuple[int, ...], str]] = {}
        self.app_paths: set[Path] = set()
        self.folders: frozenset[Path] = frozenset()

    @contextmanager
    def deploying(self) -> Iterator[None]:
        """Wrap a `pulumi up`, and record the files that it deployed.

        A file that changes during the run counts as changed afterwards, unless that happens in several runs in a row.
        """
        before = self._read_digests()
        try:
            yield
        finally:
            after, counts = self._read_digests(), self._changed_by_runs
            changed = [path for path in after if after[path] != before.get(path) and not self._is_in_app(path)]
            self._changed_by_runs = counts = Counter({path: counts[path] + 1 for path in changed})
            self._deployed = before | {path: after[path] for path in changed if counts[path] >= _RUNS_UNTIL_GENERATED}
            for path in changed:
                if counts[path] == _RUNS_UNTIL_GENERATED:
                    self._warn(
                        f"{path} has changed during {counts[path]} runs in a row, so Pulumi is not run again for it. "
                        "If the program writes it, list it in .gitignore. If you did, change it once more."
                    )

    def wait_until_quiet(self) -> None:
        """Block until a burst of saves is over, which is worth it since a run of Pulumi takes seconds."""
        for _ in range(_MAX_PAUSES):
            before = self._read_digests()
            time.sleep(_QUIET_SECONDS)
            if self._read_digests() == before:
                return

    def includes_any(self, names: set[str]) -> bool:
        """Whether any of the names is that of the program's entry point, or of one of its modules or settings files."""
        return any(path.name in names for path in self._known_files())

    def changes(self) -> str:
        """Describe what has changed since the last run, or return an empty string. Blocks."""
        now, known = self._read_digests(), self._known_files()
        before, after = (
            {
                os.path.relpath(path, self._project.folder): digest
                for path, digest in digests.items()
                if path in known or not self._is_in_app(path)
            }
            for digests in (self._deployed, now)
        )
        return files.describe_changes(before, after)

    def _is_in_app(self, path: Path) -> bool:
        return any(path.is_relative_to(each) for each in self.app_paths)

    def _read_digests(self) -> dict[Path, str]:
        known = self._known_files()
        paths, folders = set(known), set()
        for root in {self._project.folder, self._program_folder}:
            for folder, names in files.walk(root, (".gitignore", IGNORE_FILE)):
                if not any(part.startswith(".") for part in folder.relative_to(root).parts):  # Such as Pulumi's state.
                    folders.add(folder)
                    paths |= {folder / name for name in names if _is_code_or_config(name)}
        self.folders = frozenset(
            {each for each in folders if not self._is_in_app(each)} | set(map(files.nearest_folder_above, known))
        )
        return {path: digest for path in paths if not files.is_temporary(path.name) and (digest := self._digest(path))}

    def _known_files(self) -> set[Path]:
        """Pulumi's settings files, the entry point and its imports. They count even if ignored or inside an App."""
        with suppress(InvalidInput):  # Pulumi.yaml is being edited.
            self._main = self._project.main
        folder = self._program_folder
        found = {self._project.file, *self._project.folder.glob("Pulumi.*"), folder / "index.ts", folder / "index.js"}
        main = folder / "__main__.py" if self._main == folder else self._main
        found.add(main)
        if main.suffix == ".py":
            finder = ModuleFinder([str(folder)])
            with suppress(Exception):  # Pulumi says what is wrong with the program.
                finder.run_script(str(main))
            modules = (getattr(module, "__file__", None) for module in finder.modules.values())
            found |= {Path(module) for module in modules if module}
        return found

    @property
    def _program_folder(self) -> Path:
        return self._main.parent if self._main.is_file() else self._main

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


def _is_code_or_config(name: str) -> bool:
    return name in _DATA_NAMES or Path(name).suffix.lower() in _CODE | _DATA
