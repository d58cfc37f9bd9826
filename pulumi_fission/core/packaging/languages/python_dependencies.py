"""Finds the file that lists a Python project's dependencies, and plans how the builder installs them."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pulumi_fission.core.errors import InvalidInput, TooLarge
from pulumi_fission.core.packaging.project import (
    LocalPath,
    Project,
    as_strings,
    as_tables,
    is_outside,
    join_path,
    table_at,
)

REQUIREMENTS, PYPROJECT = "requirements.txt", "pyproject.toml"
_LOCKS = ("uv.lock", "poetry.lock", "pylock.toml", "Pipfile.lock")
_UNSUPPORTED_FILES = {
    "Pipfile": "Run `pipenv lock`",
    "pdm.lock": "Run `pdm export --format pylock --output pylock.toml`",
    "setup.py": f"List the dependencies in {PYPROJECT} or {REQUIREMENTS}",
    "environment.yml": f"List the dependencies in {PYPROJECT} or {REQUIREMENTS}",
}
_EDITABLE = re.compile(r"^[ \t]*+(?:-e|--editable)[ \t=]*+", re.MULTILINE)
_NESTED = re.compile(r"(?:-r|--requirement|-c|--constraint)[ \t=]*+(\S++)")
_LOCAL = re.compile(
    r"""(?:(?:-f|--find-links)[ \t=]*+|[\w.\[\],-]++[ \t]*+@[ \t]*+)?["']?(file:|(?=[./]))([^\s\[;#"']++)"""
)
_POETRY_EXPORT = ["poetry", "export", "--only", "main", "--no-interaction"]
_MAX_FILES = 200
_MAX_REQUIREMENTS_SIZE = 2 * 2**20


@dataclass
class Dependencies:
    """A Python project's dependency file, the plan to install it, and the local paths that the install reads."""

    file: str | None = None
    plan: dict[str, Any] = field(default_factory=dict)
    """The settings of the adapter's build.py. Empty if the image's own `build` can do the install."""
    paths: list[LocalPath] = field(default_factory=list)
    overlay: dict[str, str] = field(default_factory=dict)


def dependencies_of(project: Project) -> Dependencies:
    """Read the first file that lists any: requirements.txt, a lock file, a workspace's lock file, pyproject.toml."""
    if any(_lines(project.text(REQUIREMENTS) or "")):
        return _requirements(project)
    for name, read in zip(_LOCKS, (_uv, _poetry, _pylock, _pipenv), strict=True):
        if project.file(name):
            return read(project)
    for up, down in project.parents() if project.file(PYPROJECT) else ():
        if project.file(f"{up}/uv.lock") and down in map(_local_source, _packages(project, f"{up}/uv.lock")):
            return _uv(project, up, down)
    return _pyproject(project)


def unused_file_warnings(project: Project, used: str | None, entry_file: str) -> Iterator[str]:
    """A warning for each dependency file that has no effect."""
    others = [name for name in _LOCKS if project.file(name) and name != used]
    read = {each.path for each in _requirements(project).paths} if used == REQUIREMENTS else set()
    if used == REQUIREMENTS and not others and "" not in read and _lists_dependencies(project):
        others = [PYPROJECT]
    for name in others:
        yield f"{name} is not used, because {used} comes first. Remove one of them, or list it in .fissionignore."
    for name, remedy in _UNSUPPORTED_FILES.items():
        if project.file(name) and (used is None or (used, name) == (PYPROJECT, "pdm.lock")):
            yield f"{name} is not used, because Fission's builder cannot install from it. {remedy}."
    beside = {posixpath.dirname(entry_file), "src"} - {""}
    misplaced = [f"{folder}/{name}" for folder in sorted(beside) for name in (REQUIREMENTS, PYPROJECT, *_LOCKS)]
    if used is None:
        for pattern in (r"(?i)requirements[^/]*(/[^/]+)?\.(txt|in)", r"pylock\.[^/]+\.toml"):
            misplaced += [path for path in project.files.paths if re.fullmatch(pattern, path)]
    for path in misplaced:
        if path != REQUIREMENTS and project.file(path) and not {path, posixpath.dirname(path)} & read:
            yield (
                f"{path} is not used, because dependencies are read only from the top folder's {REQUIREMENTS}, "
                f"{PYPROJECT} or lock file. Move it there, or name it in {REQUIREMENTS} with -r."
            )


