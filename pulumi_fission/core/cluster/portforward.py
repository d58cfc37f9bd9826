"""Reaches a Service: by its own name from inside the cluster, and by a port-forward from outside."""

import asyncio
import contextlib
import os
from urllib.parse import urlsplit

import aiohttp

from pulumi_fission.core.cluster.apis import POD, SERVICE
from pulumi_fission.core.cluster.client import Cluster
from pulumi_fission.core.cluster.pod_status import is_ready
from pulumi_fission.core.concurrency import cancel_all
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError, Forbidden, NotFound, Unreachable

_PROTOCOL = "v4.channel.k8s.io"
_DATA, _ERROR = 0, 1
_CHUNK = 32 * 1024
_DIRECT_SECONDS = 3.0
_MOST_PODS_TRIED, _PAUSE_SECONDS = 5, 0.3


class PortForward:
    """A loopback port whose connections each go to a ready pod of a Service."""

    def __init__(self, cluster: Cluster, namespace: str, service: str) -> None:
        self._cluster = cluster
        self._namespace = namespace
        self._service = service
        self._target: tuple[str, int] | None = None
        self._server: asyncio.Server | None = None
        self._connections: set[asyncio.Task[None]] = set()
        self.last_failure: str | None = None
        """Why a connection was dropped. Its client sees no more than a closed socket."""

    async def start(self) -> str:
        """The URL to call. Opens one connection first, so that a missing permission is an error here."""
        await (await self._connect()).close()
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def aclose(self) -> None:
        if self._server:
            self._server.close()
        await cancel_all(self._connections)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._relay(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async with await self._connect() as socket:
                self.last_failure = None
                sending = asyncio.create_task(_send(reader, socket))
                try:
                    await self._receive(socket, writer)
                finally:
                    sending.cancel()
        except FissionError as error:
            self.last_failure = str(error)
        except (OSError, aiohttp.ClientError):
            pass  # Either end may hang up.
        finally:
            writer.close()

    async def _receive(self, socket: aiohttp.ClientWebSocketResponse, writer: asyncio.StreamWriter) -> None:
        preamble = {_DATA: 2, _ERROR: 2}  # Each channel begins with the port's number.
        async for message in socket:
            if message.type is not aiohttp.WSMsgType.BINARY or not message.data:
                continue
            channel, payload = message.data[0], message.data[1:]
            skipped = min(preamble.get(channel, 0), len(payload))
            preamble[channel] = preamble.get(channel, 0) - skipped
            if not (payload := payload[skipped:]):
                continue
            if channel != _DATA:
                self._target = None
                raise Unreachable(f"The port-forward failed: {payload.decode(errors='replace')[:300]}")
            writer.write(payload)
            await writer.drain()

    async def _connect(self) -> aiohttp.ClientWebSocketResponse:
        if self._target:
            with contextlib.suppress(FissionError):  # The pod may have been replaced.
                return await self._open(*self._target)
        for _ in range(_MOST_PODS_TRIED):
            self._target = await self._ready_pod()
            with contextlib.suppress(NotFound):  # In a rollout, a pod can go just after it was listed.
                return await self._open(*self._target)
            await asyncio.sleep(_PAUSE_SECONDS)
        raise Unreachable(
            f"{SERVICE.describe(self._namespace, self._service)}: each of its pods was gone before a port-forward "
            f"reached it. See why with `kubectl get pods -n {self._namespace}`."
        )

    async def _open(self, pod: str, port: int) -> aiohttp.ClientWebSocketResponse:
        return await self._cluster.websocket(
            POD.path(self._namespace, pod, "portforward"),
            {"ports": str(port)},
            [_PROTOCOL],
            subject=f"Port-forward to {POD.describe(self._namespace, pod)}",
        )

    async def _ready_pod(self) -> tuple[str, int]:
        spec = (await self._cluster.get(SERVICE, self._namespace, self._service))["spec"]
        labels = ",".join(f"{key}={value}" for key, value in (spec.get("selector") or {}).items())
        wanted = spec["ports"][0].get("targetPort") or spec["ports"][0]["port"]
        for pod in await self._cluster.list(POD, self._namespace, labels) if labels else []:
            if is_ready(pod) and (port := _port_number(pod, wanted)):
                return pod["metadata"]["name"], port
        raise Unreachable(
            f"{SERVICE.describe(self._namespace, self._service)} has no ready pod. "
            f"See why with `kubectl get pods -n {self._namespace}`."
        )


class ServiceAddress:
    """Where to call one of Fission's Services: the given URL, else its name in the cluster, else a port-forward."""

    def __init__(
        self, cluster: Cluster, namespace: str, service: str, port: int, url: str | None, variable: str
    ) -> None:
        self._cluster = cluster
        self._namespace = namespace
        self._service = service
        self._port = port
        self._url = base_url(url) if url else None
        self._variable = variable
        self._forward: PortForward | None = None
        self._resolving = asyncio.Lock()

    async def url(self) -> str:
        if self._url is None:
            async with self._resolving:
                self._url = self._url or await self._direct() or await self._forwarded()
        return self._url

    def explain(self, error: BaseException) -> str:
        """Why a call failed, and the next step."""
        if self._forward:
            cause = self._forward.last_failure or "The port-forward to it broke off."
            return f"{cause.rstrip('.')}. Try again, or set {self._variable}."
        address = urlsplit(self._url or "").netloc.rpartition("@")[2]
        if isinstance(error, aiohttp.ClientSSLError):
            return f"The TLS handshake with {address} failed. Check {self._variable}, or trust its CA in SSL_CERT_FILE."
        cause = "cannot be reached" if isinstance(error, aiohttp.ClientConnectorError) else "gave no whole answer"
        return f"{address} {cause}. Check that Fission is running, and {self._variable}."

    async def aclose(self) -> None:
        if self._forward:
            await self._forward.aclose()

    async def _direct(self) -> str | None:
        # A pod may be deploying to another cluster, whose Services have the same names as those of its own.
        own_cluster = (os.environ.get("KUBERNETES_SERVICE_HOST"), "kubernetes.default.svc", "kubernetes.default")
        if urlsplit(await self._cluster.server()).hostname not in own_cluster:
            return None
        port = self._port
        with contextlib.suppress(Forbidden):
            port = (await self._cluster.get(SERVICE, self._namespace, self._service))["spec"]["ports"][0]["port"]
        host = f"{self._service}.{self._namespace}.svc"
        try:
            _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), _DIRECT_SECONDS)
        except (OSError, TimeoutError):
            return None  # Fission's NetworkPolicy admits only its own pods.
        writer.close()
        return f"http://{host}:{port}"

    async def _forwarded(self) -> str:
        forward = PortForward(self._cluster, self._namespace, self._service)
        try:
            url = await forward.start()
        except NotFound:
            raise Unreachable(
                f"{SERVICE.describe(self._namespace, self._service)} does not exist. If Fission is installed in "
                f"another namespace, set FISSION_SYSTEM_NAMESPACE; or set {self._variable}."
            ) from None
        except Forbidden as error:
            error.add_sentences(f"Or set {self._variable}, which needs no port-forward.")
            raise
        self._forward = forward
        return url


def base_url(address: str) -> str:
    """An address as people write it (`host:port`, a trailing slash), ready to have a path appended."""
    address = address.strip().rstrip("/")
    return address if "://" in address else f"http://{address}"


async def _send(reader: asyncio.StreamReader, socket: aiohttp.ClientWebSocketResponse) -> None:
    with contextlib.suppress(OSError, aiohttp.ClientError):
        while chunk := await reader.read(_CHUNK):
            await socket.send_bytes(bytes([_DATA]) + chunk)
    await socket.close()


def _port_number(pod: Json, wanted: int | str) -> int | None:
    if isinstance(wanted, int):
        return wanted
    ports = (port for container in pod["spec"]["containers"] for port in container.get("ports") or [])
    return next((port["containerPort"] for port in ports if port.get("name") == wanted), None)
