"""The gRPC service: the plugin's life, its configuration, cancellation, and turning failures into short messages."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from google.protobuf.empty_pb2 import Empty

from pulumi_fission._sdk.launcher import version
from pulumi_fission.core.drivers.pulumi_run import PulumiRun, current_run, may_be_outdated
from pulumi_fission.core.errors import FissionError, Incomplete
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.lifecycle import Lifecycle
from pulumi_fission.provider.config import ConfigDiffer, check_config, require_allowed_cluster, settings_of
from pulumi_fission.provider.engine import Context, Engine, explain, fail
from pulumi_fission.provider.protocol import plugin_pb2, provider_pb2, provider_pb2_grpc
from pulumi_fission.provider.resources import Call, ResourceCalls
from pulumi_fission.provider.secrecy import Secrets

Request = TypeVar("Request")
Response = TypeVar("Response")

_CANCELLED = "Cancelled. Run the command again to finish."
_STORED_SETTINGS = (
    "Pulumi used the provider's settings that the last `pulumi up` stored. If you have changed them since, store the "
    "new ones, which deploys nothing, and run this command again: pulumi up --target '**::pulumi:providers:fission::*'"
)


class Provider(provider_pb2_grpc.ResourceProviderServicer):
    """The plugin's gRPC service. It passes resource calls to ResourceCalls, and words their failures."""

    def __init__(self, engine_address: str | None) -> None:
        self._engine = Engine(engine_address)
        self._config_differ = ConfigDiffer()
        self._config_secrets = Secrets()
        self._resources = ResourceCalls(Lifecycle(Fission()))
        self._run = PulumiRun()
        self._has_checked_config = False
        self._stored_settings: dict[str, object] = {}
        self._running: set[asyncio.Future[Any]] = set()
        self._cancelled = False

    async def GetPluginInfo(self, request: Empty, context: Context) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo(version=version())

    async def GetSchema(
        self, request: provider_pb2.GetSchemaRequest, context: Context
    ) -> provider_pb2.GetSchemaResponse:
        from pulumi_fission.provider.schema import package_schema

        return provider_pb2.GetSchemaResponse(schema=json.dumps(package_schema() | {"version": version()}))

    async def Attach(self, request: plugin_pb2.PluginAttach, context: Context) -> Empty:
        self._engine, self._cancelled = Engine(request.address), False
        self._run = PulumiRun()
        return Empty()

    async def Cancel(self, request: Empty, context: Context) -> Empty:
        if not self._cancelled:  # a second cancellation would cut short the tidying up after the first
            self._cancelled = True
            for task in self._running:
                task.cancel()
        return Empty()

    async def CheckConfig(self, request: provider_pb2.CheckRequest, context: Context) -> provider_pb2.CheckResponse:
        return await self._handle(self._check_config, request, context)

    async def DiffConfig(self, request: provider_pb2.DiffRequest, context: Context) -> provider_pb2.DiffResponse:
        return await self._handle(lambda request, _: self._config_differ.diff(request), request, context)

    async def Configure(
        self, request: provider_pb2.ConfigureRequest, context: Context
    ) -> provider_pb2.ConfigureResponse:
        return await self._handle(self._configure, request, context)

    async def Check(self, request: provider_pb2.CheckRequest, context: Context) -> provider_pb2.CheckResponse:
        return await self._handle(self._check, request, context)

    async def Diff(self, request: provider_pb2.DiffRequest, context: Context) -> provider_pb2.DiffResponse:
        return await self._handle(self._diff, request, context)

    async def Create(self, request: provider_pb2.CreateRequest, context: Context) -> provider_pb2.CreateResponse:
        return await self._handle(self._cancellable(self._resources.create), request, context)

    async def Read(self, request: provider_pb2.ReadRequest, context: Context) -> provider_pb2.ReadResponse:
        return await self._handle(self._cancellable(self._resources.read), request, context)

    async def Update(self, request: provider_pb2.UpdateRequest, context: Context) -> provider_pb2.UpdateResponse:
        return await self._handle(self._cancellable(self._resources.update), request, context)

    async def Delete(self, request: provider_pb2.DeleteRequest, context: Context) -> Empty:
        return await self._handle(self._cancellable(self._resources.delete), request, context)

    async def Invoke(self, request: provider_pb2.InvokeRequest, context: Context) -> provider_pb2.InvokeResponse:
        return await self._handle(self._cancellable(self._resources.look_up), request, context)

    async def _check_config(self, request: provider_pb2.CheckRequest, call: Call) -> provider_pb2.CheckResponse:
        self._has_checked_config = True
        response = check_config(request)
        if not response.failures:
            await require_allowed_cluster(request.news)
        return response

    async def _configure(self, request: provider_pb2.ConfigureRequest, call: Call) -> provider_pb2.ConfigureResponse:
        settings, self._config_secrets = settings_of(request.args)
        # Pulumi checks the program's settings first, and takes those of the state as they are.
        self._stored_settings = {} if self._has_checked_config else dict(settings)
        self._resources = ResourceCalls(Lifecycle(Fission(settings)), settings.namespace)
        return provider_pb2.ConfigureResponse(acceptSecrets=True, supportsPreview=True)

    async def _check(self, request: provider_pb2.CheckRequest, call: Call) -> provider_pb2.CheckResponse:
        response = await self._resources.check(request, call)
        namespace, name = (response.inputs.fields.get(key) for key in ("namespace", "name"))
        if namespace is not None and name is not None:
            self._run.keep(call.kind.__name__, f"{namespace.string_value}/{name.string_value}")
        return response

    async def _diff(self, request: provider_pb2.DiffRequest, call: Call) -> provider_pb2.DiffResponse:
        response = await self._resources.diff(request, call)
        if response.deleteBeforeReplace:  # The dependents of a replaced resource are deleted before they are checked.
            self._run.keep(call.kind.__name__, request.id)
        return response

    def _cancellable(
        self, handler: Callable[[Request, Call], Awaitable[Response]]
    ) -> Callable[[Request, Call], Awaitable[Response]]:
        """Run the handler in a task of its own, so that the call outlives a Ctrl-C and reports what was left made."""

        async def run(request: Request, call: Call) -> Response:
            if self._cancelled:
                raise FissionError(_CANCELLED)
            task = asyncio.ensure_future(handler(request, call))
            self._running.add(task)
            try:
                return await task
            except asyncio.CancelledError:
                if self._cancelled:
                    raise FissionError(_CANCELLED) from None
                raise
            finally:
                self._running.discard(task)

        return run

    async def _handle(
        self, handler: Callable[[Request, Call], Awaitable[Response]], request: Request, context: Context
    ) -> Response:
        call = Call(self._engine, getattr(request, "urn", ""), self._config_secrets)
        current_run.set(self._run)
        try:
            response = await handler(request, call)
        except Exception as error:
            message = call.scrub(explain(error))
            if may_be_outdated(error, self._stored_settings):
                message += f" {_STORED_SETTINGS}"
            await call.reporter.flush()
            await fail(context, message, call.unfinished(error, message) if isinstance(error, Incomplete) else None)
        await call.reporter.flush()
        return response
