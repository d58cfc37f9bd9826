"""Field types that validate and normalize their values, such as names, paths, schedules and quantities."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from pulumi_fission.core import cron
from pulumi_fission.core.characters import unwanted
from pulumi_fission.core.documents import QUANTITY
from pulumi_fission.core.metadata import KEY_PREFIX

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE")
_ROUTER_PATHS = ("/router-healthz", "/readyz", "/_version", "/auth/login", "/fission-function")
_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


_LONGEST_QUOTED = 100


def _quote(text: str) -> str:
    # Never a part of the text: a secret in a message is recognised and hidden only if it is whole.
    return repr(text) if len(text) <= _LONGEST_QUOTED else f"a text of {len(text)} characters"


def matching(pattern: str, what: str, max_length: int = 253, *, characters: str = "(?s).") -> Callable[[str], str]:
    """A validator for text that matches `pattern`.

    `what` completes the message "... is not". The message names any character that does not match `characters`.
    """

    def check(text: str) -> str:
        if len(text) > max_length or not re.fullmatch(pattern, text, re.ASCII):
            # Only beside the whole text, by which `scrub` knows to take them out for a secret.
            named = unwanted(text, characters) if len(text) <= _LONGEST_QUOTED else ""
            raise ValueError(f"{_quote(text)} is not {what}{named}")
        return text

    return check


def dns_label(max_length: int) -> Callable[[str], str]:
    what = f"a valid name: use at most {max_length} lower-case letters, digits and inner hyphens"
    return matching(_LABEL, what, max_length, characters="[a-z0-9-]")


def one_of(*choices: str) -> AfterValidator:
    """A validator that accepts one of the choices in any letter case, and returns it as it is listed."""

    def check(text: str) -> str:
        found = next((choice for choice in choices if choice.lower() == text.lower()), None)
        if found is None:
            raise ValueError(f"{_quote(text)} is not one of {', '.join(choices)}")
        return found

    return AfterValidator(check)


def route_path(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError(f"{path!r} must start with /")
    if path == "/" or path in _ROUTER_PATHS or path.startswith("/fission-function/"):
        raise ValueError(f"{path!r} is kept by Fission's router for itself; choose another path")
    if ".." in path.split("/"):
        raise ValueError(f"{path!r} must not hold a .. segment")
    if path.count("{") != path.count("}"):
        raise ValueError(f"{path!r} has unbalanced braces")
    # A {variable:pattern} may hold any character.
    if named := unwanted(re.sub(r"\{.*\}", "", path), r"[^\s?#\x00-\x1f\x7f]"):
        raise ValueError(f"{path!r} must be a path alone, with no space, query or fragment{named}")
    return path


def _methods(methods: list[str]) -> list[str]:
    if not methods:
        raise ValueError("name at least one method; a route with none matches nothing")
    return list(METHODS if "*" in methods else dict.fromkeys(methods))


def _cron(text: str) -> str:
    cron.parse(text)
    return text


def _quantity_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _metadata_key(key: str) -> str:
    if key.startswith(KEY_PREFIX):
        raise ValueError(f"keys that start with {KEY_PREFIX} are kept for the provider's own use")
    what = "a valid key, such as team or example.com/team"
    return matching(rf"(?:{_SUBDOMAIN}/)?{_WORD}", what, 317, characters="[A-Za-z0-9_./-]")(key)


def timestamp(text: str) -> str:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.upper())
        if moment.tzinfo is not None:
            return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
    raise ValueError(f"{_quote(text)} is not an RFC 3339 time with a zone, such as 2030-01-31T12:00:00Z")


def _variables(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        matching(r"[A-Za-z_]\w*", "a valid variable name: use letters, digits and _", characters="[A-Za-z0-9_]")(name)
        if "\0" in value or re.search(r"[\ud800-\udfff]", value):
            raise ValueError(f"the value of {name} holds a character that no variable can")
    if sum(len(value.encode()) for value in variables.values()) > 1_000_000:
        raise ValueError("the values come to more than 1 MB, which no Secret can hold")
    return variables


Name = Annotated[str, AfterValidator(dns_label(63))]
Hostname = Annotated[
    str, AfterValidator(matching(rf"\*|(?:\*\.)?{_SUBDOMAIN}", "a lower-case host name", characters="[a-z0-9.*-]"))
]
ObjectName = Annotated[str, AfterValidator(matching(_SUBDOMAIN, "a valid Kubernetes name", characters="[a-z0-9.-]"))]
Image = Annotated[
    str, AfterValidator(matching(r"\S+", "an image, such as ghcr.io/fission/python-env", 1000, characters=r"\S"))
]
RoutePath = Annotated[str, AfterValidator(route_path)]
Method = Annotated[str, one_of(*METHODS)]
Methods = Annotated[list[Annotated[str, one_of(*METHODS, "*")]], AfterValidator(_methods)]
Cron = Annotated[str, AfterValidator(_cron)]
Timestamp = Annotated[str, AfterValidator(timestamp)]
Variables = Annotated[dict[str, str], AfterValidator(_variables)]
Duration = Annotated[
    str, AfterValidator(matching(r"(?:\d+(?:\.\d+)?(?:ns|us|ms|s|m|h))+", "a duration, such as 30s or 1h30m"))
]
Quantity = Annotated[
    str, BeforeValidator(_quantity_text), AfterValidator(matching(QUANTITY.pattern, "a quantity, such as 100m or 64Mi"))
]
MetadataKey = Annotated[str, AfterValidator(_metadata_key)]
LabelValue = Annotated[
    str,
    AfterValidator(
        matching(
            f"(?:{_WORD})?",
            "a label value: use at most 63 letters, digits and inner - _ .",
            characters="[A-Za-z0-9_.-]",
        )
    ),
]
