"""Chooses the proxy for the API server by kubectl's rules, which are those of Go's `httpproxy` package."""

import ipaddress
import os
import re
from contextlib import suppress

from yarl import URL

from pulumi_fission.core.errors import ClusterUnreachable

SOCKS_SCHEMES = ("socks5", "socks5h")
_SCHEMES = ("http", "https", *SOCKS_SCHEMES)

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def proxy_for(server: str, proxy_url: str | None) -> str | None:
    """The kubeconfig's `proxy-url`, whatever NO_PROXY says. Without one, the environment's proxy for this server."""
    if proxy_url:
        return _checked(proxy_url, "The kubeconfig's proxy-url")
    url = URL(server)
    variable = f"{url.scheme.upper()}_PROXY"
    proxy = _variable(variable)
    if not proxy or _is_exempt(url.raw_host or "", str(url.port)):
        return None
    return _checked(proxy if "://" in proxy else f"http://{proxy}", variable)


def without_password(proxy: str) -> str:
    return str(URL(proxy).origin())


def _checked(proxy: str, source: str) -> str:
    with suppress(ValueError):
        if (url := URL(proxy)).scheme in _SCHEMES and url.host:
            return proxy
    # Not quoted, since it may hold a password.
    raise ClusterUnreachable(f"{source} is not an http://, https:// or socks5:// address. Correct it or remove it.")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _is_exempt(host: str, port: str) -> bool:
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    entries = (entry.strip().lower() for entry in _variable("NO_PROXY").split(","))
    return any(_matches(entry, address or host, port) for entry in entries if entry)


def _matches(entry: str, host: Address | str, port: str) -> bool:
    """Whether one entry of NO_PROXY covers the server. A name is never resolved to compare it with an address."""
    if entry == "*":
        return True
    if re.fullmatch(r".*/[0-9]+", entry):
        with suppress(ValueError):
            return not isinstance(host, str) and host in ipaddress.ip_network(entry, strict=False)
    if with_port := re.fullmatch(r"(?:\[(.*)\]|([^:]*)):([^:]*)", entry):
        if with_port[3] not in ("", port):
            return False
        entry = with_port[1] or with_port[2] or ""
    if not isinstance(host, str):
        return host == _address(entry)
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return bool(entry) and f".{host}".endswith(f".{entry}")


def _address(text: str) -> Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
