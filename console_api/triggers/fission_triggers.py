"""The services for time and watch triggers, which Fission itself runs."""

import json
from abc import abstractmethod
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from console_api.shared.errors import AlreadyMade
from console_api.triggers import schemas
from console_api.triggers.service import TriggerService
from console_api.triggers.wording import refused_watch
from pulumi_fission.core import cron, ownership
from pulumi_fission.core.apps.status import reported_readiness
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import AlreadyExists, InvalidInput
from pulumi_fission.core.kinds import timers
from pulumi_fission.core.kinds.resource import Trigger
from pulumi_fission.core.kinds.time_trigger import TimeTrigger
from pulumi_fission.core.kinds.watch_trigger import KubernetesWatchTrigger
from pulumi_fission.core.metadata import annotate, annotations_of, is_terminating

Kind = TypeVar("Kind", bound=Trigger)
Reply = TypeVar("Reply")

NEXT_RUNS = 5
_SELECTOR = "fission-console/label-selector"
_SELECTOR_IGNORED = "Fission ignores the label selector: the function is called for every {} in the namespace."
_STATES: dict[bool | None, schemas.TriggerState | None] = {True: "active", False: "failing", None: None}


class _FissionTriggers(TriggerService, Generic[Kind, Reply]):
    model: type[Kind]
    # The fields of a request that `_store` writes, and core's model does not.
    stored_fields: tuple[str, ...]

    async def _list_objects(self) -> list[Json]:
        return await self.cluster.list(self.api, self.namespace)

    @abstractmethod
    def _store(self, obj: Json, given: dict[str, Any]) -> list[str]:
        """Write those of `stored_fields` that are given, and name the ones that changed."""

    @abstractmethod
    def _build_response(self, trigger: Kind, obj: Json, common: dict[str, Any]) -> Reply: ...

    async def list(self) -> list[Reply]:
        return [self._to_response(obj) for obj in await self._list_objects()]

    async def get(self, name: str) -> Reply:
        return self._to_response(await self._object(name))

    async def create(self, request: schemas.NewTimeTrigger | schemas.NewWatchTrigger) -> Reply:
        return self._to_response(await self._finish(request.name, self._create(request)))

    async def update(self, name: str, request: schemas.TimeTriggerChange | schemas.WatchTriggerChange) -> Reply:
        return self._to_response(await self._finish(name, self._update(name, request)))

    async def delete(self, name: str) -> None:
        await self._finish(name, self._delete_object(name))

    async def _create(self, request: schemas.NewTimeTrigger | schemas.NewWatchTrigger) -> Json:
        trigger = self.model.model_validate(
            {**self._values(request), "name": request.name, "namespace": self.namespace}
        )
        await self._require_function(trigger.function)
        manifest = trigger.manifest(ownership.new_annotation(ownership.console_holder()))
        self._store(manifest, request.model_dump(exclude_none=True))
        try:
            obj = await self._create_within_quota(manifest, request.name, trigger.function)
        except AlreadyExists:
            if (live := await self._find_object(request.name)) and self._is_as_asked(live, request):
                raise AlreadyMade(f"{self.noun.capitalize()} {request.name}") from None
            raise
        self._record_change("create", request.name, trigger.function)
        return obj

    def _is_as_asked(self, live: Json, request: BaseModel) -> bool:
        if ownership.owned_by_pulumi(live) or is_terminating(live):
            return False
        old, values = self.model.observe(live), self._values(request).items()
        differs = any(value != getattr(old, field) for field, value in values if field not in self.stored_fields)
        return not differs and not self._store(live, request.model_dump(exclude_none=True))

    async def _update(self, name: str, request: schemas.TimeTriggerChange | schemas.WatchTriggerChange) -> Json:
        self._require_same_name(name, request.name)
        values = {field: value for field, value in self._values(request).items() if field not in self.stored_fields}
        if request.function_name:
            await self._require_function(request.function_name)
        # Never cleared: after a write whose answer was lost, the next attempt finds nothing left to change.
        changed = set[str]()

        def change(obj: Json) -> None:
            self._require_changeable(obj, name)
            old = self.model.observe(obj)
            changed.update(field for field, value in values.items() if value != getattr(old, field))
            old.model_copy(update=values).amend(obj, old)
            changed.update(self._store(obj, request.model_dump(exclude_none=True)))

        current = await self._object(name)
        with self._audit_if_unanswered("update", name, request.function_name or self._function_of(current), changed):
            obj = await self.cluster.mutate(self.api, self.namespace, name, change, current=current)
        if changed == {"paused"}:
            self._record_change("pause" if timers.is_paused(obj) else "resume", name, self._function_of(obj))
        elif changed:
            self._record_change("update", name, self._function_of(obj), changed)
        return obj

    def _function_of(self, obj: Json) -> str:
        return self.model.observe(obj).function

    async def _find_object(self, name: str) -> Json | None:
        return await self.cluster.find(self.api, self.namespace, name)

    def _version(self, obj: Json) -> object:
        return [obj["metadata"]["generation"], *map(annotations_of(obj).get, (_SELECTOR, timers.PAUSED_CRON))]

    def _values(self, request: BaseModel) -> dict[str, Any]:
        """A request's fields under the names that core's model has for them."""
        given = request.model_dump(exclude_none=True)
        if given.get("namespace") not in (None, "", self.namespace):
            raise InvalidInput(f"namespace: a trigger can watch only your own, {self.namespace}. Leave it out.")
        renamed = {"function" if key == "function_name" else key: value for key, value in given.items()}
        others = ("name", "namespace", "label_selector", "paused")
        return {key: value for key, value in renamed.items() if key not in others}

    def _to_response(self, obj: Json) -> Reply:
        trigger = self.model.observe(obj)
        ready, message = reported_readiness(obj, self.model.ready_condition)
        common = {"name": trigger.name, "function_name": trigger.function or ""}
        health = {"ready": ready, "state": _STATES[ready], "message": message}
        return self._build_response(trigger, obj, self._common_fields(obj) | common | health)


