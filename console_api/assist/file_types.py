"""Chooses a file's parser by its name."""

import re

from pulumi_fission.core.packaging import LANGUAGES
from pulumi_fission.core.packaging.languages.nodejs_applications import TYPESCRIPT

# The first match wins. TypeScript has no parser here, and some tools' JSON files may hold comments.
_TYPES: dict[str, str | None] = {
    r"(ts|js)config(\..*)?\.json|\.?(eslintrc|babelrc|swcrc|deno|devcontainer|settings|launch|tasks)\.json": None,
    "|".join(f".*{re.escape(suffix)}" for suffix in TYPESCRIPT): None,
    r"package\.json|composer\.json": "manifest",
    r".*\.json|composer\.lock|pipfile\.lock": "json",
    r".*\.toml|(uv|poetry)\.lock|pipfile": "toml",
    r".*\.ya?ml": "yaml",
    r"(.*[-_.])?(requirements|constraints)([-_.].*)?\.txt": "requirements",
    r"gemfile|rakefile|.*\.(ru|gemspec|rake)": "ruby",
    **{"|".join(f".*{re.escape(end)}" for end in each.suffixes): name for name, each in LANGUAGES.items()},
}


def file_type(path: str) -> str | None:
    """The key of the file's parsers in `PARSERS`, or None if it has none."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    return next((kind for pattern, kind in _TYPES.items() if re.fullmatch(pattern, name, re.DOTALL)), None)
