"""Finds the cause, and the places in the user's own files, in what a runtime or a build printed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from console_api.functions.log_paths import LogPaths
from console_api.shared.errors import Location
from pulumi_fission.core.packaging import Tree
from pulumi_fission.core.packaging.languages.adapter import STEM

_MAX_LINES = 400
_MAX_LINE_LENGTH = 500
_MAX_LOCATIONS = 20
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")

_PYTHON_FRAME = re.compile(r'[ |]*File "(?P<file>[^"]+)", line (?P<line>\d+)')
# Every other way to name a place. The first that names one of the user's files is taken.
_PLACES = [
    re.compile(pattern)
    for pattern in (
        r"\s+at (?:async )?(?:[^(]* \()?(?P<file>.+?):(?P<line>\d+):(?P<column>\d+)\)?(?: \{|,)?$",  # Node.js
        r".+?:\d+:in [`'].*?': (?P<file>[^:]+):(?P<line>\d+): (?P<message>.*)",  # Ruby, of a file that it loads
        # Compilers, Ruby, Bundler, Go's frames, and the line above a syntax error of Node.js.
        r"[\s#]*(?:from )?(?P<file>(?:file://)?[^:]+):(?P<line>\d+)(?::(?P<column>\d+))?"
        r"(?::in [`'].*?')?(?: \+0x\w+|:|(?::| -) (?P<message>.*))?$",
        r"(?P<file>.+?)\((?P<line>\d+),(?P<column>\d+)\): (?P<message>.*)",  # tsc
        r"#\d+ (?P<file>.+?)\((?P<line>\d+)\):",  # PHP's frames
        r"(?P<message>.*) in (?P<file>.+?)(?::| on line )(?P<line>\d+)$",  # PHP
        r"(?P<message>.*) at (?P<file>.+?) line (?P<line>\d+)(?:(?P<rest>, (?:near|at) .*)|\b)",  # Perl
        r".*\bline (?P<line>\d+) of (?P<file>.+)\)$",  # pip
    )
]
# Errors that name a dependency and no line, with the file that asks for it. `file` is the log's, where it has one.
_UNMET = [
    (re.compile(pattern), file)
    for pattern, file in (
        (r"Cannot find (?:package|module) '(?:[^']*/)?(?P<name>[^']+)' imported from (?P<file>.+?)(?: \{)?$", ""),
        (r"No matching distribution found for (?P<name>[\w.-]+)", "requirements.txt"),
        (r"No matching version found for (?P<name>@?[^@\s]+)@", "package.json"),
        (r"404 .*'(?P<name>@?[^@\s']+)@[^']*' (?:is not in|could not be found)", "package.json"),
        (r"Could not find gem '(?P<name>[\w.-]+)", "Gemfile"),
        (r"Root composer\.json requires (?P<name>[\w./-]+\w)", "composer.json"),
        (r"^go: (?P<name>[\w./-]+)@\S+: ", "go.mod"),
    )
]
# Lines that state a cause, the most telling first.
_CAUSES = [
    re.compile(pattern)
    for pattern in (
        r"^(?:.* http: (?=panic serving ))?(?P<cause>panic(?: serving \S+)?: .+)",
        r"^(?P<cause>(?:Uncaught )?[\w\\.]*(?:Error|Exception)\b(?: \[\w+\])?: .+)",
        r"^ERROR: (?P<cause>(?:No matching distribution|Invalid requirement|Cannot install).+)",
        r"^npm (?:error|ERR!) (?:notarget |404 +)(?P<cause>.*(?:No matching|not in this|not be found).+)",
        r"^\s*(?:- |\[!\] )?(?P<cause>(?:Root composer\.json requires|Could not find gem|There was an error pars).+)",
        r"^(?:ERROR:|error:|npm error|npm ERR!) (?!code |errno |path )(?P<cause>.+)",
    )
]
_ADAPTER_FRAME = re.compile(rf"\s*(?:at |from |#\d+ |File \").*{STEM}(?!\d*_entry)")
_GO_SERVER_FRAME = re.compile(r"(?:created by )?(?:main|net/http|plugin|runtime)\.")


@dataclass
class Explanation:
    """What was read from a log."""

    summary: str
    """Empty when no line is known to state the cause."""
    log: str
    locations: list[Location] = field(default_factory=list)


def explain(log: str, tree: Tree, handler_file: str | None = None) -> Explanation:
    """Read a traceback, a pod's log or a build's. This reads the files that it names, and blocks."""
    paths = LogPaths(tree, handler_file)
    lines = list(_without_adapter([line[:_MAX_LINE_LENGTH] for line in _COLOUR.sub("", log).strip().splitlines()]))
    lines = lines[-_MAX_LINES:]
    found = {index: place for index in range(len(lines)) if (place := _place_in(lines, index, paths))}
    for index, (location, printed) in found.items():
        lines[index] = lines[index].replace(printed, location.path)
    # Python prints the innermost frame last, and the others print it first.
    frames = [index for index in found if _PYTHON_FRAME.match(lines[index])]
    places = [found[index][0] for index in (*reversed(frames), *(index for index in found if index not in frames))]
    places = places or list(_unmet_dependencies(lines, paths))
    summary = _summary(lines, places)
    if not places and len(lines) == 1 and (named := paths.find(lines[0].partition(" ")[0])):
        places = [Location(path=named, line=1, column=None, message=lines[0])]  # As in "main.js exports no function".
    if places:
        summary = summary or places[0].message or ""
        places[0].message = summary or None
    unique = {(each.path, each.line): each for each in reversed(places)}
    locations = [each for each in places if unique[each.path, each.line] is each]
    return Explanation(summary, "\n".join(lines), locations[:_MAX_LOCATIONS])


def explain_refusal(reason: str, tree: Tree) -> Explanation:
    """Read the message with which core refuses code before any pod sees it. It starts with the file's path."""
    named = re.match(r"""'([^']+)'|"([^"]+)"|(\S+)""", reason)
    if not named or (path := LogPaths(tree).find(named[named.lastindex or 0])) is None:
        return Explanation(reason, reason)
    place = re.search(r"(?<!\()\bline (\d+)(?:,? column (\d+))?", reason)
    line, column = (int(place[1]), int(place[2] or 0) or None) if place else (1, None)
    return Explanation(reason, reason, [Location(path=path, line=line, column=column, message=reason)])


