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

from pulumi_fission.core.packaging.loadable.refusals import SyntaxFault

_NEWEST = "py315"
_THIS = f"py3{sys.version_info.minor}"
_SECONDS = 2
_MOST_FAULTS = 100
# For a file that is nothing but errors, Ruff needs 2,000 times its size in memory.
_MOST_BYTES = 2**17
_ONE_AT_A_TIME = threading.Lock()
# What Python's compiler refuses after parsing, such as `return` outside a function. Ruff has these as rules.
_COMPILER_RULES = "F404,F407,F622,F701,F702,F704,F706,F707,PLE0115,PLE0117,PLE0118,PLE1142,PLE1700"
# Every Python refuses these, and Ruff does not always.
_IN_EVERY_VERSION = re.compile(
    r"inconsistent use of tabs|\(unicode error\) 'utf-8' codec|name '[^\W_]\w*' is .* (global|nonlocal)"
    r"|'(await|async with|async for)' outside|'return' with value in async generator"
)


def confirmed_fault(source: bytes, line: int, message: str) -> SyntaxFault | None:
    """What the newest Python finds wrong with a file that this one refused with `message`."""
    if b"\0" in source:
        line = source.count(b"\n", 0, source.index(b"\0")) + 1
        return SyntaxFault(line, "it has null bytes; save the file as UTF-8")
    if line < 1:  # an encoding that this Python lacks, which a package may add
        return None
    if _IN_EVERY_VERSION.match(message):
        return SyntaxFault(line, message)
    text = _as_utf8(source)
    faults = _ask_ruff(text, _NEWEST) if 0 < len(text) <= _MOST_BYTES else []
    if not faults:
        return None
    # Python's own words are the familiar ones, but may be about newer syntax if the file has any.
    return SyntaxFault(line, message) if _ask_ruff(text, _THIS) == faults else faults[0]


def _as_utf8(source: bytes) -> bytes:
    """Empty if it cannot be decoded."""
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
        return source.decode(encoding, "replace").encode()
    except (SyntaxError, LookupError, ValueError):
        return b""


def _ask_ruff(text: bytes, version: str) -> list[SyntaxFault]:
    """The first few, in order of line. Empty too if Ruff cannot say."""
    options = ["--isolated", "--no-cache", "--no-fix", "--ignore-noqa", "--output-format=json-lines"]
    options += [f"--target-version={version}", f"--select={_COMPILER_RULES}"]
    try:
        from ruff import find_ruff_bin  # type: ignore[import-untyped]

        with _ONE_AT_A_TIME, tempfile.TemporaryFile() as report:  # It can be far larger than the code.
            done = subprocess.run(
                [find_ruff_bin(), "check", *options, "-"],
                input=text,
                stdout=report,
                stderr=subprocess.DEVNULL,
                timeout=_SECONDS,
                env={name: value for name, value in os.environ.items() if not name.startswith("RUFF_")},
                close_fds=False,
            )
            report.seek(0)
            first = map(json.loads, islice(report, _MOST_FAULTS if done.returncode == 1 else 0))
            faults = [SyntaxFault(each["location"]["row"], each["message"]) for each in first]
    except (ImportError, OSError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError):
        return []
    return sorted(faults, key=lambda fault: fault.line)
