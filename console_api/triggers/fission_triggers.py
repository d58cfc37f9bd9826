"""The services for time and watch triggers, which Fission itself runs."""

import json
from abc import abstractmethod
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from console_api.triggers import schemas
from console_api.triggers.service import Reply, TriggerService
from pulumi_fission.core import cron, ownership
from pulumi_fission.core.apps.status import reported_readiness
from pulumi_fission.core.concurrency import uninterrupted
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.kinds.resource import Trigger
from pulumi_fission.core.kinds.time_trigger import TimeTrigger
from pulumi_fission.core.kinds.watch_trigger import KubernetesWatchTrigger
from pulumi_fission.core.metadata import annotate, annotations_of

Kind = TypeVar("Kind", bound=Trigger)

NEXT_RUNS = 5
_SELECTOR = "fission-console/label-selector"
_SELECTOR_IGNORED = "Fission ignores the label selector: the function is called for every {} in the namespace."


class _FissionTriggers(TriggerService[Reply], Generic[Kind, Reply]):
    model: type[Kind]

    async def _list_objects(self) -> list[Json]:
        return await self.cluster.list(self.model.api, self.namespace)

    async def get(self, name: str) -> Reply:
        return self._to_response(await self.cluster.get(self.model.api, self.namespace, name))

    async def create(self, request: schemas.NewTimeTrigger | schemas.NewWatchTrigger) -> Reply:
        trigger = self.model.model_validate(
            {**self._values(request), "name": request.name, "namespace": self.namespace}
        )
        await self._require_function(trigger.function)
        manifest = trigger.manifest(ownership.new_annotation(ownership.console_holder()))
        _store_selector(manifest, request)
        obj = await uninterrupted(self._create_within_quota(self.model.api, manifest))
        self._record_change("create", request.name, trigger.function)
        return self._to_response(obj)

    async def update(self, name: str, request: schemas.TimeTriggerChange | schemas.WatchTriggerChange) -> Reply:
        self._require_same_name(name, request.name)
        values = self._values(request)
        if request.function_name:
            await self._require_function(request.function_name)
        changed: list[str] = []

        def change(obj: Json) -> None:
            self._require_changeable(obj, name)
            old = self.model.observe(obj)
            changed[:] = [field for field, value in values.items() if value != getattr(old, field)]
            old.model_copy(update=values).amend(obj, old)
            if _store_selector(obj, request):
                changed.append("label_selector")

        obj = await self.cluster.mutate(self.model.api, self.namespace, name, change)
        if changed:
            self._record_change("update", name, self.model.observe(obj).function, changed)
        return self._to_response(obj)

    async def delete(self, name: str) -> None:
        obj = await self.cluster.get(self.model.api, self.namespace, name)
        self._require_changeable(obj, name)
        if await self.cluster.delete(self.model.api, self.namespace, name, uid=obj["metadata"]["uid"]):
            self._record_change("delete", name, self.model.observe(obj).function)

    def _values(self, request: BaseModel) -> dict[str, Any]:
        """A request's fields under the names that core's model has for them."""
        given = request.model_dump(exclude_none=True)
        if given.get("namespace") not in (None, "", self.namespace):
            raise InvalidInput(f"namespace: a trigger can watch only your own, {self.namespace}. Leave it out.")
        renamed = {"function" if key == "function_name" else key: value for key, value in given.items()}
        return {key: value for key, value in renamed.items() if key not in ("name", "namespace", "label_selector")}

    def _to_response(self, obj: Json) -> Reply:
        trigger = self.model.observe(obj)
        ready, message = reported_readiness(obj, self.model.ready_condition)
        common = {"name": trigger.name, "function_name": trigger.function or "", "ready": ready, "message": message}
        return self._build_response(trigger, obj, self._common_fields(obj) | common)

    @abstractmethod
    def _build_response(self, trigger: Kind, obj: Json, common: dict[str, Any]) -> Reply: ...


class TimeTriggers(_FissionTriggers[TimeTrigger, schemas.TimeTrigger]):
    """Lists, creates, changes and deletes one tenant's TimeTriggers."""

    kind = "timetrigger"
    model = TimeTrigger

    def _build_response(self, trigger: TimeTrigger, obj: Json, common: dict[str, Any]) -> schemas.TimeTrigger:
        text, now = trigger.cron or "", datetime.now(UTC)
        try:
            schedule = cron.parse(text)
        except ValueError as error:  # Another tool wrote it.
            next_runs, common = [], common | {"ready": False, "message": f"cron: {error}."}
        else:
            next_runs = schedule.upcoming(datetime.fromisoformat(common["created_at"]), now, NEXT_RUNS)
        return schemas.TimeTrigger(
            **common, cron=text, method=trigger.method, subpath=trigger.subpath, next_runs=next_runs
        )


class WatchTriggers(_FissionTriggers[KubernetesWatchTrigger, schemas.WatchTrigger]):
    """Lists, creates, changes and deletes one tenant's KubernetesWatchTriggers."""

    kind = "kwtrigger"
    model = KubernetesWatchTrigger

    def _build_response(
        self, trigger: KubernetesWatchTrigger, obj: Json, common: dict[str, Any]
    ) -> schemas.WatchTrigger:
        selector = json.loads(annotations_of(obj).get(_SELECTOR, "{}"))
        return schemas.WatchTrigger(
            **common,
            resource_type=trigger.resource_type,
            label_selector=selector,
            warning=_SELECTOR_IGNORED.format(trigger.resource_type) if selector else None,
        )


def _store_selector(obj: Json, request: BaseModel) -> bool:
    """Store the label selector in an annotation, and say whether it changed.

    Fission's webhook refuses any `spec.labelselector`.
    """
    selector = getattr(request, "label_selector", None)
    if selector is None:
        return False
    before = annotations_of(obj).get(_SELECTOR)
    annotate(obj, _SELECTOR, json.dumps(selector, sort_keys=True) if selector else None)
    return annotations_of(obj).get(_SELECTOR) != before
