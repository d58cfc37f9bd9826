"""Imports a handler into a process that has already imported the image's packages."""

from __future__ import annotations

import importlib
import importlib.util
import site
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .failure import LoadError
from .project import ADAPTER, HASHED, HERE, PROJECT, UNHASHED

# The handler must see the same request as the server, so it shares these with it.
SHARED_MODULES = {"flask", "werkzeug", "jinja2", "markupsafe", "itsdangerous", "blinker", "gevent", "greenlet"}
# Python loads these before any program, so a file of the same name never replaces them.
STARTUP_MODULES = {
    "__main__",
    "abc",
    "codecs",
    "encodings",
    "importlib",
    "io",
    "os",
    "site",
    "stat",
    ADAPTER,
    HERE.name,
}


def prefer_modules_in(folder: Path, entry: Path) -> None:
    """Have imports find the package's own modules, even those that the server has loaded another copy of."""
    sys.path.insert(0, str(folder))
    own = {path.stem for path in folder.glob("*.py")} | {path.parent.name for path in folder.glob("*/__init__.py")}
    own -= SHARED_MODULES | STARTUP_MODULES | set(sys.builtin_module_names)
    own -= {entry.stem} & sys.stdlib_module_names  # a function called random.py may want the real one
    for name in list(sys.modules):
        if name.partition(".")[0] in own:
            del sys.modules[name]


def set_import_path(file: str) -> None:
    path = PROJECT / file
    for folder in filter(Path.is_dir, (HASHED, UNHASHED)):
        prefer_modules_in(folder, path)
        site.addsitedir(str(folder))  # for its .pth files
    if (PROJECT / "src").is_dir():
        sys.path.append(str(PROJECT / "src"))
    if path.parent != PROJECT:
        if (path.parent / "__init__.py").exists():
            sys.path.append(str(path.parent))  # a package's modules must not hide the standard ones
        else:
            prefer_modules_in(path.parent, path)
    prefer_modules_in(PROJECT, path)


def import_handler(file: str, symbol: str) -> Callable[..., Any]:
    path = PROJECT / file
    parts = Path(file).with_suffix("").parts
    name = ".".join(parts[:-1] if len(parts) > 1 and parts[-1] == "__init__" else parts)
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if spec and spec.origin and Path(spec.origin).resolve() == path:
        module = importlib.import_module(name)
    else:  # its name is taken, or is not one that Python can import
        spec = importlib.util.spec_from_file_location("fission_function", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    found: Callable[..., Any] | None = getattr(module, symbol, None)
    if not callable(found):
        raise LoadError(f"{file} has no function named {symbol}")
    if any(hasattr(found, sign) for sign in ("wsgi_app", "middleware_stack", "get_response")):
        raise LoadError(f"{symbol} in {file} is a web application, not a handler. Name it app, to have it served.")
    return found
