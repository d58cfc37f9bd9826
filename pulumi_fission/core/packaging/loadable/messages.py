"""Builds the errors for code that cannot load."""

from collections.abc import Mapping
from dataclasses import dataclass

from pulumi_fission.core.errors import InvalidInput, InvalidSyntax
from pulumi_fission.core.packaging.file import quote

_MAX_LISTED = 8


@dataclass(frozen=True)
class SyntaxProblem:
    """The line and the cause of a syntax error."""

    line: int
    cause: str


def syntax_error(file: str, problem: SyntaxProblem, entry_file: str) -> InvalidSyntax:
    """The error for a file that does not parse. It does not quote the line, because code may hold a secret."""
    why = "" if file == entry_file else f" It is imported when {quote(entry_file)} loads."
    cause = problem.cause[:300].rstrip(".")
    stop = "" if cause.endswith("?") else "."
    return InvalidSyntax(f"{quote(file)} has a syntax error at line {problem.line}: {cause}{stop}{why} Fix that line.")


def missing_error(file: str, problem: str, found: Mapping[str, int], remedy: str = "Add it") -> InvalidInput:
    """The error for a missing handler or application.

    `problem` reads like `has no function named main`. `found` is what the file has instead, with each one's line.
    """
    if not found:
        return InvalidInput(f"{quote(file)} {problem}. {remedy}, or set the entrypoint to the file that has it.")
    listed = ", ".join(f"{name[:100]} (line {line})" for name, line in list(found.items())[:_MAX_LISTED])
    more = f" and {len(found) - _MAX_LISTED} more" if len(found) > _MAX_LISTED else ""
    return InvalidInput(
        f"{quote(file)} {problem}. It has {listed}{more}. {remedy}, or set the entrypoint to the one that you mean."
    )
