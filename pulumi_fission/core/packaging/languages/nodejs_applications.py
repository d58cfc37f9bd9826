"""Telling a Node.js application from a handler by its text, and finding the file that starts it."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from pulumi_fission.core.packaging.languages.base import source_text
from pulumi_fission.core.packaging.project import joined, table, texts
from pulumi_fission.core.packaging.tree import Tree

JAVASCRIPT = (".js", ".mjs", ".cjs")
TYPESCRIPT = (".ts", ".mts", ".cts", ".tsx")
_FRAMEWORKS = {"express", "fastify", "koa", "hono", "@nestjs/core", "@hapi/hapi", "restify", "polka", "connect"}
_OUTPUT_FOLDER = re.compile(r"^((?:[^/]+/)*?)(?:dist|build|out|lib)/")
_OPTION = re.compile(r"(?<!\S)(?:(?:-r|--require|--import|--loader|--env-file)\s++|-)\S++")

_COMMENT = re.compile(r"^[ \t]*+(?://|/?\*).*", re.MULTILINE)
_LISTENS = re.compile(r"\.listen\(|\bserve\(\s*+(?:\{|app\b)")
_LISTENS_SOMETIMES = re.compile(r"\bif ?\([^\n]{0,100}process\.env\b.{0,300}?(?:\.listen|\bserve)\(", re.DOTALL)
_MAKES_ONE = (
    r"(?:express|[Ff]astify|polka|(?:\w++\.)?createServer|require\(.(?:express|fastify).\))[<(]|new (?:Koa|\w*Hono)\b"
)
_NAMES = r"app|server|application|fastify|api"
_FACTORY = r"(?:create|build|make)(?:App|Server)"
_DEFAULT_EXPORT = re.compile(r"(?:\bmodule\.exports\s*+=|\bexport\s++default\b|\bexport\s*+=)\s*+(.{0,200})", re.DOTALL)
_FUNCTION = r"(?:async\b\s*+)?(?:function\b[^(]{0,100}\(|\(|(?=[\w$]++\s*+=>))"
_PARAMETERS = r"\s*+_?req(?:uest)?\b[^,)]{0,100},\s*+(res(?:ponse)?)\b"
_HANDLER_EXPORT = re.compile(
    r"\bexports\.(?:handler|main)\s*+=(?!\s*+(?:serverless|awsLambda|handle\())"
    r"|\bexport\s++(?:async\s++)?(?:function\s++(?:handler\b|main\((?!\)))"
    r"|const\s++(?:handler|main)\b(?![^=\n]{0,100}=\s*+(?:serverless|awsLambda|handle\()))"
    r"|\b(?:exports\s*+=|export)\s*+\{[^}]{0,500}\bhandler\b"
)


def is_application(tree: Tree, file: str, symbol: str, manifest: dict[str, Any]) -> bool:
    source = source_of(tree, file)
    if source is None:
        return uses_framework(manifest) or "start" in table(manifest, "scripts")
    code = _code(tree, source)
    if symbol not in ("", "default"):
        return _names_application(code, symbol)
    exported = _DEFAULT_EXPORT.search(code)
    value = exported[1] if exported else ""
    name = re.match(r"([\w$]++)[ \t]*+(?:;|\n|$)", value)
    if _is_listener(code, value) or re.match(rf"{_MAKES_ONE}|{_FACTORY}\(|\{{[^}}]*\bfetch\b", value):
        return True
    if name and _names_application(code, name[1]):
        return True
    if re.match(_FUNCTION, value) or _HANDLER_EXPORT.search(code) or (name and _function_named(code, name[1])):
        return False
    named = r"\bexports\.(\w++)\s*+=|\bexport\s++(?:async\s++)?(?:const|let|function)\s++(\w++)"
    listed = re.findall(r"\w+", " ".join(re.findall(r"\b(?:exports\s*+=|export)\s*+\{([^}]{0,500})\}", code)))
    names = [*("".join(pair) for pair in re.findall(named, code)), *listed]
    if _LISTENS.search(code) or any(
        re.fullmatch(f"{_NAMES}|{_FACTORY}", each) and _names_application(code, each) for each in names[:50]
    ):
        return True
    return not re.search(r"\bexports?\b", code) and bool(code.strip()) and uses_framework(manifest)


def listens(tree: Tree, file: str) -> bool:
    """Whether the file is sure to call `listen()`, so that it is worth waiting for."""
    source = source_of(tree, file)
    code = _code(tree, source) if source else ""
    return bool(_LISTENS.search(code)) and not _LISTENS_SOMETIMES.search(code)


def needs_fetch_server(tree: Tree, file: str, manifest: dict[str, Any]) -> bool:
    """An application that is a `fetch` function has no server of its own."""
    source = source_of(tree, file)
    is_fetch = "hono" in table(manifest, "dependencies") or bool(
        source and re.search(r"\bfetch\b\s*+[:(,}]", _export(tree, source))
    )
    return is_fetch and not listens(tree, file)


def uses_framework(manifest: dict[str, Any]) -> bool:
    return bool(_FRAMEWORKS & table(manifest, "dependencies").keys())


def module_files(module: str) -> list[str]:
    if module.endswith(JAVASCRIPT + TYPESCRIPT):
        return [module]
    return [f"{module}{index}{end}" for ends in (JAVASCRIPT, TYPESCRIPT) for index in ("", "/index") for end in ends]


def started_files(manifest: dict[str, Any]) -> Iterator[str]:
    """What `npm start` runs, and then `main`. They may be files that a build makes."""
    for script in texts(table(manifest, "scripts").get("start")):
        command = re.search(r"\b(?:node|nodemon|tsx(?: watch)?|ts-node|bun(?: run)?)\s([^&|;]*+)$", script[-500:])
        words = _OPTION.sub("", command[1]).split() if command else []
        yield from (joined(word.strip("\"'")) for word in words[:1])
        if script.strip() == "nest start":
            yield "dist/main.js"
    yield from (joined(main) for main in texts(manifest.get("main")) if main)


def source_of(tree: Tree, file: str) -> str | None:
    """The file itself, or by the usual layouts the one that a build makes it from. Sources say more than a bundle."""
    stem = posixpath.splitext(file)[0]
    if _OUTPUT_FOLDER.match(file) and (file not in tree or "dist/" in file):
        stems = [_OUTPUT_FOLDER.sub(r"\1src/", stem), _OUTPUT_FOLDER.sub(r"\1", stem)]
        ends = TYPESCRIPT if file in tree else TYPESCRIPT + JAVASCRIPT
        if found := next((each + end for each in stems for end in ends if each + end in tree), None):
            return found
    return next((path for path in (file, *(stem + end for end in TYPESCRIPT)) if path in tree), None)


def _code(tree: Tree, file: str) -> str:
    return _COMMENT.sub("", source_text(tree, file))


def _export(tree: Tree, file: str) -> str:
    exported = _DEFAULT_EXPORT.search(_code(tree, file))
    return exported[1] if exported and exported[1].startswith("{") else ""


def _function_named(code: str, name: str) -> str | None:
    """Its text from the parameters on."""
    name = re.escape(name)
    found = re.search(rf"\bfunction\s++{name}\s*+\(|(?<![\w$]){name}\s*+(?::[^=\n]{{0,100}})?=\s*+{_FUNCTION}", code)
    return code[found.end() : found.end() + 200] if found else None


def _is_listener(code: str, function: str) -> bool:
    """`(req, res)` with `res` used as an object. In Fission's own form the second is a callback."""
    found = re.match(rf"(?:{_FUNCTION})?{_PARAMETERS}", function)
    return bool(found and re.search(rf"\b{found[1]}\s*+\.|pipe\({found[1]}", code))


def _names_application(code: str, name: str) -> bool:
    if (function := _function_named(code, name)) is not None:
        return _is_listener(code, function) or re.fullmatch(_FACTORY, name) is not None
    made = rf"(?<![\w$]){re.escape(name)}\s*+(?::[^=\n]{{0,100}})?=\s*+(?:await\s++)?(?:{_MAKES_ONE}|{_FACTORY}\()"
    return bool(re.search(made, code) or re.fullmatch(r"app|server|application|fastify", name))
