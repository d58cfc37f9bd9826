"""Reads a Node.js project's workspace, its package manager, and the local packages that it depends on."""

import re
from functools import cached_property
from typing import Any

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.project import LocalPath, Project, as_strings, is_outside, join_path, table_at

MANIFEST = "package.json"
LOCKS = {"npm-shrinkwrap.json": "npm", "package-lock.json": "npm", "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
RUNTIME_SECTIONS = ("dependencies", "optionalDependencies")
_PNPM_WORKSPACE = "pnpm-workspace.yaml"
_WORKSPACE_FILES = (
    *(MANIFEST, _PNPM_WORKSPACE, *LOCKS, ".npmrc", ".pnpmfile.cjs", "patches", "tsconfig.json", "tsconfig.base.json"),
    *(".yarnrc", ".yarnrc.yml", ".yarn/releases", ".yarn/patches", ".yarn/plugins"),
)
_LOCAL = re.compile(r"(?:file|link|portal):(?://(?=/))?(.+)|(?:workspace:)?(\.{1,2}/.*)")
_PNPM_BY_LOCK = {"5": "pnpm@7.33.7", "6": "pnpm@8.15.9"}
_PNPM, _YARN_1, _YARN = "pnpm@10.34.10", "yarn@1.22.22", "@yarnpkg/cli-dist@4.19.0"
_MAX_PACKAGES = 1000
_MAX_WORKSPACE_FILE = 2**18


class Packages:
    """The packages of a Node.js project, each identified by its folder relative to the project's.

    `start` is the folder of the package that has the entrypoint.
    """

    def __init__(self, project: Project, start: str = "") -> None:
        self._project = project
        self._manifests: dict[str, dict[str, Any]] = {}
        self.start = start

    def manifest(self, folder: str) -> dict[str, Any]:
        if folder not in self._manifests:
            self._manifests[folder] = document = self._project.json(file := join_path(folder, MANIFEST))
            for key in RUNTIME_SECTIONS:
                if not isinstance(document.get(key) or {}, dict):
                    raise InvalidInput(f'"{key}" in {file} must map names to versions, such as {{"ms": "^2"}}.')
        return self._manifests[folder]

    def dependencies(self, folder: str, sections: tuple[str, ...] = RUNTIME_SECTIONS) -> dict[str, str]:
        return {name: str(spec) for key in sections for name, spec in table_at(self.manifest(folder), key).items()}

    def has_build_script(self, folder: str) -> bool:
        return bool(table_at(self.manifest(folder), "scripts").get("build"))

    def is_built_here(self, folder: str) -> bool:
        """Whether the package's `build` script can run.

        It cannot in a copy of a published package inside the project, whose development dependencies nothing installs.
        """
        return folder in ("", self.start, *self.members.values(), *self.linked_outside())

    @property
    def root(self) -> str:
        """Where packages are installed: the workspace that the project is a member of, or its own folder."""
        return self._workspace[0]

    @cached_property
    def members(self) -> dict[str, str]:
        """The folder of each of the workspace's packages, by name."""
        return {str(self.manifest(folder).get("name", folder)): folder for folder in sorted(self._workspace[1])}

    @cached_property
    def _workspace(self) -> tuple[str, set[str]]:
        stands_alone = any(map(self._project.file, LOCKS)) or not self._needs_install("")
        for up, down in () if stands_alone else self._project.parents():
            if (itself := join_path(up, down)) in (members := self._members_of(up)):
                return up, members - {itself} | {""}
        return "", self._members_of("")

    @cached_property
    def local(self) -> dict[str, LocalPath]:
        """The local packages that `start` depends on, each after its own dependencies."""
        found: dict[str, LocalPath] = {}
        seen = {self.start}

        def visit(folder: str, depth: int) -> None:
            file, at_run_time = join_path(folder, MANIFEST), self.dependencies(folder)
            for name, spec in self.dependencies(folder, ("devDependencies", *RUNTIME_SECTIONS)).items():
                written = _LOCAL.fullmatch(spec)
                path = join_path(folder, written[1] or written[2]) if written else self.members.get(name)
                if path is None and spec.startswith("workspace:") and name in at_run_time:
                    raise InvalidInput(
                        f"{file} takes {name} from a workspace, which is not among the files. Ship the whole workspace."
                    )
                if path is not None and path not in seen and len(seen) < _MAX_PACKAGES and depth < 100:
                    seen.add(path)
                    visit(path, depth + 1)
                    is_optional = name not in table_at(self.manifest(folder), "dependencies")
                    found[path] = LocalPath(path, file, is_optional)

        visit(self.start, 0)
        return found

    def paths(self) -> list[LocalPath]:
        """Every path that the builder reads besides the project's files.

        A frozen lock needs every member's manifest.
        """
        if not self._needs_install(self.start):
            return []
        shared = [join_path(self.root, name) for name in _WORKSPACE_FILES]
        shared += [join_path(folder, MANIFEST) for folder in self.members.values()]
        return [*self.local.values(), *(LocalPath(path, MANIFEST, is_optional=True) for path in shared)]

    def lock(self, folder: str) -> str | None:
        """The folder's lock file: that of the package manager which package.json names, or else the first found."""
        present = [name for name in LOCKS if self._project.file(join_path(folder, name))]
        declared = self._declared_manager(folder)
        return next(iter([name for name in present if declared and LOCKS[name] == declared[1]] or present), None)

    def manager(self, folder: str) -> str:
        if lock := self.lock(folder):
            return LOCKS[lock]
        if self._project.file(join_path(folder, _PNPM_WORKSPACE)):
            return "pnpm"
        declared = self._declared_manager(folder)
        return declared[1] if declared and self.members else "npm"

    def tool(self, folder: str) -> str | None:
        """The npm package of the folder's package manager, unless that is npm."""
        manager, lock, declared = self.manager(folder), self.lock(folder), self._declared_manager(folder)
        text = (self._project.text(join_path(folder, lock)) or "")[:1000] if lock and manager != "npm" else ""
        if declared and declared[1] == manager != "npm":
            is_modern_yarn = manager == "yarn" and not declared[2].startswith("1.")
            return f"{'@yarnpkg/cli-dist' if is_modern_yarn else manager}@{declared[2]}"
        if manager == "pnpm":
            version = re.search(r"lockfileVersion: *'?(\d+)", text)
            return _PNPM_BY_LOCK.get(version[1] if version else "", _PNPM)
        return None if manager == "npm" else _YARN if "__metadata:" in text else _YARN_1

    def install_command(self, folder: str) -> list[str]:
        """The install command. It includes development dependencies, which scripts may need and the build removes."""
        manager, is_locked = self.manager(folder), self.lock(folder) is not None
        if manager == "npm":
            return ["npm", "install", "--include=dev", *(["--prefix", "."] * (not self.members))]
        if manager == "pnpm":
            return ["pnpm", "install", "--prod=false", "--frozen-lockfile" if is_locked else "--no-frozen-lockfile"]
        if (self.tool(folder) or "").startswith("yarn@"):
            return ["yarn", "install", "--production=false", *(["--frozen-lockfile"] * is_locked)]
        return ["yarn", "install", "--immutable" if is_locked else "--no-immutable"]

    def linked_outside(self) -> list[str]:
        """Local packages outside the project that are only linked to, so that nothing installs their dependencies."""
        members = set(self.members.values())
        return [each for each in self.local if is_outside(each) and each not in members and self._needs_install(each)]

    def is_stale(self) -> bool:
        """Whether the shipped `node_modules` has a dependency in another version than is asked for, or is locked."""
        from semantic_version import NpmSpec, Version

        lock = self.lock("")
        for name, spec in self.dependencies("").items():
            try:
                version = str(self._project.json(f"node_modules/{name}/{MANIFEST}").get("version", ""))
                is_wanted = Version(version) in NpmSpec(spec[:200])
            except (ValueError, AttributeError, InvalidInput):
                continue  # An address, a tag or a path, which no version can be compared with.
            if not is_wanted or (lock and not self._is_locked_at(lock, name, version)):
                return True
        return False

    def _needs_install(self, folder: str) -> bool:
        return bool(self.dependencies(folder)) or self.has_build_script(folder)

    def _is_locked_at(self, lock: str, name: str, version: str) -> bool:
        if LOCKS[lock] == "npm":
            document = self._npm_lock
            entry = table_at(document, "packages", f"node_modules/{name}") or table_at(document, "dependencies", name)
            return bool(entry.get("version", version) == version)
        return (name, version) in self._yarn_lock

    @cached_property
    def _npm_lock(self) -> dict[str, Any]:
        return self._project.json(self.lock("") or "")

    @cached_property
    def _yarn_lock(self) -> set[tuple[str, str]]:
        entry = r'^"?(@?[^@\s]++)@.*\n  version:? "?([^"\n]++)'
        return set(re.findall(entry, self._project.text("yarn.lock") or "", re.MULTILINE))

    def _declared_manager(self, folder: str) -> re.Match[str] | None:
        return re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(self.manifest(folder).get("packageManager", "")))

    def _members_of(self, folder: str) -> set[str]:
        listed = self._project.json(join_path(folder, MANIFEST)).get("workspaces")
        patterns = as_strings(table_at(listed).get("packages", listed)) + self._pnpm_patterns(folder)
        found: set[str] = set()
        for pattern in sorted(patterns[:100], key=lambda each: each.startswith("!")):
            matching = self._project.folders_matching(folder, pattern.removeprefix("!"))
            found = found - matching if pattern.startswith("!") else found | matching
        return {each for each in found if self._project.file(join_path(each, MANIFEST))}

    def _pnpm_patterns(self, folder: str) -> list[str]:
        file = join_path(folder, _PNPM_WORKSPACE)
        if not (text := self._project.text(file)):
            return []
        import yaml

        try:
            if len(text) > _MAX_WORKSPACE_FILE:
                raise ValueError("it is over 256 KiB")
            return as_strings(table_at(yaml.safe_load(text)).get("packages"))
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise InvalidInput(f"{file} cannot be read: {' '.join(str(error).split())}. Fix it.") from None
