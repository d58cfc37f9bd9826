"""Tells a syntax error from syntax that is newer than this Python, by asking Ruff, which knows every version."""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import tokenize
from itertools import islice

from pulumi_fission.core.packaging.loadable.messages import SyntaxProblem

_NEWEST = "py315"
_CURRENT = f"py3{sys.version_info.minor}"
_TIMEOUT_SECONDS = 2
_MAX_PROBLEMS = 100
# For a file that is nothing but errors, Ruff needs 2,000 times its size in memory.
_MAX_BYTES = 2**17
_RUFF_LOCK = threading.Lock()
# What Python's compiler refuses after parsing, such as `return` outside a function. Ruff has these as rules.
_COMPILER_RULES = "F404,F407,F622,F701,F702,F704,F706,F707,PLE0115,PLE0117,PLE0118,PLE1142,PLE1700"
# Every Python refuses these, and Ruff does not always.
_IN_EVERY_VERSION = re.compile(
    r"inconsistent use of tabs|\(unicode error\) 'utf-8' codec|name '[^\W_]\w*' is .* (global|nonlocal)"
    r"|'(await|async with|async for)' outside|'return' with value in async generator"
)


def confirm_syntax_error(source: bytes, line: int, message: str) -> SyntaxProblem | None:
    """The error that the newest Python would find in a file that this one refused with `message`, if any."""
    if b"\0" in source:
        line = source.count(b"\n", 0, source.index(b"\0")) + 1
        return SyntaxProblem(line, "it has null bytes; save the file as UTF-8")
    if line < 1:  # an encoding that this Python lacks, which a package may add
        return None
    if _IN_EVERY_VERSION.match(message):
        return SyntaxProblem(line, message)
    text = _as_utf8(source)
    problems = _ask_ruff(text, _NEWEST) if 0 < len(text) <= _MAX_BYTES else []
    if not problems:
        return None
    # Python's own words are the familiar ones, but may be about newer syntax if the file has any.
    return SyntaxProblem(line, message) if _ask_ruff(text, _CURRENT) == problems else problems[0]


def _as_utf8(source: bytes) -> bytes:
    """The source in UTF-8, following its coding line. Empty if it cannot be decoded."""
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
        return source.decode(encoding, "replace").encode()
    except (SyntaxError, LookupError, ValueError):
        return b""


def _ask_ruff(text: bytes, version: str) -> list[SyntaxProblem]:
    """The first syntax errors that Ruff finds for a Python version, in order of line. Empty too if Ruff fails."""
    options = ["--isolated", "--no-cache", "--no-fix", "--ignore-noqa", "--output-format=json-lines"]
    options += [f"--target-version={version}", f"--select={_COMPILER_RULES}"]
    try:
        from ruff import find_ruff_bin  # type: ignore[import-untyped]

        with _RUFF_LOCK, tempfile.TemporaryFile() as report:  # It can be far larger than the code.
            done = subprocess.run(
                [find_ruff_bin(), "check", *options, "-"],
                input=text,
                stdout=report,
                stderr=subprocess.DEVNULL,
                timeout=_TIMEOUT_SECONDS,
                env={name: value for name, value in os.environ.items() if not name.startswith("RUFF_")},
                close_fds=False,
            )
            report.seek(0)
            first = map(json.loads, islice(report, _MAX_PROBLEMS if done.returncode == 1 else 0))
            problems = [SyntaxProblem(each["location"]["row"], each["message"]) for each in first]
    except (ImportError, OSError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError):
        return []
    return sorted(problems, key=lambda problem: problem.line)