class TimeTriggers(_FissionTriggers[TimeTrigger, schemas.TimeTrigger]):
    """Lists, creates, changes, pauses and deletes one tenant's TimeTriggers."""

    kind = "timetrigger"
    noun = "schedule"
    model = TimeTrigger
    api = TimeTrigger.api
    stored_fields = ("cron", "paused")

    def _store(self, obj: Json, given: dict[str, Any]) -> list[str]:
        old: dict[str, Any] = {"cron": timers.schedule_text(obj), "paused": timers.is_paused(obj)}
        new = old | given
        timers.set_schedule(obj, new["cron"], paused=new["paused"])
        return [field for field in old if new[field] != old[field]]

    def _build_response(self, trigger: TimeTrigger, obj: Json, common: dict[str, Any]) -> schemas.TimeTrigger:
        text, paused = timers.schedule_text(obj), timers.is_paused(obj)
        try:
            words, next_runs = cron.parse(text).in_words(), timers.upcoming_runs(obj, datetime.now(UTC), NEXT_RUNS)
            problem = None if next_runs else "This schedule never runs. Check its day and month."
        except ValueError as error:  # Another tool wrote it.
            words, next_runs, problem = "", [], f"cron: {error}."
        if paused:
            # Also in `ready` and `message`, for clients that know nothing of pausing.
            common |= {"ready": False, "state": "paused", "message": "It is paused."}
        elif problem:
            common |= {"ready": False, "state": "failing", "message": problem}
        return schemas.TimeTrigger(
            **common,
            cron=text,
            words=words,
            paused=paused,
            method=trigger.method,
            subpath=trigger.subpath,
            next_runs=next_runs,
        )


class WatchTriggers(_FissionTriggers[KubernetesWatchTrigger, schemas.WatchTrigger]):
    """Lists, creates, changes and deletes one tenant's KubernetesWatchTriggers."""

    kind = "kwtrigger"
    noun = "watch trigger"
    model = KubernetesWatchTrigger
    api = KubernetesWatchTrigger.api
    stored_fields = ("label_selector",)

    def _store(self, obj: Json, given: dict[str, Any]) -> list[str]:
        # In an annotation, since Fission's webhook refuses any `spec.labelselector`.
        before = annotations_of(obj).get(_SELECTOR)
        if (selector := given.get("label_selector")) is not None:
            annotate(obj, _SELECTOR, json.dumps(selector, sort_keys=True) if selector else None)
        return ["label_selector"] if annotations_of(obj).get(_SELECTOR) != before else []

    def _build_response(
        self, trigger: KubernetesWatchTrigger, obj: Json, common: dict[str, Any]
    ) -> schemas.WatchTrigger:
        selector = json.loads(annotations_of(obj).get(_SELECTOR, "{}"))
        if common["message"]:
            common["message"] = refused_watch(common["message"], trigger.resource_type)
        return schemas.WatchTrigger(
            **common,
            resource_type=trigger.resource_type,
            label_selector=selector,
            warning=_SELECTOR_IGNORED.format(trigger.resource_type) if selector else None,
        )
