"""Serve a provider on loopback for as long as the engine lives."""

import asyncio
import gc
import os
import signal
from contextlib import suppress

import grpc

from pulumi_fission.provider.protocol import CHANNEL_OPTIONS, provider_pb2_grpc

_PARENT_CHECK_SECONDS = 0.5


def serve(provider: provider_pb2_grpc.ResourceProviderServicer) -> None:
    gc.freeze()
    gc.enable()
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(provider))


async def _serve(provider: provider_pb2_grpc.ResourceProviderServicer) -> None:
    parent = os.getppid()
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)

    server = grpc.aio.server(options=CHANNEL_OPTIONS)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(provider, server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)

    # The plugin has a process group of its own, so it would outlive an engine that was killed.
    while os.getppid() == parent and not stopped.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(stopped.wait(), _PARENT_CHECK_SECONDS)
    # Nobody is left to record a result, and work that went on would race with the next run, which finishes it.
    os._exit(0)
