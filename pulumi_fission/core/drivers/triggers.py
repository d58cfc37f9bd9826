"""The drivers of the triggers that need more than ObjectDriver."""

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers import ruby_routes
from pulumi_fission.core.drivers.driver import ReadResult
from pulumi_fission.core.drivers.objects import ObjectDriver
from pulumi_fission.core.drivers.routes import Routes
from pulumi_fission.core.drivers.urls import url_of
from pulumi_fission.core.errors import if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import HTTPTrigger, MessageQueueTrigger
from pulumi_fission.core.kinds.route_exposure import URL_FIELDS
from pulumi_fission.core.operation import Operation


class HTTPTriggerDriver(ObjectDriver[HTTPTrigger]):
    """Claims a trigger's route before writing it, and reports its URL."""

    def __init__(self, fission: Fission, routes: Routes) -> None:
        super().__init__(fission, HTTPTrigger)
        self._routes = routes

    async def insert(self, resource: HTTPTrigger, owner: str, op: Operation) -> Json:
        async with self._routes.claim(resource.manifest(owner), op):
            return await super().insert(resource, owner, op)

    async def rewrite(self, old: HTTPTrigger, new: HTTPTrigger, live: Json, owner: str, op: Operation) -> Json:
        if all(getattr(old, name) == getattr(new, name) for name in ("path", "prefix", "methods", *URL_FIELDS)):
            return await super().rewrite(old, new, live, owner, op)
        async with self._routes.claim(new.manifest(owner), op):
            return await super().rewrite(old, new, live, owner, op)

    async def report(self, state: HTTPTrigger, live: Json) -> None:
        state.url = await url_of(self.fission, live)

    async def wait_until_ready(self, state: HTTPTrigger, live: Json, op: Operation, is_new: bool) -> None:
        await self._routes.wait_until_admitted(live, op)
        if await ruby_routes.is_open_without_post(self.fission, state):
            op.warn(state.specialize_warning("Ruby"))

    async def observe(self, live: Json, old: HTTPTrigger | None) -> ReadResult[HTTPTrigger]:
        seen = await super().observe(live, old)
        trigger = seen.resource
        await self.report(trigger, live)
        if await ruby_routes.is_open_without_post(self.fission, trigger):
            seen.warnings.append(trigger.specialize_warning("Ruby"))
        if old and trigger.function_weights != old.function_weights and await self._is_moved_by_canary(old, trigger):
            trigger.function_weights = old.function_weights
        return seen

    async def _is_moved_by_canary(self, old: HTTPTrigger, seen: HTTPTrigger) -> bool:
        """Whether it is a canary that moved the weights, which is no drift."""
        if (old.function_weights or {}).keys() != (seen.function_weights or {}).keys():
            return False
        canaries = await if_permitted(self.fission.cluster.list(apis.CANARY_CONFIG, old.namespace)) or []
        return any(at(canary, "spec.trigger") == old.name for canary in canaries)


class MessageQueueTriggerDriver(ObjectDriver[MessageQueueTrigger]):
    """As ObjectDriver, but does not wait for a KEDA trigger, which Fission never reports on."""

    async def wait_until_ready(self, state: MessageQueueTrigger, live: Json, op: Operation, is_new: bool) -> None:
        if state.consumer != "keda":
            await super().wait_until_ready(state, live, op, is_new)
