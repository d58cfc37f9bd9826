"""Keeps verification from using up an Environment's warm pods, or a namespace's quota."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field

from pulumi_fission.core.apps.record import AppRecord
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.cluster.pod_status import is_ready
from pulumi_fission.core.documents import at
from pulumi_fission.core.drivers.functions import has_deployment
from pulumi_fission.core.errors import if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.pods import FunctionPods

MOST_AT_ONCE = 8
"""How many verifications may run at once in one Environment."""
MOST_LEFT_WARM = 2
"""How many pods that only a probe started are kept in one namespace."""
# By then a slow load has long taken its pod, so the next may start beside it.
_START_SECONDS = 3.0
_REFILL_SECONDS = 10.0
_DEFAULT_POOL_SIZE = 3
_DEFAULT_IDLE_SECONDS = 120
_DEFAULT_TIMEOUT = 60


@dataclass
class _PoolState:
    starting: asyncio.Semaphore
    running: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MOST_AT_ONCE))
    users: int = 0
    starts: int = 0
    """How many hold `starting`."""
    has_taken_pod: bool = False

    def end_start(self) -> None:
        self.starts -= 1
        self.starting.release()


class PoolLimiter:
    """Limits how many pods verification takes from each Environment's pool at once."""

    def __init__(self, fission: Fission) -> None:
        self._fission = fission
        self._pools: dict[tuple[str, str], _PoolState] = {}
        self._warm_until: dict[tuple[str, str], float] = {}

    @asynccontextmanager
    async def pod_slot(self, record: AppRecord, op: Operation) -> AsyncIterator[None]:
        """Wait until one more pod may be started for the Function. In a pool of two or more, one stays free."""
        key = record.namespace, at(record.function, "spec.environment.name") or ""
        if key not in self._pools:
            size = await self._size(*key)
            self._pools.setdefault(key, _PoolState(asyncio.Semaphore(max(size - 1, 1))))
        pool = self._pools[key]
        pool.users += 1
        try:
            async with pool.running:
                starting = await self._start(pool, record, op)
                timer = asyncio.get_running_loop().call_later(_START_SECONDS, starting.close)
                try:
                    yield
                finally:
                    timer.cancel()
                    starting.close()
        finally:
            pool.users -= 1
            if not pool.users:
                del self._pools[key]

    async def _start(self, pool: _PoolState, record: AppRecord, op: Operation) -> ExitStack:
        """Waits until the pool has a free pod. Closing the result lets the next one start."""
        await pool.starting.acquire()
        with ExitStack() as held:
            pool.starts += 1
            held.callback(pool.end_start)
            has_taken_pod, pool.has_taken_pod = pool.has_taken_pod, True
            if has_taken_pod and not has_deployment(record.function):
                await if_permitted(self.wait_for_refill(record, pool.starts + 1, op))
            return held.pop_all()

    async def wait_for_refill(self, record: AppRecord, wanted: int, op: Operation) -> None:
        """Wait until the Function's pool has `wanted` warm pods, or is full. A pool that stays short is no error."""
        environment = at(record.function, "spec.environment.name") or ""
        wanted = min(wanted, await self._size(record.namespace, environment))
        namespace = await self._fission.installation.pod_namespace(record.namespace)
        selector = f"environmentName={environment},managed=true"
        async for _ in op.polls(_REFILL_SECONDS, longest_pause=0.25):
            if sum(map(is_ready, await self._fission.cluster.list(apis.POD, namespace, selector))) >= wanted:
                return

    async def release_probe_pod(self, record: AppRecord) -> None:
        """Delete the pod that only a probe has started. A few are kept, so that the call after an edit is warm."""
        now, key = time.monotonic(), (record.namespace, record.name)
        self._warm_until = {each: until for each, until in self._warm_until.items() if until > now and each != key}
        if sum(namespace == record.namespace for namespace, _ in self._warm_until) < MOST_LEFT_WARM:
            self._warm_until[key] = now + (at(record.function, "spec.idletimeout") or _DEFAULT_IDLE_SECONDS)
        else:  # A request that has just arrived gets all of its time.
            await FunctionPods(self._fission, record.function).delete(record.timeout or _DEFAULT_TIMEOUT)

    async def _size(self, namespace: str, name: str) -> int:
        environment = await if_permitted(self._fission.cluster.find(apis.ENVIRONMENT, namespace, name))
        has_own_size = at(environment, "spec.version") == 3
        return int(at(environment, "spec.poolsize") or 0) if has_own_size else _DEFAULT_POOL_SIZE
