"""Replaces the image's server with the application's own, while that server is loading the function.

The image's server takes one request at a time, refuses PATCH, and has imported its own Flask. So the process starts
Python afresh, on `server.py`, which keeps the listening socket and answers the specialize call that is under way.
"""

from __future__ import annotations

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from .process import exec_program


def sockets_on(port: int) -> tuple[int | None, list[int]]:
    """The descriptors of the listening socket and of its connections. A restarted container has none yet."""
    listener, connections = None, []
    for descriptor in (int(entry.name) for entry in Path("/dev/fd").iterdir()):
        with suppress(OSError), socket.socket(fileno=descriptor) as found:
            try:
                if found.family in (socket.AF_INET, socket.AF_INET6) and found.getsockname()[1] == port:
                    try:
                        found.getpeername()
                        connections.append(descriptor)
                    except OSError:
                        if is_listening(found):
                            listener = descriptor
            finally:
                found.detach()
    return listener, connections


def is_listening(unconnected: socket.socket) -> bool:
    """A connection that its peer has reset has no peer either. macOS cannot be asked."""
    return sys.platform == "darwin" or bool(unconnected.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN))


def hand_over() -> NoReturn:
    listener, callers = sockets_on(int(os.environ.get("RUNTIME_PORT", "8888")))
    packages = [entry for entry in sys.path if entry.endswith("-packages")]
    exec_program("server", {"listener": listener, "callers": callers, "packages": packages})


hand_over()
