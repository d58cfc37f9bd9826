"""Sends a small response in one packet.

uvicorn writes a response's head and its body separately. Each write is a system call and a packet, and wakes the
client, which together cost more than anything else that the gateway does for a call.
"""

import asyncio
from collections.abc import Iterable
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HELD_BYTES = 16 * 1024


class CoalescingProtocol(HttpToolsProtocol):
    """uvicorn's HTTP protocol, on a CoalescingTransport."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast("asyncio.Transport", CoalescingTransport(transport)))


class CoalescingTransport:
    """Wraps a transport, and joins the small writes that are made in one turn of the event loop."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._held = b""
        # uvicorn calls this for each request.
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if len(self._held) + len(data) > _MAX_HELD_BYTES:
            # At once, so that a slow client still holds up the writer.
            self._flush()
            self._transport.write(data)
        elif self._held:
            self._held += data
        else:
            self._held = bytes(data)
            self._call_soon(self._flush)

    def writelines(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            self.write(piece)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)
