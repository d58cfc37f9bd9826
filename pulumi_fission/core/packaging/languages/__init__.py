"""The languages that an App can be written in, and the ways to look one up."""

import re
from collections import Counter

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import quote
from pulumi_fission.core.packaging.languages.base import Language
from pulumi_fission.core.packaging.languages.go import Go
from pulumi_fission.core.packaging.languages.nodejs import NodeJs
from pulumi_fission.core.packaging.languages.perl import Perl
from pulumi_fission.core.packaging.languages.php import Php
from pulumi_fission.core.packaging.languages.python import Python
from pulumi_fission.core.packaging.languages.ruby import Ruby
from pulumi_fission.core.packaging.tree import Tree

LANGUAGES: dict[str, Language] = {each.name: each for each in (Python(), NodeJs(), Go(), Php(), Ruby(), Perl())}

_BY_ALIAS = {alias: each for each in LANGUAGES.values() for alias in (each.name, *each.aliases)}


def language(name: str) -> Language:
    """Look a language up by its name or an alias, in any letter case."""
    try:
        return _BY_ALIAS[name.strip().lower()]
    except KeyError:
        raise InvalidInput(f"Unknown language {quote(name)}. Use one of: {', '.join(LANGUAGES)}.") from None


def language_of_image(image: str) -> Language | None:
    """The language of one of Fission's runtime or builder images, from any registry and with any tag."""
    repository = image.partition("@")[0].rpartition("/")[2].partition(":")[0]
    match = re.fullmatch(r"(?:.*-)?([a-z]+\d?)-(?:env|builder)(?:-.*)?", repository)
    return _BY_ALIAS.get(match[1]) if match else None


def detect_language(tree: Tree) -> Language | None:
    """Guess the language from the main file, then the dependency file, then the number of source files.

    None when there is no clear answer.
    """
    scores = Counter[Language]()
    for each in LANGUAGES.values():
        if sources := each.sources(tree):
            has_deps = each.deps_file is not None and each.deps_file in tree
            at_root = any("/" not in path for path in sources)
            rank = 4 * (each.main_file in tree) + 2 * has_deps + at_root
            scores[each] = rank * (len(tree.paths) + 1) + len(sources)
    best = scores.most_common(2)
    if not best or (len(best) == 2 and best[0][1] == best[1][1]):
        return None
    return best[0][0]