def name_and_version(project: Project) -> dict[str, str]:
    metadata = table_at(project.toml(PYPROJECT), "project") or table_at(project.toml(PYPROJECT), "tool", "poetry")
    given = {key: metadata[key] for key in ("name", "version") if isinstance(metadata.get(key), str)}
    return {key: value for key, value in given.items() if re.fullmatch(r"[\w.+!-]+", value)}


def _lists_dependencies(project: Project) -> bool:
    """Whether pyproject.toml lists dependencies. An invalid one is no error here, as only linters may read it."""
    try:
        return _pyproject(project).file is not None
    except InvalidInput:
        return False


def _lines(text: str) -> Iterator[str]:
    for line in text.replace("\\\n", " ").splitlines():
        if line := re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip():
            yield line


def _requirements(project: Project) -> Dependencies:
    found, files = Dependencies(REQUIREMENTS), [REQUIREMENTS]
    size_left = _MAX_REQUIREMENTS_SIZE
    for file in files:
        text = project.text(file) or ""
        if (size_left := size_left - len(text)) < 0:
            raise TooLarge(f"{REQUIREMENTS} and the files that it names come to over 2 MiB. Shorten them.")
        # An editable install would point at the builder's disk.
        found.overlay[file] = _EDITABLE.sub(lambda match: "" if _is_explicit(match) else "./", text)
        for line in _lines(found.overlay[file]):
            if (nested := _NESTED.match(line)) and not re.search(r"://|\$\{", nested[1]):
                path = join_path(posixpath.dirname(file), nested[1].strip("\"'"))
                found.paths.append(LocalPath(path, file))
                files += [path] * (path not in files and len(files) < _MAX_FILES and project.file(path) is not None)
            elif (local := _LOCAL.match(line)) and "${" not in line:
                # An absolute path may be one of the builder's image, and pip reports one that is missing inside.
                path = join_path(re.sub("^//(?=/)", "", local[2]))
                found.paths.append(LocalPath(path, file, is_optional=not path.startswith("..") or line.startswith("-")))
    has_folder = any(project.has(each.path) and not project.file(each.path) for each in found.paths)
    # The image's `build` installs into the top folder, and skips a package whose name a folder there has.
    if has_folder or any(is_outside(each.path) and not each.path.startswith("/") for each in found.paths):
        found.plan = {"pip": ["--requirement", REQUIREMENTS]}
    return found


def _is_explicit(editable: re.Match[str]) -> bool:
    """Whether the argument of `-e` is still a path or URL without it. A bare `lib` would be a package of the index."""
    argument = editable.string[editable.end() : editable.end() + 300]
    return re.match(r"""["']?([./$]|[\w+]+:|[\w.-]+ *@)""", argument) is not None


def _packages(project: Project, lock: str) -> list[dict[str, Any]]:
    return as_tables(project.toml(lock).get("package"))


def _local_source(package: dict[str, Any]) -> str | None:
    source = table_at(package, "source")
    paths = [path for kind in ("editable", "virtual", "directory", "path") for path in as_strings(source.get(kind))]
    return join_path(paths[0]) if paths else None


def _uv(project: Project, up: str = "", down: str = "") -> Dependencies:
    lock, packages = join_path(up, "uv.lock"), _packages(project, join_path(up, "uv.lock"))
    own = [package for package in packages if _local_source(package) == down]
    # A workspace may have no root project.
    reached = list(own) or [package for package in packages if _local_source(package)]
    by_name: dict[str, list[dict[str, Any]]] = {}
    for package in packages:
        by_name.setdefault(str(package.get("name")), []).append(package)
    _require_locked(project, lock, by_name)
    paths = [LocalPath(lock, PYPROJECT), LocalPath(join_path(up, PYPROJECT), lock)]
    for package in reached:
        is_own = any(package is each for each in own)
        if not is_own and (source := _local_source(package)) is not None:
            paths.append(LocalPath(join_path(up, source), lock))
        extras = [] if is_own else table_at(package, "optional-dependencies").values()
        for needed in (each for listed in (package.get("dependencies"), *extras) for each in as_tables(listed)):
            reached += by_name.pop(str(needed.get("name")), [])
    selection = ["--package", str(own[0].get("name")), "--no-emit-project"] if own else ["--all-packages"]
    return Dependencies(lock, {"folder": up, "export": _uv_export(project, up, "--frozen", *selection)}, paths)


