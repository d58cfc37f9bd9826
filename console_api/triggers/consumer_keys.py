"""Stores a queue trigger's keys, so that new ones take effect together with the rest of a change, or not at all.

A change spans two objects, and Kubernetes has no transactions. So new keys first go into a Secret of their own, which
nothing reads. One write of the Deployment then makes the whole change, and points the consumer at that Secret. After
it, the keys move to the trigger's usual Secret. Wherever this stops, the Deployment names a Secret with the right keys.
"""

import base64
import logging
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from console_api.triggers import consumer_manifests as manifests
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import DEPLOYMENT, SECRET
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import FissionError, InvalidInput, NotFound
from pulumi_fission.core.metadata import annotate
from pulumi_fission.core.operation import Operation

_FIRST_KEYS_SECONDS = 3.0

log = logging.getLogger(__name__)


@dataclass
class ConsumerKeys:
    """Reads and writes the Secrets of one queue trigger."""

    cluster: Cluster
    namespace: str
    trigger: str

    async def store_first(self, deployment: Json, keys: Mapping[str, str]) -> None:
        secret = manifests.secret(self.trigger, deployment, keys)
        try:
            # One may be left of a deleted trigger of this name.
            await self.cluster.patch(SECRET, self.namespace, secret["metadata"]["name"], secret)
        except NotFound:
            await self.cluster.create(SECRET, secret)

    async def wait_for_keys(self, deployment: Json) -> dict[str, str] | None:
        """The consumer's keys, which a running create is about to store. None if they do not come."""
        name = manifests.secret_in_use(deployment) or manifests.secret_name(self.trigger)
        async for _ in Operation(self.trigger, _FIRST_KEYS_SECONDS).polls():
            secret = await self.cluster.find(SECRET, self.namespace, name)
            owners = at(secret, "metadata.ownerReferences") or []
            if secret and deployment["metadata"]["uid"] in (owner["uid"] for owner in owners):
                return {key: base64.b64decode(text).decode() for key, text in (secret.get("data") or {}).items()}
        return None

    async def change_deployment(self, current: Json, keys: Mapping[str, str], change: Callable[[Json], None]) -> Json:
        """Apply `change` to the Deployment, together with any new `keys`. If it raises, nothing has changed."""
        found = {each["metadata"]["name"]: each for each in await self.list_secrets()}
        usual = found.get(manifests.secret_name(self.trigger))
        in_use = found.get(manifests.secret_in_use(current), usual)  # Another change may just have moved them.
        if len(keys) < 2 and in_use is None:
            raise InvalidInput(
                f"Queue trigger {self.trigger} has no keys. Give both the access key and the secret key."
            )
        if not keys:
            return await self._mutate(change, current)

        staged = manifests.secret(self.trigger, current, keys)
        staged["data"] = ((in_use or {}).get("data") or {}) | staged["data"]
        staged["metadata"]["name"] += f".{secrets.token_hex(6)}"
        changed_at = datetime.now(UTC).isoformat()
        annotate(staged, manifests.KEYS_ANNOTATION, changed_at)

        def change_with_keys(deployment: Json) -> None:
            if manifests.secret_in_use(deployment) == staged["metadata"]["name"]:
                return  # The write went through, and was sent again because its answer was lost.
            change(deployment)
            manifests.use_secret(deployment, staged["metadata"]["name"])
            # A pod reads its variables once, so it must be replaced.
            annotate(deployment["spec"]["template"], manifests.KEYS_ANNOTATION, changed_at)

        deployment = await self._commit(staged, change_with_keys, current)
        try:
            deployment = await self._move_to_usual_secret(staged, usual)
            await self.delete_secrets([staged, in_use] if in_use and in_use is not usual else [staged])
        except FissionError as error:
            log.warning("The keys of %s/%s stay in a Secret of their own: %s", self.namespace, self.trigger, error)
        return deployment

    async def list_secrets(self) -> list[Json]:
        return await self.cluster.list(SECRET, self.namespace, f"{manifests.TRIGGER_LABEL}={self.trigger}")

    async def delete_secrets(self, unused: list[Json]) -> None:
        """Any that cannot be deleted now goes with the Deployment, which owns it."""
        for metadata in (each["metadata"] for each in unused):
            with suppress(FissionError):
                version = metadata.get("resourceVersion")
                await self.cluster.delete(SECRET, self.namespace, metadata["name"], resource_version=version)

    async def _commit(self, staged: Json, change: Callable[[Json], None], current: Json) -> Json:
        try:
            await self.cluster.create(SECRET, staged)
            return await self._mutate(change, current)
        except Exception:
            # A write whose answer was lost may have gone through. If that cannot be learnt, the Secret must stay.
            with suppress(FissionError):
                live = await self.cluster.find(DEPLOYMENT, self.namespace, current["metadata"]["name"])
                if live and manifests.secret_in_use(live) == staged["metadata"]["name"]:
                    return live
                await self.delete_secrets([staged])
            raise

    async def _move_to_usual_secret(self, staged: Json, usual: Json | None) -> Json:
        name = manifests.secret_name(self.trigger)
        secret = staged | {"metadata": staged["metadata"] | {"name": name}}
        if usual is None:
            await self.cluster.create(SECRET, secret)
        else:
            # This version was read before the commit, so a later change's keys are never overwritten.
            secret["metadata"]["resourceVersion"] = usual["metadata"]["resourceVersion"]
            await self.cluster.patch(SECRET, self.namespace, name, secret)

        def use_usual(deployment: Json) -> None:
            if manifests.secret_in_use(deployment) == staged["metadata"]["name"]:
                manifests.use_secret(deployment, name)

        return await self._mutate(use_usual)

    async def _mutate(self, change: Callable[[Json], None], current: Json | None = None) -> Json:
        name = manifests.deployment_name(self.trigger)
        return await self.cluster.mutate(DEPLOYMENT, self.namespace, name, change, current=current)
