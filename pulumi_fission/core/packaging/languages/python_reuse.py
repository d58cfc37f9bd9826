"""Which files the install of a Python project reads, so that it is reused until one of them changes."""

import posixpath
import re
from collections.abc import Iterator

from pulumi_fission.core.packaging.languages.adapter import adapter_source
from pulumi_fission.core.packaging.languages.python_dependencies import PYPROJECT, REQUIREMENTS, Dependencies
from pulumi_fission.core.packaging.languages.reuse import NO_REUSE, Installer, files_named, key_of
from pulumi_fission.core.packaging.project import Project, joined, table, tables, texts

_MANIFESTS = (
    *(PYPROJECT, ".python-version", "uv.lock", "uv.toml", "poetry.lock", "poetry.toml"),
    *("pylock.toml", "Pipfile", "Pipfile.lock"),
)
_FIND_LINKS = re.compile(r"""(?<!\S)(?:-f|--find-links)[ \t="']*+([^\s"']++)""")
_BEFORE_PATH = re.compile(r"^(?:file:/*+)?(?:\$\{\w++\}/?)?")
_ARCHIVES = (".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz")


def installer_beside_the_code(project: Project, needs: Dependencies) -> Installer:
    """For a requirements.txt that the image's `build` installs into the source folder."""
    instead = adapter_source("python/beside_the_code.sh").decode().replace("@KEY@", keys(project, needs)["all"])
    return Installer("pip3", '"install -r $SRC_PKG/requirements.txt -t $SRC_PKG"', instead)


def keys(project: Project, needs: Dependencies) -> dict[str, str]:
    """`lock` covers what exporting the list of dependencies reads, and `all` adds the path dependencies."""
    paths = [each.path for each in needs.paths]
    manifests = files_named(project, *(f"/{name}" for name in _MANIFESTS))
    if needs.file == REQUIREMENTS:
        for file, text in needs.replaced.items():
            named = _possible_paths(text)
            paths += [file, *named, *(joined(posixpath.dirname(file), path) for path in named)]
    elif needs.file == PYPROJECT:
        about = table(project.toml(PYPROJECT), "project")
        # With no lock, nothing but uv knows which members of a workspace it installs.
        is_workspace = table(project.toml(PYPROJECT), "tool", "uv", "workspace") and "export" in needs.plan
        if is_workspace or "dependencies" in texts(about.get("dynamic")):
            return {"lock": NO_REUSE, "all": NO_REUSE}
        paths += _possible_paths("\n".join(texts(about.get("dependencies"))))
        paths += [*manifests, *_local_indexes(project, "")] if "export" in needs.plan else []
    else:
        is_uv = (needs.file or "").endswith("uv.lock")
        paths += [*manifests, *(_local_indexes(project, needs.plan["folder"]) if is_uv else ())]
        return {"lock": key_of(project, manifests, needs.plan), "all": key_of(project, paths, needs.plan)}
    key = key_of(project, paths, needs.plan)
    return {"lock": key, "all": key}


def _possible_paths(requirements: str) -> set[str]:
    """Every word that pip may take for a path. One too many costs only an install."""
    requirements = re.sub(r"(?<!\S)#.*", "", requirements)
    words = re.findall(r"""[^\s"'=@\[;#]++""", requirements) + re.findall(r"""["']([^"'\n]++)["']""", requirements)
    words = [word for word in words if "/" in word or word.startswith((".", "file:")) or word.endswith(_ARCHIVES)]
    return {joined(_BEFORE_PATH.sub("", word)) for word in {*words, *_FIND_LINKS.findall(requirements)}}


def _local_indexes(project: Project, folder: str) -> Iterator[str]:
    """uv may take a folder of wheels for an index."""
    settings = table(project.toml(joined(folder, PYPROJECT)), "tool", "uv")
    packages = tables(project.toml(joined(folder, "uv.lock")).get("package"))
    places = texts(settings.get("find-links")) + texts([each.get("url") for each in tables(settings.get("index"))])
    places += texts([table(package, "source").get("registry") for package in packages])
    return (joined(folder, _BEFORE_PATH.sub("", place)) for place in set(places))
