"""Decides whether a Node.js project needs the builder, and plans what the builder does."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from pulumi_fission.core.packaging.languages import nodejs_applications as applications
from pulumi_fission.core.packaging.languages.base import Entry, find_file, source_text
from pulumi_fission.core.packaging.languages.build import Build, require_local_paths
from pulumi_fission.core.packaging.languages.nodejs_dependencies import LOCKS, MANIFEST, Packages
from pulumi_fission.core.packaging.languages.nodejs_reuse import plan_reuse
from pulumi_fission.core.packaging.languages.reuse import Installer
from pulumi_fission.core.packaging.project import Project, join_path
from pulumi_fission.core.text import recode_wide_text

_IMAGE_INSTALL_STEPS = "(export npm_config_include=dev && build_without npm)"
# The image's `build` would run npm, but it also signs in to the team's registry. So it gets an empty project.
_ADAPTER_INSTALL_STEPS = """empty="$(mktemp -d)"
mkdir "$empty/in" && echo '{}' > "$empty/in/package.json"
(export SRC_PKG="$empty/in" DEPLOY_PKG="$empty/out" && build_without npm)
rm -rf "$empty"
cp -RP "$SRC_PKG" "$DEPLOY_PKG\""""
_NPM_INSTALL = 'install | "install --prefix $(pwd -P)"'
_REUSING_NPM = Installer("npm", _NPM_INSTALL, 'node "$root/${adapter}_nodejs/install.mjs" npm "$@"')
_SKIPPING_NPM = Installer("npm", _NPM_INSTALL, "true")
_BUILD_STEP = 'node "$DEPLOY_PKG/${adapter}_nodejs/build.mjs"'


def installs_afresh(project: Project, entry: Entry) -> bool:
    """Whether the folder's `node_modules` need not ship, because it is made of links or a build runs anyway."""
    packages = Packages(project, _package_of(project, entry.file))
    has_links = packages.members or packages.manager(packages.root) == "pnpm"
    has_links = has_links or any(not each.is_optional for each in packages.local.values())
    has_source = _is_typescript(entry.file) or _runs_script(project, packages, entry)
    return has_source or bool(has_links and packages.dependencies(packages.start))


def plan_build(project: Project, entry: Entry, has_builder: bool) -> Build:
    packages = Packages(project, _package_of(project, entry.file))
    manifest = packages.manifest(packages.start)
    needs_fetch_server = entry.is_application and applications.needs_fetch_server(project.files, entry.file, manifest)
    build = Build(warnings=list(_unused_file_warnings(project, packages, entry)), overlay=_manifest_overlay(project))
    is_installed = all(project.file(f"node_modules/{name}/{MANIFEST}") for name in packages.dependencies(""))
    needs_builder = _is_typescript(entry.file) or needs_fetch_server or build.overlay
    can_run = is_installed and project.file(entry.file) and not needs_builder
    runs_script = _runs_script(project, packages, entry)
    if not runs_script and packages.has_build_script(packages.start):
        build.warnings.append(f"The build script is not run, because {entry.file} is ready as it is shipped.")
    member_has_dependencies = packages.start and packages.dependencies(packages.start)
    if can_run and not (runs_script or member_has_dependencies or packages.is_stale()):
        build.warnings += _dev_dependency_warnings(project, packages)
    elif can_run and not has_builder:
        build.warnings.append("The code ships as it is, with no install or build, as its Environment has no builder.")
    else:
        require_local_paths(project, packages.paths())
        image_installs = not (project.folder or packages.tool(packages.root)) and project.file(MANIFEST) is not None
        build.steps = f"{_IMAGE_INSTALL_STEPS if image_installs else _ADAPTER_INSTALL_STEPS}\n{_BUILD_STEP}"
        build.installer = _REUSING_NPM if image_installs else _SKIPPING_NPM
        build.plan = _plan(project, packages, image_installs, runs_script)
        build.plan |= {"compiles": _is_typescript(entry.file), "needs_fetch_server": needs_fetch_server}
    return build


def _is_typescript(file: str) -> bool:
    return file.endswith(applications.TYPESCRIPT) and not file.endswith(".d.ts")


