"""The tokens with which callers use one tenant's `/fission-function/`."""

import base64
import hashlib
import hmac
import secrets

from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.cluster.apis import NAMESPACE, SECRET
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import AlreadyExists

TOKEN_PREFIX = "fgt_"
CONSUMER_SECRET = "fission-console-gateway"
CONSUMER_KEY = "consumer"
_ISSUED_HASH = "fission-console/gateway-token-sha256"
_CONSUMER_HASH = "fission-console/consumer-token-sha256"


def _new_token() -> str:
    return TOKEN_PREFIX + secrets.token_urlsafe(32)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class GatewayTokens:
    """Issues and checks tenants' gateway tokens.

    Their hashes are annotations of the tenant's Namespace, which every replica watches, so checking one costs no call.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._hashes: dict[str, list[str]] = {}

    async def rotate(self, namespace: str) -> str:
        """Issue a new token, which revokes the one before. Only its hash is kept."""
        token = _new_token()
        await self._publish(namespace, _ISSUED_HASH, token)
        return token

    async def ensure_consumer(self, namespace: str) -> None:
        """Make the Secret from which the tenant's queue consumers read a token of their own. Rotation leaves it be."""
        data = {CONSUMER_KEY: base64.b64encode(_new_token().encode()).decode()}
        metadata = {"name": CONSUMER_SECRET, "namespace": namespace, "labels": {"managed-by": "fission-console"}}
        try:
            secret = await self._cluster.create(SECRET, {"metadata": metadata, "data": data})
        except AlreadyExists:
            secret = await self._cluster.get(SECRET, namespace, CONSUMER_SECRET)
        await self._publish(namespace, _CONSUMER_HASH, base64.b64decode(secret["data"][CONSUMER_KEY]).decode())

    def accepts(self, namespace: str, token: str) -> bool:
        given = _hash(token)
        return any(hmac.compare_digest(given, known) for known in self._hashes.get(namespace, ()))

    async def refresh(self, namespace: str) -> None:
        """Read the namespace's hashes again, for a token that another replica issued a moment ago."""
        if found := await self._cluster.find(NAMESPACE, None, namespace):
            self.put(found)

    def put(self, namespace: Json) -> None:
        annotations = namespace["metadata"].get("annotations", {})
        hashes = [annotations[key] for key in (_ISSUED_HASH, _CONSUMER_HASH) if key in annotations]
        self._hashes[namespace["metadata"]["name"]] = hashes

    def remove(self, namespace: Json) -> None:
        self._hashes.pop(namespace["metadata"]["name"], None)

    def clear(self) -> None:
        self._hashes.clear()

    async def _publish(self, namespace: str, key: str, token: str) -> None:
        patch = {"metadata": {"annotations": {key: _hash(token)}}}
        self.put(await self._cluster.patch(NAMESPACE, None, namespace, patch))
