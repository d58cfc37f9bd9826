"""Makes paths and headers safe to hand to the router. They may come from a stranger, through the console."""

import functools
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, unquote

from multidict import CIMultiDict

from pulumi_fission.core.errors import InvalidInput

Headers = Mapping[str, str] | Iterable[tuple[str, str]]

_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?")
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_PLAIN_PATH = re.compile(r"[A-Za-z0-9/_~-]*")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
# Go leaves these as they are in a path. It would encode any other, and then check the signature of a different text.
_PATH_SAFE = "/%!$&'()*+,;=:@[]"
_QUERY_SAFE = _PATH_SAFE + '?"<>\\^`{|}'
_MAX_DECODINGS = 4
_MAX_HEADER_NAME = 8192
_ROUTER_PATHS = (["router-healthz"], ["readyz"], ["_version"], ["auth", "login"])
_NOT_FORWARDED = frozenset(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer"}
    | {"transfer-encoding", "upgrade", "host", "content-length", "expect"}
)


def function_target(namespace: str, name: str, subpath: str = "", query: str = "") -> str:
    """The request target that calls a function by name. `subpath` and `query` are percent-encoded already."""
    if not (_NAME.fullmatch(namespace) and all(_NAME.fullmatch(part) for part in name.split(":", 1))):
        raise InvalidInput(f"{f'{namespace}/{name}'!r} is not the name of a function.")
    path = f"/fission-function/{name}" if namespace == "default" else f"/fission-function/{namespace}/{name}"
    if subpath := subpath.lstrip("/"):
        segments = _segments(subpath)
        # Ruby's server takes these as prefixes, and Node's takes any letter case.
        if segments[:1] == ["specialize"] or segments[:2] == ["v2", "specialize"]:
            raise _reserved(subpath)
        path += "/" + _encoded(subpath)
    return _with_query(path, query)


def route_target(path: str, query: str = "") -> str:
    """The request target of an HTTPTrigger's route."""
    return _with_query(_route_path(path), query)


@functools.lru_cache(maxsize=256)
def _route_path(path: str) -> str:
    segments = _segments(path)
    # Where a prefix route ends is not known here, so `specialize` is refused at any depth.
    if "specialize" in segments[1:] or segments[:1] == ["fission-function"] or segments in _ROUTER_PATHS:
        raise _reserved(path)
    return "/" + _encoded(path.lstrip("/"))


@functools.lru_cache(maxsize=32)
def method_name(method: str) -> str:
    if not _TOKEN.fullmatch(method) or method.upper() == "CONNECT":
        raise InvalidInput(f"{method!r} is not an HTTP method that a function takes.")
    return method.upper()


def forwardable(headers: Headers | None) -> CIMultiDict[str]:
    """The caller's headers without those of its own connection, and without any signature of its making."""
    kept: list[tuple[str, str]] = []
    of_the_connection: list[str] = []
    for header in headers.items() if isinstance(headers, Mapping) else headers or ():
        name, value = header
        is_forwarded = _is_forwarded(name)
        # Nearly every value is printable, which is much quicker to find out.
        if not value.isprintable() and _CONTROL.search(value):
            raise _not_http(name)
        if is_forwarded:
            kept.append(header)
        elif name.lower() == "connection":
            of_the_connection += value.split(",")
    forwarded = CIMultiDict(kept)
    for name in of_the_connection:
        forwarded.popall(name.strip(), None)
    return forwarded


@functools.lru_cache(maxsize=256)
def _is_forwarded(name: str) -> bool:
    if len(name) > _MAX_HEADER_NAME:  # Or the cache could be made to hold any amount.
        raise InvalidInput(
            f"The name of the header {name[:100]!r} is over {_MAX_HEADER_NAME:,} characters. Shorten it."
        )
    if not _TOKEN.fullmatch(name):
        raise _not_http(name)
    return name.lower() not in _NOT_FORWARDED and not name.lower().startswith("x-fission-auth-")


def _not_http(name: str) -> InvalidInput:
    return InvalidInput(f"The header {name[:100]!r} has a character that HTTP does not allow. Remove it.")


def _segments(path: str) -> list[str]:
    """The path as the most lenient server on the way could read it."""
    if _PLAIN_PATH.fullmatch(path):
        return [segment for segment in path.lower().split("/") if segment]
    decoded = path
    for _ in range(_MAX_DECODINGS):
        decoded = unquote(decoded)
    segments = [re.split(r"[;?#\x00]", part)[0].strip().lower() for part in re.split(r"[/\\]", decoded)]
    if "." in segments or ".." in segments:
        raise InvalidInput(f"The path {path[:200]!r} has a `.` or `..` segment. Remove it.")
    return [segment for segment in segments if segment]


def _encoded(path: str) -> str:
    return path if _PLAIN_PATH.fullmatch(path) else _quote(_STRAY_PERCENT.sub("%25", path), _PATH_SAFE)


def _with_query(path: str, query: str) -> str:
    return f"{path}?{_quote(query, _QUERY_SAFE)}" if query else path


def _quote(text: str, safe: str) -> str:
    return quote(text, safe=safe, errors="replace")


def _reserved(path: str) -> InvalidInput:
    return InvalidInput(f"The path {path[:200]!r} is reserved by Fission. Use another.")
