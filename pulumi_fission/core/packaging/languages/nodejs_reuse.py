"""Works out what a Node.js install reads and writes, so that the builder can reuse it until an input changes."""

import json
import re
from typing import Any

from pulumi_fission.core.packaging.languages.nodejs_dependencies import LOCKS, MANIFEST, RUNTIME_SECTIONS, Packages
from pulumi_fission.core.packaging.languages.reuse import NO_REUSE, files_ending_in, reuse_key
from pulumi_fission.core.packaging.project import Project, as_strings, join_path, table_at

_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml")
_INPUTS = (*LOCKS, *_SETTINGS, ".pnpmfile.cjs", ".pnpmfile.mjs", ".yarn", ".yarnclean", "patches", "node_modules")
_OUTPUTS = (*LOCKS, "node_modules", ".yarn/install-state.gz")
# Prisma's own package generates a client from the project's schema while it is installed.
_INPUT_SUFFIXES = (".patch", ".diff", ".tgz", ".prisma", "/prisma.config.ts")
_PATH = re.compile(r"""(?:\b(?:file|link|portal|exec):|(?<![\w./])(?=\.{1,2}/))([^\s"'#,]++)""")
_KEYS_UNUSED_BY_INSTALL = frozenset(
    {"description", "keywords", "author", "contributors", "license", "homepage", "repository", "bugs", "private"}
    | {"scripts", "main", "module", "types", "exports", "imports", "type", "files"}
)
_KEYS_WITH_PATHS = ("overrides", "resolutions", "pnpm", "peerDependencies")
_HOOKS = ("preinstall", "postinstall", "prepublish", "prepare")
# Running one of these by name would run others with it.
_OTHER_HOOKS = ("install", "preprepare", "postprepare", "dependencies", "pnpm:devPreinstall")


def plan_reuse(project: Project, packages: Packages, commands: object) -> dict[str, Any]:
    """The settings of install.mjs: the reuse key, the paths to keep, and the scripts to run on every build."""
    own = sorted({"", packages.root, packages.start, *packages.members.values()})
    folders = [folder for folder in dict.fromkeys([*own, *packages.local]) if project.file(join_path(folder, MANIFEST))]
    own = [folder for folder in own if folder in folders]
    outside = [folder for folder in folders if folder not in own]
    # A package manager links a member's programs only if they are there, and makes them executable.
    declared = [(each, path) for each in folders if each != packages.root for path in _bin_files(packages, each)]
    programs = [path for _, path in declared if project.file(path)]
    # A script that makes a program has to run before the links are made, and so in the install.
    in_the_install = {*outside, *(folder for folder, path in declared if path not in programs)}
    if any(_has_hooks(project, packages, each, _OTHER_HOOKS + _HOOKS * (each in in_the_install)) for each in folders):
        return {"key": NO_REUSE, "installed": [], "hooks": []}

    read = [*programs, *files_ending_in(project, *_INPUT_SUFFIXES)]
    read += [each for each in packages.local if each not in own]
    for folder in folders:
        manifest = packages.manifest(folder)
        settings = [project.text(join_path(folder, name)) or "" for name in _SETTINGS]
        read += [join_path(folder, name) for name in _INPUTS]
        named = "\n".join([*settings, json.dumps([manifest.get(key) for key in _KEYS_WITH_PATHS])])
        read += [path for found in set(_PATH.findall(named)) if (path := join_path(folder, found)) not in own]
        # Members are links to their folders, unless they are injected as copies, or named as files.
        specs = packages.dependencies(folder, ("devDependencies", *RUNTIME_SECTIONS)).values()
        read += [join_path(folder, spec.removeprefix("file:")) for spec in specs if spec.startswith(("file:", "."))]
        if re.search(r"inject(ed|.?workspace)", f"{named} {manifest.get('dependenciesMeta')}", re.IGNORECASE):
            read += packages.local

    manager = packages.manager(packages.root)
    hooks = [(folder, manager, name) for folder in own for name in _HOOKS if _scripts(packages, folder).get(name)]
    manifests = {folder: _install_manifest(packages, folder) for folder in folders}
    written = [*programs, *(join_path(folder, name) for folder in folders for name in _OUTPUTS)]
    key = reuse_key(project, read, manifests, hooks, commands)
    return {"key": key, "installed": [project.in_archive(path) for path in written], "hooks": hooks if key else []}


def _bin_files(packages: Packages, folder: str) -> list[str]:
    declared = packages.manifest(folder).get("bin")
    return [join_path(folder, path) for path in as_strings(list(table_at(declared).values()) or declared)]


def _scripts(packages: Packages, folder: str) -> dict[str, Any]:
    return table_at(packages.manifest(folder), "scripts")


def _has_hooks(project: Project, packages: Packages, folder: str, names: tuple[str, ...]) -> bool:
    """Whether the package has one of these install scripts. A binding.gyp implies an `install` script."""
    return any(map(_scripts(packages, folder).get, names)) or project.file(join_path(folder, "binding.gyp")) is not None


def _install_manifest(packages: Packages, folder: str) -> str:
    """The parts of the manifest that affect the install, as text, because order matters in some of its tables."""
    ignored = _KEYS_UNUSED_BY_INSTALL
    if not packages.members and packages.manager(folder) != "yarn":  # Yarn's lock names the project.
        ignored |= {"name", "version"}
    manifest = {key: value for key, value in packages.manifest(folder).items() if key not in ignored}
    return json.dumps([manifest, _scripts(packages, folder).get("preinstall")])
