"""The real plugin, but with the bare plugin's writes: what an App's checks and its larger state add to those."""

import asyncio
import sys

from pulumi_fission.provider.main import engine_address, prepare_process

prepare_process()

import deploy_manifests  # noqa: E402

from pulumi_fission.core.cluster import apis  # noqa: E402
from pulumi_fission.core.lifecycle import Kind, Lifecycle, Operation, Result, Values  # noqa: E402
from pulumi_fission.provider.server import serve  # noqa: E402
from pulumi_fission.provider.servicer import Provider  # noqa: E402

_APIS = {api.kind: api for api in (apis.PACKAGE, apis.FUNCTION, apis.HTTP_TRIGGER)}
_OUTPUTS = ("uid", "owner", "url", "revision", "package_name", "environment_name", "archive_digest")


async def _create(self: Lifecycle, kind: Kind, inputs: Values, op: Operation) -> Result:
    namespace, name = inputs["namespace"], inputs["name"]
    manifests = deploy_manifests.function_with_route(namespace, name, inputs["code"])
    cluster = self.fission.cluster
    await asyncio.gather(
        *(cluster.request("POST", _APIS[each["kind"]].path(namespace), body=each) for each in manifests)
    )
    return Result(f"{namespace}/{name}", inputs, inputs | dict.fromkeys(_OUTPUTS, op.owner[:40]))


if __name__ == "__main__":
    Lifecycle.create = _create  # type: ignore[method-assign]
    serve(Provider(engine_address(sys.argv[1:])))
