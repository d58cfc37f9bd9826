"""Finds a WSGI or ASGI application in Python files.

It searches their text and does not parse them, because their syntax may be newer than this Python's.
"""

import posixpath
import re

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import quote
from pulumi_fission.core.packaging.languages.base import Entry, source_sample
from pulumi_fission.core.packaging.project import Project, as_strings, table_at
from pulumi_fission.core.packaging.tree import Tree

_FILES = ("wsgi", "asgi", "main", "app", "server", "application", "api", "index", "run", "__init__")
_NAMES = ("app", "application")
_FACTORIES = ("create_app", "make_app", "build_app", "get_app", "create_application", "get_application", "app_factory")
_WSGI = r"Flask|APIFlask|Bottle|get_wsgi_application"
_ASGI = r"FastAPI|Starlette|Quart|Litestar|ProtocolTypeRouter|get_asgi_application"
_CREATES_APP = re.compile(rf"\b({_WSGI}|{_ASGI}|{'|'.join(_FACTORIES)})\(")
_PROTOCOL = re.compile(r"\s*+(?:\w*env\w*+[^,]*+,\s*+\w*(?:start|respon)|scope\b)")
_STARTS_A_SERVER = re.compile(
    r"\buvicorn\.|\b(?:app|application|create_app\(\))\.run\(|\bserve\(\s*+app|execute_from_command_line"
)
_NON_APPLICATION_FOLDERS = re.compile(r"(^|/)(tests?|docs?|examples?|scripts|migrations|alembic|vendor|site-packages)/")
_MAX_CANDIDATES = 20
_MAX_HOPS = 5


def is_application(tree: Tree, file: str, symbol: str, max_hops: int = _MAX_HOPS) -> bool:
    """Whether the file's `symbol` is an application, or a function that makes one."""
    code, name = source_sample(tree, file), re.escape(symbol)
    if function := _function(code, symbol):
        parameters, body = function
        if _PROTOCOL.match(parameters):
            return True
        takes_nothing = all("=" in each or each.strip()[:1] in ("", "*") for each in _split_parameters(parameters))
        returns_one = re.search(
            rf"^[ \t]++return (?:app|application|(?:{_WSGI}|{_ASGI})\(.*)[ \t]*+$", body, re.MULTILINE
        )
        return takes_nothing and (symbol in _FACTORIES or bool(returns_one and _CREATES_APP.search(body)))
    if assigned := re.search(rf"^(?:\w++ ?= ?)?{name}[ \t]*+(?::[^=\n]*+)?=[ \t]*+(.*)", code, re.MULTILINE):
        other = assigned[1].strip()
        if other.isidentifier() and other != symbol and max_hops:
            return is_application(tree, file, other, max_hops - 1)
        wrapped = re.match(r"[\w.]++\((\w++)", other)
        if wrapped and max_hops and _function(code, wrapped[1]):  # a function with a decorator applied
            return is_application(tree, file, wrapped[1], max_hops - 1) or bool(_CREATES_APP.search(other))
        return symbol in _NAMES or bool(_CREATES_APP.search(other))
    imported = _import_of(tree, file, code, symbol)
    if imported and max_hops:
        return is_application(tree, *imported, max_hops - 1)
    return symbol in _NAMES and re.search(rf"\b{name}\b", code) is not None


def is_part_of_application(code: str, symbol: str) -> bool:
    """Whether a symbol with a handler's name is really a view, or starts or wraps an application."""
    name = re.escape(symbol)
    function = _function(code, symbol)
    decorator = r"@\w++\.(?:route|get|post|api_route|exception_handler|errorhandler)\(.*\n(?:@.*\n){0,9}"
    signs = (
        rf"^{decorator}(?:async )?def {name}\b",
        rf"^{name} *+= *+(?:Mangum|make_lambda_handler|[\w.]{{0,100}}Handler)\(",
        rf"\b{name}\.(?:router|bp|blueprint)\b|\b(?:register_blueprint|include_router)\({name}\b",
    )
    return bool(function and _STARTS_A_SERVER.search(function[1])) or any(re.search(each, code, re.M) for each in signs)


def find_application(tree: Tree) -> Entry | None:
    """Search the conventional files for an application, those nearest the top first."""
    if django := _django(tree):
        return django
    places = [path for path in tree.paths if _is_conventional_path(path)]
    places.sort(key=lambda path: (_depth(path), _FILES.index(posixpath.basename(path).removesuffix(".py"))))
    found = [entry for path in places[:_MAX_CANDIDATES] if (entry := application_in(tree, path))]
    if not found:
        return None
    first = found[0]
    same_depth = [each for each in found if _depth(each.file) == _depth(first.file) > 0]
    if len({each.file.removeprefix("src/").partition("/")[0] for each in same_depth}) > 1:
        listed = " and ".join(quote(each.file) for each in same_depth[:5])
        raise InvalidInput(f"{listed} each have an application. Set the entrypoint to the one to serve.")
    return first


