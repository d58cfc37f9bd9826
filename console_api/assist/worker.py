"""Parses standard input in a process of its own, and prints the errors as JSON: `worker.py python|<format>|<grammar>`.

It is run as a script, so that a check does not pay for importing the console.
"""

import importlib
import json
import re
import sys
from collections.abc import Callable

Problem = tuple[int, int | None, str]
_MAX_PROBLEMS = 20


def compile_python(code: bytes) -> list[Problem]:
    if b"\0" in code:
        return [(code.count(b"\n", 0, code.index(b"\0")) + 1, None, "source code cannot contain null bytes")]
    try:
        compile(code, "<code>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return [(error.lineno or 1, error.offset, error.msg)]
    except ValueError as error:
        return [(1, None, str(error))]
    return []


def parse_with_tree_sitter(grammar: str, code: bytes) -> list[Problem]:
    from tree_sitter import Language, Parser

    module = importlib.import_module(f"tree_sitter_{grammar}")
    language = Language(module.language_php() if grammar == "php" else module.language())
    problems: list[Problem] = []
    pending = [Parser(language).parse(code + b"\n").root_node]
    while pending and len(problems) < _MAX_PROBLEMS:
        node = pending.pop()
        faulty = [child for child in node.children if child.has_error]
        if faulty or not node.has_error:
            pending += reversed(faulty)
            continue
        start = node.start_byte
        line_start = code.rfind(b"\n", 0, start) + 1
        near = code[start : min(node.end_byte, start + 40)].partition(b"\n")[0].decode(errors="replace").strip()
        message = f"missing {node.type}" if node.is_missing else f"syntax error near {near}".removesuffix(" near ")
        column = len(code[line_start:start].decode(errors="replace")) + 1
        problems.append((code.count(b"\n", 0, start) + 1, column, message))
    return problems


def parse_json(text: str) -> list[Problem]:
    constants: list[str] = []
    try:
        json.loads(text, parse_int=str, parse_constant=constants.append)
    except json.JSONDecodeError as error:
        return [(error.lineno, error.colno, f"not valid JSON: {error.msg.removesuffix(' at')}")]
    # Python takes NaN and Infinity, which npm and Composer refuse.
    for match in re.finditer(r'"(?:[^"\\]|\\.)*+"|(NaN|-?Infinity)', text) if constants else ():
        if match[1]:
            return [(text.count("\n", 0, match.start()) + 1, None, f"not valid JSON: {match[1]} is not a value")]
    return []


def parse_manifest(text: str) -> list[Problem]:
    """Parse a package.json or composer.json. A deploy takes an empty one for none."""
    if not text.strip():
        return []
    return parse_json(text) or ([] if text.lstrip().startswith("{") else [(1, None, "must be a JSON object")])


def parse_toml(text: str) -> list[Problem]:
    import tomllib

    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message, _, place = str(error).rpartition(" (at ")
        line, column = map(int, re.findall(r"\d+", place) or (text.count("\n") + 1, 0))
        return [(line, column, f"not valid TOML: {message}")]
    return []


def parse_yaml(text: str) -> list[Problem]:
    import yaml

    try:
        list(yaml.compose_all(text, yaml.SafeLoader))  # It makes no objects, so any tag is allowed.
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        return [(mark.line + 1 if mark else 1, mark.column + 1 if mark else None, f"not valid YAML: {error.problem}")]
    except yaml.reader.ReaderError as error:
        return [(text.count("\n", 0, error.position) + 1, None, f"not valid YAML: {error.reason}")]
    return []


def parse_requirements(text: str) -> list[Problem]:
    """Parse each line that names a package. Options, paths, addresses and variables are left to pip."""
    from packaging.requirements import InvalidRequirement, Requirement

    problems: list[Problem] = []
    line = 1
    for whole in re.findall(r"(?:.*\\\r?\n)*+.*+\n?", text):
        joined = re.sub(r"\\\r?\n", "", whole)
        wanted = re.split(r"(?:^|\s)(?:#|--?[a-z])", joined, maxsplit=1)[0].strip()
        if wanted and not re.search(r"^[.~]|[/\\]|\$\{|\.(whl|zip|gz|tgz|bz2|xz|tar)\b", wanted):
            try:
                Requirement(wanted)
            except InvalidRequirement as error:
                problems.append((line, None, f"not a requirement: {str(error).splitlines()[0]}"))
        line += whole.count("\n")
    return problems[:_MAX_PROBLEMS]


_FORMATS: dict[str, Callable[[str], list[Problem]]] = {
    "json": parse_json,
    "manifest": parse_manifest,
    "toml": parse_toml,
    "yaml": parse_yaml,
    "requirements": parse_requirements,
}


def parse(name: str, code: bytes) -> list[Problem]:
    if name in _FORMATS:
        is_wide = code.startswith((b"\xff\xfe", b"\xfe\xff"))  # As PowerShell writes a file.
        return _FORMATS[name](code.decode("utf-16" if is_wide else "utf-8-sig", "replace"))
    return compile_python(code) if name == "python" else parse_with_tree_sitter(name, code)


if __name__ == "__main__":
    print(json.dumps(parse(sys.argv[1], sys.stdin.buffer.read())))
