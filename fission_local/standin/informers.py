"""Local caches of the API server's objects, which call handlers when an object changes."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable

from fission_local.config import Json
from fission_local.kube import API_ERRORS, Kube, path
from fission_local.standin.objects import Key, key_of, spec_changed
from fission_local.standin.tasks import spawn

Handler = Callable[[Key, Json | None, Json | None], None]

log = logging.getLogger(__name__)


class Informer:
    """Caches every object of a kind, as it was `lag` seconds ago."""

    def __init__(self, kube: Kube, kind: str, lag: float = 0, namespace: str | None = None) -> None:
        self._kube, self._kind, self._lag, self._namespace = kube, kind, lag, namespace
        self._items: dict[str, dict[str, Json]] = defaultdict(dict)
        self._handlers: list[Handler] = []
        self._delayed: asyncio.Queue[tuple[float, Callable[[], None]]] = asyncio.Queue()

    def get(self, namespace: str, name: str) -> Json | None:
        return self._items.get(namespace, {}).get(name)

    def within(self, namespace: str) -> list[Json]:
        return list(self._items.get(namespace, {}).values())

    def all(self) -> list[Json]:
        return [item for items in self._items.values() for item in items.values()]

    def subscribe(self, handler: Handler) -> None:
        """Calls `handler(key, old, new)` for each existing object, and then for each change."""
        self._handlers.append(handler)
        for item in self.all():
            handler(key_of(item), None, item)

    def on_delete(self, handler: Callable[[Json], None]) -> None:
        self.subscribe(lambda _key, old, new: handler(old) if old and new is None else None)

    async def start(self) -> None:
        listed = await self._list()
        self._replace(listed["items"])
        spawn(self._follow(listed["metadata"]["resourceVersion"]))
        spawn(self._deliver())

    async def _list(self) -> Json:
        return await self._kube.request("GET", path(self._kind, self._namespace))

    async def _follow(self, since: str) -> None:
        while True:
            try:
                if not since:
                    listed = await self._list()
                    self._enqueue(self._replace, listed["items"])
                    since = listed["metadata"]["resourceVersion"]
                async for event, item in self._kube.watch(self._kind, self._namespace, since):
                    since = item["metadata"]["resourceVersion"]
                    if event != "BOOKMARK":
                        self._enqueue(self._store, key_of(item), None if event == "DELETED" else item)
            except API_ERRORS as error:
                log.warning("watching %s again: %s", self._kind, error)
                since = ""
                await asyncio.sleep(1)

    def _enqueue(self, change: Callable[..., None], *arguments: object) -> None:
        self._delayed.put_nowait((asyncio.get_running_loop().time() + self._lag, lambda: change(*arguments)))

    async def _deliver(self) -> None:
        while True:
            due, change = await self._delayed.get()
            if (wait := due - asyncio.get_running_loop().time()) > 0:
                await asyncio.sleep(wait)
            change()

    def _replace(self, items: list[Json]) -> None:
        present = {key_of(item): item for item in items}
        for key in {key_of(item) for item in self.all()} | present.keys():
            self._store(key, present.get(key))

    def _store(self, key: Key, new: Json | None) -> None:
        namespace, name = key
        old = self._items[namespace].pop(name, None)
        if new is not None:
            new["metadata"].pop("managedFields", None)
            self._items[namespace][name] = new
        if old == new:
            return
        for handler in self._handlers:
            try:
                handler(key, old, new)
            except Exception:
                log.exception("handling %s %s/%s", self._kind, namespace, name)


class NamespaceScope:
    """The namespaces that one of Fission's components watches."""

    def __init__(self) -> None:
        self.namespaces: set[str] = set()
        self.listeners: list[Callable[[str, bool], None]] = []

    def set(self, namespace: str, watched: bool) -> None:
        if watched != (namespace in self.namespaces):
            self.namespaces ^= {namespace}
            for listener in self.listeners:
                listener(namespace, watched)


class ScopedInformer:
    """An informer limited to the namespaces that one component watches.

    When a namespace leaves the scope, handlers see its objects as deleted.
    """

    def __init__(self, informer: Informer, scope: NamespaceScope) -> None:
        self._informer, self._scope = informer, scope

    def get(self, namespace: str, name: str) -> Json | None:
        return self._informer.get(namespace, name) if namespace in self._scope.namespaces else None

    def subscribe(self, handler: Handler) -> None:
        def changed(key: Key, old: Json | None, new: Json | None) -> None:
            if key[0] in self._scope.namespaces:
                handler(key, old, new)

        def scope_changed(namespace: str, watched: bool) -> None:
            for item in self._informer.within(namespace):
                handler(key_of(item), *((None, item) if watched else (item, None)))

        self._informer.subscribe(changed)
        self._scope.listeners.append(scope_changed)

    def on_spec_change(self, react: Callable[[Key], None]) -> None:
        self.subscribe(lambda key, old, new: react(key) if spec_changed(old, new) else None)
