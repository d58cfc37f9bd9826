"""The service for queue triggers. The console itself never contacts the queue."""

import contextlib
from dataclasses import dataclass
from datetime import UTC, datetime

from console_api.gateway.tokens import GatewayTokens
from console_api.shared.errors import ApiError
from console_api.triggers import consumer_manifests as manifests
from console_api.triggers import schemas
from console_api.triggers.consumer_manifests import QueueSpec
from console_api.triggers.service import TriggerService
from pulumi_fission.core import ownership
from pulumi_fission.core.cluster.apis import DEPLOYMENT, POD, SECRET
from pulumi_fission.core.concurrency import uninterrupted
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import AlreadyExists, FissionError, InvalidInput, NotFound, Stale
from pulumi_fission.core.metadata import annotate, annotations_of, labels_of

_LOG_LINES = 200


@dataclass
class QueueTriggers(TriggerService[schemas.QueueTrigger]):
    """Manages one tenant's queue triggers. Each is a consumer's Deployment and Secret in the tenant's namespace."""

    kind = "mqtrigger"

    gateway_tokens: GatewayTokens

    async def get(self, name: str) -> schemas.QueueTrigger:
        return self._to_response(await self._deployment(name))

    async def create(self, request: schemas.NewQueueTrigger) -> schemas.QueueTrigger:
        spec = QueueSpec.model_validate(request.model_dump())
        wanted = self._manifest(request.name, spec, await self._require_function(spec.function_name))
        annotate(wanted, ownership.OWNER, ownership.new_annotation(ownership.console_holder()))
        await self.gateway_tokens.ensure_consumer(self.namespace)
        deployment = await uninterrupted(self._create_deployment_and_secret(request.name, wanted, _keys(request)))
        self._record_change("create", request.name, spec.function_name)
        return self._to_response(deployment)

    async def update(self, name: str, request: schemas.QueueTriggerChange) -> schemas.QueueTrigger:
        self._require_same_name(name, request.name)
        current = await self._deployment(name)
        self._require_changeable(current, name)
        old, keys = _spec(current), _keys(request)
        spec = QueueSpec.model_validate(old.model_dump() | request.model_dump(exclude_none=True))
        wanted = self._manifest(name, spec, await self._require_function(spec.function_name))
        await self.gateway_tokens.ensure_consumer(self.namespace)
        if len(keys) < 2 and not await self.cluster.find(SECRET, self.namespace, manifests.secret_name(name)):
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

        deployment = await self.cluster.mutate(
            DEPLOYMENT, self.namespace, manifests.deployment_name(name), change, current=current
        )
        if changed := [field for field, value in spec if value != getattr(old, field)] + (["keys"] if keys else []):
            self._record_change("update", name, spec.function_name, changed)
        return self._to_response(deployment)

    async def delete(self, name: str) -> None:
        deployment = await self._deployment(name)
        self._require_changeable(deployment, name)
        metadata = deployment["metadata"]
        await self.cluster.delete(SECRET, self.namespace, manifests.secret_name(name))
        if await self.cluster.delete(DEPLOYMENT, self.namespace, metadata["name"], uid=metadata["uid"]):
            self._record_change("delete", name, _spec(deployment).function_name)

    async def log(self, name: str) -> schemas.ConsumerLog:
        await self._deployment(name)
        text = b""
        for pod in await self.cluster.list(POD, self.namespace, f"{manifests.TRIGGER_LABEL}={name}"):
            with contextlib.suppress(NotFound, InvalidInput):  # It has not started yet, or has just gone.
                chunks = self.cluster.logs(
                    self.namespace, pod["metadata"]["name"], manifests.CONTAINER, tail=_LOG_LINES
                )
                text += b"".join([chunk async for chunk in chunks])
        return schemas.ConsumerLog(lines=text.decode(errors="replace").splitlines())

    async def _list_objects(self) -> list[Json]:
        deployments = await self.cluster.list(DEPLOYMENT, self.namespace, manifests.TRIGGER_LABEL)
        return [each for each in deployments if manifests.SPEC_ANNOTATION in annotations_of(each)]

    async def _deployment(self, name: str) -> Json:
        found = len(name) <= 63 and await self.cluster.find(DEPLOYMENT, self.namespace, manifests.deployment_name(name))
        if not found or manifests.SPEC_ANNOTATION not in annotations_of(found):
            raise NotFound(f"Queue trigger {name} does not exist.")
        return found

    def _manifest(self, name: str, spec: QueueSpec, function: Json) -> Json:
        settings = self.settings
        console_url = settings.console_internal_url or settings.console_url
        if not settings.console_image or not console_url:
            detail = "Queue triggers are off. The console's operator must set CONSOLE_IMAGE and CONSOLE_INTERNAL_URL."
            raise ApiError(409, "not_configured", detail)
        return manifests.deployment(name, spec, function, settings, console_url)

    async def _create_deployment_and_secret(self, name: str, wanted: Json, keys: dict[str, str]) -> Json:
        # The Deployment goes first: it claims the name, and a crash leaves no keys that nobody can see or delete.
        try:
            deployment = await self._create_within_quota(DEPLOYMENT, wanted)
        except AlreadyExists:
            raise AlreadyExists(f"Queue trigger {name} already exists. Update it, or choose another name.") from None
        try:
            await self._put_secret(name, deployment, keys)
        except FissionError:
            metadata = deployment["metadata"]
            await self.cluster.delete(DEPLOYMENT, self.namespace, metadata["name"], uid=metadata["uid"])
            raise
        return deployment

    async def _put_secret(self, name: str, deployment: Json, keys: dict[str, str]) -> None:
        secret = manifests.secret(name, deployment, keys)
        try:
            await self.cluster.patch(SECRET, self.namespace, manifests.secret_name(name), secret)
        except NotFound:
            await self.cluster.create(SECRET, secret)

    def _to_response(self, deployment: Json) -> schemas.QueueTrigger:
        status = deployment.get("status") or {}
        ready = bool(status.get("readyReplicas"))
        refused = (each.get("message") for each in status.get("conditions") or () if each["type"] == "ReplicaFailure")
        waiting = "The consumer is starting, or cannot read the queue. Its log says which."
        return schemas.QueueTrigger(
            **self._common_fields(deployment),
            **_spec(deployment).model_dump(),
            name=labels_of(deployment)[manifests.TRIGGER_LABEL],
            ready=ready,
            message=None if ready else next(refused, waiting),
        )


def _spec(deployment: Json) -> QueueSpec:
    return QueueSpec.model_validate_json(annotations_of(deployment)[manifests.SPEC_ANNOTATION])


def _keys(request: schemas.NewQueueTrigger | schemas.QueueTriggerChange) -> dict[str, str]:
    given = {manifests.ACCESS_KEY: request.access_key, manifests.SECRET_KEY: request.secret_key}
    return {name: key.get_secret_value() for name, key in given.items() if key}
