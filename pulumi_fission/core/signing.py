"""Signs requests as Fission's services do among themselves, from 1.23."""

import hashlib
import hmac
import time
from dataclasses import dataclass, field
from typing import Literal, Self

TIMESTAMP = "X-Fission-Auth-Timestamp"
SIGNATURE = "X-Fission-Auth-Signature"
NAMESPACE = "X-Fission-Auth-Namespace"

EMPTY_BODY = hashlib.sha256().hexdigest()


@dataclass(frozen=True)
class Signer:
    """Signs requests to one service. From Fission 1.27 its key may be for one namespace only."""

    key: bytes = field(repr=False)
    namespace: str | None = None

    @classmethod
    def derive(
        cls, master: bytes, service: Literal["storagesvc", "router-internal"], namespace: str | None = None
    ) -> Self:
        info = f"fission-internal-v1:{service}" + (f":{namespace}" if namespace else "")
        # HKDF-SHA256 with no salt. A 32-byte key is its first block.
        extracted = hmac.digest(bytes(32), master, "sha256")
        return cls(hmac.digest(extracted, info.encode() + b"\x01", "sha256"), namespace)

    def headers(self, method: str, target: str, body_sha256: str, now: float | None = None) -> dict[str, str]:
        """Sign a request. `target` is the path and query exactly as they are sent."""
        seconds = int(time.time() if now is None else now)
        canonical = f"{method}\n{target}\n{body_sha256}\n{seconds - seconds % 60}"
        headers = {TIMESTAMP: str(seconds), SIGNATURE: hmac.digest(self.key, canonical.encode(), "sha256").hex()}
        if self.namespace:
            headers[NAMESPACE] = self.namespace
        return headers
