"""Time and watch triggers, which Fission itself runs."""

import json
from abc import abstractmethod
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from console_api.triggers import models
from console_api.triggers.store import TriggerStore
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
View = TypeVar("View")

NEXT_RUNS = 5
_SELECTOR = "fission-console/label-selector"
_SELECTOR_IGNORED = "Fission ignores the label selector: the function is called for every {} in the namespace."


class _FissionTriggers(TriggerStore, Generic[Kind, View]):
    model: type[Kind]

    async def _objects(self) -> list[Json]:
        return await self._cluster.list(self.model.api, self._namespace)

    async def list(self) -> list[View]:
        return [self._view(obj) for obj in await self._objects()]

    async def get(self, name: str) -> View:
        return self._view(await self._cluster.get(self.model.api, self._namespace, name))

    async def create(self, request: models.NewTimeTrigger | models.NewWatchTrigger) -> View:
        trigger = self.model.model_validate(
            {**self._values(request), "name": request.name, "namespace": self._namespace}
        )
        await self._function(trigger.function)
        manifest = trigger.manifest(ownership.new_owner_annotation(ownership.console_holder()))
        _keep_selector(manifest, request)
        obj = await uninterrupted(self._create_within_quota(self.model.api, manifest))
        self._audit("create", request.name, trigger.function)
        return self._view(obj)

    async def update(self, name: str, request: models.TimeTriggerChange | models.WatchTriggerChange) -> View:
        self._require_same_name(name, request.name)
        values = self._values(request)
        if request.function_name:
            await self._function(request.function_name)
        changed: list[str] = []

        def change(obj: Json) -> None:
            self._require_changeable(obj, name)
            old = self.model.observe(obj)
            changed[:] = [field for field, value in values.items() if value != getattr(old, field)]
            old.model_copy(update=values).amend(obj, old)
            if _keep_selector(obj, request):
                changed.append("label_selector")

        obj = await self._cluster.mutate(self.model.api, self._namespace, name, change)
        if changed:
            self._audit("update", name, self.model.observe(obj).function, changed)
        return self._view(obj)

    async def delete(self, name: str) -> None:
        obj = await self._cluster.get(self.model.api, self._namespace, name)
        self._require_changeable(obj, name)
        if await self._cluster.delete(self.model.api, self._namespace, name, uid=obj["metadata"]["uid"]):
            self._audit("delete", name, self.model.observe(obj).function)

    def _values(self, request: BaseModel) -> dict[str, Any]:
        """A request's fields under the names that core's model has for them."""
        given = request.model_dump(exclude_none=True)
        if given.get("namespace") not in (None, "", self._namespace):
            raise InvalidInput(f"namespace: a trigger can watch only your own, {self._namespace}. Leave it out.")
        renamed = {"function" if key == "function_name" else key: value for key, value in given.items()}
        return {key: value for key, value in renamed.items() if key not in ("name", "namespace", "label_selector")}

    def _view(self, obj: Json) -> View:
        trigger = self.model.observe(obj)
        ready, message = reported_readiness(obj, self.model.ready_condition)
        common = {"name": trigger.name, "function_name": trigger.function or "", "ready": ready, "message": message}
        return self._describe(trigger, obj, self._common(obj) | common)

    @abstractmethod
    def _describe(self, trigger: Kind, obj: Json, common: dict[str, Any]) -> View: ...


class TimeTriggers(_FissionTriggers[TimeTrigger, models.TimeTrigger]):
    kind = "timetrigger"
    model = TimeTrigger

    def _describe(self, trigger: TimeTrigger, obj: Json, common: dict[str, Any]) -> models.TimeTrigger:
        text, now = trigger.cron or "", datetime.now(UTC)
        try:
            schedule = cron.parse(text)
        except ValueError as error:  # Another tool wrote it.
            next_runs, common = [], common | {"ready": False, "message": f"cron: {error}."}
        else:
            next_runs = schedule.upcoming(datetime.fromisoformat(common["created_at"]), now, NEXT_RUNS)
        return models.TimeTrigger(
            **common, cron=text, method=trigger.method, subpath=trigger.subpath, next_runs=next_runs
        )


class WatchTriggers(_FissionTriggers[KubernetesWatchTrigger, models.WatchTrigger]):
    kind = "kwtrigger"
    model = KubernetesWatchTrigger

    def _describe(self, trigger: KubernetesWatchTrigger, obj: Json, common: dict[str, Any]) -> models.WatchTrigger:
        selector = json.loads(annotations_of(obj).get(_SELECTOR, "{}"))
        return models.WatchTrigger(
            **common,
            resource_type=trigger.resource_type,
            label_selector=selector,
            warning=_SELECTOR_IGNORED.format(trigger.resource_type) if selector else None,
        )


def _keep_selector(obj: Json, request: BaseModel) -> bool:
    """Whether it changed. It is an annotation because Fission's webhook refuses any `spec.labelselector`."""
    selector = getattr(request, "label_selector", None)
    if selector is None:
        return False
    before = annotations_of(obj).get(_SELECTOR)
    annotate(obj, _SELECTOR, json.dumps(selector, sort_keys=True) if selector else None)
    return annotations_of(obj).get(_SELECTOR) != before
