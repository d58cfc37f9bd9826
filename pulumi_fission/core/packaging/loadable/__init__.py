"""Refuses code that is certain not to load, by reading its files. Nothing here runs the code.

Code that cannot be judged, or is too large to check, passes: a pod still loads it before it gets traffic.
"""

from pulumi_fission.core.packaging.languages.base import Language
from pulumi_fission.core.packaging.loadable.other_languages import HANDLER_CHECKS
from pulumi_fission.core.packaging.loadable.python import require_python_loads
from pulumi_fission.core.packaging.tree import Tree

__all__ = ["require_loadable"]


def require_loadable(language: Language, tree: Tree, entrypoint: str | None) -> None:
    """Raises InvalidInput for a Python syntax error, or a handler or application that is not there. Blocks."""
    project, entry = language.project(tree), language.entry(tree, entrypoint)
    if language.name == "python":
        require_python_loads(language, project, entry)
    elif not entry.is_application and entry.file in project.files and language.name in HANDLER_CHECKS:
        HANDLER_CHECKS[language.name](project.files, entry)
