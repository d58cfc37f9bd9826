"""The client of Fission's router. After the first call, no call asks Kubernetes anything."""

import asyncio
import functools
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import NamedTuple

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from multidict import CIMultiDictProxy
from yarl import URL

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.cluster.client import Cluster
from pulumi_fission.core.cluster.portforward import ServiceAddress, base_url
from pulumi_fission.core.errors import Forbidden, TimedOut, TooLarge, Unreachable
from pulumi_fission.core.installation import Installation
from pulumi_fission.core.router.access import InternalListener, Listener, PublicListener, RouterCredentials
from pulumi_fission.core.router.requests import Headers, forwardable, function_target, method_name, route_target
from pulumi_fission.core.settings import Settings

Body = bytes | memoryview | AsyncIterable[bytes]
_BUFFERED = (bytes, memoryview)

MAX_BODY = 64 << 20  # The router's own limit on a signed request.
_CONNECT_SECONDS = 30.0
_MAX_HEADER = 64 << 10
_MAX_WRITE = 256 << 10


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
        async with self._call(self._listener_by_name, subject, method, target, headers, body, limit) as response:
            content = await _read_all(response.content.iter_any(), max_reply, f"{subject}: its reply")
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
        return self._call(
            self._listener_by_name, subject, method, target, headers, body, _idle_timeout(timeout), body_length
        )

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
        return self._call(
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

    @asynccontextmanager
    async def _call(
        self,
        choose: Callable[[], Awaitable[Listener]],
        subject: str,
        method: str,
        target: str,
        headers: Headers | None,
        body: Body,
        timeout: aiohttp.ClientTimeout,
        body_length: int | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        method, sent = method_name(method), forwardable(headers)
        listener = await choose()
        try:
            url = URL(await listener.address.url() + target, encoded=True)
            for last_try in (False, True):
                credentials = await listener.current_credentials()
                # A signature covers the body, and several of Fission's runtimes cannot read one of unknown length.
                if not isinstance(body, _BUFFERED) and (credentials.signer or not body_length):
                    body = await _read_all(body, MAX_BODY, f"{subject}: the request")
                added = credentials.headers(method, target, body if isinstance(body, _BUFFERED) else b"")
                if not isinstance(body, _BUFFERED):
                    added["Content-Length"] = str(body_length)
                data = _ChunkedBody(body) if isinstance(body, _BUFFERED) and len(body) > _MAX_WRITE else body or None
                signed = sent.copy() if added else sent
                signed.update(added)
                async with self._http().request(
                    method, url, headers=signed, data=data, timeout=timeout, allow_redirects=False
                ) as response:
                    refused = response.status == 401 and not last_try and await listener.was_refused(credentials)
                    if not (refused and isinstance(body, _BUFFERED)):
                        yield response
                        return
        except aiohttp.ConnectionTimeoutError:
            raise Unreachable(
                "Fission's router takes no connection. Check that it is running.", subject=subject
            ) from None
        except TimeoutError:
            seconds = timeout.total or timeout.sock_read
            raise TimedOut(f"{subject} gave no answer in {seconds:g} s. See its logs, or raise its timeout.") from None
        except aiohttp.ClientError as error:
            raise Unreachable(f"{subject}, through Fission's router: {listener.address.explain(error)}") from None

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
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
                max_line_size=_MAX_HEADER,
                max_field_size=_MAX_HEADER,
            )
        return self._session


@functools.lru_cache(maxsize=256)
def _idle_timeout(seconds: float) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=seconds)


class _ChunkedBody(aiohttp.Payload):
    """A large body, written in pieces so that aiohttp keeps no copy of it. Unlike a stream, it can be sent again."""

    _autoclose = True

    def __init__(self, body: bytes | memoryview) -> None:
        super().__init__(body)
        self._size = len(body)

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return str(self._value, encoding, errors)

    async def write(self, writer: AbstractStreamWriter) -> None:
        for start in range(0, len(self._value), _MAX_WRITE):
            await writer.write(bytes(self._value[start : start + _MAX_WRITE]))


async def _read_all(chunks: AsyncIterable[bytes], limit: int, subject: str) -> bytes:
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > limit:
            raise TooLarge(f"{subject} is larger than the limit of {limit:,} bytes.")
    return bytes(content)
