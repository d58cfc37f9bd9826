"""Signs in to each of the router's listeners, without letting the function see the credentials.

The router passes every header on, its own credentials included, except those named in `Connection`: it checks
credentials first, and its proxy then drops these as hop-by-hop. So that is where they are named.

A function can answer 401 just as the router does. What the router accepts is therefore learnt only from probes
that no function serves, and a call is sent again only when a probe shows that it never got through.
"""

import asyncio
import base64
import hashlib
import json
import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import aiohttp

from pulumi_fission.core.cluster.portforward import ServiceAddress
from pulumi_fission.core.errors import Unauthenticated, Unreachable
from pulumi_fission.core.installation import Installation
from pulumi_fission.core.secret_names import LOGIN_SECRET
from pulumi_fission.core.settings import Settings
from pulumi_fission.core.signing import Signer

_CALL = aiohttp.ClientTimeout(total=30)
_PROBE_EVERY_SECONDS = 2.0
_TOKEN_FILE_SECONDS = 30.0
_DEFAULT_JWT_SECONDS = 120.0
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RouterCredentials:
    """The signature or bearer token that goes with each request to a listener."""

    signer: Signer | None = None
    token: str | None = field(default=None, repr=False)
    is_hop_by_hop: bool = True
    renew_at: float = field(default=math.inf, compare=False)

    def headers(self, method: str, target: str, body: bytes | memoryview) -> dict[str, str]:
        headers = self.signer.headers(method, target, hashlib.sha256(body).hexdigest()) if self.signer else {}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        if headers and self.is_hop_by_hop:
            headers["Connection"] = ", ".join(["keep-alive", *headers])
        return headers


class Listener(ABC):
    """One of the router's ports. It finds, keeps and renews the credentials which that port accepts."""

    probe_path: str

    def __init__(
        self,
        address: ServiceAddress,
        http: Callable[[], aiohttp.ClientSession],
        installation: Installation,
        settings: Settings,
    ) -> None:
        self.address = address
        self.http = http
        self._installation = installation
        self._settings = settings
        self._credentials: RouterCredentials | None = None
        self._probed_at = -math.inf
        self._changing = asyncio.Lock()

    async def current_credentials(self) -> RouterCredentials:
        if self._credentials and time.monotonic() < self._credentials.renew_at:
            return self._credentials
        async with self._changing:
            if not self._credentials or time.monotonic() >= self._credentials.renew_at:
                self._credentials = await self._obtain()
            return self._credentials

    async def was_refused(self, sent: RouterCredentials) -> bool:
        """After a 401: whether it was the router's. If so the next `current_credentials` is a new one."""
        async with self._changing:
            if sent is self._credentials and time.monotonic() - self._probed_at < _PROBE_EVERY_SECONDS:
                return False
            if await self._accepts(sent):
                self._probed_at = time.monotonic()
                return False
            if sent is self._credentials:
                self._credentials = None
                self._installation.forget()
            return True

    @abstractmethod
    async def _obtain(self) -> RouterCredentials: ...

    async def _accepts(self, candidate: RouterCredentials) -> bool:
        url, headers = await self.address.url() + self.probe_path, candidate.headers("GET", self.probe_path, b"")
        async with self.http().get(url, headers=headers, timeout=_CALL, allow_redirects=False) as response:
            await response.read()
            return response.status != 401


class InternalListener(Listener):
    """The port for calling functions by name, from Fission 1.23. It wants signed requests."""

    probe_path = "/fission-function"

    async def _obtain(self) -> RouterCredentials:
        master = await self._installation.master_secret()
        signed = RouterCredentials(Signer.derive(master, "router-internal") if master else None)
        if await self._accepts(signed):
            return signed
        source = f"Secret {self._settings.system_namespace}/{await self._installation.master_secret_name()}"
        if not master:
            raise Unauthenticated(
                f"The router wants signed requests, and {source} cannot be read. Ask for `get` on that Secret."
            )
        if await self._accepts(exposed := replace(signed, is_hop_by_hop=False)):
            _log.warning(
                "A proxy before Fission's router drops hop-by-hop headers, so a function sees the signature of each "
                "call to it. With that it can repeat that very call for two minutes, and nothing else."
            )
            return exposed
        raise Unauthenticated(
            f"The router refused a request signed with {source}. Check that this machine's clock is within a minute "
            "of the cluster's, and that FISSION_ROUTER_INTERNAL_URL is this cluster's."
        )


class PublicListener(Listener):
    """The port for HTTPTriggers, and up to Fission 1.22 for calls by name. It is open, or wants a bearer token."""

    probe_path = "/_version"

    async def _obtain(self) -> RouterCredentials:
        if self._settings.router_token_path:
            bearer = _from_file(self._settings.router_token_path)
        elif await self._accepts(RouterCredentials()):
            return RouterCredentials()
        else:
            bearer = await self._log_in()
        if await self._accepts(bearer):
            return bearer
        if await self._accepts(replace(bearer, is_hop_by_hop=False)):
            raise Unauthenticated(
                "A proxy before Fission's router drops hop-by-hop headers, so the router's token would have to be "
                "sent in a way that functions can read. Set FISSION_ROUTER_URL to the router's own address."
            )
        source = self._settings.router_token_path or "its own login"
        raise Unauthenticated(f"The router refused the token from {source}. Check which token it wants.")

    async def _log_in(self) -> RouterCredentials:
        username = await self._installation.mounted_secret("router", "AUTH_USERNAME", LOGIN_SECRET, "username")
        password = await self._installation.mounted_secret("router", "AUTH_PASSWORD", LOGIN_SECRET, "password")
        source = f"Secret {self._settings.system_namespace}/{await self._installation.login_secret_name()}"
        if not (username and password):
            raise Unauthenticated(f"The router wants a login, and {source} cannot be read. Ask for `get` on it.")
        account = {"username": username.decode(errors="replace"), "password": password.decode(errors="replace")}
        login = await self._installation.router_login()
        url = await self.address.url() + str(login.get("authUriPath", "/auth/login"))
        async with self.http().post(url, json=account, timeout=_CALL, allow_redirects=False) as response:
            reply = await response.read()
        if response.status == 401:
            self._installation.forget()
            raise Unauthenticated(f"The router refused the account in {source}. Restart the router if that changed.")
        try:
            token = str(json.loads(reply)["accesstoken"])
        except (ValueError, KeyError, TypeError):
            raise Unreachable(
                f"The router's login answered {response.status} with no token. Check FISSION_ROUTER_URL."
            ) from None
        return RouterCredentials(token=token, renew_at=time.monotonic() + _lifetime(token) * 2 / 3)


def _from_file(path: str) -> RouterCredentials:
    try:
        token = Path(path).read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise Unauthenticated(f"The router's token file {path} cannot be read ({error.strerror}).") from None
    if not (token and token.isascii() and token.isprintable()):
        raise Unauthenticated(f"The router's token file {path} must hold one token on one line.")
    return RouterCredentials(token=token, renew_at=time.monotonic() + _TOKEN_FILE_SECONDS)


def _lifetime(token: str) -> float:
    """Seconds from issue to expiry, both by the router's clock."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return float(claims["exp"] - claims.get("nbf", time.time()))
    except (IndexError, KeyError, TypeError, ValueError):
        return _DEFAULT_JWT_SECONDS
