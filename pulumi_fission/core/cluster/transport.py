"""HTTP to the API server: credentials kept fresh, a timeout on every call, and bounded retries."""

import asyncio
import json
import random
import threading
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

import aiohttp

from pulumi_fission.core.cluster import allowed_clusters
from pulumi_fission.core.cluster.credentials import Credentials, load_credentials
from pulumi_fission.core.cluster.failures import error_for_status
from pulumi_fission.core.cluster.proxies import SOCKS_SCHEMES, without_password
from pulumi_fission.core.errors import (
    AlreadyExists,
    ClusterUnauthenticated,
    ClusterUnreachable,
    FissionError,
    NoPermission,
    NotInstalled,
    Unreachable,
)

CALL_SECONDS = 30.0
SIGN_IN_SECONDS = 120.0
# A server that has answered before is probably restarting; one that never has is probably the wrong address.
RETRY_SECONDS = 60.0
FIRST_CONTACT_SECONDS = 3.0
MAX_ERROR_RESPONSES = 8
_CONCURRENT_CALLS = 32
_TRANSIENT_STATUSES = frozenset({408, 429, 500, 502, 503, 504})

Params = Mapping[str, str] | Sequence[tuple[str, str]]


class ExistsAfterRetry(AlreadyExists):
    """A retried create found the object: the attempt whose reply was lost may have made it."""


@dataclass(frozen=True)
class Call:
    """One HTTP request to the API server. `subject` is how errors name what it is about."""

    method: str
    path: str
    subject: str
    params: Params | None = None
    body: Any = None
    content_type: str = "application/json"
    accept: str = "application/json, */*"
    timeout: float = CALL_SECONDS


