"""Tells a Node.js application from a handler by its text, and finds the file that starts it."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from pulumi_fission.core.packaging.languages.base import find_file, source_sample
from pulumi_fission.core.packaging.project import as_strings, join_path, table_at
from pulumi_fission.core.packaging.tree import Tree

JAVASCRIPT = (".js", ".mjs", ".cjs")
TYPESCRIPT = (".ts", ".mts", ".cts", ".tsx")
_FRAMEWORKS = {"express", "fastify", "koa", "hono", "@nestjs/core", "@hapi/hapi", "restify", "polka", "connect"}
_OUTPUT_FOLDER = re.compile(r"^((?:[^/]+/)*?)(?:dist|build|out|lib)/")
_OPTION = re.compile(r"(?<!\S)(?:(?:-r|--require|--import|--loader|--env-file)\s++|-)\S++")

_COMMENT = re.compile(r"^[ \t]*+(?://|/?\*).*", re.MULTILINE)
_LISTENS = re.compile(r"\.listen\((?!\s*+.?['\"`][a-z])|\bserve\(\s*+(?:\{|app\b)")
_CONDITIONAL_LISTEN = re.compile(r"\bif ?\([^\n]{0,100}process\.env\b.{0,300}?(?:\.listen|\bserve)\(", re.DOTALL)
_CREATES_APP = (
    r"(?:express|[Ff]astify|polka|(?:\b\w++\.)?createServer|require\(.(?:express|fastify).\))[<(]|new (?:Koa|\w*Hono)\b"
)
_FACTORY = r"(?:create|build|make)(?:App|Server)"
_USUAL_NAMES = {"app", "server", "application", "fastify", "api"}
_USUAL_NAMES |= {verb + noun for verb in ("create", "build", "make") for noun in ("App", "Server")}
_FETCH_KEY = r"\{\s*+(?:\w++(?:\s*+:[^,(){}]*+)?,\s*+)*?(?:async\s++)?fetch\b"
_LOADS_TYPESCRIPT = re.compile(r"tsx\b|ts-node\b|tsconfig-paths\b|@swc-node/|esbuild-register")
_DEFAULT_EXPORT = re.compile(r"(?:\bmodule\.exports\s*+=|\bexport\s++default\b|\bexport\s*+=)\s*+(.{0,200})", re.DOTALL)
_FUNCTION = r"(?:async\b\s*+)?(?:function\b[^(]{0,100}\(|\(|(?=[\w$]++\s*+=>))"
_PARAMETERS = r"\s*+_?req(?:uest)?\b[^,)]{0,100},\s*+(res(?:ponse)?)\b"
_HANDLER_EXPORT = re.compile(
    r"\bexports\.(?:handler|main)\s*+=(?!\s*+(?:serverless|awsLambda|handle\())"
    r"|\bexport\s++(?:async\s++)?(?:function\s++(?:handler\b|main\((?!\)))"
    r"|const\s++(?:handler|main)\b(?![^=\n]{0,100}=\s*+(?:serverless|awsLambda|handle\()))"
    r"|\b(?:exports\s*+=|export(?: default)?)\s*+\{[^{}]{0,200}\bhandler\b"
)


def is_application(tree: Tree, file: str, symbol: str, manifest: dict[str, Any], max_hops: int = 2) -> bool:
    source = source_of(tree, file)
    if source is None:
        return uses_framework(manifest) or "start" in table_at(manifest, "scripts")
    code = _code(tree, source)
    if symbol not in ("", "default"):
        return _names_application(code, symbol)
    value = _default_export(code)
    name = re.match(r"([\w$]++)[ \t]*+(?:;|\n|$)", value)
    if _is_listener(code, value) or re.match(rf"{_CREATES_APP}|{_FACTORY}\(|{_FETCH_KEY}", value):
        return True
    if name and _names_application(code, name[1]):
        return True
    if (other := re.match(r"""require\(['"](\.[^'"]*+)['"]\)\s*+(?:;|$)""", value, re.MULTILINE)) and max_hops:
        found = find_file(tree, module_files(join_path(posixpath.dirname(source), other[1])))
        return found is not None and is_application(tree, found, "", manifest, max_hops - 1)
    makes_server = uses_framework(manifest) or re.search(_CREATES_APP, code)
    if exports_handler(tree, source):
        return bool(makes_server and "require.main" in code and _LISTENS.search(code) and not _takes_arguments(code))
    if any(_names_application(code, each) for each in _exported_names(code) & _USUAL_NAMES):
        return True
    if re.search(r"\bexports?\b", code):
        return bool(makes_server and _LISTENS.search(code))
    return bool(_LISTENS.search(code) or (code.strip() and uses_framework(manifest)))


def exports_handler(tree: Tree, file: str) -> bool:
    """Whether the file plainly exports a function, as a file of settings does not."""
    code = _code(tree, file)
    return _exported_function(code) is not None or bool(_HANDLER_EXPORT.search(code))


def start_options(manifest: dict[str, Any], file: str, tree: Tree) -> tuple[list[str], list[str]]:
    """The modules that `npm start` loads before the file, and the settings that it gives in other ways."""
    preloads, unused_settings = [], []
    for script in as_strings(table_at(manifest, "scripts").get("start")):
        candidates = (each for name in _script_files(script) for each in module_files(name))
        if any(source_of(tree, each) == source_of(tree, file) for each in candidates):
            named = re.findall(r"(?:-r|--require|--import)[ =]++([^\s=]++)", script[-500:])
            preloads += [each.strip("\"'") for each in named if not _LOADS_TYPESCRIPT.match(each)]
            unused_settings += re.findall(r"--env-file\b|\b(?!NODE_ENV|PORT)[A-Z]\w*+(?==)", script[-500:])
    return preloads, unused_settings


def reads_port(tree: Tree, file: str) -> bool:
    source = source_of(tree, file)
    return source is not None and "process.env.PORT" in _code(tree, source)


def listens(tree: Tree, file: str) -> bool:
    """Whether the file is sure to call `listen()`, so that it is worth waiting for."""
    source = source_of(tree, file)
    code = _code(tree, source) if source else ""
    return bool(_LISTENS.search(code)) and not _CONDITIONAL_LISTEN.search(code)


def needs_fetch_server(tree: Tree, file: str, manifest: dict[str, Any]) -> bool:
    """Whether the application is a `fetch` function, as in Hono, and so has no server of its own."""
    source = source_of(tree, file)
    has_fetch = source and re.match(_FETCH_KEY, _default_export(_code(tree, source)))
    return bool(has_fetch or "hono" in table_at(manifest, "dependencies")) and not listens(tree, file)


def uses_framework(manifest: dict[str, Any]) -> bool:
    return bool(_FRAMEWORKS & table_at(manifest, "dependencies").keys())


def module_files(module: str) -> list[str]:
    if module.endswith(JAVASCRIPT + TYPESCRIPT):
        return [module]
    return [f"{module}{index}{end}" for ends in (JAVASCRIPT, TYPESCRIPT) for index in ("", "/index") for end in ends]


def start_files(manifest: dict[str, Any]) -> Iterator[str]:
    """The files that `npm start` runs, and then package.json's `main`. They may be files that a build makes."""
    for script in as_strings(table_at(manifest, "scripts").get("start")):
        yield from _script_files(script)
    yield from (join_path(main) for main in as_strings(manifest.get("main")) if main)


