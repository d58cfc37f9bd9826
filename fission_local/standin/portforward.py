"""Serves a port-forward over WebSocket, which has a data channel and an error channel for each port."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import WSMsgType, web

from fission_local.config import LOOPBACK

Resolver = Callable[[int], int | None]


async def serve(request: web.BaseRequest, resolve: Resolver) -> web.StreamResponse:
    ports = [int(port) for value in request.query.getall("port", []) for port in value.split(",")]
    socket = web.WebSocketResponse(protocols=("v4.channel.k8s.io",), max_msg_size=0, compress=False)
    if not ports or not socket.can_prepare(request):
        raise web.HTTPBadRequest(text='a WebSocket upgrade and the query parameter "port" are required')
    await socket.prepare(request)
    writers: dict[int, asyncio.StreamWriter] = {}
    copies: list[asyncio.Task[None]] = []

    def sender(channel: int) -> Callable[[bytes], Awaitable[None]]:
        return lambda data: socket.send_bytes(bytes([channel]) + data)

    async def close_after_copies() -> None:
        await asyncio.gather(*copies, return_exceptions=True)
        await socket.close()

    for index, port in enumerate(ports):
        data, errors = sender(2 * index), sender(2 * index + 1)
        await data(port.to_bytes(2, "little"))
        await errors(port.to_bytes(2, "little"))
        try:
            reader, writers[2 * index] = await connect(resolve, port)
        except OSError as error:
            await errors(str(error).encode())
        else:
            copies.append(asyncio.create_task(copy(reader, data)))
    closing = asyncio.create_task(close_after_copies())
    try:
        async for message in socket:
            if message.type == WSMsgType.BINARY and message.data and (writer := writers.get(message.data[0])):
                with suppress(ConnectionError):
                    writer.write(message.data[1:])
                    await writer.drain()
    finally:
        for writer in writers.values():
            writer.close()
        await closing
    return socket


async def connect(resolve: Resolver, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    with suppress(OSError):
        if local := resolve(port):
            return await asyncio.open_connection(LOOPBACK, local)
    raise ConnectionRefusedError(f"error forwarding port {port} to pod: connection refused")


async def copy(reader: asyncio.StreamReader, send: Callable[[bytes], Awaitable[None]]) -> None:
    with suppress(ConnectionError):
        while chunk := await reader.read(2**16):
            await send(chunk)
