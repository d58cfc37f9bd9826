"""A Node.js project's packages: its workspace, its package manager, and the local packages that it depends on."""

import re
from functools import cached_property
from typing import Any

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.project import LocalPath, Project, joined, leaves, table, texts

MANIFEST = "package.json"
LOCKS = {"npm-shrinkwrap.json": "npm", "package-lock.json": "npm", "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
AT_RUN_TIME = ("dependencies", "optionalDependencies")
_PNPM_WORKSPACE = "pnpm-workspace.yaml"
_WORKSPACE_FILES = (
    *(MANIFEST, _PNPM_WORKSPACE, *LOCKS, ".npmrc", ".pnpmfile.cjs", "patches", "tsconfig.json", "tsconfig.base.json"),
    *(".yarnrc", ".yarnrc.yml", ".yarn/releases", ".yarn/patches", ".yarn/plugins"),
)
_LOCAL = re.compile(r"(?:file|link|portal):(?://(?=/))?(.+)|(?:workspace:)?(\.{1,2}/.*)")
_PNPM_BY_LOCK = {"5": "pnpm@7.33.7", "6": "pnpm@8.15.9"}
_PNPM, _YARN_1, _YARN = "pnpm@10.34.10", "yarn@1.22.22", "@yarnpkg/cli-dist@4.19.0"
_MOST_PACKAGES = 1000
_MAX_WORKSPACE_FILE = 2**18


class Packages:
    """Folders are relative to the project's. `start` is the folder of the package that has the entrypoint."""

    def __init__(self, project: Project, start: str = "") -> None:
        self._project = project
        self._manifests: dict[str, dict[str, Any]] = {}
        self.start = start

    def manifest(self, folder: str) -> dict[str, Any]:
        if folder not in self._manifests:
            self._manifests[folder] = document = self._project.json(file := joined(folder, MANIFEST))
            for key in AT_RUN_TIME:
                if not isinstance(document.get(key) or {}, dict):
                    raise InvalidInput(f'"{key}" in {file} must map names to versions, such as {{"ms": "^2"}}.')
        return self._manifests[folder]

    def needs(self, folder: str, sections: tuple[str, ...] = AT_RUN_TIME) -> dict[str, str]:
        return {name: str(spec) for key in sections for name, spec in table(self.manifest(folder), key).items()}

    def has_script(self, folder: str) -> bool:
        return bool(table(self.manifest(folder), "scripts").get("build"))

    def is_built_here(self, folder: str) -> bool:
        """Not a copy of a published package inside the project, whose development dependencies nothing installs."""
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
        stands_alone = any(map(self._project.file, LOCKS)) or not (self.needs("") or self.has_script(""))
        for up, down in () if stands_alone else self._project.parents():
            if (itself := joined(up, down)) in (members := self._members_of(up)):
                return up, members - {itself} | {""}
        return "", self._members_of("")

    @cached_property
    def local(self) -> dict[str, LocalPath]:
        """The local packages that the start needs, each after those that it needs itself."""
        found: dict[str, LocalPath] = {}
        seen = {self.start}

        def visit(folder: str, depth: int) -> None:
            file, at_run_time = joined(folder, MANIFEST), self.needs(folder)
            for name, spec in self.needs(folder, ("devDependencies", *AT_RUN_TIME)).items():
                written = _LOCAL.fullmatch(spec)
                path = joined(folder, written[1] or written[2]) if written else self.members.get(name)
                if path is None and spec.startswith("workspace:") and name in at_run_time:
                    raise InvalidInput(
                        f"{file} takes {name} from a workspace, which is not among the files. Ship the whole workspace."
                    )
                if path is not None and path not in seen and len(seen) < _MOST_PACKAGES and depth < 100:
                    seen.add(path)
                    visit(path, depth + 1)
                    found[path] = LocalPath(
                        path, file, is_optional=name not in table(self.manifest(folder), "dependencies")
                    )

        visit(self.start, 0)
        return found

    def paths(self) -> list[LocalPath]:
        """All that the builder reads beside the project. A frozen lock needs every member's manifest."""
        if not (self.needs(self.start) or self.has_script(self.start)):
            return []
        shared = [joined(self.root, name) for name in _WORKSPACE_FILES]
        shared += [joined(folder, MANIFEST) for folder in self.members.values()]
        return [*self.local.values(), *(LocalPath(path, MANIFEST, is_optional=True) for path in shared)]

    def lock(self, folder: str) -> str | None:
        """That of the package manager which package.json names, and otherwise the first there is."""
        present = [name for name in LOCKS if self._project.file(joined(folder, name))]
        declared = self._declared(folder)
        return next(iter([name for name in present if declared and LOCKS[name] == declared[1]] or present), None)

    def manager(self, folder: str) -> str:
        if lock := self.lock(folder):
            return LOCKS[lock]
        if self._project.file(joined(folder, _PNPM_WORKSPACE)):
            return "pnpm"
        declared = self._declared(folder)
        return declared[1] if declared and self.members else "npm"

    def tool(self, folder: str) -> str | None:
        """The npm package of the folder's package manager, unless that is npm."""
        manager, lock, declared = self.manager(folder), self.lock(folder), self._declared(folder)
        text = (self._project.text(joined(folder, lock)) or "")[:1000] if lock and manager != "npm" else ""
        if declared and declared[1] == manager != "npm":
            is_modern_yarn = manager == "yarn" and not declared[2].startswith("1.")
            return f"{'@yarnpkg/cli-dist' if is_modern_yarn else manager}@{declared[2]}"
        if manager == "pnpm":
            version = re.search(r"lockfileVersion: *'?(\d+)", text)
            return _PNPM_BY_LOCK.get(version[1] if version else "", _PNPM)
        return None if manager == "npm" else _YARN if "__metadata:" in text else _YARN_1

    def install_command(self, folder: str) -> list[str]:
        """With development dependencies, which scripts may need. They are removed afterwards."""
        manager, is_locked = self.manager(folder), self.lock(folder) is not None
        if manager == "npm":
            return ["npm", "install", "--include=dev", *(["--prefix", "."] * (not self.members))]
        if manager == "pnpm":
            return ["pnpm", "install", "--prod=false", "--frozen-lockfile" if is_locked else "--no-frozen-lockfile"]
        if (self.tool(folder) or "").startswith("yarn@"):
            return ["yarn", "install", "--production=false", *(["--frozen-lockfile"] * is_locked)]
        return ["yarn", "install", "--immutable" if is_locked else "--no-immutable"]

    def linked_outside(self) -> list[str]:
        """Local packages that are only linked to, so that nothing installs their own dependencies."""
        members = set(self.members.values())
        return [
            folder
            for folder in self.local
            if leaves(folder) and folder not in members and (self.needs(folder) or self.has_script(folder))
        ]

    def is_stale(self) -> bool:
        """Whether the shipped `node_modules` has a dependency in another version than is asked for, or is locked."""
        from semantic_version import NpmSpec, Version

        lock = self.lock("")
        for name, spec in self.needs("").items():
            try:
                version = str(self._project.json(f"node_modules/{name}/{MANIFEST}").get("version", ""))
                is_wanted = Version(version) in NpmSpec(spec[:200])
            except (ValueError, AttributeError, InvalidInput):
                continue  # An address, a tag or a path, which no version can be compared with.
            if not is_wanted or (lock and not self._is_locked_at(lock, name, version)):
                return True
        return False

    def _is_locked_at(self, lock: str, name: str, version: str) -> bool:
        if LOCKS[lock] == "npm":
            document = self._npm_lock
            entry = table(document, "packages", f"node_modules/{name}") or table(document, "dependencies", name)
            return bool(entry.get("version", version) == version)
        return (name, version) in self._yarn_lock

    @cached_property
    def _npm_lock(self) -> dict[str, Any]:
        return self._project.json(self.lock("") or "")

    @cached_property
    def _yarn_lock(self) -> set[tuple[str, str]]:
        entry = r'^"?(@?[^@\s]++)@.*\n  version:? "?([^"\n]++)'
        return set(re.findall(entry, self._project.text("yarn.lock") or "", re.MULTILINE))

    def _declared(self, folder: str) -> re.Match[str] | None:
        return re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(self.manifest(folder).get("packageManager", "")))

    def _members_of(self, folder: str) -> set[str]:
        listed = self._project.json(joined(folder, MANIFEST)).get("workspaces")
        patterns = texts(table(listed).get("packages", listed)) + self._pnpm_patterns(folder)
        found: set[str] = set()
        for pattern in sorted(patterns[:100], key=lambda each: each.startswith("!")):
            matching = self._project.folders_matching(folder, pattern.removeprefix("!"))
            found = found - matching if pattern.startswith("!") else found | matching
        return {each for each in found if self._project.file(joined(each, MANIFEST))}

    def _pnpm_patterns(self, folder: str) -> list[str]:
        file = joined(folder, _PNPM_WORKSPACE)
        if not (text := self._project.text(file)):
            return []
        import yaml

        try:
            if len(text) > _MAX_WORKSPACE_FILE:
                raise ValueError("it is over 256 KiB")
            return texts(table(yaml.safe_load(text)).get("packages"))
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise InvalidInput(f"{file} cannot be read: {' '.join(str(error).split())}. Fix it.") from None
