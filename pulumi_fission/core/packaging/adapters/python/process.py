"""Starts Python afresh in this process, on one of the adapter's programs, and passes the sockets on."""

from __future__ import annotations

import json
import os
import socket
import sys
from contextlib import suppress
from typing import Any, NoReturn

from .project import HERE, ROOT

# A variable, since anyone on the machine can read a process's arguments, and this may hold a traceback.
INHERITED = "FISSION_ADAPTER_INHERITED"
VARIABLES = dict(os.environ)
"""As they were before the user's code could change them."""


def exec_program(program: str, inherited: dict[str, Any]) -> NoReturn:
    for descriptor in (inherited["listener"], *inherited["callers"]):
        if descriptor is not None:
            os.set_inheritable(descriptor, True)
    os.chdir(ROOT)
    # -S leaves the image's packages out, so that server.py can put them after the application's.
    command = [sys.executable, "-S", "-u", "-m", f"{HERE.name}.{program}"]
    os.execve(sys.executable, command, VARIABLES | {INHERITED: json.dumps(inherited)})


def take_inherited() -> dict[str, Any]:
    inherited: dict[str, Any] = json.loads(os.environ.pop(INHERITED))
    return inherited


def answer_specialize(callers: list[int]) -> None:
    """Ends the specialize call, once."""
    while callers:
        with suppress(OSError), socket.socket(fileno=callers.pop()) as caller:
            caller.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
