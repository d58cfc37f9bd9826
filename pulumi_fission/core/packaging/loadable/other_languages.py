"""Refuses Node.js, Go, PHP, Ruby and Perl code whose text shows that the handler cannot exist.

There is no parser here. Code passes if it mentions the name, even in a comment, or could define it at run time.
"""

import re
from collections.abc import Callable
from itertools import islice

from pulumi_fission.core.packaging.languages.base import Entry, source_text
from pulumi_fission.core.packaging.languages.go_source import GoFile
from pulumi_fission.core.packaging.loadable.messages import missing_error
from pulumi_fission.core.packaging.tree import Tree

MAX_BYTES = 2**20
_MAX_DEFINITIONS = 100

_NODE_EXPORT = (
    r"(?<![\w$.])(?:(?:module\.)?exports\.([\w$]++)\s*+=(?!=)"
    r"|export\s++(?:(?:async\s++)?function\b[\s*]*+|(?:const|let|var|class)\s++)([\w$]++)"
    r"|(?:module\.exports\s*+=|export)\s*+\{([\w$,\s]*+)\}(?=[ \t]*+(?:;|\s*+\Z)))"
)
_NODE_FUNCTION = r"^(?:async\s++)?function\s++([\w$]++)"
# Another file of the project can export for this one, through `module.parent`.
_NODE_DYNAMIC = r"\b(?:exports?|module|this|eval|arguments)\b|\\u|\brequire\s*+(?:\.|\(\s*+(?![\"'][\w@]))"
_GO_FUNCTION = r"^func[ \t]++(\w++)"
_PHP_FUNCTION = r"(?i)^(?:<\?php\s++)?function\s++&?(\w++)"
_PHP_DYNAMIC = r"(?i)\b(?:eval|include|require)"
_RUBY_METHOD = r"^def[ \t]++(?:self\.)?(\w++[?!]?)"
_RUBY_DYNAMIC = r"eval|define_|_missing|\balias|\battr|delegat|send|\b(?:load|autoload|include|extend|prepend)\b"
_PERL_SUB = r"\bsub\s++(\w++)"
_PERL_DYNAMIC = (
    r"\b(?:eval|do|require|can|goto|AUTOLOAD|ISA|__SUB__|to_app|psgi_app|dance|start)\b|\\\s*+[&(]|\*\s*+[{$]|::\s*+\{"
    r"|\buse\s++(?!v?\d|(?:strict|warnings|utf8|feature)\b)"
)


def _check_nodejs(tree: Tree, entry: Entry) -> None:
    code = _text_of(tree, [entry.file])
    manifest = _text_of(tree, ["package.json"] if "package.json" in tree else [])
    if code is None or manifest is None or re.search(r'"(?:\w*build|\w*install|prepare)"', manifest):
        return  # A script may write the file anew.
    if re.search(_NODE_DYNAMIC, re.sub(_NODE_EXPORT, "", code)):
        return
    exported = _definitions(code, _NODE_EXPORT)
    wanted = [entry.symbol] if entry.symbol else ["handler", "main", "default"]
    if exported and any(_mentions(code, name) for name in wanted):
        return
    if exported:
        raise missing_error(entry.file, f"exports no function named {wanted[0]}", exported, "Export one")
    example = f"export {{ {wanted[0]} }}" if re.search(r"(?m)^import\b", code) else f"exports.{wanted[0]} = ..."
    functions = _definitions(code, _NODE_FUNCTION)
    raise missing_error(entry.file, "exports nothing", functions, f"Export the handler, as in `{example}`")


def _check_go(tree: Tree, entry: Entry) -> None:
    package = [path for path in tree.paths if "/" not in path and path.endswith(".go")]
    code = _text_of(tree, package)
    if code is None or re.search(r"(?<![\w\"])\.\s*+[\"`]", code):  # `import . "path"`
        return
    # Not as `http.Handler`, or as a method.
    if re.search(rf"(?m)(?:\b(?:func|var|const|type)|[,(;]|\*/|^)[ \t]*+{re.escape(entry.symbol)}\b", code):
        return
    if entry.symbol not in GoFile(code).declared_names:
        functions = _definitions(source_text(tree, entry.file), _GO_FUNCTION)
        raise missing_error(
            entry.file, f"has no function named {entry.symbol}, nor has the rest of its package", functions
        )


def _check_php(tree: Tree, entry: Entry) -> None:
    code = _text_of(tree, [entry.file])
    if not entry.symbol or code is None or "composer.json" in tree or "vendor/autoload.php" in tree:
        return
    name = entry.symbol.rpartition("\\")[2]
    if _mentions(code.lower(), name.lower()) or re.search(_PHP_DYNAMIC, code):
        return
    # With no functions of its own, it may mean one of PHP's.
    if (functions := _definitions(code, _PHP_FUNCTION)) or name in ("handler", "main"):
        raise missing_error(entry.file, f"has no function named {name}", functions)


def _check_ruby(tree: Tree, entry: Entry) -> None:
    code = _text_of(tree, [path for path in tree.paths if path.endswith(".rb")])
    has_libraries = any(path == "Gemfile" or path.startswith("vendor/") or path.endswith(".so") for path in tree.paths)
    if code is None or has_libraries or _mentions(code, entry.symbol) or re.search(_RUBY_DYNAMIC, code):
        return
    if (methods := _definitions(source_text(tree, entry.file), _RUBY_METHOD)) or entry.symbol == "handler":
        raise missing_error(entry.file, f"has no method named {entry.symbol}", methods)


def _check_perl(tree: Tree, entry: Entry) -> None:
    code, name = _text_of(tree, [entry.file]), entry.symbol.rpartition("::")[2] or "handler"
    if code is None or _mentions(code, name) or re.search(_PERL_DYNAMIC, code):
        return
    subs = _definitions(code, _PERL_SUB)
    if entry.symbol and subs:
        raise missing_error(entry.file, f"has no sub named {name}", subs)
    if not entry.symbol and not re.search(r"\bsub\b(?!\s++\w)|::|->\s*+\$", code):
        raise missing_error(
            entry.file, "has no sub named handler, and does not end in a code reference", subs, "Add one"
        )


HANDLER_CHECKS: dict[str, Callable[[Tree, Entry], None]] = {
    "nodejs": _check_nodejs,
    "go": _check_go,
    "php": _check_php,
    "ruby": _check_ruby,
    "perl": _check_perl,
}


def _text_of(tree: Tree, paths: list[str]) -> str | None:
    """The files' texts, joined. None if they are too large to search."""
    if sum(tree.files[path].size for path in paths) > MAX_BYTES:
        return None
    return "\n".join(source_text(tree, path) for path in paths)


def _mentions(code: str, name: str) -> bool:
    return not name.isascii() or re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code) is not None


def _definitions(code: str, pattern: str) -> dict[str, int]:
    """The names that the pattern's groups hold, with their lines."""
    found: dict[str, int] = {}
    for match in islice(re.finditer(pattern, code, re.MULTILINE), _MAX_DEFINITIONS):
        line = code.count("\n", 0, match.start(match.lastindex or 0)) + 1
        for name in "".join(match.groups("")).split(","):
            if words := name.split():
                found.setdefault(words[-1], line)
    return found