def _uv_export(project: Project, folder: str, *options: str) -> list[str]:
    settings = table_at(project.toml(join_path(folder, PYPROJECT)), "tool", "uv")
    # Only where the project names an index of its own: the default one would take the place of the builder's mirror.
    indexes = ["--emit-index-url"] * bool(settings.keys() & {"index", "index-url", "extra-index-url"})
    return ["uv", "export", "--quiet", "--no-default-groups", "--no-editable", "--emit-find-links", *indexes, *options]


def _require_locked(project: Project, lock: str, by_name: dict[str, list[dict[str, Any]]]) -> None:
    """Refuse an out-of-date uv.lock. uv installs the lock as it is, and would leave out a newer dependency."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    manifests = (project.toml(PYPROJECT), project.toml(join_path(lock, "..", PYPROJECT)))
    is_overridden = any("override-dependencies" in table_at(each, "tool", "uv") for each in manifests)
    for line in as_strings(table_at(manifests[0], "project").get("dependencies")):
        try:
            wanted = Requirement(line)
            locked = [str(each.get("version", "")) for each in by_name.get(canonicalize_name(wanted.name), [])]
            is_met = any(not each or wanted.specifier.contains(each, prereleases=True) for each in locked)
        except ValueError:
            continue  # uv says what is wrong with it.
        if not (is_met or is_overridden or (wanted.marker and not locked)):
            raise InvalidInput(
                f"{lock} is out of date: {PYPROJECT} asks for {wanted.name}{wanted.specifier}. Run uv lock."
            )


def _poetry(project: Project) -> Dependencies:
    paths = [LocalPath(PYPROJECT, "poetry.lock")]
    for package in _packages(project, "poetry.lock"):
        source = table_at(package, "source")
        if source.get("type") in ("directory", "file") and "main" in as_strings(package.get("groups", "main")):
            paths.append(LocalPath(join_path(str(source.get("url"))), "poetry.lock", "groups" not in package))
    return Dependencies("poetry.lock", {"export": _POETRY_EXPORT}, paths)


def _pylock(project: Project) -> Dependencies:
    paths = [
        LocalPath(join_path(path), "pylock.toml")
        for package in as_tables(project.toml("pylock.toml").get("packages"))
        for kind in ("directory", "archive", "sdist", "wheels")
        for source in as_tables(package.get(kind))
        for path in as_strings(source.get("path"))
    ]
    return Dependencies("pylock.toml", {"pylock": "pylock.toml"}, paths)


def _pipenv(project: Project) -> Dependencies:
    paths = [
        LocalPath(join_path(path), "Pipfile.lock")
        for package in as_tables(list(table_at(project.json("Pipfile.lock"), "default").values()))
        for path in as_strings(package.get("path") or package.get("file"))
        if "://" not in path
    ]
    return Dependencies("Pipfile.lock", {"export": ["pipenv", "requirements", "--hash"]}, paths)


def _pyproject(project: Project) -> Dependencies:
    manifest = project.toml(PYPROJECT)
    listed = as_strings(table_at(manifest, "project").get("dependencies"))
    is_dynamic = "dependencies" in as_strings(table_at(manifest, "project").get("dynamic"))
    if not (listed or is_dynamic or table_at(manifest, "tool", "poetry", "dependencies").keys() - {"python"}):
        return Dependencies()
    if table_at(manifest, "tool", "uv").keys() & {"sources", "index"}:
        plan: dict[str, Any] = {"export": _uv_export(project, "", "--no-emit-project")}
    elif table_at(manifest, "tool", "poetry", "dependencies"):
        plan = {"lock": ["poetry", "lock", "--no-interaction"], "export": _POETRY_EXPORT}
    else:  # Only the project's build backend knows those that are not listed.
        plan = {"pip": ["--", *listed] if listed else ["."]}
    return Dependencies(PYPROJECT, plan, _declared_paths(project))


def _declared_paths(project: Project) -> list[LocalPath]:
    paths, folders = [], [""]
    for folder in folders:
        file = join_path(folder, PYPROJECT)
        tools = table_at(project.toml(file), "tool")
        for name, sources in (table_at(tools, "uv", "sources") | table_at(tools, "poetry", "dependencies")).items():
            for source in as_tables(sources):
                if source.get("workspace") and not table_at(project.toml(PYPROJECT), "tool", "uv", "workspace"):
                    raise InvalidInput(f"{file} takes {name} from a workspace that has no uv.lock for it. Run uv lock.")
                for path in (join_path(folder, each) for each in as_strings(source.get("path"))):
                    paths.append(LocalPath(path, file))
                    folders += [path] * (path not in folders and len(folders) < _MAX_FILES)
    return paths
