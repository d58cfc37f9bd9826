"""A script that compiles Python files without running them, and says what each one imports and binds.

It reads marshalled sources from standard input, and answers each with the fields of an `Outline`. It imports little,
so that it starts quickly.
"""

import ast
import faulthandler
import marshal
import sys
from contextlib import suppress

SECONDS_PER_FILE = 2
MAX_MEMORY = 2**30

# Code that mentions one of these may bind names in its own module in a way that its text does not show.
BINDS_DYNAMICALLY = {"globals", "locals", "vars", "exec", "eval", "setattr", "__setattr__", "__dict__", "__class__"}
# With one of these it can reach other modules, or change where they are found.
AFFECTS_IMPORTS = {"f_globals", "f_locals", "__globals__", "getmodule", "__path__", "addsitedir", "syspath_prepend"}
IMPORT_STATE = {"path", "modules", "meta_path", "path_hooks"}
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, (*SCOPES, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)):
        return node.name
    return node.rest if isinstance(node, ast.MatchMapping) else None


def top_level_names(statements: list[ast.stmt]) -> set[str]:
    names, pending = set(), list[ast.AST](statements)
    while pending:
        node = pending.pop()
        if name := bound_by(node):
            names.add(name)
        own_scope = set(node.body) if isinstance(node, SCOPES) else ()
        pending += [child for child in ast.iter_child_nodes(node) if child not in own_scope]
    return names


def is_from_package(node: ast.stmt) -> bool:
    match node:
        case ast.ImportFrom(None, aliases, 1):
            return all(alias.asname is None and alias.name != "*" for alias in aliases)
    return False


def top_level_imports(module: ast.Module) -> list[tuple[int, str, list[str]]]:
    imports: list[tuple[int, str, list[str]]] = []
    for node in module.body:
        if isinstance(node, ast.Import):
            imports += [(0, alias.name, []) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports.append((node.level, node.module or "", [alias.name for alias in node.names]))
    return imports


def definitions(module: ast.Module) -> dict[str, int]:
    """Functions and classes first, then what may be an application: `app = Flask(...)`."""
    found = {node.name: node.lineno for node in module.body if isinstance(node, SCOPES)}
    for node in module.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call() | ast.Lambda()):
                found.setdefault(name, node.lineno)
    return found


def outline(source: bytes) -> dict[str, object]:
    try:
        module = ast.parse(source)
        compile(module, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return {"error": (error.lineno or 0, error.msg)}
    except ValueError as error:  # Null bytes, before Python 3.11.4.
        return {"error": (0, str(error))}
    from_package = top_level_names([node for node in module.body if is_from_package(node)])
    names = top_level_names([node for node in module.body if not is_from_package(node)])
    words, attributes_set = set(), set()
    names_of_sys, state_used = {"sys"}, set()
    for node in ast.walk(module):
        match node:
            case ast.Name(word):
                words.add(word)
            case ast.Attribute(owner, word, context):
                # Only assigning to `__class__` changes what a module has.
                if isinstance(context, ast.Store) or word != "__class__":
                    words.add(word)
                if isinstance(context, ast.Store):
                    attributes_set.add(word)
                if word in IMPORT_STATE:
                    state_used.add((getattr(owner, "id", None) or getattr(owner, "attr", None), word))
            case ast.Global(declared):
                names.update(declared)
            case ast.ImportFrom("sys", aliases):
                state_used.update(("sys", alias.name) for alias in aliases if alias.name in IMPORT_STATE | {"*"})
            case ast.alias(word, other_name):
                words.add(word)
                if word == "sys" and other_name:
                    names_of_sys.add(other_name)
    signs = (words & AFFECTS_IMPORTS) | {word for holder, word in state_used if holder in names_of_sys}
    may_affect_imports = bool(signs)
    has_dynamic_names = signs - {"path"} or words & BINDS_DYNAMICALLY or (names | from_package) & {"*", "__getattr__"}
    return {
        "names": None if has_dynamic_names else frozenset(names | from_package),
        "only_from_package": frozenset(() if has_dynamic_names else from_package - names),
        "definitions": definitions(module),
        "attributes_set": frozenset(attributes_set),
        "imports": [] if may_affect_imports else top_level_imports(module),
        "may_affect_imports": may_affect_imports,
    }


def main() -> None:
    with suppress(ImportError, OSError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    with suppress(EOFError):
        while True:
            source = marshal.load(sys.stdin.buffer)
            # A watchdog that needs no interpreter lock, which the compiler never lets go.
            faulthandler.dump_traceback_later(SECONDS_PER_FILE, exit=True)
            try:
                answer = outline(source)
            except (ValueError, RecursionError, MemoryError):
                answer = {}
            faulthandler.cancel_dump_traceback_later()
            sys.stdout.buffer.write(marshal.dumps(answer))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
