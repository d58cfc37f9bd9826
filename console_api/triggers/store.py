"""What the three kinds of trigger share: the tenant, its function, Pulumi's ownership and the audit log."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

from console_api.audit.log import AuditLog
from console_api.errors import ApiError
from console_api.services import SharedServices
from console_api.tenants import CurrentTenant
from console_api.triggers.settings import TriggerSettings
from pulumi_fission.core import ownership
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError, InvalidInput, NotFound, QuotaExceeded


class TriggerStore(ABC):
    """One tenant's triggers of one kind, for the length of a request."""

    kind: ClassVar[str]
    """As in the route and the audit log."""

    def __init__(self, tenant: CurrentTenant, services: SharedServices) -> None:
        self._tenant = tenant
        self._namespace = tenant.namespace
        self._services = services
        self._cluster = services.fission.cluster

    @abstractmethod
    async def _objects(self) -> list[Json]: ...

    async def _create_within_quota(self, api: apis.Api, manifest: Json) -> Json:
        """Counted again afterwards, since another request or replica may have seen the same room."""
        limit, name = self._services.get(TriggerSettings).tenant_max_triggers, manifest["metadata"]["name"]

        async def require_room() -> None:
            if sum(each["metadata"]["name"] != name for each in await self._objects()) >= limit:
                raise QuotaExceeded(f"The quota of {limit} {self.kind}s is used up. Delete one, and try again.")

        await require_room()
        made = await self._cluster.create(api, manifest)
        try:
            await require_room()
        except FissionError:
            await self._cluster.delete(api, self._namespace, name, uid=made["metadata"]["uid"])
            raise
        return made

    async def _function(self, name: str) -> Json:
        function = await self._cluster.find(apis.FUNCTION, self._namespace, name)
        if function is None or function["metadata"].get("deletionTimestamp"):
            raise NotFound(f"Function {name} does not exist. Create it first, or name another in functionName.")
        return function

    def _require_changeable(self, obj: Json, name: str) -> None:
        if ownership.owned_by_pulumi(obj):
            raise ApiError(409, "read_only", f"Trigger {name} {ownership.describe_holder(obj)}. Change it with Pulumi.")

    def _require_same_name(self, name: str, given: str | None) -> None:
        if given and given != name:
            raise InvalidInput(f"name: trigger {name} cannot be renamed. Create another, and delete this one.")

    def _audit(self, verb: str, name: str, function: str, changed: Iterable[str] = ()) -> None:
        detail: dict[str, Any] = {"function": function}
        if changed := sorted(changed):
            detail["changed"] = changed
        self._services.get(AuditLog).record(self._namespace, self._tenant.user, f"{self.kind}.{verb}", name, detail)

    def _common(self, obj: Json) -> dict[str, Any]:
        return {
            "namespace": self._namespace,
            "created_at": obj["metadata"]["creationTimestamp"],
            "read_only": ownership.owned_by_pulumi(obj),
        }
