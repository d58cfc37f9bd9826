"""The address that the caller used, from the headers that Fission's router and the console's gateway add.

Paths are Latin-1 text here, as WSGI has them.
"""

from __future__ import annotations

import re
from urllib.parse import quote, unquote

PLAIN_PATH = re.compile(r"(?:/[^/\\\x00-\x1f\x7f]+)*")
FORWARDED_HOST = re.compile(r'\bhost="?([^";,]+)', re.IGNORECASE)


def mount_point(called: str, arrived: str) -> str:
    """The prefix that was trimmed from the path of the URL `called`, to leave the path that `arrived`."""
    path = unquote(called.partition("?")[0], "latin-1")
    mount = path.removesuffix(arrived).rstrip("/") if arrived == "/" or path.endswith(arrived) else ""
    return mount if PLAIN_PATH.fullmatch(mount) else ""


def public_host(x_forwarded_host: str, forwarded: str) -> str:
    """The host that a proxy's headers name, or an empty string."""
    if x_forwarded_host:
        return x_forwarded_host.partition(",")[0].strip()
    return named[1] if (named := FORWARDED_HOST.search(forwarded)) else ""


def is_https(x_forwarded_proto: str) -> bool:
    return x_forwarded_proto[:5].lower() == "https"


def under_mount(mount: str, location: str) -> str:
    """Puts the mount point in front of a redirect such as `/login`, unless the application has done so."""
    if not location.startswith("/") or location.startswith("//"):
        return location
    if (unquote(re.split("[?#]", location)[0], "latin-1") + "/").startswith(f"{mount}/"):
        return location
    return quote(mount, safe="/:@!$&'()*+,;=", encoding="latin-1") + location


def is_from_fetcher(method: str, path: str, called: str) -> bool:
    """A restarted fetcher asks for the function again, and the pod is not ready until that succeeds."""
    return not called and method == "POST" and path == "/v2/specialize"
