"""Builds the console's web UI, as a hook of the package's build and as a command.

python hatch_build.py build         bundle the UI into console_api/web/dist, unless that is fresh
python hatch_build.py build-if-node the same, if a Node on PATH can do it; needs only the standard library
python hatch_build.py check         generate the API's types, then type-check, lint and unit-test
python hatch_build.py format        apply the formatter and the linter's safe fixes
python hatch_build.py npm ARGS...   run npm in console_api/web
"""

import hashlib
import os
import re
import runpy
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent
WEB = ROOT / "console_api" / "web"
BUNDLE = WEB / "dist"
MODULES = WEB / "node_modules"
API_TYPES = WEB / "src" / "api" / "schema.d.ts"
STEP_TIMEOUT = 900
_NO_EXTRA_REQUESTS = ("--no-audit", "--no-fund", "--no-update-notifier")


class UiBuildError(Exception):
    """A step failed. The message is meant for the user."""


def get_build_hook() -> type:
    """Hatch's entry point. The import is here because the commands also run where Hatch is not installed."""
    from hatchling.builders.hooks.plugin.interface import BuildHookInterface

    class UiBuildHook(BuildHookInterface[Any]):
        """Builds the UI's bundle, and adds it to the wheel or the sdist."""

        def initialize(self, version: str, build_data: dict[str, Any]) -> None:
            build()
            # An editable install serves the bundle from the checkout.
            if version != "editable":
                build_data["force_include"][str(BUNDLE)] = BUNDLE.relative_to(ROOT).as_posix()

    return UiBuildHook


def build() -> None:
    """Makes the bundle match the source. Needs neither Node nor the network when it does already."""
    stamp = BUNDLE / "source.sha256"
    digest = _digest(_sources())
    if _stamp_matches(stamp, digest):
        return
    install_modules(dev=False)
    with _build_lock():
        if not _stamp_matches(stamp, digest):
            npm("run", "--silent", "build")
            stamp.write_text(digest)


def check() -> None:
    install_modules(dev=True)
    document = MODULES / ".openapi.json"
    with document.open("wb") as output:
        _run([sys.executable, "-m", "console_api.openapi"], cwd=ROOT, stdout=output)
    npm("run", "--silent", "types", "--", str(document), "--output", str(API_TYPES))
    npm("run", "--silent", "check")


def install_modules(*, dev: bool) -> None:
    """Installs what package-lock.json names; without `dev`, only what the bundle needs."""
    stamp = MODULES / ".installed"
    digest = _digest([WEB / "package-lock.json"])
    with _build_lock():
        if _stamp_matches(stamp, f"{digest} dev") or (not dev and _stamp_matches(stamp, digest)):
            return
        npm("ci", "--include=dev" if dev else "--omit=dev", "--ignore-scripts", *_NO_EXTRA_REQUESTS)
        stamp.write_text(f"{digest} dev" if dev else digest)


def npm(*arguments: str) -> None:
    path = _path_with_node()
    _run([shutil.which("npm", path=path) or "npm", *arguments], cwd=WEB, env={**os.environ, "PATH": path})


@cache
def _path_with_node() -> str:
    if _node_runs_vite():
        return os.environ["PATH"]
    # By path: the package is not installed while it is being built.
    tools = runpy.run_path(str(ROOT / "fission_local" / "tools.py"))
    return str(tools["path_with"]([tools["install"](["nodejs=22"])]))


@cache
def _node_runs_vite() -> bool:
    if not shutil.which("npm"):
        return False
    try:
        printed = subprocess.run(["node", "--version"], capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return False
    version = tuple(int(part) for part in re.findall(r"\d+", printed)[:2])
    return (20, 19) <= version < (21, 0) or version >= (22, 12)


def _run(command: list[str], **options: Any) -> None:
    try:
        subprocess.run(command, check=True, timeout=STEP_TIMEOUT, **options)
    except (OSError, subprocess.SubprocessError) as error:
        raise UiBuildError(f"The console's web UI: {error} Fix what the output above names, and try again.") from None


def _sources() -> list[Path]:
    code = [path for path in (WEB / "src").rglob("*") if path.is_file() and path != API_TYPES]
    settings = [WEB / name for name in ("index.html", "package-lock.json", "tsconfig.json", "vite.config.ts")]
    return sorted(path for path in [*code, *settings] if not path.name.startswith("."))


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.relative_to(WEB).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _stamp_matches(stamp: Path, text: str) -> bool:
    return stamp.is_file() and stamp.read_text() == text


@contextmanager
def _build_lock() -> Iterator[None]:
    """Holds a lock, because builds that run at the same time share node_modules and dist."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    with (WEB / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def main(arguments: list[str]) -> None:
    match arguments:
        case ["build"]:
            build()
        case ["build-if-node"]:
            if _node_runs_vite():
                build()
        case ["check"]:
            check()
        case ["format"]:
            install_modules(dev=True)
            npm("run", "--silent", "format")
        case ["npm", *rest]:
            npm(*rest)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except UiBuildError as failure:
        sys.exit(str(failure))
