"""A SOCKS5 (RFC 1928 and 1929) and HTTP CONNECT proxy on loopback. Whatever is asked for, it connects to one port."""

import asyncio
import base64
import socket
from contextlib import asynccontextmanager, suppress

from pulumi_fission.core.concurrency import cancel_all

USER, PASSWORD = "ada", "proxy-p@ssword"
LOGIN = "ada:proxy-p%40ssword"


class Tunnels:
    def __init__(self, target_port):
        self.target_port, self.port, self.asked_for, self.tasks = target_port, 0, [], set()

    def url(self, scheme, login=LOGIN):
        return f"{scheme}://{login}@127.0.0.1:{self.port}"

    async def serve(self, reader, writer):
        self.tasks.add(asyncio.current_task())
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            greet = self._socks if await reader.readexactly(1) == b"\x05" else self._connect
            if target := await greet(reader, writer):
                self.asked_for.append(target)
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target_port)
                await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        writer.close()

    async def _socks(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await counted()
        writer.write(b"\x05\x02")
        await reader.readexactly(1)
        if (await counted(), await counted()) != (USER.encode(), PASSWORD.encode()):
            return writer.write(b"\x01\x01")
        writer.write(b"\x01\x00")
        is_name = (await reader.readexactly(4))[3] == 3
        host = (await counted()).decode() if is_name else socket.inet_ntoa(await reader.readexactly(4))
        port = int.from_bytes(await reader.readexactly(2))
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        return f"{host}:{port}"

    async def _connect(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if base64.b64encode(f"{USER}:{PASSWORD}".encode()) not in head:
            return writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return head.split()[1].decode()


async def _copy(reader, writer):
    try:
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()
    finally:
        writer.close()


@asynccontextmanager
async def tunnels_to(port, tls=None):
    tunnels = Tunnels(port)
    server = await asyncio.start_server(tunnels.serve, "127.0.0.1", 0, ssl=tls)
    tunnels.port = server.sockets[0].getsockname()[1]
    try:
        yield tunnels
    finally:
        server.close()
        await cancel_all(tunnels.tasks)
