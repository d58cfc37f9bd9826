"""The console's HTTP protocol under real uvicorn, with clients that stall and clients that are only slow."""

import asyncio
import socket
from contextlib import suppress

import pytest
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse

from console_api.shared.body_limit import BodyLimitMiddleware
from console_api.shared.connections import ConnectionSettings, protocol_with
from console_api.shared.errors import install_error_handlers

LIMIT = 0.3
PAUSE = LIMIT / 6
GET = b"GET /quick HTTP/1.1\r\n\r\n"


def post(path, length, headers=b""):
    return b"POST %b HTTP/1.1\r\nContent-Length: %d\r\n%b\r\n" % (path, length, headers)


class Server:
    """A small app behind the protocol."""

    def __init__(self):
        self.stream_ended, self.writers = asyncio.Event(), []
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
        self.app = app = FastAPI()
        install_error_handlers(app)
        app.add_middleware(BodyLimitMiddleware)
        app.get("/quick")(lambda: "done")

        @app.post("/read")
        async def read(request: Request, after: float = 0):
            await asyncio.sleep(after)
            return f"{len(await request.body())} done"

        @app.get("/stream")
        async def stream(pieces: int, size: int, pause: float = 0):
            async def chunks():
                for _ in range(pieces):
                    yield bytes(size)
                    await asyncio.sleep(pause)
                yield b'done"'

            return StreamingResponse(chunks())

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)
        if scope["path"] == "/stream":
            self.stream_ended.set()

    async def connect(self, sent=b""):
        reader, writer = await asyncio.open_connection(*self.socket.getsockname())
        self.writers.append(writer)
        writer.write(sent)
        return reader, writer


@pytest.fixture
async def server(request):
    limits = dict.fromkeys(("header_timeout", "body_timeout", "send_timeout"), f"{LIMIT}s")
    protocol = protocol_with(ConnectionSettings(**limits, idle_timeout=getattr(request, "param", "1h")))
    app = Server()
    config = uvicorn.Config(app, http=protocol, ws="none", lifespan="off", log_config=None, timeout_keep_alive=3600)
    running = uvicorn.Server(config)
    serving = asyncio.create_task(running.serve([app.socket]))
    yield app
    for writer in app.writers:
        writer.transport.abort()
    running.should_exit = True
    await serving


async def until_closed(reader):
    answer = b""
    with suppress(ConnectionError):
        while piece := await asyncio.wait_for(reader.read(65536), 20):
            answer += piece
    return answer


async def trickle(writer, data):
    for index in range(len(data)):
        if writer.is_closing():
            return
        writer.write(data[index : index + 1])
        await asyncio.sleep(PAUSE)


async def answered(reader):
    return await asyncio.wait_for(reader.readuntil(b'done"'), 20)


@pytest.mark.parametrize("server", [f"{LIMIT}s"], indirect=True)
async def test_a_connection_without_a_request_is_closed_in_silence(server):
    for sent, answers in ((b"", 0), (b"\r\n", 0), (GET + b"\r\n", 1)):
        reader, _ = await server.connect(sent)
        assert (await until_closed(reader)).count(b"HTTP/1.1 ") == answers


async def test_a_client_that_stalls_in_or_after_its_headers_gets_408(server):
    stalls = {
        b"GET /qui": b"headers took over 0.3 s",
        GET + b"GET /quick HTTP/1.1\r\nHo": b"headers took over 0.3 s",
        post(b"/read", 9): b"body stopped for 0.3 s",
        post(b"/read", 9) + b"half": b"body stopped for 0.3 s",
        post(b"/read", 9, b"Expect: 100-continue\r\n"): b"body stopped for 0.3 s",
    }
    for (reader, _), cause in [(await server.connect(sent), cause) for sent, cause in stalls.items()]:
        answer = await until_closed(reader)
        assert b"HTTP/1.1 408" in answer and b'"timed_out"' in answer and cause in answer, answer


@pytest.mark.parametrize(
    ("begun", "status"), [(b"GET /quick HTTP/1.1\r\nA: ", b"408"), (post(b"/missing", 9999), b"404")]
)
async def test_headers_and_a_refused_body_may_not_trickle_for_ever(server, begun, status):
    reader, writer = await server.connect(begun)
    trickling = asyncio.create_task(trickle(writer, b"x" * 9000))
    assert (await until_closed(reader)).startswith(b"HTTP/1.1 " + status)
    trickling.cancel()


@pytest.mark.parametrize(
    "begun", [b"GET /quick HTTP/1.1\r\n", b"POST /read HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"]
)
async def test_endless_headers_and_trailers_are_not_kept(server, begun):
    reader, writer = await server.connect(begun + b"A: ")
    await asyncio.sleep(PAUSE)
    writer.write(b"x" * 129 * 1024)
    assert (await until_closed(reader))[:12] == (b"HTTP/1.1 431" if b"GET" in begun else b"")


async def test_a_client_that_never_reads_is_dropped_and_its_stream_ends(server):
    await server.connect(b"GET /stream?pieces=100000&size=65536 HTTP/1.1\r\n\r\n")
    await asyncio.wait_for(server.stream_ended.wait(), 20)


async def test_slow_clients_slow_answers_and_idle_connections_are_left_alone(server):
    async def slow_upload():
        reader, writer = await server.connect(post(b"/read", 18))
        await trickle(writer, b"x" * 18)
        assert b'"18 done"' in await answered(reader)

    async def slow_reader():
        reader, _ = await server.connect(b"GET /stream?pieces=1&size=3000000 HTTP/1.1\r\nConnection: close\r\n\r\n")
        answer = b""
        while piece := await reader.read(65536):
            answer += piece
            await asyncio.sleep(PAUSE / 2)
        assert b'done"' in answer[-20:]

    async def silent_stream():
        reader, _ = await server.connect(b"GET /stream?pieces=1&size=1&pause=0.9 HTTP/1.1\r\n\r\n")
        await answered(reader)

    async def told_to_continue_late():
        reader, writer = await server.connect(post(b"/read?after=0.9", 2, b"Expect: 100-continue\r\n"))
        await reader.readuntil(b"100 Continue\r\n\r\n")
        writer.write(b"xx")
        assert b'"2 done"' in await answered(reader)

    async def idle_after(sent, rest=b""):
        reader, writer = await server.connect(sent)
        await asyncio.sleep(PAUSE)
        writer.write(rest)
        await asyncio.sleep(3 * LIMIT)
        writer.write(post(b"/read", 0))
        await asyncio.wait_for(reader.readuntil(b'"0 done"'), 20)

    idle = idle_after(b""), idle_after(GET), idle_after(post(b"/missing", 4), b"late")
    await asyncio.gather(slow_upload(), slow_reader(), silent_stream(), told_to_continue_late(), *idle)
