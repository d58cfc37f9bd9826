"""What the install of a Node.js project reads and writes, so that it is reused until a file that it reads changes."""

import json
import re
from typing import Any

from pulumi_fission.core.packaging.languages.nodejs_dependencies import AT_RUN_TIME, LOCKS, MANIFEST, Packages
from pulumi_fission.core.packaging.languages.reuse import NO_REUSE, files_named, key_of
from pulumi_fission.core.packaging.project import Project, joined, table, texts

_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml")
_READ = (*LOCKS, *_SETTINGS, ".pnpmfile.cjs", ".pnpmfile.mjs", ".yarn", ".yarnclean", "patches", "node_modules")
_WRITTEN = (*LOCKS, "node_modules", ".yarn/install-state.gz")
# Prisma's own package generates a client from the project's schema while it is installed.
_READ_ANYWHERE = (".patch", ".diff", ".tgz", ".prisma", "/prisma.config.ts")
_PATH = re.compile(r"""(?:\b(?:file|link|portal|exec):|(?<![\w./])(?=\.{1,2}/))([^\s"'#,]++)""")
_DESCRIPTIVE = frozenset(
    {"description", "keywords", "author", "contributors", "license", "homepage", "repository", "bugs", "private"}
    | {"scripts", "main", "module", "types", "exports", "imports", "type", "files"}
)
_NAMING_PATHS = ("overrides", "resolutions", "pnpm", "peerDependencies")
_HOOKS = ("preinstall", "postinstall", "prepublish", "prepare")
# Running one of these by name would run others with it.
_OTHER_HOOKS = ("install", "preprepare", "postprepare", "dependencies", "pnpm:devPreinstall")


def plan_reuse(project: Project, packages: Packages, commands: object) -> dict[str, Any]:
    """For the adapter's install.mjs: the key, the paths to keep, and the install scripts to run on every build."""
    own = sorted({"", packages.root, packages.start, *packages.members.values()})
    folders = [folder for folder in dict.fromkeys([*own, *packages.local]) if project.file(joined(folder, MANIFEST))]
    own = [folder for folder in own if folder in folders]
    outside = [folder for folder in folders if folder not in own]
    # A package manager links a member's programs only if they are there, and makes them executable.
    declared = [(folder, path) for folder in folders if folder != packages.root for path in _programs(packages, folder)]
    programs = [path for _, path in declared if project.file(path)]
    # A script that makes a program has to run before the links are made, and so in the install.
    in_the_install = {*outside, *(folder for folder, path in declared if path not in programs)}
    if any(_has_hooks(project, packages, each, _OTHER_HOOKS + _HOOKS * (each in in_the_install)) for each in folders):
        return {"key": NO_REUSE, "installed": [], "hooks": []}

    read = [*programs, *files_named(project, *_READ_ANYWHERE), *(each for each in packages.local if each not in own)]
    for folder in folders:
        manifest = packages.manifest(folder)
        settings = [project.text(joined(folder, name)) or "" for name in _SETTINGS]
        read += [joined(folder, name) for name in _READ]
        named = "\n".join([*settings, json.dumps([manifest.get(key) for key in _NAMING_PATHS])])
        read += [path for found in set(_PATH.findall(named)) if (path := joined(folder, found)) not in own]
        # Members are links to their folders, unless they are injected as copies, or named as files.
        specs = packages.needs(folder, ("devDependencies", *AT_RUN_TIME)).values()
        read += [joined(folder, spec.removeprefix("file:")) for spec in specs if spec.startswith(("file:", "."))]
        if re.search(r"inject(ed|.?workspace)", f"{named} {manifest.get('dependenciesMeta')}", re.IGNORECASE):
            read += packages.local

    manager = packages.manager(packages.root)
    hooks = [(folder, manager, name) for folder in own for name in _HOOKS if _scripts(packages, folder).get(name)]
    manifests = {folder: _as_installed(packages, folder) for folder in folders}
    written = [*programs, *(joined(folder, name) for folder in folders for name in _WRITTEN)]
    key = key_of(project, read, manifests, hooks, commands)
    return {"key": key, "installed": [project.in_archive(path) for path in written], "hooks": hooks if key else []}


def _programs(packages: Packages, folder: str) -> list[str]:
    manifest = packages.manifest(folder)
    return [joined(folder, path) for path in texts(list(table(manifest, "bin").values()) or manifest.get("bin"))]


def _scripts(packages: Packages, folder: str) -> dict[str, Any]:
    return table(packages.manifest(folder), "scripts")


def _has_hooks(project: Project, packages: Packages, folder: str, names: tuple[str, ...]) -> bool:
    """A binding.gyp stands for an `install` script."""
    return any(map(_scripts(packages, folder).get, names)) or project.file(joined(folder, "binding.gyp")) is not None


def _as_installed(packages: Packages, folder: str) -> str:
    """The manifest, without what has no bearing on the install. Order matters in some of its tables."""
    ignored = _DESCRIPTIVE
    if not packages.members and packages.manager(folder) != "yarn":  # Yarn's lock names the project.
        ignored |= {"name", "version"}
    manifest = {key: value for key, value in packages.manifest(folder).items() if key not in ignored}
    return json.dumps([manifest, _scripts(packages, folder).get("preinstall")])
