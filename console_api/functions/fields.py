"""The field types of the function routes' request bodies. Each reads a value from JSON or a form, and checks it."""

import json
import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema
from pydantic_core import from_json

from console_api.shared.body_limit import MAX_CODE_BYTES
from console_api.tenants import is_tenant_namespace
from pulumi_fission.core.characters import unwanted
from pulumi_fission.core.durations import parse_duration
from pulumi_fission.core.errors import TooLarge
from pulumi_fission.core.kinds.app_check import Check
from pulumi_fission.core.kinds.route_exposure import Cors

MAX_TIMEOUT_SECONDS = 3600
HTTP_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
DEFAULT_METHODS = ("GET", "POST")
_LONGEST_METHOD_LIST = 200
_ROUTE_CHARACTER = r"[\w.~@:+=,-]"
_ROUTE_VARIABLE = re.compile(r"\{[A-Za-z_][A-Za-z0-9_]*\}")


def _blank_is_absent(value: object) -> object:
    """Go clients and HTML forms send an empty value for what they leave out."""
    value = value.strip() if isinstance(value, str) else value
    return None if value in ("", "0", 0, []) else value


def _within_code_limit(text: str) -> str:
    if (size := len(text.encode())) > MAX_CODE_BYTES:
        raise TooLarge(f"The code is {size} bytes, and the limit is 1 MiB. Upload it as a zip instead.")
    return text


def _require_code(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


def _parse_seconds(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number of seconds")
    if isinstance(value, str) and value.strip()[-1:].isalpha():
        return parse_duration(value).total_seconds()
    return value


def _parse_lifetime(value: object) -> timedelta:
    if not isinstance(value, str):
        raise ValueError("must be a duration such as 1h30m or 7d")
    return parse_duration(value)


def _route_problem(fixed_parts: list[str]) -> str | None:
    text = "".join(fixed_parts)
    if "{" in text or "}" in text:
        return "where a variable is a whole part, and its name has only A to Z, digits and _, with no digit first"
    if named := unwanted(text, _ROUTE_CHARACTER):
        return f"of letters, digits and _.~@:+=,-{named}"
    return None if all(part.strip(".") for part in fixed_parts) else "with no part that is empty or only dots"


def _normalize_route(text: str) -> str:
    route = "/" + text.strip().removeprefix("/")
    segments = route[1:].removesuffix("/").split("/")
    variables = [segment for segment in segments if segment.startswith("{")]
    if problem := _route_problem([segment for segment in segments if not _ROUTE_VARIABLE.fullmatch(segment)]):
        raise ValueError(f"must be a path such as /hello or /items/{{id}}, {problem}")
    if len(set(variables)) < len(variables):
        raise ValueError("names a variable twice")
    if "specialize" in map(str.lower, segments):
        raise ValueError("must not have the part `specialize`, which Fission's runtimes keep for themselves")
    if is_tenant_namespace(segments[0]):
        raise ValueError("must not start with a tenant's namespace. Yours is put in front of it for you")
    return route


def _unwrap_form_value(value: object) -> object:
    """Return the text of a list that holds only one, which is how a form's field arrives."""
    return value[0] if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str) else value


def _split_methods(value: object) -> object:
    value = _unwrap_form_value(value)
    if isinstance(value, str):
        if len(value) > _LONGEST_METHOD_LIST:
            raise ValueError(f"must be among {', '.join(HTTP_METHODS)}")
        value = json.loads(value) if value.lstrip().startswith("[") else value.replace(",", " ").split()
    return value


def _known_methods(given: list[str]) -> list[str]:
    methods = list(dict.fromkeys(method.strip().upper() for method in given))
    if not set(methods) <= {*HTTP_METHODS, "*"}:
        raise ValueError(f"must be among {', '.join(HTTP_METHODS)}")
    return list(HTTP_METHODS) if "*" in methods else methods


def _parse_json_field(value: object) -> object:
    """Parse a field that a form sends as JSON text."""
    if not isinstance(value, str):
        return value
    return from_json(value) if value.strip() else None


def _parse_checks(value: object) -> object:
    """Parse the list of checks, which a form sends as one JSON text."""
    return _parse_json_field(_unwrap_form_value(value))


BlankIsAbsent = BeforeValidator(_blank_is_absent)
Flag = Annotated[bool | None, BeforeValidator(lambda value: None if value == "" else value)]
Text = Annotated[str, AfterValidator(_within_code_limit)]
Code = Annotated[Text, AfterValidator(_require_code), Field(description="The source file, at most 1 MiB.")]
Seconds = Annotated[int, Field(ge=1, le=MAX_TIMEOUT_SECONDS), BeforeValidator(_parse_seconds)]
Lifetime = Annotated[
    timedelta, BeforeValidator(_parse_lifetime), WithJsonSchema({"type": "string", "examples": ["24h"]})
]
RoutePath = Annotated[str, Field(max_length=200, examples=["/hello"]), AfterValidator(_normalize_route)]
Methods = Annotated[list[str], BeforeValidator(_split_methods), AfterValidator(_known_methods)]
CorsRule = Annotated[Cors | None, BeforeValidator(_parse_json_field)]
Checks = Annotated[list[Check] | None, BeforeValidator(_parse_checks)]
