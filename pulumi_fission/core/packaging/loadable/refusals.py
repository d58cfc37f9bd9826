"""The messages for code that cannot load."""

from collections.abc import Mapping
from dataclasses import dataclass

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import shown

_MOST_LISTED = 8


@dataclass(frozen=True)
class SyntaxFault:
    line: int
    cause: str


def syntax_error(file: str, fault: SyntaxFault, entry_file: str) -> InvalidInput:
    """The line itself is not quoted: code may hold a secret."""
    why = "" if file == entry_file else f" It is imported when {shown(entry_file)} loads."
    cause = fault.cause[:300].rstrip(".")
    stop = "" if cause.endswith("?") else "."
    return InvalidInput(f"{shown(file)} has a syntax error at line {fault.line}: {cause}{stop}{why} Fix that line.")


def missing(file: str, lack: str, found: Mapping[str, int], remedy: str = "Add it") -> InvalidInput:
    """`lack` reads like `has no function named main`. `found` is what the file has instead, with each one's line."""
    if not found:
        return InvalidInput(f"{shown(file)} {lack}. {remedy}, or set the entrypoint to the file that has it.")
    listed = ", ".join(f"{name[:100]} (line {line})" for name, line in list(found.items())[:_MOST_LISTED])
    more = f" and {len(found) - _MOST_LISTED} more" if len(found) > _MOST_LISTED else ""
    return InvalidInput(
        f"{shown(file)} {lack}. It has {listed}{more}. {remedy}, or set the entrypoint to the one that you mean."
    )
