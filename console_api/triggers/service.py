"""What the three trigger services have in common: versions, the quota, Pulumi's ownership and the audit log."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, TypeVar

from console_api.audit.service import AuditLog
from console_api.shared.errors import ApiError
from console_api.tenants import Tenant
from console_api.triggers.settings import TriggerSettings
from console_api.triggers.wording import in_users_words
from pulumi_fission.core import ownership
from pulumi_fission.core.cluster import Cluster, apis
from pulumi_fission.core.concurrency import uninterrupted
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError, InvalidInput, NotFound, QuotaExceeded, Stale
from pulumi_fission.core.metadata import is_terminating
from pulumi_fission.core.operation import Effect, if_unanswered

T = TypeVar("T")

_DELETE_ATTEMPTS = 5


@dataclass
class TriggerService(ABC):
    """Base of the services that manage one tenant's triggers of one kind, for one request."""

    kind: ClassVar[str]
    """The kind's name in routes and in the audit log."""
    noun: ClassVar[str]
    """The kind's name in messages."""
    api: ClassVar[apis.Api]
    """The kind of object that stands for the trigger."""

    tenant: Tenant
    cluster: Cluster
    settings: TriggerSettings
    audit: AuditLog
    if_match: str | None = field(default=None, kw_only=True)
    """The request's If-Match header, which a change or a delete must satisfy."""

    @property
    def namespace(self) -> str:
        return self.tenant.namespace

    @abstractmethod
    async def _list_objects(self) -> list[Json]: ...

    @abstractmethod
    async def _find_object(self, name: str) -> Json | None: ...

    @abstractmethod
    def _version(self, obj: Json) -> object:
        """JSON that changes with every edit of the trigger, and not with what controllers write."""

    @abstractmethod
    def _function_of(self, obj: Json) -> str: ...

    async def _object(self, name: str) -> Json:
        with in_users_words(self.noun, name):
            found = await self._find_object(name)
        if found is None:
            raise NotFound(f"{self.noun.capitalize()} {name} does not exist.")
        return found

    async def _finish(self, name: str, change: Coroutine[Any, Any, T]) -> T:
        """Make a change and its audit entry, even if the client hangs up meanwhile."""
        with in_users_words(self.noun, name):
            return await uninterrupted(change)

    async def _create_within_quota(self, manifest: Json, trigger: str, function: str) -> Json:
        """Create a trigger if the quota allows.

        It counts again afterwards, since another request may have taken the same place.
        """
        limit, name = self.settings.tenant_max_triggers, manifest["metadata"]["name"]

        async def require_free_quota() -> None:
            if sum(each["metadata"]["name"] != name for each in await self._list_objects()) >= limit:
                used = f"This workspace already has {limit} of {limit} {self.noun}s."
                raise QuotaExceeded(f"{used} Delete one, or ask the console's operator for more.")

        await require_free_quota()
        with self._audit_if_unanswered("create", trigger, function):
            created = await self.cluster.create(self.api, manifest)
        try:
            await require_free_quota()
        except FissionError:
            await self._undo_create(created, trigger, function)
            raise
        return created

    async def _undo_create(self, created: Json, name: str, function: str) -> None:
        metadata = created["metadata"]
        try:
            await self.cluster.delete(self.api, self.namespace, metadata["name"], uid=metadata["uid"])
        except FissionError:
            self._record_change("create", name, function, effect="unknown")
            raise

    async def _delete_object(self, name: str) -> bool:
        """Delete the very version that was checked, and audit that. Returns False if it was gone by then."""
        for _ in range(_DELETE_ATTEMPTS):
            obj = await self._object(name)
            self._require_changeable(obj, name)
            metadata = obj["metadata"]
            version = metadata["resourceVersion"] if self.if_match else None
            try:
                with self._audit_if_unanswered("delete", name, self._function_of(obj)):
                    deleted = await self.cluster.delete(
                        self.api, self.namespace, metadata["name"], uid=metadata["uid"], resource_version=version
                    )
            except Stale:
                continue  # It may be only its status that changed.
            # Also if it was gone: that is the answer to a delete that is sent again after its first answer was lost.
            self._record_change("delete", name, self._function_of(obj))
            return deleted
        raise self._stale(name)

    async def _require_function(self, name: str) -> Json:
        function = await self.cluster.find(apis.FUNCTION, self.namespace, name)
        if function is None or is_terminating(function):
            raise NotFound(f"Function {name} does not exist. Create it first, or choose another function.")
        return function

    def _require_changeable(self, obj: Json, name: str) -> None:
        """Refuse a trigger that Pulumi owns or that fails If-Match."""
        if ownership.owned_by_pulumi(obj):
            raise ApiError(409, "read_only", f"Trigger {name} {ownership.describe_holder(obj)}. Change it with Pulumi.")
        # A proxy that compresses replies makes the tag weak.
        expected = (self.if_match or "").strip()
        if expected not in ("", "*") and self._etag(obj) not in re.findall(r"[0-9a-f]+", expected):
            raise self._stale(name)

    def _stale(self, name: str) -> Stale:
        return Stale(f"{self.noun.capitalize()} {name} was changed by someone else in the meantime. Look at it again.")

    def _etag(self, obj: Json) -> str:
        facts = json.dumps([obj["metadata"]["uid"], self._version(obj)], sort_keys=True)
        return hashlib.sha256(facts.encode()).hexdigest()[:20]

    def _require_same_name(self, name: str, given: str | None) -> None:
        if given and given != name:
            raise InvalidInput(f"name: trigger {name} cannot be renamed. Create another, and delete this one.")

    def _record_change(
        self, verb: str, name: str, function: str, changed: Iterable[str] = (), effect: Effect = "done"
    ) -> None:
        detail: dict[str, Any] = {"function": function}
        if changed := sorted(changed):
            detail["changed"] = changed
        self.audit.record(self.namespace, self.tenant.user, f"{self.kind}.{verb}", name, detail, effect)

    def _audit_if_unanswered(
        self, verb: str, name: str, function: str, changed: Iterable[str] = ()
    ) -> AbstractContextManager[None]:
        return if_unanswered(partial(self._record_change, verb, name, function, changed, "unknown"))

    def _common_fields(self, obj: Json) -> dict[str, Any]:
        return {
            "namespace": self.namespace,
            "created_at": obj["metadata"]["creationTimestamp"],
            "read_only": ownership.owned_by_pulumi(obj),
            "etag": f'"{self._etag(obj)}"',
        }