def application_in(tree: Tree, file: str) -> Entry | None:
    code = source_sample(tree, file)
    made = re.findall(rf"^(\w++)[ \t]*+(?::[^=\n]*+)?=[ \t]*+(?:\w++\.)?(?:{_WSGI}|{_ASGI})\(", code, re.MULTILINE)
    for symbol in (*_NAMES, *made[:1], *_FACTORIES):
        is_bound = (
            rf"^(?:(?:async )?def {symbol}\b|(?:\w++ ?= ?)?{symbol} *[:=]|from \S++ import .*\b{symbol}\b(?! as))"
        )
        if symbol in code and re.search(is_bound, code, re.MULTILINE) and is_application(tree, file, symbol):
            return Entry(file, symbol, is_application=True)
    return None


def declared_entrypoint(tree: Tree) -> str:
    """The entrypoint that pyproject.toml gives `fastapi run`, or an empty string."""
    if "[tool.fastapi]" not in (Project(tree).text("pyproject.toml") or ""):
        return ""
    return "".join(as_strings(table_at(Project(tree).toml("pyproject.toml"), "tool", "fastapi").get("entrypoint"))[:1])


def servers_for(tree: Tree, entry: Entry) -> list[str]:
    """The servers to install: uvicorn and Waitress, unless the file shows which one the application needs."""
    code = source_sample(tree, entry.file)
    is_wsgi, is_asgi = (re.search(rf"\b({names})\(", code) for names in (_WSGI, _ASGI))
    if is_wsgi and not re.search(r"asgi|async def|starlette|fastapi|wsgimiddleware", code, re.IGNORECASE):
        return ["waitress"]
    return ["uvicorn"] if is_asgi and "wsgi" not in code.lower() else ["uvicorn", "waitress"]


def import_root(tree: Tree, file: str) -> str:
    """The folder from which the file's own project imports it: the one above its outermost package."""
    folder = root = posixpath.dirname(file)
    while root and f"{root}/__init__.py" in tree:
        root = posixpath.dirname(root)
    reaches_above = posixpath.dirname(folder) == root and re.search(r"^from \.\.", source_sample(tree, file), re.M)
    if root != folder and not reaches_above:
        return root
    return "src" if folder.startswith("src/") else ""


def import_path(tree: Tree, file: str) -> list[str]:
    """The folders that the application in `file` imports from, starting with its `import_root`."""
    folder = posixpath.dirname(file)
    # A package's own folder is left out, because its modules must not hide others.
    nearby = [] if f"{folder}/__init__.py" in tree else [folder, posixpath.dirname(folder)]
    return list(dict.fromkeys([import_root(tree, file), "", "src", *nearby]))


def _is_conventional_path(path: str) -> bool:
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    has_usual_name = suffix == ".py" and stem in _FILES and path != "__init__.py"
    return has_usual_name and _depth(path) <= 2 and not _NON_APPLICATION_FOLDERS.search(path)


def _depth(path: str) -> int:
    return path.removeprefix("src/").count("/")


def _django(tree: Tree) -> Entry | None:
    """The application of the Django project that `manage.py` names. It is ASGI only if the settings ask for that."""
    for manage in sorted((path for path in tree.paths if re.fullmatch(r"([^/]+/)?manage\.py", path)), key=len)[:5]:
        named = re.search(r"""DJANGO_SETTINGS_MODULE["'],\s*+["'](\w++)""", source_sample(tree, manage))
        package = posixpath.join(posixpath.dirname(manage), named[1]) if named else ""
        settings = [path for path in tree.paths if path.startswith(f"{package}/settings") and path.endswith(".py")]
        wants_asgi = any(re.search("^ASGI_APPLICATION", source_sample(tree, path), re.M) for path in settings[:10])
        for name in ("asgi", "wsgi") if wants_asgi else ("wsgi", "asgi"):
            if (file := f"{package}/{name}.py") in tree:
                return application_in(tree, file)
    return None


def _function(code: str, name: str) -> tuple[str, str] | None:
    """The parameters and the body of a top-level function."""
    start = re.search(rf"^(?:async[ \t]++)?def[ \t]++{re.escape(name)}[ \t]*+\(", code, re.MULTILINE)
    if start is None:
        return None
    text = re.split(r"\n(?=[^\s)#])", code[start.end() :], maxsplit=1)[0]
    parameters, *body = re.split(r"\)[ \t]*+(?:->[^:\n]{0,200})?:", text, maxsplit=1)
    return parameters[:500], "".join(body)


def _split_parameters(parameters: str) -> list[str]:
    return re.sub(r"\[[^\[\]]*+\]|\([^()]*+\)", "", parameters).split(",")


def _import_of(tree: Tree, file: str, code: str, symbol: str) -> tuple[str, str] | None:
    """The file and the name that `symbol` is imported from, if that file is the project's."""
    pattern = rf"^from[ \t]++(\.*+)([\w.]*+)[ \t]++import\b.{{0,500}}?\b(?:(\w++) as )?{re.escape(symbol)}\b(?! as )"
    if not (found := re.search(pattern, code, re.MULTILINE)):
        return None
    dots, module, original = found.groups()
    roots = [posixpath.join(file, *[".."] * len(dots))] if dots else [import_root(tree, file), "", "src"]
    for root in roots:
        stem = posixpath.normpath(posixpath.join(root, module.replace(".", "/")))
        for path in (f"{stem}.py", f"{stem}/__init__.py"):
            if path in tree:
                return path, original or symbol
    return None
