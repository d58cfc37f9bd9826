"""Works out which files a Python install reads, so that the builder can reuse it until one of them changes."""

import posixpath
import re
from collections.abc import Iterator

from pulumi_fission.core.packaging.languages.adapter import adapter_source
from pulumi_fission.core.packaging.languages.python_dependencies import PYPROJECT, REQUIREMENTS, Dependencies
from pulumi_fission.core.packaging.languages.reuse import NO_REUSE, Installer, files_ending_in, reuse_key
from pulumi_fission.core.packaging.project import Project, as_strings, as_tables, join_path, table_at

_MANIFESTS = (
    *(PYPROJECT, ".python-version", "uv.lock", "uv.toml", "poetry.lock", "poetry.toml"),
    *("pylock.toml", "Pipfile", "Pipfile.lock"),
)
_FIND_LINKS = re.compile(r"""(?<!\S)(?:-f|--find-links)[ \t="']*+([^\s"']++)""")
_BEFORE_PATH = re.compile(r"^(?:file:/*+)?(?:\$\{\w++\}/?)?")
_ARCHIVES = (".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz")


def requirements_installer(project: Project, deps: Dependencies) -> Installer:
    """The reusable install of a requirements.txt that the image's `build` would install into the source folder."""
    key = reuse_keys(project, deps)["all"]
    replacement = adapter_source("python/beside_the_code.sh").decode().replace("@KEY@", key)
    return Installer("pip3", '"install -r $SRC_PKG/requirements.txt -t $SRC_PKG"', replacement)


def reuse_keys(project: Project, deps: Dependencies) -> dict[str, str]:
    """Two reuse keys: `lock` covers the export of the dependency list, and `all` also covers path dependencies."""
    paths = [each.path for each in deps.paths]
    manifests = files_ending_in(project, *(f"/{name}" for name in _MANIFESTS))
    if deps.file == REQUIREMENTS:
        for file, text in deps.overlay.items():
            named = _possible_paths(text)
            paths += [file, *named, *(join_path(posixpath.dirname(file), path) for path in named)]
    elif deps.file == PYPROJECT:
        metadata = table_at(project.toml(PYPROJECT), "project")
        # With no lock, nothing but uv knows which members of a workspace it installs.
        is_workspace = table_at(project.toml(PYPROJECT), "tool", "uv", "workspace") and "export" in deps.plan
        if is_workspace or "dependencies" in as_strings(metadata.get("dynamic")):
            return {"lock": NO_REUSE, "all": NO_REUSE}
        paths += _possible_paths("\n".join(as_strings(metadata.get("dependencies"))))
        paths += [*manifests, *_local_indexes(project, "")] if "export" in deps.plan else []
    else:
        is_uv = (deps.file or "").endswith("uv.lock")
        paths += [*manifests, *(_local_indexes(project, deps.plan["folder"]) if is_uv else ())]
        return {"lock": reuse_key(project, manifests, deps.plan), "all": reuse_key(project, paths, deps.plan)}
    key = reuse_key(project, paths, deps.plan)
    return {"lock": key, "all": key}


def _possible_paths(requirements: str) -> set[str]:
    """Every word that pip may take for a path. A false match costs only an extra install."""
    requirements = re.sub(r"(?<!\S)#.*", "", requirements)
    words = re.findall(r"""[^\s"'=@\[;#]++""", requirements) + re.findall(r"""["']([^"'\n]++)["']""", requirements)
    words = [word for word in words if "/" in word or word.startswith((".", "file:")) or word.endswith(_ARCHIVES)]
    return {join_path(_BEFORE_PATH.sub("", word)) for word in {*words, *_FIND_LINKS.findall(requirements)}}


def _local_indexes(project: Project, folder: str) -> Iterator[str]:
    """The indexes in uv's settings and lock file, as paths: an index may be a local folder of wheels."""
    settings = table_at(project.toml(join_path(folder, PYPROJECT)), "tool", "uv")
    packages = as_tables(project.toml(join_path(folder, "uv.lock")).get("package"))
    urls = [each.get("url") for each in as_tables(settings.get("index"))]
    urls += [table_at(package, "source").get("registry") for package in packages]
    places = as_strings(settings.get("find-links")) + as_strings(urls)
    return (join_path(folder, _BEFORE_PATH.sub("", place)) for place in set(places))
