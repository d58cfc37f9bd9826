"""Installs programs that the machine lacks from conda-forge into the user's cache.

hatch_build.py loads this file by its path, so it imports nothing from this package.
"""

import asyncio
import fcntl
import hashlib
import os
import re
import shutil
import sys
import threading
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

CHANNEL = "conda-forge"
INSTALL_TIMEOUT = 1800
_COMPLETE = ".complete"
# Downloads run side by side, and only one of them can draw bars on the terminal.
_TERMINAL = threading.Lock()


class ToolError(Exception):
    """A program is missing and could not be installed. The message is meant for the user."""


def cache_dir() -> Path:
    """Where downloads are kept: $FISSION_LOCAL_CACHE, else the user's cache folder."""
    if chosen := os.environ.get("FISSION_LOCAL_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fission-local"


def ensure(programs: Sequence[str], packages: Sequence[str], without: Collection[str] = ()) -> list[Path]:
    """Folders to put in front of PATH so that it has every program; none when it has them already."""
    if all(shutil.which(program) for program in programs):
        return []
    folder = install(packages, without)
    search_path = path_with([folder])
    if missing := [program for program in programs if not shutil.which(program, path=search_path)]:
        raise ToolError(
            f"{', '.join(missing)}: not on PATH, and not part of {CHANNEL}'s {', '.join(packages)}. "
            "Install it yourself and try again."
        )
    return [folder]


def install(packages: Sequence[str], without: Collection[str] = ()) -> Path:
    """The bin folder of an environment with these conda-forge packages, made on the first call.

    :param without: Dependencies that the programs do not use. They are left out, with what only they need.
    """
    specs = sorted(set(packages))
    prefix = cache_dir() / "tools" / _folder_name(specs)
    try:
        with fill_once(prefix) as needed:
            if needed:
                _print_line(f"Installing {', '.join(specs)} from {CHANNEL} (first use only)...")
                # A thread of its own, because the caller's may already run an event loop.
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(lambda: asyncio.run(_download(specs, without, prefix))).result()
    except Exception as error:  # py-rattler's errors have no common base
        raise ToolError(
            f"Could not install {', '.join(specs)} from {CHANNEL} into {prefix}: {str(error) or 'timed out'}\n"
            "Check the network and the free disk space, or put the programs on PATH yourself, and try again."
        ) from error
    return prefix / "bin"


def path_with(folders: Sequence[Path]) -> str:
    """The current PATH with these folders in front."""
    return os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])


@contextmanager
def fill_once(folder: Path) -> Iterator[bool]:
    """Yields True to the one caller that must fill `folder`; other threads and processes wait, then get False.

    The folder is filled in place, since installed programs hold its path. What a failed attempt left is discarded.
    """
    marker = folder / _COMPLETE
    if marker.exists():
        yield False
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if marker.exists():
            yield False
            return
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        yield True
        marker.touch()


def _folder_name(specs: Sequence[str]) -> str:
    return f"{_package_name(specs[0])}-{hashlib.sha256(repr(list(specs)).encode()).hexdigest()[:10]}"


def _package_name(spec: str) -> str:
    return re.split(r"[^\w.-]", spec)[0]


def _print_line(line: str) -> None:
    print(f"{line}\n", end="", file=sys.stderr, flush=True)  # one write, so that threads' lines stay whole


@contextmanager
def _claim_progress_bars() -> Iterator[bool]:
    allowed = sys.stderr.isatty() and _TERMINAL.acquire(blocking=False)
    try:
        yield allowed
    finally:
        if allowed:
            _TERMINAL.release()


def _required_packages(specs: Sequence[str], dependencies: dict[str, list[str]]) -> set[str]:
    found: set[str] = set()
    waiting = list(specs)
    while waiting:
        name = _package_name(waiting.pop())
        if name in dependencies and name not in found:
            found.add(name)
            waiting += dependencies[name]
    return found


async def _download(specs: Sequence[str], without: Collection[str], prefix: Path) -> None:
    import rattler  # slow to import, and needed on first use only

    cache = cache_dir()
    async with asyncio.timeout(INSTALL_TIMEOUT):
        with _claim_progress_bars() as bars:
            gateway = rattler.Gateway(cache_dir=cache / "repodata", show_progress=bars)
            virtual = rattler.VirtualPackage.detect()
            solved = await rattler.solve([CHANNEL], specs, gateway=gateway, virtual_packages=virtual)
            by_name = {record.name.normalized: record for record in solved if record.name.normalized not in without}
            needed = _required_packages(specs, {name: record.depends for name, record in by_name.items()})
            records = [record for name, record in by_name.items() if name in needed or not without]
            mebibytes = sum(record.size or 0 for record in records) / 2**20
            _print_line(f"  {', '.join(specs)}: up to {mebibytes:.0f} MiB to download")
            await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=bars)
