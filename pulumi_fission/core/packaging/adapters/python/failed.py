"""Answers in place of an application that could not be loaded, until it is time to load it again.

It reads HTTP itself: the application's server may be what is missing, and the project's files can hide the modules
that `http.server` imports.
"""

from __future__ import annotations

import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from .failure import NOT_LOADED, RETRY_SECONDS
from .mount import is_from_fetcher
from .probe import PLAIN_TEXT, STATUS, Headers, answer_probe, with_revision
from .process import answer_specialize, exec_program, take_inherited

SOCKET_SECONDS = 2
POLL_SECONDS = 0.1
MAX_HEAD_BYTES = 2**20


def read_head(caller: socket.socket) -> tuple[str, str, dict[str, str]]:
    """The method, the path, and the headers by their names in lower case."""
    data = b""
    while b"\r\n\r\n" not in data and len(data) < MAX_HEAD_BYTES and (piece := caller.recv(2**16)):
        data += piece
    first, *lines = data.partition(b"\r\n\r\n")[0].decode("latin-1").split("\r\n")
    method, path, _ = first.split(" ")
    return method, path, {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


class FailedServer:
    """A minimal HTTP server that answers probes with the cause of the failure, and other requests with a 500."""

    def __init__(self, cause: str) -> None:
        self.cause = cause
        self.retry_at = time.monotonic() + RETRY_SECONDS
        self.should_retry = False

    def reply_to(self, method: str, path: str, headers: dict[str, str]) -> tuple[str, Headers, bytes]:
        if token := headers.get("x-fission-app-probe"):
            return STATUS, *answer_probe(token, self.cause)
        if is_from_fetcher(method, path, headers.get("x-fission-full-url", "")):
            return "200 OK", [("Content-Length", "0")], b""
        self.should_retry = time.monotonic() >= self.retry_at
        fields = [("Content-Type", PLAIN_TEXT), ("Content-Length", str(len(NOT_LOADED)))]
        return "500 Internal Server Error", fields, NOT_LOADED.encode()

    def answer(self, caller: socket.socket) -> None:
        with suppress(OSError, ValueError), caller:
            caller.settimeout(SOCKET_SECONDS)
            method, path, headers = read_head(caller)
            status, fields, body = self.reply_to(method, path, headers)
            lines = [f"HTTP/1.1 {status}", *map(": ".join, with_revision(fields)), "Connection: close", "", ""]
            caller.sendall("\r\n".join(lines).encode() + (b"" if method == "HEAD" else body))
            caller.shutdown(socket.SHUT_WR)
            while caller.recv(2**16):  # To close with a body unread would reset the connection, and lose the answer.
                pass

    def serve_until_retry(self, listener: socket.socket) -> None:
        listener.settimeout(POLL_SECONDS)
        while not self.should_retry:
            with suppress(TimeoutError, ConnectionError):
                threading.Thread(target=self.answer, args=[listener.accept()[0]], daemon=True).start()
        deadline = time.monotonic() + SOCKET_SECONDS
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            thread.join(max(0, deadline - time.monotonic()))


def serve(inherited: dict[str, Any]) -> None:
    listener = socket.socket(fileno=inherited["listener"])
    answer_specialize(inherited["callers"])
    FailedServer(inherited["cause"]).serve_until_retry(listener)
    exec_program("server", inherited)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # A container's first process has no default action.
    serve(take_inherited())
