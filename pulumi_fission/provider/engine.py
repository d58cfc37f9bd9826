"""Messages to the user, through the engine: progress and warnings while a call runs, and the error that ends it."""

import asyncio
import os
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import grpc
from google.protobuf.empty_pb2 import Empty

from pulumi_fission.core.errors import FissionError
from pulumi_fission.next_steps import PULUMI_WORDING
from pulumi_fission.provider import DEBUG_VARIABLE
from pulumi_fission.provider.protocol import CHANNEL_OPTIONS, engine_pb2, provider_pb2, status_pb2

Context = grpc.aio.ServicerContext[Any, Any]

_LOG_TIMEOUT = 10


class Engine:
    """A client of the Pulumi engine's Log call."""

    def __init__(self, address: str | None) -> None:
        self._address = address
        self._channel: grpc.aio.Channel | None = None

    async def log(self, request: engine_pb2.LogRequest) -> None:
        if self._address is None:
            return
        self._channel = self._channel or grpc.aio.insecure_channel(self._address, options=CHANNEL_OPTIONS)
        send: Any = self._channel.unary_unary(
            "/pulumirpc.Engine/Log", engine_pb2.LogRequest.SerializeToString, Empty.FromString
        )
        with suppress(grpc.RpcError):  # a lost line of progress must not fail a deployment
            await send(request, timeout=_LOG_TIMEOUT)


class Reporter:
    """The messages about one resource: scrubbed, in order, and sent without holding up the work."""

    def __init__(self, engine: Engine, urn: str, scrub: Callable[[str], str]) -> None:
        self._engine, self._urn, self.scrub = engine, urn, scrub
        self._last: asyncio.Task[None] | None = None

    def progress(self, message: str) -> None:
        self._queue(engine_pb2.LogRequest(severity=engine_pb2.INFO, message=self.scrub(message), ephemeral=True))

    def warn(self, message: str) -> None:
        self._queue(engine_pb2.LogRequest(severity=engine_pb2.WARNING, message=self.scrub(message)))

    async def flush(self) -> None:
        if self._last is not None:
            await self._last

    def _queue(self, request: engine_pb2.LogRequest) -> None:
        request.urn = self._urn
        self._last = asyncio.create_task(self._send(request, after=self._last))

    async def _send(self, request: engine_pb2.LogRequest, after: asyncio.Task[None] | None) -> None:
        if after is not None:
            await after
        await self._engine.log(request)


def check_failure(name: str, reason: str) -> provider_pb2.CheckFailure:
    """The name goes in the reason. Given as `property`, the engine would print its value, even a secret one."""
    return provider_pb2.CheckFailure(reason=f"{name}: {reason}".encode(errors="replace").decode())


def explain(error: Exception) -> str:
    if isinstance(error, FissionError):
        message = error.describe(PULUMI_WORDING)
    elif os.environ.get(DEBUG_VARIABLE):
        message = "".join(traceback.format_exception(error))
    else:
        message = (
            f"The Fission plugin failed unexpectedly ({type(error).__name__}: {error}). This is a fault in "
            f"pulumi-fission. Run again with {DEBUG_VARIABLE}=1 and report what it prints."
        )
    return message.encode(errors="replace").decode()  # a file name need not be UTF-8, but a gRPC message must


async def fail(context: Context, message: str, made: provider_pb2.ErrorResourceInitFailed | None = None) -> NoReturn:
    """End the call. With `made`, the engine records the resource as unfinished, and updates it on the next run."""
    trailers: tuple[tuple[str, bytes], ...] = ()
    if made is not None:
        status = status_pb2.Status(code=grpc.StatusCode.UNKNOWN.value[0], message=message)
        status.details.add().Pack(made)
        trailers = (("grpc-status-details-bin", status.SerializeToString()),)
    await context.abort(grpc.StatusCode.UNKNOWN, message, trailers)
