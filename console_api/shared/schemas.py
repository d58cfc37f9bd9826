"""The base class and the field types that every feature's request schemas use."""

from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field, model_validator

from console_api.shared.json_values import MAX_VALUES, TOO_MANY_VALUES
from pulumi_fission.core.characters import unwanted

NAME_PATTERN = r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"
DOTTED_NAME_PATTERN = r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"
OPTIONAL_NAME_PATTERN = r"^([a-z0-9]([a-z0-9.-]*[a-z0-9])?)?$"
NAME_MAX_LENGTH = 57

Name = Annotated[str, Field(pattern=NAME_PATTERN, max_length=NAME_MAX_LENGTH)]
# Other tools make objects with names longer than the console gives.
PathName = Annotated[str, Path(pattern=DOTTED_NAME_PATTERN, max_length=253)]
FunctionFilter = Annotated[str | None, Query(pattern=NAME_PATTERN, max_length=253)]


def name_refusal(pattern: str, text: str) -> str | None:
    """Why `text` does not match one of the patterns of names, in words. None for any other pattern."""
    if pattern == NAME_PATTERN:
        return f"use lower-case letters, digits and inner hyphens{unwanted(text, '[a-z0-9-]')}"
    if pattern in (DOTTED_NAME_PATTERN, OPTIONAL_NAME_PATTERN):
        return f"use lower-case letters, digits, and inner hyphens and dots{unwanted(text, '[a-z0-9.-]')}"
    return None


class RequestModel(BaseModel):
    """Base of request bodies.

    Clients of the Go console, which this one replaces, rely on how it read JSON. So keys may be in any letter case,
    null means "not given", and unknown keys are ignored.
    """

    @model_validator(mode="before")
    @classmethod
    def _read_like_go(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        _require_bounded_json(given)
        canonical = {(key := field.alias or name).lower(): key for name, field in cls.model_fields.items()}
        if cls.model_config.get("extra") == "forbid":
            _require_known_keys(given, canonical)
        return {canonical.get(key.lower(), key): value for key, value in given.items() if value is not None}


class StrictRequestModel(RequestModel):
    """Base of request bodies that the Go console never took. An unknown key is a mistake there, so it is refused."""

    model_config = ConfigDict(extra="forbid")


def _require_known_keys(given: dict[str, Any], canonical: dict[str, str]) -> None:
    for key in given:
        if key.lower() not in canonical:
            raise ValueError(f"{key[:60]!r} is not a field. The fields are {', '.join(canonical.values())}")


def _require_bounded_json(document: object) -> None:
    pending, remaining = [document], MAX_VALUES
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list) and (remaining := remaining - len(value)) < 0:
            raise ValueError(TOO_MANY_VALUES)
        if isinstance(value, dict):
            pending += [*value, *value.values()]
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, str) and not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                raise ValueError("holds half of a surrogate pair, which is not text. Send valid Unicode") from None
