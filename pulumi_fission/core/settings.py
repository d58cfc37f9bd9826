"""How to reach one Fission installation."""

import os
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field

from pulumi_fission.core.kinds.fields import Secret
from pulumi_fission.core.s3_settings import S3Settings

_FALLBACKS = {
    "system_namespace": "FISSION_SYSTEM_NAMESPACE",
    "router_url": "FISSION_ROUTER_URL",
    "router_internal_url": "FISSION_ROUTER_INTERNAL_URL",
    "storage_url": "FISSION_STORAGESVC_URL",
}


class Settings(BaseModel):
    """The cluster, the addresses of Fission's services, and where archives go. It is the provider's configuration."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    kubeconfig: Annotated[str | None, Secret()] = Field(
        default=None,
        repr=False,
        description="A kubeconfig's path or contents. Defaults to `KUBECONFIG`, `~/.kube/config`, then the pod's own.",
    )
    context: str | None = Field(default=None, description="The kubeconfig context. Defaults to the current one.")
    namespace: str = Field(default="default", description="The namespace of resources that name none.")
    system_namespace: str = Field(
        default="fission",
        description="Where Fission is installed. Defaults to `FISSION_SYSTEM_NAMESPACE`, then `fission`.",
    )
    router_url: str | None = Field(
        default=None,
        description="The router's public address, used in `url` outputs. Defaults to `FISSION_ROUTER_URL`.",
    )
    router_internal_url: str | None = Field(
        default=None,
        description="The router's internal listener. Defaults to `FISSION_ROUTER_INTERNAL_URL`, then a port-forward.",
    )
    storage_url: str | None = Field(
        default=None,
        description="The storage service's address. Defaults to `FISSION_STORAGESVC_URL`, then a port-forward.",
    )
    s3: S3Settings | None = Field(default=None, description="Keep large archives in S3 instead of the storage service.")
    router_token_path: str | None = Field(
        default=None, description="A file whose contents go to the router as a bearer token."
    )

    def with_fallbacks(self) -> Self:
        """Fill what was not given from the environment."""
        given = {name for name in self.model_fields_set if getattr(self, name)}
        found = {name: os.environ.get(variable) for name, variable in _FALLBACKS.items() if name not in given}
        return self.model_copy(update={name: value for name, value in found.items() if value})