def _without_adapter(lines: list[str]) -> Iterator[str]:
    """Drop the adapter's frames, which a pod's own log has. Python quotes the code beneath each."""
    is_quote = False
    for line in lines:
        if _ADAPTER_FRAME.match(line):
            is_quote = _PYTHON_FRAME.match(line) is not None
        elif not (is_quote := is_quote and line.startswith("    ")):
            yield line


def _place_in(lines: list[str], index: int, paths: LogPaths) -> tuple[Location, str] | None:
    """The place in the user's files that a line names, and how the line spells that file."""
    text = lines[index]
    if text.startswith("\t/") and index and _GO_SERVER_FRAME.match(lines[index - 1]):
        return None
    for pattern in (_PYTHON_FRAME, *_PLACES):
        if (match := pattern.match(text)) and (path := paths.find(match["file"])):
            parts, line, source = match.groupdict(""), int(match["line"]), paths.lines_of(path)
            # A fault at the end of the file is on the line after it. Any later line is in another file of that name.
            if line < 1 or (source and line > len(source) + 1):
                continue
            message = (parts.get("message", "") + parts.get("rest", "")).strip()
            if message.startswith(("warning", "Warning", "PHP Warning", "PHP Deprecated", "Deprecated")):
                return None
            column = int(parts.get("column") or 0) or None
            line = min(line, len(source)) if source else line
            return Location(path=path, line=line, column=column, message=message or None), match["file"]
    return None


def _unmet_dependencies(lines: list[str], paths: LogPaths) -> Iterator[Location]:
    for text in lines:
        for pattern, file in _UNMET:
            path = (match := pattern.search(text)) and paths.find(file or match["file"])
            if match and path and (line := paths.line_naming(path, match["name"])):
                yield Location(path=path, line=line, column=None, message=None)


def _summary(lines: list[str], places: list[Location]) -> str:
    stated = (match["cause"] for pattern in _CAUSES for line in lines if (match := pattern.match(line)))
    own = places[0].message if places else None
    summary = _python_exception(lines) or own or next(stated, "")
    # Perl says what failed, and then that it gave up. Ruby says that there are syntax errors, and then what they are.
    if summary.startswith(("BEGIN failed", "Compilation failed")):
        summary = lines[0]
    if "syntax error" in summary and (caret := re.search(r"(?m)^ +\| +\^~* (.+)", "\n".join(lines))):
        summary = f"syntax error: {caret[1]}"
    return re.sub(r" \(@INC .*| \{$|(?<=^panic) serving \S+(?=: )", "", summary).strip()


def _python_exception(lines: list[str]) -> str | None:
    """The first line after Python's last frame that is not a part of it."""
    last_frame = max((index for index, line in enumerate(lines) if _PYTHON_FRAME.match(line)), default=None)
    if last_frame is None:
        return None
    indent = lines[last_frame].index("File")
    return next((line.strip(" |") for line in lines[last_frame + 1 :] if line[:indent].strip(" |")), None)
