"""`python -m fission_local.standin FOLDER`: runs the stand-in for the cluster in FOLDER until it is told to stop."""

import asyncio
import gc
import logging
import os
import resource
import shutil
import signal
import ssl
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
from aiohttp import web

from fission_local import pki
from fission_local.config import LOOPBACK, ClusterFolder
from fission_local.kube import Kube
from fission_local.standin.admission import Admission
from fission_local.standin.buildermgr import BuilderManager, is_main_branch
from fission_local.standin.builds import BuildRunner
from fission_local.standin.containers import RECORD_PREFIX, Container
from fission_local.standin.context import Context
from fission_local.standin.executor import Executor
from fission_local.standin.fetcher import Fetcher
from fission_local.standin.kubelet import Kubelet
from fission_local.standin.launcher import Launcher
from fission_local.standin.metrics import Metrics
from fission_local.standin.objects import key_of
from fission_local.standin.proxy import Proxy
from fission_local.standin.pruner import Pruner
from fission_local.standin.router import Router
from fission_local.standin.storage import Storage
from fission_local.standin.tenancy import TenancyController
from fission_local.standin.triggers import Kubewatcher, Timer

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
_OPEN_FILES = 10240


async def _listen(port: int, handle: Handler, tls: ssl.SSLContext | None = None, cancel: bool = False) -> None:
    async def handle_request(request: web.BaseRequest) -> web.StreamResponse:
        if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        return await handle(request)

    server = web.Server(
        handle_request,
        access_log=None,
        handler_cancellation=cancel,
        auto_decompress=False,
        max_line_size=2**20,
        max_field_size=2**20,
    )
    await asyncio.get_running_loop().create_server(server, LOOPBACK, port, ssl=tls, backlog=1024)


async def _clear_previous_run(context: Context) -> None:
    """Removes the function processes, files and Pods that an earlier run of the stand-in left behind."""
    for name in context.processes.names():
        if name.startswith(RECORD_PREFIX):
            context.processes.stop(name, 0)
    pods = context.folder.root / "pods"
    shutil.rmtree(pods, ignore_errors=True)
    pods.mkdir(exist_ok=True)
    stale = await context.kube.list("Pod", labels="functionUid")
    await asyncio.gather(*(context.kube.delete("Pod", *key_of(pod)) for pod in stale))


async def _start(context: Context) -> None:
    folder, config = context.folder, context.config
    main_branch = await is_main_branch(context)
    admission = Admission(config.modern, main_branch)
    await _listen(config.port("webhook"), admission.handle, pki.server_context(folder, client_certificate=False))
    await _clear_previous_run(context)
    await context.sync()

    kubelet, storage, metrics = Kubelet(context), Storage(context), Metrics(config.modern)
    fetcher = Fetcher(context, storage)
    executor = Executor(context, Launcher(context, kubelet, fetcher))
    router = Router(context, Proxy(context, executor, metrics))
    BuilderManager(context, kubelet, BuildRunner(context, kubelet, fetcher, storage), main_branch)
    Pruner(context, storage)
    Timer(context)
    Kubewatcher(context)
    await TenancyController(context).wait_for_scopes()

    mutual_tls = pki.server_context(folder, client_certificate=True)
    await _listen(config.port("kubelet"), kubelet.handle, mutual_tls, cancel=True)
    await _listen(config.port("storage"), storage.handle)
    await _listen(config.port("metrics"), metrics.handle)
    await _listen(config.port("router"), router.handle_public)
    if config.modern:
        await _listen(config.port("router_internal"), router.handle_internal)
    await kubelet.register()


async def _run(folder: ClusterFolder) -> None:
    config = folder.load()
    assert config is not None
    stopping = asyncio.Event()
    # Calls that wait for a toolchain to be installed each hold a thread.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
    http = aiohttp.ClientSession(
        # Node closes an idle connection after 5 s. Calls set their own timeouts.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=2),
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        max_field_size=2**20,
    )
    async with Kube(folder, config) as kube, http:
        await _start(Context(folder, config, kube, http))
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
        folder.ready_marker.touch()
        await stopping.wait()
        while Container.running:
            await asyncio.gather(*(container.stop() for container in list(Container.running)))
        # A thread may be in the middle of a download, and nothing else is worth waiting for.
        os._exit(0)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))
    gc.set_threshold(20_000)  # The collector would keep walking every object that the informers hold.
    asyncio.run(_run(ClusterFolder(Path(sys.argv[1]))))


if __name__ == "__main__":
    main()
