"""Signs and verifies Fission's internal requests, as its pkg/auth/hmac does."""

import hashlib
import hmac
import time
from collections.abc import Iterable
from functools import lru_cache

from aiohttp import web
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_TIMESTAMP = "X-Fission-Auth-Timestamp"
_SIGNATURE = "X-Fission-Auth-Signature"
_SKEW = 60


@lru_cache(maxsize=256)
def service_key(master: bytes, service: str, namespace: str = "") -> bytes:
    info = f"fission-internal-v1:{service}" + (f":{namespace}" if namespace else "")
    return HKDF(hashes.SHA256(), 32, None, info.encode()).derive(master)


def signed_headers(key: bytes, method: str, target: str, body: bytes) -> dict[str, str]:
    stamp = int(time.time())
    signature = _signature(key, method, target, hashlib.sha256(body).hexdigest(), stamp)
    return {_TIMESTAMP: str(stamp), _SIGNATURE: signature}


def require_recent(request: web.BaseRequest) -> None:
    """Answers 401 unless the request has a signature and a recent timestamp. This needs none of the body."""
    try:
        fresh = abs(int(time.time()) - int(request.headers[_TIMESTAMP])) <= _SKEW
    except (KeyError, ValueError):
        fresh = False
    if not fresh or not request.headers.get(_SIGNATURE):
        raise web.HTTPUnauthorized(text="")


def is_signed_with(request: web.BaseRequest, keys: Iterable[bytes], body_sha256: str) -> bool:
    stamp, given = int(request.headers[_TIMESTAMP]), request.headers[_SIGNATURE].encode(errors="replace")
    expected = (_signature(key, request.method, request.raw_path, body_sha256, stamp) for key in keys)
    return any(hmac.compare_digest(given, each.encode()) for each in expected)


def _signature(key: bytes, method: str, target: str, body_sha256: str, stamp: int) -> str:
    canonical = f"{method}\n{target}\n{body_sha256}\n{stamp - stamp % 60}"
    return hmac.new(key, canonical.encode(errors="surrogateescape"), hashlib.sha256).hexdigest()