def _runs_script(project: Project, packages: Packages, entry: Entry) -> bool:
    """Whether to run the `build` script.

    Code that ships ready to run is not built: its script may be for the developer's machine, such as `sam build`.
    """
    if not (packages.has_build_script("") or packages.has_build_script(packages.start)):
        return False
    tree, is_output = project.files, applications.is_build_output(entry.file)
    if entry.file not in tree or _is_typescript(entry.file) or applications.source_of(tree, entry.file) != entry.file:
        return True
    if is_output:
        return project.has(join_path(packages.start, "src"))
    imported = re.findall(
        r"""(?:require\(|import\(|from |import )['"](\.[^'"\n]{0,200})['"]""", source_text(tree, entry.file)
    )
    paths = {join_path(posixpath.dirname(entry.file), name) for name in imported[:200]}
    has_all = all(path in tree or find_file(tree, [f"{path}.json", *applications.module_files(path)]) for path in paths)
    imports_build_output = project.has("src") and any(map(applications.is_build_output, paths))
    return entry.is_application or not has_all or imports_build_output


def _plan(project: Project, packages: Packages, image_installs: bool, runs_script: bool) -> dict[str, Any]:
    """The settings that the adapter's build.mjs reads."""
    start, root, linked = packages.start, packages.root, packages.linked_outside()
    installs_root = not image_installs and project.file(join_path(root, MANIFEST))
    installs = [(folder, packages.install_command(folder)) for folder in linked + [root] * bool(installs_root)]
    # A workspace's own script is taken to build its members.
    to_build = [""] if start and packages.has_build_script("") else [*packages.local, start]
    to_build = to_build if runs_script else list(packages.local)
    to_build = [folder for folder in to_build if packages.is_built_here(folder) and packages.has_build_script(folder)]
    tools = sorted({each for folder in (*linked, root) if (each := packages.tool(folder))})
    return plan_reuse(project, packages, [tools, installs]) | {
        "tools": tools,
        "installs": installs,
        "commands": [(folder, _run_build(packages, folder, linked)) for folder in to_build],
        "runs": sorted({"", start}),
        "packages": sorted({root, *packages.members.values(), *packages.local}),
    }


def _run_build(packages: Packages, folder: str, linked: list[str]) -> list[str]:
    return [packages.manager(folder if folder in linked else packages.root), "run", "build"]


def _package_of(project: Project, file: str) -> str:
    """The workspace member that has the file, or else the project's own folder."""
    members = Packages(project).members.values()
    return max((folder for folder in members if file.startswith(f"{folder}/")), key=len, default="")


def _manifest_overlay(project: Project) -> dict[str, str]:
    """A readable package.json in place of an empty or UTF-16 one.

    Node.js reads that file whenever it loads code, and only a build can replace it.
    """
    file, text = project.file(MANIFEST), project.text(MANIFEST) or ""
    if file is None or (text.strip() and recode_wide_text(contents := file.read()) == contents):
        return {}
    return {MANIFEST: text if text.strip() else "{}\n"}


def _unused_file_warnings(project: Project, packages: Packages, entry: Entry) -> Iterator[str]:
    if entry.is_application:
        for setting in applications.start_options(packages.manifest(""), entry.file, project.files)[1]:
            yield f"{setting} in the start script is not used, because the script is not run. Give env_vars instead."
    used = packages.lock(packages.root)
    for name in LOCKS:
        if name != used and project.file(join_path(packages.root, name)):
            yield f"{name} is not used, because {used} comes first. Remove one, or set packageManager in {MANIFEST}."
    for name in ("bun.lock", "bun.lockb", "deno.lock"):
        if used is None and project.file(name):
            yield f"{name} is not used, because the builder has only npm, pnpm and Yarn. Lock it with one of them."
    folder = posixpath.dirname(entry.file)
    while folder and folder != packages.start and folder not in packages.local:
        has_dependencies = project.file(f"{folder}/{MANIFEST}") and packages.dependencies(folder)
        if has_dependencies and not project.has(f"{folder}/node_modules"):
            yield (
                f"{folder}/{MANIFEST} is not used, because dependencies are read only from the top folder "
                "and its workspaces. Move it there, or make its folder the source."
            )
        folder = posixpath.dirname(folder)


def _dev_dependency_warnings(project: Project, packages: Packages) -> Iterator[str]:
    names = packages.dependencies("", ("devDependencies",)).keys() - packages.dependencies("").keys()
    if shipped := sorted(name for name in names if project.has(f"node_modules/{name}")):
        yield (
            f"node_modules ships as it is, with development dependencies such as {shipped[0]}. "
            "List node_modules in .fissionignore, and the builder installs only what the code needs."
        )
