"""The instances of one version of a Function, and the calls that wait for them."""

import asyncio
import time
from collections import deque

from fission_local.config import Json
from fission_local.standin import pod_specs
from fission_local.standin.context import dig
from fission_local.standin.informers import background
from fission_local.standin.instances import Instance, SpecializationError
from fission_local.standin.launcher import Launcher

# Fission starts a pod for each concurrent call. A process each would swamp a laptop, so calls take
# turns, and more processes start only while the running ones finish nothing.
_MOST_INSTANCES = 8
_STALL = 0.25
_IDLE_TIMEOUT = 120


class Backend:
    def __init__(self, function: Json, launcher: Launcher) -> None:
        self.function = function
        self.instances: list[Instance] = []
        self._launcher = launcher
        self._waiting: deque[asyncio.Future[Instance]] = deque()
        self._starting = 0
        self._progress = 0.0
        self._watching = False
        self._retired = False

    @property
    def in_use(self) -> bool:
        return bool(self.instances or self._starting)

    @property
    def minimum(self) -> int:
        """How many instances never idle out."""
        if pod_specs.executor_type(self.function) == "poolmgr":
            return int(dig(self.function, "spec.retainPods", 0))
        return min(int(dig(self.function, "spec.InvokeStrategy.ExecutionStrategy.MinScale", 0)), 1)

    async def acquire(self) -> Instance:
        turn: asyncio.Future[Instance] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._dispatch()
        try:
            return await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled() and not turn.exception():
                self.release(turn.result())
            raise

    def release(self, instance: Instance) -> None:
        instance.calls -= 1
        instance.last_used = self._progress = time.monotonic()
        self._dispatch()

    def remove(self, instance: Instance) -> None:
        if instance in self.instances:
            self.instances.remove(instance)
            background(instance.stop())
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
            free = next((each for each in self.instances if each.calls < each.most_calls), None)
            if free is None:
                break
            free.calls += 1
            self._waiting.popleft().set_result(free)
            if dig(self.function, "spec.onceOnly"):
                self.instances.remove(free)
                background(free.stop())
        if self._waiting and not self.in_use:
            self._grow()
        elif self._waiting and not self._watching:
            self._watching = True
            asyncio.get_running_loop().call_later(_STALL, self._grow_if_stalled)
        elif self._retired and not self._waiting:
            while self.instances:
                background(self.instances.pop().stop())

    def _grow_if_stalled(self) -> None:
        self._watching = False
        if self.instances and time.monotonic() - self._progress >= _STALL:
            pooled = pod_specs.executor_type(self.function) == "poolmgr"
            allowed = dig(
                self.function, "spec.concurrency" if pooled else "spec.InvokeStrategy.ExecutionStrategy.MaxScale"
            )
            room = min(allowed or _MOST_INSTANCES, _MOST_INSTANCES) - len(self.instances)
            for _ in range(min(room, len(self._waiting)) - self._starting):
                self._grow()
        self._dispatch()

    def _grow(self) -> None:
        self._starting += 1
        background(self._start_one())

    async def _start_one(self) -> None:
        try:
            instance = await self._launcher.launch(self.function)
        except Exception as error:
            while self._waiting and not self.instances:
                if not (turn := self._waiting.popleft()).done():
                    turn.set_exception(SpecializationError(str(error)))
            if not isinstance(error, SpecializationError):
                raise
            return
        finally:
            self._starting -= 1
        self.instances.append(instance)
        self._progress = time.monotonic()
        self._dispatch()
        if instance.container:
            await instance.container.ended.wait()
            self.remove(instance)
