"""Serves a port-forward over SPDY/3.1, the protocol that kubectl uses."""

import asyncio
import struct
import zlib
from contextlib import suppress

from aiohttp import web

from fission_local.standin.portforward import Resolver, connect, copy

# The compression dictionary that the protocol prescribes for header blocks.
_WORDS = (
    "options|head|post|put|delete|trace|accept|accept-charset|accept-encoding|accept-language|accept-ranges|age|all"
    "ow|authorization|cache-control|connection|content-base|content-encoding|content-language|content-length|conten"
    "t-location|content-md5|content-range|content-type|date|etag|expect|expires|from|host|if-match|if-modified-sinc"
    "e|if-none-match|if-range|if-unmodified-since|last-modified|location|max-forwards|pragma|proxy-authenticate|pro"
    "xy-authorization|range|referer|retry-after|server|te|trailer|transfer-encoding|upgrade|user-agent|vary|via|war"
    "ning|www-authenticate|method|get|status|200 OK|version|HTTP/1.1|url|public|set-cookie|keep-alive|origin"
)
_TEXT = (
    "100101201202205206300302303304305306307402405406407408409410411412413414415416417502504505203 Non-Authoritativ"
    "e Information204 No Content301 Moved Permanently400 Bad Request401 Unauthorized403 Forbidden404 Not Found500 I"
    "nternal Server Error501 Not Implemented503 Service UnavailableJan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec"
    " 00:00:00 Mon, Tue, Wed, Thu, Fri, Sat, Sun, GMTchunked,text/html,image/png,image/jpg,image/gif,application/xm"
    "l,application/xhtml+xml,text/plain,text/javascript,publicprivatemax-age=gzip,deflate,sdchcharset=utf-8charset="
    "iso-8859-1,utf-,*,enq=0."
)
_DICTIONARY = b"".join(struct.pack(">I", len(word)) + word for word in _WORDS.encode().split(b"|"))
_DICTIONARY += _TEXT.encode()

_CONTROL = 0x80030000
_SYN_STREAM, _SYN_REPLY, _RST_STREAM, _PING, _GOAWAY = (_CONTROL | kind for kind in (1, 2, 3, 6, 7))
_FIN = 1
_UPGRADE_RESPONSE = (
    b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n"
    b"X-Stream-Protocol-Version: portforward.k8s.io\r\n\r\n"
)


def is_requested(request: web.BaseRequest) -> bool:
    return request.headers.get("Upgrade", "").upper() == "SPDY/3.1"


async def serve(request: web.BaseRequest, resolve: Resolver) -> web.StreamResponse:
    transport, reader = request.transport, asyncio.StreamReader()
    assert transport is not None
    protocol = asyncio.StreamReaderProtocol(reader)
    transport.set_protocol(protocol)
    protocol.connection_made(transport)
    writer = asyncio.StreamWriter(transport, protocol, reader, asyncio.get_running_loop())
    writer.write(_UPGRADE_RESPONSE)
    try:
        await _Session(writer, resolve).run(reader)
    finally:
        writer.close()
        request.protocol.connection_lost(None)
    return web.Response()


class _Session:
    """For each connection the client opens an error stream, and then a data stream with the same request id."""

    def __init__(self, writer: asyncio.StreamWriter, resolve: Resolver) -> None:
        self._writer, self._resolve = writer, resolve
        self._inflate = zlib.decompressobj(zdict=_DICTIONARY)
        self._deflate = zlib.compressobj(zdict=_DICTIONARY)
        self._error_streams: dict[str, int] = {}
        self._connections: dict[int, asyncio.StreamWriter] = {}

    async def run(self, reader: asyncio.StreamReader) -> None:
        async with asyncio.TaskGroup() as self._relays:
            with suppress(asyncio.IncompleteReadError, OSError):
                while await self._receive(reader):
                    pass
            for connection in self._connections.values():
                connection.close()

    async def _receive(self, reader: asyncio.StreamReader) -> bool:
        kind, flags_and_length = struct.unpack(">II", await reader.readexactly(8))
        payload = await reader.readexactly(flags_and_length & 0xFFFFFF)
        if kind == _SYN_STREAM:
            await self._open(int.from_bytes(payload[:4]), _headers(self._inflate.decompress(payload[10:])))
        elif kind == _PING:
            await self._send(_PING, payload)
        elif kind == _RST_STREAM and (connection := self._connections.get(int.from_bytes(payload[:4]))):
            connection.close()
        elif connection := self._connections.get(kind):  # a data frame starts with its stream's id
            with suppress(OSError, RuntimeError):
                connection.write(payload)
                await connection.drain()
                if flags_and_length >> 24 & _FIN:
                    connection.write_eof()
        return bool(kind != _GOAWAY)

    async def _open(self, stream: int, headers: dict[str, str]) -> None:
        no_headers = self._deflate.compress(bytes(4)) + self._deflate.flush(zlib.Z_SYNC_FLUSH)
        await self._send(_SYN_REPLY, stream.to_bytes(4) + no_headers)
        if headers["streamtype"] == "error":
            self._error_streams[headers["requestid"]] = stream
            return
        errors = self._error_streams.pop(headers["requestid"])
        try:
            source, self._connections[stream] = await connect(self._resolve, int(headers["port"]))
        except OSError as error:
            await self._send(errors, str(error).encode(), _FIN)
            await self._send(stream, b"", _FIN)
        else:
            self._relays.create_task(self._relay(source, stream, errors))

    async def _relay(self, source: asyncio.StreamReader, stream: int, errors: int) -> None:
        await copy(source, lambda chunk: self._send(stream, chunk))
        self._connections.pop(stream).close()
        with suppress(OSError):
            await self._send(stream, b"", _FIN)
            await self._send(errors, b"", _FIN)

    async def _send(self, kind: int, payload: bytes, flags: int = 0) -> None:
        self._writer.write(struct.pack(">II", kind, flags << 24 | len(payload)) + payload)
        await self._writer.drain()


def _headers(block: bytes) -> dict[str, str]:
    texts, offset = [], 4
    while offset < len(block):
        end = offset + 4 + int.from_bytes(block[offset : offset + 4])
        texts.append(block[offset + 4 : end].decode())
        offset = end
    return dict(zip(texts[::2], texts[1::2], strict=True))
