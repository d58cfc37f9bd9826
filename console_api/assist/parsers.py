"""Each language's own parser, and how its complaints are read. None of them runs the code.

A parser returns None when its tool ended without a verdict. Perl has none here: `perl -c` runs `BEGIN` and `use`.
"""

import json
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from console_api.assist.models import Problem
from console_api.assist.process import Finished, Limits

Verdict = list[Problem] | None

_WORKER = str(Path(__file__).with_name("worker.py"))
_GRAMMARS = {"nodejs": "javascript", "go": "go", "php": "php", "ruby": "ruby", "perl": "perl"}
_MODULE_SYNTAX = re.compile(r"import statement|token 'export'|import\.meta|await is only valid")


@dataclass(frozen=True)
class Source:
    code: bytes
    path: str


@dataclass(frozen=True)
class Parser:
    name: str
    program: str
    parse: Callable[[Limits, Source], Awaitable[Verdict]]


def _problem(line: str | int, column: str | int | None, message: str) -> Problem:
    place = int(column or 0)
    return Problem(line=max(int(line), 1), column=place if place > 0 else None, message=message.strip()[:300])


def _verdict(finished: Finished, problems: list[Problem]) -> Verdict:
    return [] if finished.status == 0 else problems or None


async def _worker(limits: Limits, name: str, source: Source) -> Verdict:
    flags = ["-I", "-S"] if name == "python" else ["-P"]
    finished = await limits.run([sys.executable, *flags, "-X", "utf8", "-W", "ignore", _WORKER, name], source.code)
    if finished.status != 0:
        return None
    return [_problem(*fault) for fault in json.loads(finished.output.splitlines()[-1])]


async def _python(limits: Limits, source: Source) -> Verdict:
    return await _worker(limits, "python", source)


async def _node_as(limits: Limits, source: Source, kind: str) -> Verdict:
    finished = await limits.run(["node", f"--input-type={kind}", "--check"], source.code.removeprefix(BOM_UTF8))
    place = re.search(r"^\[stdin\]:(\d+)\n[^\n]*\n(?:([ \t]*)\^)?", finished.output, re.MULTILINE)
    messages = re.findall(r"^SyntaxError: (.*)", finished.output, re.MULTILINE)
    if not place or not messages:
        return _verdict(finished, [])
    return [_problem(place[1], None if place[2] is None else len(place[2]) + 1, messages[-1])]


async def _node(limits: Limits, source: Source) -> Verdict:
    # Left to guess the kind, some versions of `node --check` pass any file that has an `import`.
    if source.path.endswith(".mjs"):
        return await _node_as(limits, source, "module")
    verdict = await _node_as(limits, source, "commonjs")
    if not verdict or source.path.endswith(".cjs"):
        return verdict
    as_module = await _node_as(limits, source, "module")
    is_module = _MODULE_SYNTAX.search(verdict[0].message) or re.search(rb"(?m)^(import|export)\b", source.code)
    return as_module if as_module == [] or is_module else verdict


async def _go(limits: Limits, source: Source) -> Verdict:
    finished = await limits.run(["gofmt", "-l"], source.code)
    found = re.findall(r"^<standard input>:(\d+):(\d+): (.*)", finished.output, re.MULTILINE)
    return _verdict(finished, [_problem(*each) for each in found])


async def _php(limits: Limits, source: Source) -> Verdict:
    finished = await limits.run(["php", "-n", "-d", "display_errors=1", "-d", "log_errors=0", "-l"], source.code)
    found = re.search(
        r"^(?:Parse|Fatal) error: +(.*?) in Standard input code on line (\d+)", finished.output, re.M | re.S
    )
    if found and found[1].startswith(("Allowed memory size", "Out of memory")):
        return None
    return _verdict(finished, [_problem(found[2], None, found[1])] if found else [])


async def _ruby(limits: Limits, source: Source) -> Verdict:
    # Ruby obeys the options on a `#!` line, and `-r` there would load a library even under `-c`.
    code = re.sub(rb"\A(\xef\xbb\xbf)?#!", b"# ", source.code)
    finished = await limits.run(["ruby", "--disable=gems", "-c"], code)
    problems = []
    line, is_cut = "", False
    for text in finished.output.split("\n")[:1000]:
        # From 3.4, marks under a listing of the code; before that, one line for each fault.
        if listed := re.match(r"> +(\d+) \|( \.\.\.)?", text):
            line, is_cut = listed[1], bool(listed[2])
        elif line and (mark := re.match(r" +\| ([ \t]*)\^~* (.*)", text)):
            problems.append(_problem(line, None if is_cut else len(mark[1]) + 1, mark[2]))
        elif plain := re.match(r"(?:\S*ruby\S*: )?-:(\d+): (?!warning:|syntax errors? found)(.*)", text):
            problems.append(_problem(plain[1], None, plain[2].removesuffix(" (SyntaxError)")))
    if not problems and (
        other := re.search(r"^(?:\S*ruby\S*: )?-(?::(\d+))?: (?!warning:)(.*)", finished.output, re.M)
    ):
        problems.append(_problem(other[1] or 1, None, other[2]))
    return _verdict(finished, problems)


def _tree_sitter(grammar: str) -> Parser:
    return Parser("tree-sitter", sys.executable, lambda limits, source: _worker(limits, grammar, source))


_OWN = {
    "python": Parser(f"python {sys.version_info.major}.{sys.version_info.minor}", sys.executable, _python),
    "nodejs": Parser("node", "node", _node),
    "go": Parser("gofmt", "gofmt", _go),
    "php": Parser("php", "php", _php),
    "ruby": Parser("ruby", "ruby", _ruby),
}


def parsers_for(language: str) -> list[Parser]:
    """Best first."""
    own = [_OWN[language]] if language in _OWN else []
    return own + ([_tree_sitter(_GRAMMARS[language])] if language in _GRAMMARS else [])
