"""What the three trigger services have in common: the quota, Pulumi's ownership and the audit log."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from console_api.audit.service import AuditLog
from console_api.shared.errors import ApiError
from console_api.tenants import Tenant
from console_api.triggers.settings import TriggerSettings
from pulumi_fission.core import ownership
from pulumi_fission.core.cluster import Cluster, apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError, InvalidInput, NotFound, QuotaExceeded
from pulumi_fission.core.metadata import is_terminating

Reply = TypeVar("Reply")


@dataclass
class TriggerService(ABC, Generic[Reply]):
    """Base of the services that manage one tenant's triggers of one kind, for one request."""

    kind: ClassVar[str]
    """The kind's name in routes and in the audit log."""

    tenant: Tenant
    cluster: Cluster
    settings: TriggerSettings
    audit: AuditLog

    @property
    def namespace(self) -> str:
        return self.tenant.namespace

    @abstractmethod
    async def _list_objects(self) -> list[Json]: ...

    @abstractmethod
    def _to_response(self, obj: Json, /) -> Reply: ...

    async def list(self) -> list[Reply]:
        return [self._to_response(obj) for obj in await self._list_objects()]

    async def _create_within_quota(self, api: apis.Api, manifest: Json) -> Json:
        """Create a trigger if the quota allows.

        It counts again afterwards, since another request may have taken the same place.
        """
        limit, name = self.settings.tenant_max_triggers, manifest["metadata"]["name"]

        async def require_free_quota() -> None:
            if sum(each["metadata"]["name"] != name for each in await self._list_objects()) >= limit:
                raise QuotaExceeded(f"The quota of {limit} {self.kind}s is used up. Delete one, and try again.")

        await require_free_quota()
        created = await self.cluster.create(api, manifest)
        try:
            await require_free_quota()
        except FissionError:
            await self.cluster.delete(api, self.namespace, name, uid=created["metadata"]["uid"])
            raise
        return created

    async def _require_function(self, name: str) -> Json:
        function = await self.cluster.find(apis.FUNCTION, self.namespace, name)
        if function is None or is_terminating(function):
            raise NotFound(f"Function {name} does not exist. Create it first, or name another in functionName.")
        return function

    def _require_changeable(self, obj: Json, name: str) -> None:
        if ownership.owned_by_pulumi(obj):
            raise ApiError(409, "read_only", f"Trigger {name} {ownership.describe_holder(obj)}. Change it with Pulumi.")

    def _require_same_name(self, name: str, given: str | None) -> None:
        if given and given != name:
            raise InvalidInput(f"name: trigger {name} cannot be renamed. Create another, and delete this one.")

    def _record_change(self, verb: str, name: str, function: str, changed: Iterable[str] = ()) -> None:
        detail: dict[str, Any] = {"function": function}
        if changed := sorted(changed):
            detail["changed"] = changed
        self.audit.record(self.namespace, self.tenant.user, f"{self.kind}.{verb}", name, detail)

    def _common_fields(self, obj: Json) -> dict[str, Any]:
        return {
            "namespace": self.namespace,
            "created_at": obj["metadata"]["creationTimestamp"],
            "read_only": ownership.owned_by_pulumi(obj),
        }
