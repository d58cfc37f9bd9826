"""Shares out a Function's calls among its instances, and starts more instances when needed."""

import asyncio
import time
from collections import deque

from fission_local.config import Json
from fission_local.standin import pod_specs
from fission_local.standin.instances import Instance, SpecializationError
from fission_local.standin.launcher import Launcher
from fission_local.standin.objects import dig
from fission_local.standin.tasks import spawn

# Fission starts a pod for each concurrent call. A process each would overload a laptop, so calls wait in
# a queue, and more processes start only when no call has finished for _STALL_SECONDS.
_MAX_INSTANCES = 8
_STALL_SECONDS = 0.25
_IDLE_TIMEOUT = 120


class Backend:
    """The instances of one version of a Function, and the queue of calls that wait for a free one."""

    def __init__(self, function: Json, launcher: Launcher) -> None:
        self.function = function
        self.instances: list[Instance] = []
        self._launcher = launcher
        self._waiting: deque[asyncio.Future[Instance]] = deque()
        self._starting = 0
        self._last_progress = 0.0
        self._stall_check_pending = False
        self._retired = False

    @property
    def in_use(self) -> bool:
        return bool(self.instances or self._starting)

    @property
    def minimum(self) -> int:
        """How many instances are kept however long they are idle."""
        if pod_specs.executor_type(self.function) == "poolmgr":
            return int(dig(self.function, "spec.retainPods", 0))
        return min(pod_specs.strategy(self.function, "MinScale"), 1)

    async def acquire(self) -> Instance:
        waiter: asyncio.Future[Instance] = asyncio.get_running_loop().create_future()
        self._waiting.append(waiter)
        self._dispatch()
        try:
            return await waiter
        except asyncio.CancelledError:
            if waiter.done() and not waiter.cancelled() and not waiter.exception():
                self.release(waiter.result())
            raise

    def release(self, instance: Instance) -> None:
        instance.calls -= 1
        instance.last_used = self._last_progress = time.monotonic()
        self._dispatch()

    def remove(self, instance: Instance) -> None:
        if instance in self.instances:
            self.instances.remove(instance)
            spawn(instance.stop())
            self._dispatch()

    def retire(self) -> None:
        """Takes no more calls. Those that already wait are still served."""
        self._retired = True
        self._dispatch()

    def remove_idle(self) -> None:
        oldest = time.monotonic() - dig(self.function, "spec.idletimeout", _IDLE_TIMEOUT)
        for instance in self.instances[self.minimum :]:
            if not instance.calls and instance.last_used < oldest:
                self.remove(instance)

    def _dispatch(self) -> None:
        while self._waiting:
            if self._waiting[0].done():
                self._waiting.popleft()
                continue
            free = next((each for each in self.instances if each.calls < each.max_calls), None)
            if free is None:
                break
            free.calls += 1
            self._waiting.popleft().set_result(free)
            if dig(self.function, "spec.onceOnly"):
                self.instances.remove(free)
                spawn(free.stop())
        if self._waiting and not self.in_use:
            self._scale_up()
        elif self._waiting and not self._stall_check_pending:
            self._stall_check_pending = True
            asyncio.get_running_loop().call_later(_STALL_SECONDS, self._scale_up_if_stalled)
        elif self._retired and not self._waiting:
            while self.instances:
                spawn(self.instances.pop().stop())

    def _scale_up_if_stalled(self) -> None:
        self._stall_check_pending = False
        if self.instances and time.monotonic() - self._last_progress >= _STALL_SECONDS:
            pooled = pod_specs.executor_type(self.function) == "poolmgr"
            allowed = (
                dig(self.function, "spec.concurrency") if pooled else pod_specs.strategy(self.function, "MaxScale")
            )
            room = min(allowed or _MAX_INSTANCES, _MAX_INSTANCES) - len(self.instances)
            for _ in range(min(room, len(self._waiting)) - self._starting):
                self._scale_up()
        self._dispatch()

    def _scale_up(self) -> None:
        self._starting += 1
        spawn(self._start_one())

    async def _start_one(self) -> None:
        try:
            instance = await self._launcher.launch(self.function)
        except Exception as error:
            while self._waiting and not self.instances:
                if not (waiter := self._waiting.popleft()).done():
                    waiter.set_exception(SpecializationError(str(error)))
            if not isinstance(error, SpecializationError):
                raise
            return
        finally:
            self._starting -= 1
        self.instances.append(instance)
        self._last_progress = time.monotonic()
        self._dispatch()
        if instance.container:
            await instance.container.ended.wait()
            self.remove(instance)
