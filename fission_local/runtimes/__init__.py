"""Stand-ins for Fission's environment images: a server and a `build` command for each language.

The programs under `images/` keep the quirks of the real ones on purpose. Code that works here must work there.
"""

import re

from fission_local.runtimes.base import Command, Runtime
from fission_local.runtimes.go import Go
from fission_local.runtimes.python import Python
from fission_local.runtimes.scripting import NodeJS, Perl, Php, Ruby

__all__ = ["RUNTIMES", "Command", "Runtime", "for_image"]

RUNTIMES: dict[str, Runtime] = {each.name: each for each in (Python(), NodeJS(), Go(), Php(), Ruby(), Perl())}

_ALIASES = {"node": "nodejs", "php7": "php"}
# The last part of an image's name, such as `go-builder-1.26:1.34.0` or `python-env@sha256:...`.
_IMAGE = re.compile(r"(?P<language>[a-z0-9]+)-(env|builder)(-[\w.-]+)?([:@].+)?")


def for_image(image: str) -> Runtime | None:
    """The stand-in for a runtime or builder image, from whichever registry; None for any other image."""
    named = _IMAGE.fullmatch(image.rpartition("/")[2])
    if named is None:
        return None
    return RUNTIMES.get(_ALIASES.get(named["language"], named["language"]))
