"""Ends the connections of clients that stall, or whose headers never end.

uvicorn limits only the wait between two requests. Here each connection has one timer, which looks now and then at what
the connection is waiting for. So a request pays for no timer of its own.
"""

import asyncio
from typing import ClassVar, Literal

from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from console_api.shared.body_limit import BODY_STALLED
from console_api.shared.coalescing import CoalescingProtocol
from console_api.shared.errors import ApiError, error_response
from console_api.shared.settings import Duration, EnvSettings, text_default

MAX_HEADER_BYTES = 128 * 1024
_CHECKS_IN_SHORTEST_TIMEOUT = 8

_Wait = Literal["request", "headers", "body", "unwanted body", "reader"]


class ConnectionSettings(EnvSettings):
    """How long the console waits for a client."""

    # Longer than the usual 60 s of a load balancer, which must be the one to close an idle connection.
    idle_timeout: Duration = text_default(
        "75s",
        description="How long a connection may stay open with no request. Keep it above the load balancer's.",
    )
    header_timeout: Duration = text_default("20s", description="How long a request's headers may take to arrive.")
    body_timeout: Duration = text_default(
        "30s", description="How long a request's body may pause, and how long a refused request may go on sending."
    )
    send_timeout: Duration = text_default("1m", description="How long a client may pause in reading a response.")


def protocol_with(settings: ConnectionSettings) -> type["TimeLimitedProtocol"]:
    """Make the class for uvicorn's `http` option."""

    class Protocol(TimeLimitedProtocol):
        seconds: ClassVar[dict[_Wait, float]] = {
            "request": settings.idle_timeout.total_seconds(),
            "headers": settings.header_timeout.total_seconds(),
            "body": settings.body_timeout.total_seconds(),
            "unwanted body": settings.body_timeout.total_seconds(),
            "reader": settings.send_timeout.total_seconds(),
        }
        interval = min(seconds.values()) / _CHECKS_IN_SHORTEST_TIMEOUT

    return Protocol


class TimeLimitedProtocol(CoalescingProtocol):
    """uvicorn's HTTP protocol, with a limit on each wait for the client. A wait for the console has none."""

    seconds: ClassVar[dict[_Wait, float]]
    interval: ClassVar[float]

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._requests = self._body_pieces = self._drains = self._header_bytes = 0
        self._wait: tuple[_Wait, object] | None = None
        self._waited = 0.0
        self._timer = self.loop.call_later(self.interval, self._check)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # The parser keeps headers and trailers of any length. It calls one of the two methods below when they end.
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES:
            detail = f"The request's headers are over the limit of {MAX_HEADER_BYTES // 1024} KiB. Send less."
            self._refuse(ApiError(431, "too_large", detail))

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        self._body_pieces += 1
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        self._requests += 1
        super().on_message_complete()
        self.cycle.more_body = False  # uvicorn leaves it set if the response came first.

    def resume_writing(self) -> None:
        self._drains += 1
        super().resume_writing()

    def _check(self) -> None:
        self._timer = self.loop.call_later(self.interval, self._check)
        wait = self._waiting_for()
        # Counted in checks and not by the clock, so that a pause of the console's own is not held against the client.
        self._waited = self._waited + self.interval if wait == self._wait else 0.0
        self._wait = wait
        if wait and self._waited >= self.seconds[wait[0]]:
            self._waited = 0.0
            self._give_up(wait[0])

    def _waiting_for(self) -> tuple[_Wait, object] | None:
        """What the client has to do next, and a value that changes when its time for that starts again."""
        cycle = self.cycle
        if unsent := self.transport.get_write_buffer_size():
            return "reader", (unsent, self._drains)
        if cycle and not cycle.response_complete:
            may_send = not (self.flow.read_paused or self.pipeline or cycle.waiting_for_100_continue)
            return ("body", (self._requests, self._body_pieces)) if cycle.more_body and may_send else None
        if cycle and cycle.more_body:
            return "unwanted body", self._requests
        has_begun = self.scope is not (cycle.scope if cycle else None)
        return "headers" if has_begun else "request", self._requests

    def _give_up(self, wait: _Wait) -> None:
        seconds = self.seconds[wait]
        if wait == "reader":
            self.transport.abort()  # `close` would wait for the client to read.
        elif wait == "headers":
            self._refuse(ApiError(408, "timed_out", f"The request's headers took over {seconds:g} s. Send it again."))
        elif wait == "body" and not self.cycle.response_started:
            # Whoever reads the body wakes up and answers, so the 408 is logged and counted like any response.
            self.cycle.scope[BODY_STALLED] = seconds  # type: ignore[literal-required]
            self.cycle.keep_alive = False
            self.cycle.message_event.set()
        else:
            self.transport.close()

    def _refuse(self, error: ApiError) -> None:
        """Close the connection, with an answer unless another is on its way."""
        if not self.transport.is_closing() and (self.cycle is None or self.cycle.response_complete):
            response = error_response(error)
            headers = b"".join(b"%b: %b\r\n" % pair for pair in (*response.raw_headers, (b"connection", b"close")))
            self.transport.write(STATUS_LINE[response.status_code] + headers + b"\r\n" + response.body)
        self.transport.close()
