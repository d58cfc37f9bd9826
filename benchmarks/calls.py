"""A load generator for the benchmarks of servers."""

import asyncio
import time
from urllib.parse import urlsplit

import click


async def load(url: str, body: bytes, connections: int, seconds: float, headers: str = "") -> int:
    """How many calls were answered. On bare sockets, because a real client would cost as much as the server."""
    parts = urlsplit(url)
    start = f"GET {parts.path} HTTP/1.1\r\nHost: {parts.netloc}\r\n"
    request = f"{start}Accept: */*\r\nUser-Agent: bench\r\n{headers}\r\n".encode()
    deadline = time.perf_counter() + seconds

    async def one_connection() -> int:
        reader, writer = await asyncio.open_connection(parts.hostname, parts.port)
        answered = 0
        while time.perf_counter() < deadline:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            if not head.startswith(b"HTTP/1.1 200") or await reader.readexactly(len(body)) != body:
                raise click.ClickException(f"{url} answered {head.decode()}")
            answered += 1
        writer.close()
        return answered

    async with asyncio.timeout(seconds + 60):
        return sum(await asyncio.gather(*(one_connection() for _ in range(connections))))
