"""The client of Fission's router. After the first call, no call asks Kubernetes anything."""

import asyncio
import functools
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

import aiohttp
from multidict import CIMultiDictProxy

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.cluster.client import Cluster
from pulumi_fission.core.cluster.portforward import ServiceAddress, base_url
from pulumi_fission.core.errors import Forbidden, Unreachable
from pulumi_fission.core.installation import Installation
from pulumi_fission.core.router.access import InternalListener, Listener, PublicListener, RouterCredentials
from pulumi_fission.core.router.call import MAX_BODY, Body, Call, new_session, read_all
from pulumi_fission.core.router.requests import Headers, function_target, route_target
from pulumi_fission.core.settings import Settings

__all__ = ["MAX_BODY", "Body", "Reply", "Router"]

_CONNECT_SECONDS = 30.0


class Reply(NamedTuple):
    """A function's whole HTTP response."""

    status: int
    headers: CIMultiDictProxy[str]
    body: bytes


class Router:
    """Calls functions by name or by route, over one pool of connections."""

    def __init__(self, cluster: Cluster, installation: Installation, settings: Settings) -> None:
        self._cluster = cluster
        self._installation = installation
        self._settings = settings
        self._session: aiohttp.ClientSession | None = None
        namespace = settings.system_namespace
        public = ServiceAddress(cluster, namespace, "router", 80, settings.router_url, "FISSION_ROUTER_URL")
        internal = ServiceAddress(
            cluster, namespace, "router-internal", 8889, settings.router_internal_url, "FISSION_ROUTER_INTERNAL_URL"
        )
        self._public = PublicListener(public, self._http, installation, settings)
        self._internal = InternalListener(internal, self._http, installation, settings)
        self._by_name: Listener | None = None
        self._choosing = asyncio.Lock()

    async def public_url(self) -> str | None:
        """Where people reach routes: the setting, else the load balancer, else the name inside the cluster."""
        if self._settings.router_url:
            return base_url(self._settings.router_url)
        service = await self._installation.system_object(apis.SERVICE, "router")
        if service is None:
            return None
        balancer = (service.get("status", {}).get("loadBalancer", {}).get("ingress") or [{}])[0]
        host = balancer.get("hostname") or balancer.get("ip")
        host = host or f"router.{self._settings.system_namespace}.svc.cluster.local"
        port = service["spec"]["ports"][0]["port"]
        return f"http://{f'[{host}]' if ':' in host else host}{'' if port == 80 else f':{port}'}"

    async def invoke(
        self,
        namespace: str,
        name: str,
        *,
        method: str = "GET",
        subpath: str = "",
        query: str = "",
        headers: Headers | None = None,
        body: Body = b"",
        timeout: float,
        max_reply: int = MAX_BODY,
    ) -> Reply:
        """Call a function by name and read its whole reply, within `timeout` seconds."""
        target = function_target(namespace, name, subpath, query)
        subject = f"Function {namespace}/{name}"
        limit = aiohttp.ClientTimeout(total=timeout)
        async with Call(self._listener_by_name, subject, method, target, headers, body, limit) as response:
            content = await read_all(response.content.iter_any(), max_reply, f"{subject}: its reply")
            return Reply(response.status, response.headers, content)

    def stream(
        self,
        namespace: str,
        name: str,
        *,
        method: str = "GET",
        subpath: str = "",
        query: str = "",
        headers: Headers | None = None,
        body: Body = b"",
        body_length: int | None = None,
        timeout: float,
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """Call a function by name. `timeout` bounds each silence; `subpath` and `query` are percent-encoded.

        A body in chunks is passed on as it comes when `body_length` is given and no signature has to cover it.
        """
        target = function_target(namespace, name, subpath, query)
        subject = f"Function {namespace}/{name}"
        return Call(self._listener_by_name, subject, method, target, headers, body, _idle_timeout(timeout), body_length)

    def stream_route(
        self,
        path: str,
        *,
        method: str = "GET",
        query: str = "",
        headers: Headers | None = None,
        body: Body = b"",
        body_length: int | None = None,
        timeout: float,
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """As `stream`, for the route of an HTTPTrigger."""
        target = route_target(path, query)
        return Call(
            self._routes, f"Route {path[:200]}", method, target, headers, body, _idle_timeout(timeout), body_length
        )

    async def check(self, *, by_name: bool) -> str:
        """Reach a listener and get past its authentication, calling no function. Says how, in words."""
        credentials = await self.credentials(by_name=by_name)
        return "signed" if credentials.signer else "with a bearer token" if credentials.token else "without credentials"

    async def credentials(self, *, by_name: bool) -> RouterCredentials:
        listener = await self._listener_by_name() if by_name else self._public
        try:
            return await listener.current_credentials()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unreachable(listener.address.explain(error), subject="Fission's router") from None

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()
        await self._public.address.aclose()
        await self._internal.address.aclose()

    async def _routes(self) -> Listener:
        return self._public

    async def _listener_by_name(self) -> Listener:
        if self._by_name is None:
            async with self._choosing:
                self._by_name = self._by_name or (self._internal if await self._has_internal() else self._public)
        return self._by_name

    async def _has_internal(self) -> bool:
        if self._settings.router_internal_url:
            return base_url(self._settings.router_internal_url) != base_url(self._settings.router_url or "")
        try:
            found = await self._cluster.find(apis.SERVICE, self._settings.system_namespace, "router-internal")
        except Forbidden:
            version = await self._installation.version()
            return version is None or version >= (1, 23, 0)
        return found is not None

    def _http(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = new_session()
        return self._session


@functools.lru_cache(maxsize=256)
def _idle_timeout(seconds: float) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=seconds)
