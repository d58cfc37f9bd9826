"""Limits the memory that the bodies of gateway calls take at one time."""

from console_api.shared.body_limit import MIB, SMALL_BODY_BYTES
from console_api.shared.errors import RateLimited
from console_api.shared.limits import TenantLimiter

STREAM_BYTES = MIB // 2
"""About what the buffers on both sides hold of a body that is passed on as it comes, while the router is slow."""


class BodyMemory:
    """Counts the bytes that each tenant's calls hold.

    Anybody can call `/fn/`, so large bodies must not use up the room of ordinary ones. A small body is not counted, and
    the first MiB of the others has a limit of its own.
    """

    def __init__(self, largest_body: int) -> None:
        self._first_mib = TenantLimiter("uploads at once", per_tenant=96 * MIB, total=192 * MIB, leaves_room=True)
        self._rest = TenantLimiter(
            "large uploads at once", per_tenant=4 * largest_body, total=8 * largest_body, leaves_room=True
        )

    def grow(self, namespace: str, old_size: int, new_size: int) -> None:
        """Count a body at its new size, or raise RateLimited and leave it counted at its old one."""
        (old_first, old_rest), (first, rest) = _parts(old_size), _parts(new_size)
        if first > old_first:
            self._first_mib.take(namespace, first - old_first)
        if rest > old_rest:
            try:
                self._rest.take(namespace, rest - old_rest)
            except RateLimited:
                self._first_mib.release(namespace, first - old_first)
                raise

    def release(self, namespace: str, size: int) -> None:
        first, rest = _parts(size)
        self._first_mib.release(namespace, first)
        self._rest.release(namespace, rest)


def _parts(size: int) -> tuple[int, int]:
    return (min(size, MIB), max(size - MIB, 0)) if size > SMALL_BODY_BYTES else (0, 0)
