"""What the request models of all features have in common."""

from typing import Annotated, Any

from fastapi import Path
from pydantic import BaseModel, Field, model_validator

NAME_PATTERN = r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"
NAME_MAX_LENGTH = 57
# Each takes some twenty times as much memory as it does in JSON.
_MOST_VALUES = 20_000

Name = Annotated[str, Field(pattern=NAME_PATTERN, max_length=NAME_MAX_LENGTH)]
# Other tools make objects with names longer than the console gives.
PathName = Annotated[str, Path(pattern=r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$", max_length=253)]


class RequestModel(BaseModel):
    """Reads JSON as Go clients expect: keys in any letter case, null for "not given", and other keys ignored."""

    @model_validator(mode="before")
    @classmethod
    def _read_like_go(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        _require_reasonable(given)
        spelling = {(key := field.alias or name).lower(): key for name, field in cls.model_fields.items()}
        return {spelling.get(key.lower(), key): value for key, value in given.items() if value is not None}


def _require_reasonable(document: object) -> None:
    pending, room = [document], _MOST_VALUES
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list) and (room := room - len(value)) < 0:
            raise ValueError(f"holds over {_MOST_VALUES:,} values. Send fewer")
        if isinstance(value, dict):
            pending += [*value, *value.values()]
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, str) and not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                raise ValueError("holds half of a surrogate pair, which is not text. Send valid Unicode") from None
