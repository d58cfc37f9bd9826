"""A plugin that does nothing, on the same gRPC server as the real one: what a deployment costs in Pulumi alone."""

from typing import Any

from pulumi_fission.provider.main import prepare_process

prepare_process()

from google.protobuf.empty_pb2 import Empty  # noqa: E402

from pulumi_fission.provider.protocol import plugin_pb2, provider_pb2, provider_pb2_grpc  # noqa: E402
from pulumi_fission.provider.server import serve  # noqa: E402


class IdlePlugin(provider_pb2_grpc.ResourceProviderServicer):
    """Answers every call of the engine at once, without reaching a cluster."""

    async def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return plugin_pb2.PluginInfo(version="0.0.0")

    async def Configure(self, request: Any, context: Any) -> Any:
        return provider_pb2.ConfigureResponse(acceptSecrets=True, supportsPreview=True)

    async def Check(self, request: Any, context: Any) -> Any:
        return provider_pb2.CheckResponse(inputs=request.news)

    async def Diff(self, request: Any, context: Any) -> Any:
        return provider_pb2.DiffResponse(changes=provider_pb2.DiffResponse.DIFF_NONE)

    async def Create(self, request: Any, context: Any) -> Any:
        return provider_pb2.CreateResponse(id=request.urn.rpartition("::")[2], properties=request.properties)

    async def Cancel(self, request: Any, context: Any) -> Any:
        return Empty()

    CheckConfig = Check
    DiffConfig = Diff


if __name__ == "__main__":
    serve(IdlePlugin())