class Transport:
    """Sends Calls to the API server, and retries those that fail for a temporary reason."""

    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        self._source = (kubeconfig, context)
        self._credentials: Credentials | None = None
        self._loading: asyncio.Future[Credentials] | None = None
        self._sessions: dict[str | None, aiohttp.ClientSession] = {}  # by SOCKS proxy
        self._slots = asyncio.Semaphore(_CONCURRENT_CALLS)
        self._has_answered = False
        self._disconnected_at = float("-inf")

    async def credentials(self, refused: Credentials | None = None) -> Credentials:
        """The current credentials. They are reloaded when due, or if they are the `refused` ones, which got a 401."""
        current = self._credentials
        if current and current is not refused and time.time() < current.reload_at:
            return current
        if self._loading is None or self._loading.done():
            self._loading = asyncio.ensure_future(self._load())
        return await asyncio.shield(self._loading)

    async def _load(self) -> Credentials:
        result: Future[Credentials] = Future()
        result.set_running_or_notify_cancel()

        def load() -> None:
            try:
                result.set_result(load_credentials(*self._source))
            except Exception as error:
                result.set_exception(error)

        # A daemon, so that an exec plugin that hangs cannot keep the process alive.
        threading.Thread(target=load, daemon=True).start()
        try:
            loaded = await asyncio.wait_for(asyncio.wrap_future(result), SIGN_IN_SECONDS)
        except TimeoutError:
            raise ClusterUnauthenticated(
                f"The kubeconfig's credential plugin hung for {SIGN_IN_SECONDS:.0f} s. Sign in with kubectl first."
            ) from None
        allowed_clusters.require(loaded.server)
        if self._credentials and self._credentials.tls_identity == loaded.tls_identity:
            loaded = replace(loaded, tls=self._credentials.tls)  # Connections are pooled by TLS context.
        self._credentials = loaded
        return loaded

    async def send(self, call: Call) -> bytes:
        async with self._slots:
            _, body = await self._send_with_retries(call, stream=False)
        return body

    @asynccontextmanager
    async def stream(self, call: Call) -> AsyncIterator[aiohttp.ClientResponse]:
        """An open response. `call.timeout` limits each wait for data, not the whole response."""
        response, _ = await self._send_with_retries(call, stream=True)
        try:
            yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unreachable(f"the cluster's stream broke off ({_cause(error)}).", subject=call.subject) from None
        finally:
            response.close()

    async def websocket(self, call: Call, protocols: Sequence[str]) -> aiohttp.ClientWebSocketResponse:
        credentials = await self.credentials()
        renewed = False
        while True:
            try:
                async with asyncio.timeout(call.timeout):
                    socket: aiohttp.ClientWebSocketResponse = await self._http(credentials).ws_connect(
                        credentials.server + call.path,
                        params=call.params,
                        protocols=protocols,
                        max_msg_size=0,
                        **_connection(credentials, {}),
                    )
                return socket
            except aiohttp.WSServerHandshakeError as error:
                if error.status != 401 or renewed:
                    raise error_for_status(call.subject, call.path, error.status, error.message.encode()) from None
                credentials, renewed = await self.credentials(refused=credentials), True
            except (aiohttp.ClientError, TimeoutError) as error:
                raise _unreachable(call, credentials, error) from None

    async def _send_with_retries(self, call: Call, *, stream: bool) -> tuple[aiohttp.ClientResponse, bytes]:
        started = time.monotonic()
        attempt = error_responses = 0
        renewed = maybe_applied = False
        failure: FissionError
        while True:
            credentials = await self.credentials()
            pause = min(0.1 * 2**attempt, 3.0) * random.uniform(0.5, 1.0)
            attempt += 1
            try:
                response = await self._attempt(call, credentials, stream)
                body = b"" if stream and response.status < 300 else await response.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                failure = _unreachable(call, credentials, error)
                if isinstance(error, aiohttp.ClientSSLError | aiohttp.InvalidURL):
                    raise failure from None
                maybe_applied |= not isinstance(error, aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError)
                self._disconnected_at = time.monotonic()
            else:
                self._has_answered = True
                if response.status < 300:
                    return response, body
                failure = error_for_status(call.subject, call.path, response.status, body)
                if response.status == 401 and not renewed:
                    await self.credentials(refused=credentials)
                    renewed = True
                    continue
                if isinstance(failure, AlreadyExists) and maybe_applied:
                    raise ExistsAfterRetry().copy_message(failure)
                error_responses += 1
                if error_responses >= MAX_ERROR_RESPONSES or not self._is_transient(response.status, failure):
                    raise failure
                maybe_applied |= response.status >= 500
                asked = response.headers.get("Retry-After", "")
                pause = max(pause, min(float(asked), 10.0)) if asked.isdecimal() else pause
            allowed = RETRY_SECONDS if self._has_answered or maybe_applied else FIRST_CONTACT_SECONDS
            if time.monotonic() + pause - started > allowed:
                raise failure
            await asyncio.sleep(pause)

    def _is_transient(self, status: int, failure: FissionError) -> bool:
        if status in _TRANSIENT_STATUSES:
            return isinstance(failure, Unreachable)
        # A server that has just come back answers before it has loaded its CRDs and roles.
        warming_up = time.monotonic() - self._disconnected_at < 15
        return warming_up and isinstance(failure, NotInstalled | NoPermission)

    async def _attempt(self, call: Call, credentials: Credentials, stream: bool) -> aiohttp.ClientResponse:
        return await self._http(credentials).request(
            call.method,
            credentials.server + call.path,
            params=call.params,
            data=None if call.body is None else json.dumps(call.body).encode(),
            timeout=aiohttp.ClientTimeout(
                total=None if stream else call.timeout, sock_connect=10, sock_read=call.timeout
            ),
            allow_redirects=False,
            **_connection(credentials, {"Content-Type": call.content_type, "Accept": call.accept}),
        )

    def _http(self, credentials: Credentials) -> aiohttp.ClientSession:
        socks = _socks_proxy(credentials)
        if socks not in self._sessions:
            self._sessions[socks] = aiohttp.ClientSession(
                connector=_connector(socks),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": "pulumi-fission"},
            )
        return self._sessions[socks]

    async def aclose(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()


def _socks_proxy(credentials: Credentials) -> str | None:
    return credentials.proxy if (credentials.proxy or "").lower().startswith(SOCKS_SCHEMES) else None


def _connector(socks_proxy: str | None) -> aiohttp.BaseConnector:
    if socks_proxy is None:
        return aiohttp.TCPConnector(limit=0)
    from pulumi_fission.core.cluster.socks import SocksConnector

    return SocksConnector(socks_proxy)


def _connection(credentials: Credentials, headers: dict[str, str]) -> dict[str, Any]:
    if credentials.authorization:
        headers["Authorization"] = credentials.authorization
    return {
        "headers": [*headers.items(), *credentials.headers],
        "ssl": credentials.tls,
        "server_hostname": credentials.server_name,
        "proxy": None if _socks_proxy(credentials) else credentials.proxy,
    }


def _unreachable(call: Call, credentials: Credentials, error: Exception) -> Unreachable:
    route, step = "", "Check that it is running and that the kubeconfig and context are the right ones."
    if credentials.proxy:
        route = f" through the proxy {without_password(credentials.proxy)}"
        step += " The proxy is the kubeconfig's proxy-url, or else from HTTPS_PROXY and NO_PROXY."
    return ClusterUnreachable(
        f"cannot reach the cluster at {credentials.server}{route} ({_cause(error)}). {step}", subject=call.subject
    )


def _cause(error: Exception) -> str:
    # Not str(error): some of aiohttp's errors print the request's headers.
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "its certificate is not trusted"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its name does not resolve"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        # A SOCKS proxy's refusal has words and no number.
        return (
            f"the proxy says: {error.strerror}" if error.strerror and not error.errno else "the proxy does not answer"
        )
    if isinstance(error, aiohttp.ClientConnectorError):
        return "connection refused" if isinstance(error.os_error, ConnectionRefusedError) else "no route to it"
    return "no answer in time" if isinstance(error, TimeoutError) else "the connection was dropped"
