"""Syntax checks, shared fairly between tenants."""

import asyncio
import logging
import shutil

from console_api.assist.models import CheckResult, Problem
from console_api.assist.parsers import Source, parsers_for
from console_api.assist.process import Limits
from console_api.assist.settings import AssistSettings
from console_api.errors import ApiError
from console_api.shares import Turns
from pulumi_fission.core.packaging import Language

_MAX_PROBLEMS = 20
_TURNS_TO_WAIT = 3

log = logging.getLogger(__name__)


class TooComplex(ApiError):
    def __init__(self, limits: Limits) -> None:
        super().__init__(
            422,
            "check_limit",
            f"The code could not be parsed within {limits.seconds:g} s and {limits.memory_mib} MiB. "
            "Split it or nest it less deeply, or deploy it unchecked.",
        )


class Checker:
    def __init__(self, settings: AssistSettings) -> None:
        self.settings = settings
        self._limits = Limits(settings.check_timeout.total_seconds(), settings.check_memory_mib)
        patience = _TURNS_TO_WAIT * self._limits.seconds
        self.turn = Turns("syntax checks at once", slots=settings.check_concurrency, patience=patience).turn

    async def check(self, namespace: str, language: Language, code: bytes, path: str | None = None) -> CheckResult:
        """Check a handler's file as it would be deployed, or, with `path`, another file of a package as it is."""
        async with self.turn(namespace):
            compiled = code if path else await asyncio.to_thread(language.as_compiled, code)
            source = Source(compiled, path or language.main_file)
            for parser in parsers_for(language.name):
                if not shutil.which(parser.program):
                    continue
                try:
                    problems = await parser.parse(self._limits, source)
                except TimeoutError:
                    break
                if problems is not None:
                    errors = _placed(problems, code, compiled)
                    return CheckResult(ok=not errors, errors=errors, parser=parser.name)
                log.warning("%s ended without a verdict on %s code", parser.name, language.name)
        raise TooComplex(self._limits)


def _placed(problems: list[Problem], code: bytes, compiled: bytes) -> list[Problem]:
    """The first problem of each line, at a place that exists in what the user sent."""
    lines, compiled_lines = code.rstrip().splitlines() or [b""], compiled.rstrip().splitlines()
    by_line: dict[int, Problem] = {}
    for problem in problems:
        line = min(problem.line, len(lines))
        unmoved = line == problem.line and compiled_lines[line - 1 : line] == lines[line - 1 : line]
        by_line.setdefault(
            line, Problem(line=line, column=problem.column if unmoved else None, message=problem.message)
        )
    return list(by_line.values())[:_MAX_PROBLEMS]
