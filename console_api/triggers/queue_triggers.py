"""Queue triggers: a consumer in the tenant's namespace. The console itself never contacts the queue."""

import contextlib
from datetime import UTC, datetime

from console_api.errors import ApiError
from console_api.gateway.tokens import GatewayTokens
from console_api.triggers import consumer_manifests as manifests
from console_api.triggers import models
from console_api.triggers.consumer_manifests import QueueSpec
from console_api.triggers.settings import TriggerSettings
from console_api.triggers.store import TriggerStore
from pulumi_fission.core import ownership
from pulumi_fission.core.cluster.apis import DEPLOYMENT, POD, SECRET
from pulumi_fission.core.concurrency import uninterrupted
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import AlreadyExists, FissionError, InvalidInput, NotFound, Stale
from pulumi_fission.core.metadata import annotate, annotations_of, labels_of

_LOG_LINES = 200


class QueueTriggers(TriggerStore):
    kind = "mqtrigger"

    async def get(self, name: str) -> models.QueueTrigger:
        return self._view(await self._deployment(name))

    async def create(self, request: models.NewQueueTrigger) -> models.QueueTrigger:
        spec = QueueSpec.model_validate(request.model_dump())
        wanted = self._manifest(request.name, spec, await self._function(spec.function_name))
        annotate(wanted, ownership.OWNER, ownership.new_owner_annotation(ownership.console_holder()))
        await self._services.get(GatewayTokens).ensure_consumer(self._namespace)
        deployment = await uninterrupted(self._create_both(request.name, wanted, _keys(request)))
        self._audit("create", request.name, spec.function_name)
        return self._view(deployment)

    async def update(self, name: str, request: models.QueueTriggerChange) -> models.QueueTrigger:
        self._require_same_name(name, request.name)
        current = await self._deployment(name)
        self._require_changeable(current, name)
        old, keys = _spec(current), _keys(request)
        spec = QueueSpec.model_validate(old.model_dump() | request.model_dump(exclude_none=True))
        wanted = self._manifest(name, spec, await self._function(spec.function_name))
        await self._services.get(GatewayTokens).ensure_consumer(self._namespace)
        if len(keys) < 2 and not await self._cluster.find(SECRET, self._namespace, manifests.secret_name(name)):
            raise InvalidInput(f"Queue trigger {name} has no keys. Send both accessKey and secretKey.")
        if keys:
            await self._put_secret(name, current, keys)

        def change(obj: Json) -> None:
            self._require_changeable(obj, name)
            if _spec(obj) not in (old, spec):
                raise Stale(f"Queue trigger {name} was changed meanwhile. Read it again, and repeat the change.")
            annotate(obj, manifests.SPEC_ANNOTATION, spec.model_dump_json())
            obj["metadata"]["ownerReferences"] = wanted["metadata"]["ownerReferences"]
            template = obj["spec"]["template"]
            template["spec"] = wanted["spec"]["template"]["spec"]
            if keys:  # A pod reads its variables once.
                annotate(template, manifests.KEYS_ANNOTATION, datetime.now(UTC).isoformat())

        deployment = await self._cluster.mutate(
            DEPLOYMENT, self._namespace, manifests.deployment_name(name), change, current=current
        )
        if changed := [field for field, value in spec if value != getattr(old, field)] + (["keys"] if keys else []):
            self._audit("update", name, spec.function_name, changed)
        return self._view(deployment)

    async def delete(self, name: str) -> None:
        deployment = await self._deployment(name)
        self._require_changeable(deployment, name)
        metadata = deployment["metadata"]
        await self._cluster.delete(SECRET, self._namespace, manifests.secret_name(name))
        if await self._cluster.delete(DEPLOYMENT, self._namespace, metadata["name"], uid=metadata["uid"]):
            self._audit("delete", name, _spec(deployment).function_name)

    async def log(self, name: str) -> models.ConsumerLog:
        await self._deployment(name)
        text = b""
        for pod in await self._cluster.list(POD, self._namespace, f"{manifests.TRIGGER_LABEL}={name}"):
            with contextlib.suppress(NotFound, InvalidInput):  # It has not started yet, or has just gone.
                chunks = self._cluster.logs(
                    self._namespace, pod["metadata"]["name"], manifests.CONTAINER, tail=_LOG_LINES
                )
                text += b"".join([chunk async for chunk in chunks])
        return models.ConsumerLog(lines=text.decode(errors="replace").splitlines())

    async def _objects(self) -> list[Json]:
        deployments = await self._cluster.list(DEPLOYMENT, self._namespace, manifests.TRIGGER_LABEL)
        return [each for each in deployments if manifests.SPEC_ANNOTATION in annotations_of(each)]

    async def list(self) -> list[models.QueueTrigger]:
        return [self._view(each) for each in await self._objects()]

    async def _deployment(self, name: str) -> Json:
        found = len(name) <= 63 and await self._cluster.find(
            DEPLOYMENT, self._namespace, manifests.deployment_name(name)
        )
        if not found or manifests.SPEC_ANNOTATION not in annotations_of(found):
            raise NotFound(f"Queue trigger {name} does not exist.")
        return found

    def _manifest(self, name: str, spec: QueueSpec, function: Json) -> Json:
        settings = self._services.get(TriggerSettings)
        console_url = settings.console_internal_url or self._services.settings.console_url
        if not settings.console_image or not console_url:
            detail = "Queue triggers are off. The console's operator must set CONSOLE_IMAGE and CONSOLE_INTERNAL_URL."
            raise ApiError(409, "not_configured", detail)
        return manifests.deployment(name, spec, function, settings, console_url)

    async def _create_both(self, name: str, wanted: Json, keys: dict[str, str]) -> Json:
        # The Deployment goes first: it claims the name, and a crash leaves no keys that nobody can see or delete.
        try:
            deployment = await self._create_within_quota(DEPLOYMENT, wanted)
        except AlreadyExists:
            raise AlreadyExists(f"Queue trigger {name} already exists. Update it, or choose another name.") from None
        try:
            await self._put_secret(name, deployment, keys)
        except FissionError:
            metadata = deployment["metadata"]
            await self._cluster.delete(DEPLOYMENT, self._namespace, metadata["name"], uid=metadata["uid"])
            raise
        return deployment

    async def _put_secret(self, name: str, deployment: Json, keys: dict[str, str]) -> None:
        secret = manifests.secret(name, deployment, keys)
        try:
            await self._cluster.patch(SECRET, self._namespace, manifests.secret_name(name), secret)
        except NotFound:
            await self._cluster.create(SECRET, secret)

    def _view(self, deployment: Json) -> models.QueueTrigger:
        status = deployment.get("status") or {}
        ready = bool(status.get("readyReplicas"))
        refused = (each.get("message") for each in status.get("conditions") or () if each["type"] == "ReplicaFailure")
        waiting = "The consumer is starting, or cannot read the queue. Its log says which."
        return models.QueueTrigger(
            **self._common(deployment),
            **_spec(deployment).model_dump(),
            name=labels_of(deployment)[manifests.TRIGGER_LABEL],
            ready=ready,
            message=None if ready else next(refused, waiting),
        )


def _spec(deployment: Json) -> QueueSpec:
    return QueueSpec.model_validate_json(annotations_of(deployment)[manifests.SPEC_ANNOTATION])


def _keys(request: models.NewQueueTrigger | models.QueueTriggerChange) -> dict[str, str]:
    given = {manifests.ACCESS_KEY: request.access_key, manifests.SECRET_KEY: request.secret_key}
    return {name: key.get_secret_value() for name, key in given.items() if key}
