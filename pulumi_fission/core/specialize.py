"""Works out which routes let a caller reach a pod's specialize paths, and so make the pod load other code.

Fission loads a function by calling `/specialize` or `/v2/specialize`, on the port that also serves the function. The
router trims a route's prefix, so `<prefix>/v2/specialize` arrives as that call. The Node.js, Go and Perl servers refuse
a second such call. The Python, Ruby and PHP servers accept it.
"""

import re
from collections.abc import Collection

IMAGES = "Python, Ruby or PHP"

FIRST_SAFE_ADAPTER = 2
"""The first adapter version in which the Python and Ruby adapters block the specialize paths."""

OPTIONAL_SLASH = "{fissionslash:/?}"
"""Ends the exact path that replaces a PHP App's prefix. It is stored in clusters, and adapter.php knows the name.

PHP's server runs none of the function's code before the first call, so no adapter can block the paths in time. It
serves nothing beneath a route either, so this path matches every request that the prefix would.
"""

_MAY_MATCH_A_SLASH = re.compile(r":.*(\.|\[\^|\\[SWD]).*\}")


def server_respecializes(language: str | None, methods: Collection[str]) -> bool:
    """Whether the language's server accepts a second specialize call by one of the methods. Ruby's accepts any."""
    return language == "ruby" or (language in ("python", "php") and "POST" in methods)


def is_reachable(path: str, *, is_prefix: bool, keeps_prefix: bool = False) -> bool:
    """Whether some request for the route arrives at the pod as a specialize path."""
    first, *rest = path.strip("/").split("/")
    if is_prefix:
        segment = (rest[0] if first.lower() == "v2" and rest else first).lower()
        return not keeps_prefix or "{" in segment or segment in ("", "v2", "specialize")
    # From an exact route the router trims only `/fission-function/<name>`, which variables can match.
    return "{" in first and ("}" in rest[-1] if rest else bool(_MAY_MATCH_A_SLASH.search(first)))


def warning(title: str, route: str, remedy: str, images: str) -> str:
    return (
        f"{title}: through {route}, any caller can reach /v2/specialize, and so make a pod of Fission's {images} "
        f"image load other code. {remedy}"
    )
