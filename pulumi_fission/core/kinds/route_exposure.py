"""The arguments that expose a route outside the cluster, which HTTPTrigger and App share."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from pulumi_fission.core.kinds.fields import Spec
from pulumi_fission.core.kinds.rules import Duration, Hostname, Method, Name, ObjectName, one_of
from pulumi_fission.core.kinds.shape import Shape
from pulumi_fission.core.values import Problem, is_known

ROUTE_FIELDS = ("host", "ingress", "route_config", "cors")
URL_FIELDS = ("host", "ingress", "route_config")


class Ingress(Shape):
    """An Ingress that Fission makes for the route, under the trigger's name, in the router's namespace."""

    host: Annotated[Hostname | None, Spec("host")] = Field(
        None, description="The host. Defaults to an App's `host`, and otherwise to any."
    )
    path: Annotated[str | None, Spec("path")] = Field(None, description="The Ingress's path. Defaults to the route's.")
    tls_secret: Annotated[ObjectName | None, Spec("tls")] = Field(None, description="The Secret with the certificate.")
    annotations: Annotated[dict[str, str] | None, Spec("annotations")] = Field(
        None, description="The Ingress's annotations."
    )


class GatewayParent(Shape):
    """A Gateway that the route attaches to."""

    name: Annotated[ObjectName, Spec("name")] = Field(description="The Gateway's name.")
    namespace: Annotated[Name | None, Spec("namespace")] = Field(None, description="The Gateway's namespace.")
    section_name: Annotated[str | None, Spec("sectionName")] = Field(None, description="One of its listeners.")
    port: Annotated[int | None, Spec("port")] = Field(None, ge=1, le=65535, description="One of its ports.")


class RouteConfig(Shape):
    """Exposure through the Gateway API, or an Ingress. Needs Fission 1.26."""

    provider: Annotated[str, one_of("gateway", "ingress"), Spec("provider")] = Field(
        "gateway", description="`gateway` or `ingress`."
    )
    gateways: Annotated[list[GatewayParent] | None, Spec("gateway.parentRefs")] = Field(
        None, description="The Gateways to attach to."
    )
    hostnames: Annotated[list[Hostname] | None, Spec("hostnames")] = Field(
        None, description="The hosts to answer for. An App's default to its `host`."
    )
    path: Annotated[str | None, Spec("path")] = Field(
        None, description="The outer path. Defaults to `/` for `gateway`, and to the route's for `ingress`."
    )
    tls_secret: Annotated[ObjectName | None, Spec("tls")] = Field(
        None, description="The Secret with the certificate, for `ingress`."
    )
    annotations: Annotated[dict[str, str] | None, Spec("annotations")] = Field(
        None, description="Annotations for the object that Fission makes."
    )


class Cors(Shape):
    """Which other origins' pages may call the route. Needs Fission 1.24."""

    allow_origins: Annotated[list[str] | None, Spec("allowOrigins")] = Field(None, description="Origins, or `*`.")
    allow_methods: Annotated[list[Method] | None, Spec("allowMethods")] = Field(None, description="Methods.")
    allow_headers: Annotated[list[str] | None, Spec("allowHeaders")] = Field(None, description="Request headers.")
    expose_headers: Annotated[list[str] | None, Spec("exposeHeaders")] = Field(
        None, description="Response headers that pages may read."
    )
    allow_credentials: Annotated[bool, Spec("allowCredentials")] = Field(False, description="Allow cookies.")
    max_age: Annotated[Duration | None, Spec("maxAge")] = Field(None, description="How long a preflight is cached.")


def route_config_problems(config: RouteConfig | None) -> Iterator[Problem]:
    if isinstance(config, RouteConfig) and config.provider == "gateway" and not config.gateways:
        yield Problem("route_config", "needs gateways")


def exposure_warnings(
    title: str, host: str | None, ingress: Ingress | None, config: RouteConfig | None
) -> Iterator[str]:
    """Warnings about the parts of `ingress` and `route_config` that have no effect. Any value may be UNKNOWN."""
    if isinstance(config, RouteConfig):
        if config.provider == "gateway" and isinstance(ingress, Ingress):
            yield f"{title}: Fission follows route_config, and ignores ingress beside it. Leave one out."
        if config.provider == "ingress" and isinstance(config.gateways, list) and config.gateways:
            yield f'{title}: the gateways of route_config have no effect on an Ingress. Set provider="gateway".'
        if config.provider == "ingress" and isinstance(config.hostnames, list) and config.hostnames[1:]:
            yield f"{title}: an Ingress gets only the first of route_config's hostnames. Give each a route of its own."
    outer = ingress.host if config is None and isinstance(ingress, Ingress) else None
    if is_known(host, outer) and host and outer and "*" not in outer and outer != host:
        yield f"{title}: its Ingress is for another host than the one that its route answers for. Make them agree."
