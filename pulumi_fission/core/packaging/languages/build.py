"""The plan for building a project on Fission's builder."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import quote
from pulumi_fission.core.packaging.languages.reuse import Installer
from pulumi_fission.core.packaging.project import LocalPath, Project, is_outside


@dataclass
class Build:
    """What the builder must do for one project. With no `steps`, the code ships as it is."""

    steps: str | None = None
    """Shell lines for the builder, in which `$adapter` is the adapter's name. None if there is nothing to build."""
    plan: dict[str, Any] = field(default_factory=dict)
    """Read by the adapter's own build program."""
    overlay: dict[str, str] = field(default_factory=dict)
    """Texts that replace files of the project on the builder, by path."""
    warnings: list[str] = field(default_factory=list)
    installer: Installer | None = None
    """Replaces the image's install command, for steps that call `build_without <program>`."""


def require_local_paths(project: Project, paths: Iterable[LocalPath]) -> None:
    """Refuse a path dependency that the builder would not find."""
    for dependency in paths:
        if dependency.is_optional or project.has(dependency.path):
            continue
        start = f"{dependency.named_in} depends on {quote(dependency.path)}"
        if dependency.path.startswith("/"):
            raise InvalidInput(f"{start}, a path that the cluster's builder does not have. Write it as a relative one.")
        if not is_outside(dependency.path):
            raise InvalidInput(f"{start}, which is not among the files. Add it, or check .fissionignore.")
        name = dependency.path.rpartition("/")[2]
        raise InvalidInput(
            f"{start}, which is outside the code's folder and was not shipped. Check that path, or put a copy inside, "
            f'as with include={{"{name}": "<its folder>"}}, and depend on ./{name}.'
        )
