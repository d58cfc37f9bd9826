"""Creates the objects that `helm install fission` would create.

Clients read Fission's settings from these objects, so they have the chart's names and labels.
"""

import asyncio

from fission_local.chart import components, rbac
from fission_local.config import SYSTEM_NAMESPACE, ClusterFolder, Config, Json
from fission_local.kube import Kube, manifest


async def install(kube: Kube, folder: ClusterFolder, config: Config) -> None:
    """Creates what is missing, and keeps later edits such as a longer list of watched namespaces."""
    await asyncio.gather(*(kube.ensure(manifest("Namespace", None, name)) for name in (SYSTEM_NAMESPACE, "default")))
    objects: list[Json] = [
        *components.secrets(config),
        *components.services(config),
        *rbac.objects(config),
        *components.deployments(config),
    ]
    if config.tenancy != "static":
        objects.append(manifest("FissionTenant", None, "default", spec={"namespace": "default"}))
    await asyncio.gather(*map(kube.ensure, objects))
    await asyncio.gather(*map(kube.apply, [components.features(config), *components.webhooks(folder, config)]))
    await kube.apply(components.router_login(config), manager="fission-local")
