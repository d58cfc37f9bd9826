"""What has to happen to a project before it can run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import shown
from pulumi_fission.core.packaging.languages.reuse import Installer
from pulumi_fission.core.packaging.project import LocalPath, Project, leaves


@dataclass
class Build:
    steps: str | None = None
    """Shell lines for the builder, in which `$adapter` is the adapter's name. None if there is nothing to build."""
    plan: dict[str, Any] = field(default_factory=dict)
    """Read by the adapter's own build program."""
    replaced: dict[str, str] = field(default_factory=dict)
    """Files of the project, as the builder is to see them."""
    warnings: list[str] = field(default_factory=list)
    installer: Installer | None = None
    """For steps that say `build_without <installer>`."""


def require_shipped(project: Project, paths: Iterable[LocalPath]) -> None:
    """Refuse a path dependency that the builder would not find."""
    for needed in paths:
        if needed.is_optional or project.has(needed.path):
            continue
        start = f"{needed.named_in} depends on {shown(needed.path)}"
        if needed.path.startswith("/"):
            raise InvalidInput(f"{start}, a path that the cluster's builder does not have. Write it as a relative one.")
        if not leaves(needed.path):
            raise InvalidInput(f"{start}, which is not among the files. Add it, or check .fissionignore.")
        name = needed.path.rpartition("/")[2]
        raise InvalidInput(
            f"{start}, which is outside the code's folder and was not shipped. Check that path, or put a copy inside, "
            f'as with include={{"{name}": "<its folder>"}}, and depend on ./{name}.'
        )
