"""Tells an adapter the names of a route's variables. The router sends them in headers, which lose their letter case."""

import re
from typing import Any

_VARIABLE = re.compile(r"\{([^{}:]*)(?::((?:[^{}]|\{[^{}]*\})*))?\}")


def route_settings(route: str) -> dict[str, Any]:
    """The adapter's settings for restoring the variables' names.

    Empty if the headers already give them, so that most changes of route need no new archive.
    """
    texts, names, patterns = (_VARIABLE.split(route)[start::3] for start in range(3))
    if all(name == name.lower() and "_" not in name for name in names):
        return {}
    groups = [f"(?P<v{index}>{pattern or '[^/]+'})" for index, pattern in enumerate(patterns)]
    expression = "".join(re.escape(text) + group for text, group in zip(texts, [*groups, ""], strict=True))
    # The router's patterns are Go's. If one has syntax that Python lacks, send `(?!)`, which matches nothing.
    is_portable = not any(re.search(r"\\[pPzQ]|\[:|\(\?[^:]", pattern or "") for pattern in patterns)
    return {"variables": [name.strip() for name in names], "route": expression if is_portable else "(?!)"}
