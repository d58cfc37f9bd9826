"""Checks the syntax of a function's code."""

import asyncio
import logging
import shutil

from console_api.assist.file_types import file_type
from console_api.assist.parsers import PARSERS, Source
from console_api.assist.process import ProcessLimits
from console_api.assist.schemas import CheckResult, Problem
from console_api.assist.settings import AssistSettings
from console_api.shared.errors import ApiError
from console_api.shared.limits import TenantSemaphore
from pulumi_fission.core.packaging import LANGUAGES, Language

_MAX_PROBLEMS = 20
_CHECKS_TO_WAIT_FOR = 3

log = logging.getLogger(__name__)


class TooComplex(ApiError):
    """A 422 response: no parser finished within the limits."""

    def __init__(self, limits: ProcessLimits) -> None:
        super().__init__(
            422,
            "check_limit",
            f"The code could not be parsed within {limits.seconds:g} s and {limits.memory_mib} MiB. "
            "Split it or nest it less deeply, or deploy it unchecked.",
        )


class Checker:
    """Runs the best installed parser on a file, in slots that tenants share fairly."""

    def __init__(self, settings: AssistSettings) -> None:
        self.settings = settings
        self._limits = ProcessLimits(settings.check_timeout.total_seconds(), settings.check_memory_mib)
        timeout = _CHECKS_TO_WAIT_FOR * self._limits.seconds
        self.slot = TenantSemaphore("syntax checks at once", slots=settings.check_concurrency, timeout=timeout).slot

    async def check(self, namespace: str, language: Language, code: bytes, path: str | None = None) -> CheckResult:
        """Check a handler's file as it would be deployed, or, with `path`, another file of a package as it is."""
        async with self.slot(namespace):
            compiled = code if path else await asyncio.to_thread(language.as_compiled, code)
            return await self._parse(language.name, code, Source(compiled, path or language.main_file))

    async def check_file(self, namespace: str, path: str, code: bytes, *, is_handler: bool = False) -> CheckResult:
        """Check any file of a project, with the parser for its type."""
        kind = file_type(path)
        if kind is None:
            return CheckResult(ok=True, errors=[], parser="", checked=False)
        # A deploy completes the handler's file, and in Go every file of the top folder.
        is_completed = "/" not in path if kind == "go" else is_handler and kind in LANGUAGES
        async with self.slot(namespace):
            compiled = await asyncio.to_thread(LANGUAGES[kind].as_compiled, code) if is_completed else code
            return await self._parse(kind, code, Source(compiled, path))

    async def _parse(self, kind: str, original: bytes, source: Source) -> CheckResult:
        for parser in PARSERS.get(kind, ()):
            if not shutil.which(parser.program):
                continue
            try:
                problems = await parser.parse(self._limits, source)
            except TimeoutError:
                break
            if problems is not None:
                errors = _locate_in_original(problems, original, source.code)
                return CheckResult(ok=not errors, errors=errors, parser=parser.name)
            log.warning("%s ended without a verdict on %s code", parser.name, kind)
        raise TooComplex(self._limits)


def _locate_in_original(problems: list[Problem], code: bytes, compiled: bytes) -> list[Problem]:
    """Keep the first problem of each line, and move it to a place that exists in the code that the user sent."""
    lines, compiled_lines = code.rstrip().splitlines() or [b""], compiled.rstrip().splitlines()
    by_line: dict[int, Problem] = {}
    for problem in problems:
        line = min(problem.line, len(lines))
        is_same_line = line == problem.line and compiled_lines[line - 1 : line] == lines[line - 1 : line]
        by_line.setdefault(
            line, Problem(line=line, column=problem.column if is_same_line else None, message=problem.message)
        )
    return list(by_line.values())[:_MAX_PROBLEMS]
