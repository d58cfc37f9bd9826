"""Parses standard input in a process of its own, and prints the errors as JSON: `worker.py python|<grammar>`.

It is run as a script, so that a check does not pay for importing the console.
"""

import importlib
import json
import sys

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


if __name__ == "__main__":
    name, source = sys.argv[1], sys.stdin.buffer.read()
    print(json.dumps(compile_python(source) if name == "python" else parse_with_tree_sitter(name, source)))
