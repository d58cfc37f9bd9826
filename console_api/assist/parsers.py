"""Runs each language's parser and reads its error messages. None of them runs the code.

A parser returns None when its tool ended without an answer. Perl has only tree-sitter, since `perl -c` runs `BEGIN` and
`use`.
"""

import json
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from console_api.assist.process import ProcessLimits, ProcessResult
from console_api.assist.schemas import Problem

ParseResult = list[Problem] | None

_WORKER = str(Path(__file__).with_name("worker.py"))
_MODULE_SYNTAX = re.compile(r"import statement|token 'export'|import\.meta|await is only valid")


@dataclass(frozen=True)
class Source:
    """One file to parse."""

    code: bytes
    path: str


@dataclass(frozen=True)
class Parser:
    """One way to parse a language, usable where `program` is installed."""

    name: str
    program: str
    parse: Callable[[ProcessLimits, Source], Awaitable[ParseResult]]


def _problem(line: str | int, column: str | int | None, message: str) -> Problem:
    place = int(column or 0)
    return Problem(line=max(int(line), 1), column=place if place > 0 else None, message=message.strip()[:300])


def _to_result(result: ProcessResult, problems: list[Problem]) -> ParseResult:
    return [] if result.status == 0 else problems or None


async def _worker(name: str, limits: ProcessLimits, source: Source) -> ParseResult:
    flags = ["-I", "-S"] if name in ("python", "json", "manifest", "toml") else ["-P"]
    result = await limits.run([sys.executable, *flags, "-X", "utf8", "-W", "ignore", _WORKER, name], source.code)
    if result.status != 0:
        return None
    return [_problem(*problem) for problem in json.loads(result.output.splitlines()[-1])]


async def _node_as(limits: ProcessLimits, source: Source, kind: str) -> ParseResult:
    result = await limits.run(["node", f"--input-type={kind}", "--check"], source.code.removeprefix(BOM_UTF8))
    place = re.search(r"^\[stdin\]:(\d+)\n[^\n]*\n(?:([ \t]*)\^)?", result.output, re.MULTILINE)
    messages = re.findall(r"^SyntaxError: (.*)", result.output, re.MULTILINE)
    if not place or not messages:
        return _to_result(result, [])
    return [_problem(place[1], None if place[2] is None else len(place[2]) + 1, messages[-1])]


async def _node(limits: ProcessLimits, source: Source) -> ParseResult:
    # Left to guess the kind, some versions of `node --check` pass any file that has an `import`.
    if source.path.endswith(".mjs"):
        return await _node_as(limits, source, "module")
    as_commonjs = await _node_as(limits, source, "commonjs")
    if not as_commonjs or source.path.endswith(".cjs"):
        return as_commonjs
    as_module = await _node_as(limits, source, "module")
    is_module = _MODULE_SYNTAX.search(as_commonjs[0].message) or re.search(rb"(?m)^(import|export)\b", source.code)
    return as_module if as_module == [] or is_module else as_commonjs


async def _go(limits: ProcessLimits, source: Source) -> ParseResult:
    result = await limits.run(["gofmt", "-l"], source.code)
    found = re.findall(r"^<standard input>:(\d+):(\d+): (.*)", result.output, re.MULTILINE)
    return _to_result(result, [_problem(*each) for each in found])


async def _php(limits: ProcessLimits, source: Source) -> ParseResult:
    result = await limits.run(["php", "-n", "-d", "display_errors=1", "-d", "log_errors=0", "-l"], source.code)
    found = re.search(
        r"^(?:Parse|Fatal) error: +(.*?) in Standard input code on line (\d+)", result.output, re.M | re.S
    )
    if found and found[1].startswith(("Allowed memory size", "Out of memory")):
        return None
    return _to_result(result, [_problem(found[2], None, found[1])] if found else [])


async def _ruby(limits: ProcessLimits, source: Source) -> ParseResult:
    # Ruby obeys the options on a `#!` line, and `-r` there would load a library even under `-c`.
    code = re.sub(rb"\A(\xef\xbb\xbf)?#!", b"# ", source.code)
    result = await limits.run(["ruby", "--disable=gems", "-c"], code)
    problems = []
    line, is_cut = "", False
    for text in result.output.split("\n")[:1000]:
        # From 3.4, carets under a listing of the code; before that, one line for each problem.
        if listed := re.match(r"> +(\d+) \|( \.\.\.)?", text):
            line, is_cut = listed[1], bool(listed[2])
        elif line and (caret := re.match(r" +\| ([ \t]*)\^~* (.*)", text)):
            problems.append(_problem(line, None if is_cut else len(caret[1]) + 1, caret[2]))
        elif plain := re.match(r"(?:\S*ruby\S*: )?-:(\d+): (?!warning:|syntax errors? found)(.*)", text):
            problems.append(_problem(plain[1], None, plain[2].removesuffix(" (SyntaxError)")))
    if not problems and (other := re.search(r"^(?:\S*ruby\S*: )?-(?::(\d+))?: (?!warning:)(.*)", result.output, re.M)):
        problems.append(_problem(other[1] or 1, None, other[2]))
    return _to_result(result, problems)


def _tree_sitter(grammar: str) -> Parser:
    return Parser("tree-sitter", sys.executable, partial(_worker, grammar))


_PYTHON = f"python {sys.version_info.major}.{sys.version_info.minor}"
# For each language or type of file, the best parser first.
PARSERS = {
    "python": [Parser(_PYTHON, sys.executable, partial(_worker, "python"))],
    "nodejs": [Parser("node", "node", _node), _tree_sitter("javascript")],
    "go": [Parser("gofmt", "gofmt", _go), _tree_sitter("go")],
    "php": [Parser("php", "php", _php), _tree_sitter("php")],
    "ruby": [Parser("ruby", "ruby", _ruby), _tree_sitter("ruby")],
    "perl": [_tree_sitter("perl")],
    "json": [Parser("json", sys.executable, partial(_worker, "json"))],
    "manifest": [Parser("json", sys.executable, partial(_worker, "manifest"))],
    "toml": [Parser("toml", sys.executable, partial(_worker, "toml"))],
    "yaml": [Parser("yaml", sys.executable, partial(_worker, "yaml"))],
    "requirements": [Parser("packaging", sys.executable, partial(_worker, "requirements"))],
}
