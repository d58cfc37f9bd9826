"""The two small servers of console_gateway.py: a router that costs next to nothing, and the least possible proxy."""

import os
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

import aiohttp

Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]

BODY = b"hello"


async def router(scope: dict[str, Any], receive: Receive, send: Send) -> None:
    headers = [(b"content-type", b"text/plain"), (b"content-length", b"%d" % len(BODY))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": BODY})


@cache
def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(os.environ["ROUTER_URL"], connector=aiohttp.TCPConnector(limit=0))


async def proxy(scope: dict[str, Any], receive: Receive, send: Send) -> None:
    body = (await receive())["body"]
    headers = [(name.decode(), value.decode()) for name, value in scope["headers"] if name != b"host"]
    async with _session().request(scope["method"], scope["path"], headers=headers, data=body or None) as reply:
        kept = [(name, value) for name, value in reply.raw_headers if name.lower().startswith(b"content-")]
        await send({"type": "http.response.start", "status": reply.status, "headers": kept})
        await send({"type": "http.response.body", "body": await reply.read()})
