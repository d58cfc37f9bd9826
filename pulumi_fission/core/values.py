"""A resource's arguments and state as front ends pass them: plain dictionaries that may hold UNKNOWN."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

Values = dict[str, Any]


class Unknown(Enum):
    """A value that another resource will produce, during a preview."""

    UNKNOWN = "unknown"


UNKNOWN: Any = Unknown.UNKNOWN


def is_known(*values: Any) -> bool:
    """Whether none of the values is UNKNOWN or holds UNKNOWN at any depth."""
    for value in values:
        inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if value is UNKNOWN or not is_known(*inner):
            return False
    return True


@dataclass(frozen=True)
class Problem:
    """What is wrong with one argument."""

    field: str
    reason: str

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}"
