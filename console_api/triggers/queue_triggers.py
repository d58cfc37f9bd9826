"""The service for queue triggers. The console itself never contacts the queue."""

import asyncio
from dataclasses import dataclass

from console_api.gateway.tokens import GatewayTokens
from console_api.shared.errors import AlreadyMade, ApiError
from console_api.triggers import consumer_manifests as manifests
from console_api.triggers import schemas
from console_api.triggers.consumer_keys import ConsumerKeys
from console_api.triggers.consumer_manifests import QueueSpec
from console_api.triggers.consumer_status import entry_of, read_log, read_status
from console_api.triggers.service import TriggerService
from pulumi_fission.core import ownership
from pulumi_fission.core.cluster.apis import DEPLOYMENT
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import AlreadyExists, FissionError
from pulumi_fission.core.metadata import annotate, annotations_of, labels_of


@dataclass
class QueueTriggers(TriggerService):
    """Manages one tenant's queue triggers. Each is a consumer's Deployment and Secret in the tenant's namespace."""

    kind = "mqtrigger"
    noun = "queue trigger"
    api = DEPLOYMENT

    gateway_tokens: GatewayTokens

    async def _list_objects(self) -> list[Json]:
        deployments = await self.cluster.list(DEPLOYMENT, self.namespace, manifests.TRIGGER_LABEL)
        return [each for each in deployments if manifests.SPEC_ANNOTATION in annotations_of(each)]

    async def list(self) -> list[schemas.QueueTrigger]:
        return await asyncio.gather(*map(self._to_response, await self._list_objects()))

    async def get(self, name: str) -> schemas.QueueTrigger:
        return await self._to_response(await self._object(name))

    async def create(self, request: schemas.NewQueueTrigger) -> schemas.QueueTrigger:
        return await self._to_response(await self._finish(request.name, self._create(request)))

    async def update(self, name: str, request: schemas.QueueTriggerChange) -> schemas.QueueTrigger:
        return await self._to_response(await self._finish(name, self._update(name, request)))

    async def delete(self, name: str) -> None:
        await self._finish(name, self._delete(name))

    async def log(self, name: str) -> schemas.ConsumerLog:
        lines = await read_log(self.cluster, await self._object(name))
        return schemas.ConsumerLog(lines=lines, entries=[entry_of(line) for line in lines])

    async def _create(self, request: schemas.NewQueueTrigger) -> Json:
        spec = QueueSpec.model_validate(request.model_dump())
        wanted = self._manifest(request.name, spec, await self._require_function(spec.function_name))
        annotate(wanted, ownership.OWNER, ownership.new_annotation(ownership.console_holder()))
        # The Deployment goes first: it claims the name, and a crash leaves no keys that nobody can see or delete.
        try:
            deployment = await self._create_within_quota(wanted, request.name, spec.function_name)
        except AlreadyExists:
            live = await self._find_object(request.name)
            if live is None or _spec(live) != spec or ownership.owned_by_pulumi(live):
                raise
            stored_keys = await self._keys_of(request.name).wait_for_keys(live)
            if stored_keys == _keys(request):
                raise AlreadyMade(f"Queue trigger {request.name}") from None
            if stored_keys is not None:
                raise
            if at(await self._find_object(request.name), "metadata.uid") != live["metadata"]["uid"]:
                return await self._create(request)  # The first failed, and was undone.
            # The first was killed, or is slow and may yet succeed. So a failure here leaves its Deployment.
            return await self._finish_create(live, request)
        try:
            return await self._finish_create(deployment, request)
        except FissionError:
            await self._undo_create(deployment, request.name, spec.function_name)
            raise

    async def _finish_create(self, deployment: Json, request: schemas.NewQueueTrigger) -> Json:
        await self.gateway_tokens.ensure_consumer(self.namespace)
        await self._keys_of(request.name).store_first(deployment, _keys(request))
        self._record_change("create", request.name, request.function_name)
        return deployment

    async def _update(self, name: str, request: schemas.QueueTriggerChange) -> Json:
        self._require_same_name(name, request.name)
        current = await self._object(name)
        self._require_changeable(current, name)
        old, keys = _spec(current), _keys(request)
        spec = QueueSpec.model_validate(old.model_dump() | request.model_dump(exclude_none=True))
        wanted = self._manifest(name, spec, await self._require_function(spec.function_name))
        await self.gateway_tokens.ensure_consumer(self.namespace)

        def change(obj: Json) -> None:
            if not keys and old != spec == _spec(obj):
                return  # The write was sent again because its answer was lost, or somebody made the same change.
            self._require_changeable(obj, name)
            if self._etag(obj) != self._etag(current):
                raise self._stale(name)
            manifests.use_secret(wanted, manifests.secret_in_use(obj) or manifests.secret_name(name))
            annotate(obj, manifests.SPEC_ANNOTATION, spec.model_dump_json())
            obj["metadata"]["ownerReferences"] = wanted["metadata"]["ownerReferences"]
            obj["spec"]["template"]["spec"] = wanted["spec"]["template"]["spec"]

        changed = [field for field, value in spec if value != getattr(old, field)] + (["keys"] if keys else [])
        with self._audit_if_unanswered("update", name, spec.function_name, changed):
            deployment = await self._keys_of(name).change_deployment(current, keys, change)
        if changed:
            self._record_change("update", name, spec.function_name, changed)
        return deployment

    async def _delete(self, name: str) -> None:
        await self._object(name)
        keys = self._keys_of(name)
        secrets = await keys.list_secrets()
        # The Deployment goes first, so that a delete that fails leaves the consumer its keys.
        if await self._delete_object(name):
            await keys.delete_secrets(secrets)

    async def _find_object(self, name: str) -> Json | None:
        found = len(name) <= 63 and await self.cluster.find(DEPLOYMENT, self.namespace, manifests.deployment_name(name))
        return found if found and manifests.SPEC_ANNOTATION in annotations_of(found) else None

    def _function_of(self, obj: Json) -> str:
        return _spec(obj).function_name

    def _version(self, obj: Json) -> object:
        return [_spec(obj).model_dump(), annotations_of(obj["spec"]["template"]).get(manifests.KEYS_ANNOTATION)]

    def _keys_of(self, name: str) -> ConsumerKeys:
        return ConsumerKeys(self.cluster, self.namespace, name)

    def _manifest(self, name: str, spec: QueueSpec, function: Json) -> Json:
        settings = self.settings
        console_url = settings.console_internal_url or settings.console_url
        if not settings.console_image or not console_url:
            detail = "Queue triggers are off. The console's operator must set CONSOLE_IMAGE and CONSOLE_INTERNAL_URL."
            raise ApiError(409, "not_configured", detail)
        return manifests.deployment(name, spec, function, settings, console_url)

    async def _to_response(self, deployment: Json) -> schemas.QueueTrigger:
        state, message = await read_status(self.cluster, deployment)
        return schemas.QueueTrigger(
            **self._common_fields(deployment),
            **_spec(deployment).model_dump(),
            name=labels_of(deployment)[manifests.TRIGGER_LABEL],
            ready=state == "active",
            state=state,
            message=message,
        )


def _spec(deployment: Json) -> QueueSpec:
    return QueueSpec.model_validate_json(annotations_of(deployment)[manifests.SPEC_ANNOTATION])


def _keys(request: schemas.NewQueueTrigger | schemas.QueueTriggerChange) -> dict[str, str]:
    given = {manifests.ACCESS_KEY: request.access_key, manifests.SECRET_KEY: request.secret_key}
    return {name: key.get_secret_value() for name, key in given.items() if key}
