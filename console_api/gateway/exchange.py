"""Moves one gateway call's bytes between the ASGI connection and Fission's router."""

import asyncio
import mmap
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable

import aiohttp
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from console_api.gateway.body_memory import BodyMemory
from console_api.gateway.headers import ANY_ORIGIN, for_caller
from console_api.shared.body_limit import BODY_STALLED, UPLOAD_SECONDS, body_stalled, body_too_large, body_too_slow
from console_api.shared.errors import ApiError, as_api_error, error_response

_NOTHING_HELD = memoryview(b"")


class Exchange:
    """One gateway call's request and response, with the byte counts that usage records."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.scope = scope
        self._receive = receive
        self._send = send
        self.method: str = scope["method"]
        self.query: str = scope["query_string"].decode(errors="replace")
        self.raw_path: str = scope["raw_path"].decode(errors="replace")
        self.header_pairs = [
            (name.decode("latin-1"), value.decode(errors="replace")) for name, value in scope["headers"]
        ]
        self.headers = dict(self.header_pairs)
        self.is_preflight = self.method == "OPTIONS" and "access-control-request-method" in self.headers
        self.routed_method = self.headers["access-control-request-method"] if self.is_preflight else self.method
        self.allows_any_origin = True
        self.declared_length = int(self.headers["content-length"]) if "content-length" in self.headers else None
        self.has_body = bool(self.declared_length) or "transfer-encoding" in self.headers
        self.client: str = scope["client"][0] if scope.get("client") else ""
        self.started_at = time.time()
        self.status = 0
        self.request_bytes = self.response_bytes = self.held_bytes = 0
        self.body_error: Exception | None = None
        """Why a streamed body broke off. The router's client reports that as a failure of its own."""
        self._buffer = _NOTHING_HELD

    async def body(self, limit: int) -> bytes | AsyncIterator[bytes]:
        """Return the request's body: as bytes if it arrived at once, as most do, and otherwise as a stream."""
        if (self.declared_length or 0) > limit:
            raise body_too_large(limit)
        chunk, more = await self._next_chunk(limit)
        return self._chunks(chunk, limit) if more else chunk

    def hold(self, size: int, memory: BodyMemory, namespace: str) -> None:
        """Count the body at this size against the tenant's limit. The caller must call `free_body`."""
        memory.grow(namespace, self.held_bytes, size)
        self.held_bytes = size

    async def buffer_body(
        self, chunks: AsyncIterable[bytes], limit: int, memory: BodyMemory, namespace: str
    ) -> memoryview:
        """Read the whole body into memory, and `hold` it as it comes."""
        # An mmap takes memory only as it is written, and returns it to the system. The heap would keep it.
        self._buffer = memoryview(mmap.mmap(-1, limit))
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                async for chunk in chunks:
                    start = self.held_bytes
                    self.hold(start + len(chunk), memory, namespace)
                    self._buffer[start : self.held_bytes] = chunk
        except TimeoutError:
            raise body_too_slow() from None
        self._buffer = self._buffer[: self.held_bytes]
        return self._buffer

    def free_body(self, memory: BodyMemory, namespace: str) -> None:
        """Unmap the held body now, even if a failed call to the router still refers to it."""
        memory.release(namespace, self.held_bytes)
        if self._buffer is not _NOTHING_HELD:
            self._buffer.release()

    async def _chunks(self, first: bytes, limit: int) -> AsyncIterator[bytes]:
        yield first
        more = True
        while more:
            try:
                chunk, more = await self._next_chunk(limit)
            except (ApiError, ClientDisconnect) as error:
                self.body_error = as_api_error(error)
                raise
            yield chunk

    async def _next_chunk(self, limit: int) -> tuple[bytes, bool]:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        if BODY_STALLED in self.scope:
            raise body_stalled(self.scope)
        self.request_bytes += len(message["body"])
        if self.request_bytes > limit:
            raise body_too_large(limit)
        return message["body"], message.get("more_body", False)

    async def relay(self, reply: aiohttp.ClientResponse) -> None:
        self.status = reply.status
        headers = for_caller(reply.raw_headers, allows_any_origin=self.allows_any_origin)
        await self._send({"type": "http.response.start", "status": reply.status, "headers": headers})
        if reply.content.is_eof():
            return await self._write(reply.content.read_nowait(), more=False)
        # Sending to a caller who has left raises nothing, and a stream may never end.
        watch_caller = asyncio.create_task(self._close_when_caller_leaves(reply))
        try:
            async for chunk in reply.content.iter_any():
                await self._write(chunk, more=True)
        except aiohttp.ClientError:
            if not watch_caller.done():
                raise
        finally:
            watch_caller.cancel()
        return await self._write(b"", more=False)

    async def _close_when_caller_leaves(self, reply: aiohttp.ClientResponse) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        reply.close()

    def _write(self, chunk: bytes, *, more: bool) -> Awaitable[None]:
        self.response_bytes += len(chunk)
        return self._send({"type": "http.response.body", "body": chunk, "more_body": more})

    async def refuse(self, error: Exception) -> None:
        """Answer with the error. Once a reply has begun it is left unfinished, which closes the connection."""
        if not self.status:
            response = error_response(error)
            response.raw_headers += [ANY_ORIGIN, (b"x-content-type-options", b"nosniff")]
            self.status = response.status_code
            await response(self.scope, self._receive, self._send)

    async def allow_preflight(self) -> None:
        headers = [
            ANY_ORIGIN,
            (b"access-control-allow-methods", self.headers["access-control-request-method"].encode()),
            (b"access-control-allow-headers", self.headers.get("access-control-request-headers", "*").encode()),
            (b"access-control-max-age", b"600"),
        ]
        await self._send({"type": "http.response.start", "status": 204, "headers": headers})
        await self._write(b"", more=False)
