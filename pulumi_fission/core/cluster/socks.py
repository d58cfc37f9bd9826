"""Connects aiohttp through a SOCKS5 proxy. The package aiohttp-socks would ignore a kubeconfig's `tls-server-name`."""

import ssl
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from python_socks import ProxyError, ProxyType
from python_socks.async_.asyncio import Proxy
from yarl import URL

_DEFAULT_PORT = 1080


class SocksConnector(aiohttp.BaseConnector):
    """Opens every connection through one proxy, which resolves the server's name. It raises aiohttp's usual errors."""

    def __init__(self, proxy: str) -> None:
        super().__init__(limit=0)
        url = URL(proxy)
        port = url.port or _DEFAULT_PORT
        self._proxy = Proxy(ProxyType.SOCKS5, url.raw_host or "", port, url.user, url.password, rdns=True)

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> ResponseHandler:
        host, key = req.url.raw_host or "", req.connection_key
        try:
            tunnel = await self._proxy.connect(host, req.url.port or 0, timeout.sock_connect)
        except ProxyError as error:
            raise aiohttp.ClientProxyConnectionError(key, OSError(None, str(error))) from error
        except OSError as error:
            raise aiohttp.ClientProxyConnectionError(key, OSError(error.errno, None)) from error
        tls: dict[str, Any] = {"ssl": req.ssl, "server_hostname": req.server_hostname or host} if req.is_ssl() else {}
        try:
            return (await self._loop.create_connection(self._factory, sock=tunnel, **tls))[1]
        except ssl.CertificateError as error:
            raise aiohttp.ClientConnectorCertificateError(key, error) from error
        except ssl.SSLError as error:
            raise aiohttp.ClientConnectorSSLError(key, error) from error
        except OSError as error:
            raise aiohttp.ClientConnectorError(key, error) from error
