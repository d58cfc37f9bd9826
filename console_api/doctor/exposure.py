"""Looks for ways to reach Fission from outside the cluster, which go round the console's gateway."""

from collections.abc import Iterator
from typing import NamedTuple

from console_api.doctor.fission_checks import APPLY_ROLES
from pulumi_fission.core.cluster.apis import SERVICE, Api
from pulumi_fission.core.diagnosis import Finding, combine
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import Forbidden, NotFound
from pulumi_fission.core.fission import Fission

_INGRESS = Api("networking.k8s.io/v1", "ingresses", "Ingress")
_HTTP_ROUTE = Api("gateway.networking.k8s.io/v1", "httproutes", "HTTPRoute")
# A route in another namespace needs one of these in Fission's.
_REFERENCE_GRANT = Api("gateway.networking.k8s.io/v1beta1", "referencegrants", "ReferenceGrant")

_ROUTER = "the router"
_INTERNAL = "the router's internal listener"
_OTHER_PORT = "the router's metrics or profiler"
_RISKS = {
    _ROUTER: "Callers can go round the gateway's tokens, limits and usage.",
    _INTERNAL: "It calls any tenant's function by name, and at most a signature guards it.",
    _OTHER_PORT: "The metrics name every tenant's functions.",
    "the storage service": "It holds every tenant's code, and at most a signature guards it.",
    "the executor": "It starts any tenant's function, and at most a signature guards it.",
}
# By the values of the labels `svc` and `application` on Fission's pods.
_COMPONENTS = {
    "router": _ROUTER,
    "fission-router": _ROUTER,
    "storagesvc": "the storage service",
    "fission-storage": "the storage service",
    "executor": "the executor",
}
_MOST_NAMED = 5


class _Opening(NamedTuple):
    """An object that lets outside callers reach a Service. Without a port, it reaches all of the Service's."""

    through: str
    fix: str
    service: str
    port: int | str | None = None


async def check_exposure(fission: Fission) -> Finding:
    cluster, namespace = fission.cluster, fission.settings.system_namespace
    services = {each["metadata"]["name"]: each["spec"] for each in await cluster.list(SERVICE, namespace)}
    openings = [opening for name, spec in services.items() for opening in _of_service(namespace, name, spec)]
    unread = []
    for api, find in ((_INGRESS, _of_ingress), (_HTTP_ROUTE, _of_route), (_REFERENCE_GRANT, _of_grant)):
        try:
            for found in await cluster.list(api, namespace):
                through = api.describe(namespace, found["metadata"]["name"])
                openings += [_Opening(through, _how_to_close(found), *each) for each in find(found, services)]
        except NotFound:
            continue  # The cluster has no Gateway API.
        except Forbidden:
            unread.append(api.plural)

    exposed: dict[str, list[_Opening]] = {}
    for opening in openings:
        for listener in _listeners(opening, services):
            exposed.setdefault(listener, []).append(opening)
    healthy = "No Service, Ingress or Gateway route in Fission's namespace opens it to callers outside the cluster."
    if _ROUTER in exposed and (await fission.installation.router_login()).get("enabled") is True:
        healthy = f"{_describe(_ROUTER, exposed.pop(_ROUTER))} It demands its own login: give that to no tenant."
    problems: list[Finding] = [
        ("warning", " ".join([_describe(listener, ways), _RISKS[listener], *dict.fromkeys(way.fix for way in ways)]))
        for listener, ways in exposed.items()
    ]
    if unread:
        problems.append(("unknown", f"Could not check the {', '.join(unread)} in {namespace}. {APPLY_ROLES}"))
    return combine(problems, healthy)


def _describe(listener: str, openings: list[_Opening]) -> str:
    ways = list(dict.fromkeys(opening.through for opening in openings))
    more = f" and {len(ways) - _MOST_NAMED} more" if len(ways) > _MOST_NAMED else ""
    return f"{listener.capitalize()} is open outside the cluster, through {', '.join(ways[:_MOST_NAMED])}{more}."


def _listeners(opening: _Opening, services: dict[str, Json]) -> Iterator[str]:
    """What answers behind the opening, if it is a part of Fission."""
    spec = services.get(opening.service, {})
    selector = spec.get("selector") or {}
    component = _COMPONENTS.get(selector.get("svc") or selector.get("application", ""))
    for port in spec.get("ports", []) if component else []:
        if opening.port in (None, port["port"], port.get("name")):
            yield _router_listener(port["targetPort"], services) if component == _ROUTER else str(component)


def _router_listener(target: int | str, services: dict[str, Json]) -> str:
    # Helm values can change the numbers, and the chart's own Services follow them.
    for listener, service, port_name in ((_INTERNAL, "router-internal", "internal"), (_ROUTER, "router", "http")):
        if target in (port_name, *(port["targetPort"] for port in services.get(service, {}).get("ports", [])[:1])):
            return listener
    return _OTHER_PORT


def _of_service(namespace: str, name: str, spec: Json) -> Iterator[_Opening]:
    service = SERVICE.describe(namespace, name)
    if spec["type"] in ("LoadBalancer", "NodePort"):
        helm = "Set Fission's Helm value `routerServiceType=ClusterIP`."
        yield _Opening(
            f"{service} ({spec['type']})", helm if name == "router" else f"Make {service} a ClusterIP.", name
        )
    if spec.get("externalIPs"):
        yield _Opening(f"{service} (externalIPs)", f"Remove `externalIPs` from {service}.", name)


def _of_ingress(ingress: Json, _services: dict[str, Json]) -> Iterator[tuple[str, int | str | None]]:
    spec = ingress.get("spec", {})
    backends = [path["backend"] for rule in spec.get("rules", []) for path in at(rule, "http.paths") or []]
    for backend in [spec.get("defaultBackend", {}), *backends]:
        if service := backend.get("service"):
            yield service["name"], at(service, "port.number") or at(service, "port.name")


def _of_route(route: Json, _services: dict[str, Json]) -> Iterator[tuple[str, int | str | None]]:
    own = route["metadata"]["namespace"]
    for rule in at(route, "spec.rules") or []:
        for backend in rule.get("backendRefs", []):
            if backend.get("kind", "Service") == "Service" and backend.get("namespace", own) == own:
                yield backend["name"], backend.get("port")


def _of_grant(grant: Json, services: dict[str, Json]) -> Iterator[tuple[str, int | str | None]]:
    for target in grant["spec"]["to"]:
        if target["kind"] == "Service":
            yield from ((name, None) for name in services if target.get("name", name) == name)


def _how_to_close(found: Json) -> str:
    # Fission's router makes these for an HTTPTrigger that asks for one, and would make them again.
    if "triggerName" in found["metadata"].get("labels", {}):
        return "Have the HTTPTrigger of that name ask for no Ingress or route, unless no tenant can own its paths."
    return "Remove that way in, and send callers to the console's gateway."
