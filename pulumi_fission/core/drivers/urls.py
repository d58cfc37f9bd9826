"""Works out the URL at which a caller reaches an HTTPTrigger's route."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers.routes import path_of
from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.fission import Fission

_DEFAULT_PORTS = {"http": 80, "https": 443}


async def url_of(fission: Fission, trigger: Json | None) -> str | None:
    """The URL through the trigger's Gateway or Ingress if that names a host, and otherwise on the router."""
    if trigger is None or not (path := path_of(trigger)):
        return None
    spec = trigger["spec"]
    outer = spec.get("routeConfig") or (spec.get("ingressconfig") or {} if spec.get("createingress") else None)
    hosts = [*((outer or {}).get("hostnames") or [(outer or {}).get("host")]), spec.get("host")]
    host = next((each for each in hosts if each and "*" not in each), None)
    if outer is not None and outer.get("provider") == "gateway":
        if origin := await _gateway_origin(fission, outer, host):
            return origin + _outer_path(outer, path)
    elif outer is not None and host:
        return f"{'https' if outer.get('tls') else 'http'}://{host}{_outer_path(outer, path)}"
    router = await fission.router.public_url()
    if host:  # No port: the router compares the whole `Host` header.
        return f"{'https' if router and router.startswith('https:') else 'http'}://{host}{path}"
    return f"{router.rstrip('/')}{path}" if router else None


def _outer_path(outer: Json, route: str) -> str:
    """The path to call on the Ingress or Gateway.

    If the route is not beneath their path, that path is taken to be rewritten to it. A pattern gives no address.
    """
    path = outer.get("path") or "/"
    return route if route.startswith(path) or re.search(r"[*(\[$]", path) else path


async def _gateway_origin(fission: Fission, config: Json, host: str | None) -> str | None:
    """Only the Gateway knows its scheme and port. One that cannot be read is taken to have TLS."""
    for parent in at(config, "gateway.parentRefs") or []:
        namespace = parent.get("namespace") or fission.settings.system_namespace
        gateway = None
        with suppress(FissionError):
            gateway = await fission.cluster.find(apis.GATEWAY, namespace, parent["name"])
        listeners = [each for each in at(gateway, "spec.listeners") or [] if _takes(each, parent, host)]
        for listener in sorted(listeners, key=lambda each: each["protocol"] != "HTTPS"):
            scheme, name = listener["protocol"].lower(), host or listener.get("hostname") or "*"
            if "*" not in name:
                port = "" if listener["port"] == _DEFAULT_PORTS[scheme] else f":{listener['port']}"
                return f"{scheme}://{name}{port}"
    return f"https://{host}" if host else None


def _takes(listener: Json, parent: Json, host: str | None) -> bool:
    return (
        listener["protocol"] in ("HTTP", "HTTPS")
        and parent.get("sectionName") in (None, "", listener["name"])
        and parent.get("port") in (None, 0, listener["port"])
        and (host is None or fnmatchcase(host, listener.get("hostname") or "*"))
    )
