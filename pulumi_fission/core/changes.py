"""Compares two sets of a resource's values, property by property, for Pulumi's diff."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Change:
    """One property that differs. `replaces` says that the resource must be replaced to change it."""

    path: tuple[str, ...]
    kind: Literal["add", "update", "delete"]
    replaces: bool = False


def compare(path: tuple[str, ...], old: Any, new: Any, replaces: bool = False) -> Iterator[Change]:
    """Maps are compared key by key, and lists as a whole. An empty argument is the same as none."""
    if len(path) == 1:
        old, new = (None if value in ({}, [], "") else value for value in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from compare((*path, key), old.get(key), new.get(key), replaces)
    elif old != new:
        yield Change(path, "add" if old is None else "delete" if new is None else "update", replaces)
