"""A plugin that sends each App's three objects and checks nothing: what the writes alone cost through Pulumi."""

import asyncio
from typing import Any

import deploy_manifests
from deploy_idle_plugin import IdlePlugin, serve

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.fission import Fission

_APIS = {api.kind: api for api in (apis.ENVIRONMENT, apis.PACKAGE, apis.FUNCTION, apis.HTTP_TRIGGER)}


class BarePlugin(IdlePlugin):
    """Creates the objects of each App with plain POST requests."""

    def __init__(self) -> None:
        self._fission = Fission()
        self._has_environment = False

    async def Create(self, request: Any, context: Any) -> Any:
        response = await super().Create(request, context)
        if not request.preview:
            namespace = request.properties["route"].split("/")[1]
            manifests = deploy_manifests.function_with_route(namespace, response.id, request.properties["code"])
            if not self._has_environment:
                self._has_environment = True
                manifests.append(deploy_manifests.environment(namespace))
            await asyncio.gather(*map(self._post, manifests))
        return response

    async def _post(self, manifest: Json) -> None:
        path = _APIS[manifest["kind"]].path(manifest["metadata"]["namespace"])
        await self._fission.cluster.request("POST", path, body=manifest)


if __name__ == "__main__":
    serve(BarePlugin())
