"""A proxy in front of the API server and the storage service, which fails the calls that it is told to."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from yarl import URL

from fission_local.config import ClusterFolder
from fission_local.pki import client_context
from tests.core.deploying import connect

LOSE_REPLY = "lose the reply"
_HOP_BY_HOP = {"host", "content-length", "transfer-encoding", "connection", "accept-encoding", "authorization"}


@dataclass(frozen=True)
class Call:
    method: str
    target: str
    body: bytes
    authorization: str

    @property
    def is_write(self):
        return self.method not in ("GET", "HEAD")

    @property
    def is_storage(self):
        return self.target.startswith("/v1/archive")


class Proxy:
    """`fault(call)` gives None to pass a call on, a status to answer instead, LOSE_REPLY, or a response."""

    def __init__(self, cluster, session, fault):
        self.cluster, self.fault, self.calls = cluster, fault, []
        self._session, self._tls = session, client_context(ClusterFolder(cluster.dir))
        self.url = ""

    def kubeconfig(self, user=None):
        document = {
            "current-context": "proxy",
            "clusters": [{"name": "proxy", "cluster": {"server": self.url}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
            "users": [{"name": "proxy", "user": user or {"token": "any"}}],
        }
        return json.dumps(document)

    def connect(self, namespace, user=None):
        return connect(self.cluster, namespace, kubeconfig=self.kubeconfig(user), storage_url=self.url)

    async def handle(self, request):
        call = Call(request.method, request.raw_path, await request.read(), request.headers.get("Authorization", ""))
        self.calls.append(call)
        fault = self.fault(call)
        if isinstance(fault, web.Response):
            return fault
        if isinstance(fault, int):
            status = {"kind": "Status", "code": fault, "message": "injected", "reason": "Injected"}
            return web.json_response(status, status=fault)
        base = self.cluster.storage_url if call.is_storage else self.cluster.config.url("api", "https")
        headers = {name: value for name, value in request.headers.items() if name.lower() not in _HOP_BY_HOP}
        url = URL(base + call.target, encoded=True)
        async with self._session.request(
            call.method, url, headers=headers, data=call.body or None, ssl=self._tls
        ) as reply:
            if fault == LOSE_REPLY:
                await reply.read()
                request.transport.abort()
                return web.Response()
            response = web.StreamResponse(status=reply.status, headers={"Content-Type": reply.content_type})
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
            return response


@asynccontextmanager
async def proxied(cluster, fault):
    async with aiohttp.ClientSession() as session:
        proxy = Proxy(cluster, session, fault)
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", proxy.handle)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        proxy.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield proxy
        finally:
            await asyncio.shield(runner.cleanup())
