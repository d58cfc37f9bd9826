"""Programs that the machine lacks, installed from conda-forge into the user's cache."""

import asyncio
import fcntl
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

CHANNEL = "conda-forge"
INSTALL_TIMEOUT = 1800
_COMPLETE = ".complete"


class ToolError(Exception):
    """A program is missing and could not be installed. The message is meant for the user."""


def cache_dir() -> Path:
    """Where downloads are kept: $FISSION_LOCAL_CACHE, else the user's cache folder."""
    if chosen := os.environ.get("FISSION_LOCAL_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fission-local"


def ensure(programs: Sequence[str], packages: Sequence[str]) -> list[Path]:
    """Folders to put in front of PATH so that it has every program; none when it has them already."""
    if all(shutil.which(program) for program in programs):
        return []
    folder = install(packages)
    search_path = path_with([folder])
    if missing := [program for program in programs if not shutil.which(program, path=search_path)]:
        raise ToolError(
            f"{', '.join(missing)}: not on PATH, and not part of {CHANNEL}'s {', '.join(packages)}. "
            "Install it yourself and try again."
        )
    return [folder]


def install(packages: Sequence[str]) -> Path:
    """The bin folder of an environment with these conda-forge packages, made on the first call."""
    specs = sorted(set(packages))
    prefix = cache_dir() / "tools" / _folder_name(specs)
    try:
        with once(prefix) as needed:
            if needed:
                print(f"Installing {', '.join(specs)} from {CHANNEL} (first use only)...", file=sys.stderr, flush=True)
                # A thread of its own, because the caller's may already run an event loop.
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(lambda: asyncio.run(_download(specs, prefix))).result()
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
def once(folder: Path) -> Iterator[bool]:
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
    first_package = re.split(r"[^\w-]", specs[0])[0]
    return f"{first_package}-{hashlib.sha256(repr(list(specs)).encode()).hexdigest()[:10]}"


async def _download(specs: Sequence[str], prefix: Path) -> None:
    import rattler  # slow to import, and needed on first use only

    cache = cache_dir()
    bars = sys.stderr.isatty()
    async with asyncio.timeout(INSTALL_TIMEOUT):
        records = await rattler.solve(
            [CHANNEL],
            specs,
            gateway=rattler.Gateway(cache_dir=cache / "repodata", show_progress=bars),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        mebibytes = sum(record.size or 0 for record in records) / 2**20
        print(f"  {len(records)} packages, up to {mebibytes:.0f} MiB to download", file=sys.stderr, flush=True)
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=bars)
