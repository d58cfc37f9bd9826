"""Describes why the user's code could not be loaded, for the deployer and the log."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
from pathlib import Path

from .project import HASHED, HERE, PROJECT, SERVERS, SETTINGS, UNHASHED

NOT_LOADED = "The function could not be loaded. See its log."
RETRY_SECONDS = 10
MAX_CAUSE_BYTES = 16 * 1024


class LoadError(Exception):
    """An error whose message is reported as it is, with no traceback."""


def is_shutdown(error: BaseException, signal_handler: object) -> bool:
    """A signal's handler ends the process with SystemExit, as the user's `sys.exit()` would."""
    code = getattr(signal_handler, "__code__", None)
    return any(frame.f_code is code for frame, _ in traceback.walk_tb(error.__traceback__))


def is_loader(file: str) -> bool:
    return file.startswith("<frozen importlib") or file == importlib.__file__ or Path(file).parent == HERE


def drop_loader_frames(report: traceback.TracebackException) -> None:
    report.stack[:] = [frame for frame in report.stack if not is_loader(frame.filename)]
    for linked in (report.__cause__, report.__context__, *(getattr(report, "exceptions", None) or ())):
        if linked is not None:
            drop_loader_frames(linked)


def cause_of(error: BaseException) -> str:
    if isinstance(error, LoadError):
        text = f"{str(error).rstrip()}\n"
    else:
        report = traceback.TracebackException.from_exception(error)
        drop_loader_frames(report)
        text = "".join(report.format())
    for folder in (HASHED, UNHASHED, SERVERS, PROJECT):
        text = text.replace(f"{folder}{os.sep}", "")
    text = text.replace(SETTINGS["file"], SETTINGS.get("copy_of", SETTINGS["file"]))
    return text.encode(errors="replace")[-MAX_CAUSE_BYTES:].decode(errors="ignore")


def log_cause(cause: str) -> None:
    print(f"The function could not be loaded:\n{cause}", end="", file=sys.__stderr__, flush=True)