def _script_files(script: str) -> list[str]:
    if script.strip() == "nest start":
        return ["dist/main.js"]
    if fastify := re.search(r"\bfastify start\b[^&|;]* (\S++)\s*+$", script[-500:]):
        return [join_path(fastify[1])]
    command = re.search(r"\b(?:node|nodemon|tsx(?: watch)?|ts-node|bun(?: run)?)\s([^&|;]*+)$", script[-500:])
    return [join_path(word.strip("\"'")) for word in _OPTION.sub("", command[1] if command else "").split()[:1]]


def is_build_output(file: str) -> bool:
    return re.search(r"(^|/)(dist|build|out)(/|$)", file) is not None


def source_of(tree: Tree, file: str) -> str | None:
    """The source file that a build makes `file` from, judging by the usual layouts, or else `file` itself.

    Source files are easier to classify than a bundler's output.
    """
    stem = posixpath.splitext(file)[0]
    if _OUTPUT_FOLDER.match(file) and (file not in tree or "dist/" in file):
        stems = [_OUTPUT_FOLDER.sub(r"\1src/", stem), _OUTPUT_FOLDER.sub(r"\1", stem)]
        ends = TYPESCRIPT if file in tree else TYPESCRIPT + JAVASCRIPT
        if found := next((each + end for each in stems for end in ends if each + end in tree), None):
            return found
    return next((path for path in (file, *(stem + end for end in TYPESCRIPT)) if path in tree), None)


def _code(tree: Tree, file: str) -> str:
    return _COMMENT.sub("", source_sample(tree, file))


def _default_export(code: str) -> str:
    """The first 200 characters of the default export's expression."""
    exported = _DEFAULT_EXPORT.search(code)
    return exported[1] if exported else ""


def _exported_names(code: str) -> set[str]:
    named = re.findall(r"(?:\bexports\.|\bexport\s++(?:async\s++)?(?:const|let|function)\s++)(\w++)", code)
    listed = re.findall(r"\b(?:exports\s*+=|export)\s*+\{([^{}]{0,500})\}", code)
    return {*named, *re.findall(r"\w+", " ".join(listed))}


def _exported_function(code: str) -> str | None:
    """The default export's text from its parameters on, if it is a function."""
    value = _default_export(code)
    if start := re.match(_FUNCTION, value):
        return value[start.end() :]
    name = re.match(r"([\w$]++)[ \t]*+(?:;|\n|$)", value)
    return _function_named(code, name[1]) if name else None


def _takes_arguments(code: str) -> bool:
    return not (_exported_function(code) or "").lstrip().startswith(")")


def _function_named(code: str, name: str) -> str | None:
    """The text of the function called `name`, from its parameters on."""
    name = re.escape(name)
    found = re.search(rf"\bfunction\s++{name}\s*+\(|(?<![\w$]){name}\s*+(?::[^=\n]{{0,100}})?=\s*+{_FUNCTION}", code)
    return code[found.end() : found.end() + 200] if found else None


def _is_listener(code: str, function: str) -> bool:
    """Whether the function takes `(req, res)` and uses `res` as an object.

    A handler's second argument is a callback.
    """
    if re.match(rf"(?:{_FUNCTION})?\s*+fastify\b", function):  # a plugin, as `fastify start` takes
        return True
    found = re.match(rf"(?:{_FUNCTION})?{_PARAMETERS}", function)
    return bool(found and re.search(rf"\b{found[1]}\s*+\.|pipe\({found[1]}", code))


def _names_application(code: str, name: str) -> bool:
    if (function := _function_named(code, name)) is not None:
        return _is_listener(code, function) or re.fullmatch(_FACTORY, name) is not None
    made = rf"(?<![\w$]){re.escape(name)}\s*+(?::[^=\n]{{0,100}})?=\s*+(?:await\s++)?(?:{_CREATES_APP}|{_FACTORY}\()"
    return bool(re.search(made, code) or re.fullmatch(r"app|server|application|fastify", name))
