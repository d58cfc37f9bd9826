"""The stand-in for Fission's executor, which decides which version of a Function's code answers a call."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fission_local.config import Json
from fission_local.kube import NamespaceTerminating, NotFound
from fission_local.standin import go_types, pod_specs
from fission_local.standin.backends import Backend
from fission_local.standin.context import Context
from fission_local.standin.instances import Instance, SpecializationError
from fission_local.standin.launcher import Launcher
from fission_local.standin.objects import Condition, Key, dig, env_key, key_of, set_finalizer, spec_changed
from fission_local.standin.tasks import Requeue, WorkQueue, spawn

_FINALIZER = "fission.io/function-cleanup"
_READY = Condition("Ready", True, "Available", "the function's backend is serving")


class Executor:
    """Keeps a pool for each Environment and a Backend for each Function, and replaces them after a change."""

    def __init__(self, context: Context, launcher: Launcher) -> None:
        self._context, self._kube, self._launcher = context, context.kube, launcher
        self._functions = context.view("executor", "Function")
        self._environments = context.view("executor", "Environment")
        self._backends: dict[Key, Backend] = {}
        self._superseded: list[Backend] = []
        self._selectors: dict[Key, Json] = {}
        self._reported: set[Key] = set()
        self._function_queue = WorkQueue(self._reconcile_function)
        self._warm_queue = WorkQueue(self._keep_warm)
        self._pool_queue = WorkQueue(self._reconcile_pool)
        self._functions.subscribe(self._function_changed)
        self._environments.on_spec_change(self._environment_changed)
        for kind, field in (("Secret", "secrets"), ("ConfigMap", "configmaps")):
            self._recycle_on_edit(kind, field)
        context.informers["Pod"].on_delete(self._pod_deleted)
        spawn(self._reap())

    @asynccontextmanager
    async def instance(self, function: Json) -> AsyncIterator[Instance]:
        """An instance that is free for one call. Raises SpecializationError when none can start."""
        key = key_of(function)
        current = self._functions.get(*key)
        if current is None:
            raise SpecializationError(f"the executor does not watch the namespace {key[0]}")
        backend = self._backends.get(key) or self._backends.setdefault(key, Backend(current, self._launcher))
        instance = await backend.acquire()
        try:
            if key not in self._reported:
                self._reported.add(key)
                spawn(self._context.report("Function", current, _READY))
            yield instance
        finally:
            backend.release(instance)

    def _function_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        is_stale = self._has_stale_selector(key, new)
        if (backend := self._backends.get(key)) and not is_stale:
            if new is None or self._code_version(new) != self._code_version(backend.function):
                if new:
                    self._launcher.keep_servers_warm(new)
                # 1.22 only stops sending calls to a pool's old pods.
                if new and not self._context.config.modern and pod_specs.executor_type(new) == "poolmgr":
                    self._superseded.append(self._pop_backend(key))
                else:
                    self._pop_backend(key).retire()
            else:
                backend.function = new
        if spec_changed(old, new):
            self._reported.discard(key)
            self._function_queue.add(key)
            if new and pod_specs.executor_type(new) != "poolmgr":
                self._warm_queue.add(key)

    def _has_stale_selector(self, key: Key, function: Json | None) -> bool:
        """Whether the labels have changed since the Function's Deployment was made, so that Fission cannot update it.

        Its selector holds the labels that the Function and the Environment first had.
        """
        if function is None or pod_specs.executor_type(function) == "poolmgr":
            self._selectors.pop(key, None)
            return False
        environment = self._environments.get(key[0], dig(function, "spec.environment.name", ""))
        selector: Json = dig(environment or {}, "metadata.labels", {}) | dig(function, "metadata.labels", {})
        if key not in self._backends:
            self._selectors[key] = selector
        return self._selectors.setdefault(key, selector) != selector

    def _code_version(self, function: Json) -> object:
        """A value that changes when new pods must start. A change to the Package alone does not change it."""
        metadata, kind = function["metadata"], pod_specs.executor_type(function)
        if kind == "poolmgr":
            return metadata["uid"], metadata["generation" if self._context.config.modern else "resourceVersion"]
        rolled_by = ("package", "environment", "secrets", "configmaps", "podspec", "env", "envFrom")
        return metadata["uid"], kind, [dig(function, f"spec.{field}") for field in rolled_by]

    def _pop_backend(self, key: Key) -> Backend:
        """Removes the Function's Backend. A new one starts on the next call, or at once if some instances must run."""
        if self._backends[key].minimum:
            self._warm_queue.add(key)
        return self._backends.pop(key)

    def _environment_changed(self, key: Key) -> None:
        self._pool_queue.add(key)
        for function_key, backend in list(self._backends.items()):
            if env_key(backend.function) == key:
                self._pop_backend(function_key).retire()

    def _recycle_on_edit(self, kind: str, field: str) -> None:
        def changed(key: Key, old: Json | None, new: Json | None) -> None:
            if old is None or new is None:
                return
            for function_key, backend in list(self._backends.items()):
                if any((each["namespace"], each["name"]) == key for each in dig(backend.function, f"spec.{field}", [])):
                    self._pop_backend(function_key).retire()

        self._context.view("executor", kind).subscribe(changed)

    def _pod_deleted(self, pod: Json) -> None:
        labels = dig(pod, "metadata.labels", {})
        key = labels.get("functionNamespace", ""), labels.get("functionName", "")
        if backend := self._backends.get(key):
            for instance in [each for each in backend.instances if key_of(each.pod) == key_of(pod)]:
                backend.remove(instance)
            if backend.minimum:
                self._warm_queue.add(key)

    async def _reconcile_function(self, key: Key) -> None:
        function = self._functions.get(*key)
        if function is None or not self._context.config.modern:
            return
        wanted = not dig(function, "metadata.deletionTimestamp")
        change = go_types.with_go_edits(lambda draft: set_finalizer(draft, _FINALIZER, wanted))
        await self._kube.mutate("Function", function, change)

    async def _keep_warm(self, key: Key) -> None:
        function = self._functions.get(*key)
        if function is None or pod_specs.executor_type(function) == "poolmgr":
            return
        if dig(function, "metadata.deletionTimestamp") or not pod_specs.strategy(function, "MinScale"):
            return
        try:
            async with self.instance(function):
                pass
        except SpecializationError:
            await asyncio.sleep(3)
            raise Requeue from None

    async def _reconcile_pool(self, key: Key) -> None:
        if environment := self._environments.get(*key):
            with suppress(NotFound, NamespaceTerminating):
                await self._kube.apply(pod_specs.pool(environment), manager="fission-bundle")

    async def _reap(self) -> None:
        while True:
            await asyncio.sleep(1)
            for backend in [*self._backends.values(), *self._superseded]:
                backend.remove_idle()
            self._superseded = [backend for backend in self._superseded if backend.in_use]
