"""Caches of the API server's objects, and queues that act on their changes."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any

import aiohttp

from fission_local.config import Json
from fission_local.kube import ApiError, Kube, path

Key = tuple[str, str]
Handler = Callable[[Json | None, Json | None], None]
API_ERRORS = (ApiError, aiohttp.ClientError, TimeoutError)

log = logging.getLogger(__name__)
_tasks: set[asyncio.Task[Any]] = set()


def key_of(item: Json) -> Key:
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]


def spec_changed(old: Json | None, new: Json | None) -> bool:
    """True also when the object came or went."""
    if old is None or new is None:
        return True
    return any(old["metadata"].get(field) != new["metadata"].get(field) for field in ("uid", "generation"))


def background(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """Runs `work` to its end, and logs it if it fails."""

    def done(task: asyncio.Task[Any]) -> None:
        _tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("%r failed: %s", work, error, exc_info=not isinstance(error, API_ERRORS) and error)

    task = asyncio.create_task(work)
    _tasks.add(task)
    task.add_done_callback(done)
    return task


class Informer:
    """Every object of a kind, as it was `lag` seconds ago."""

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
        """Calls `handler(old, new)` for the objects there are, and then for each change."""
        self._handlers.append(handler)
        for item in self.all():
            handler(None, item)

    async def start(self) -> None:
        listed = await self._list()
        self._replace(listed["items"])
        background(self._follow(listed["metadata"]["resourceVersion"]))
        background(self._deliver())

    async def _list(self) -> Json:
        return await self._kube.request("GET", path(self._kind, self._namespace))

    async def _follow(self, since: str) -> None:
        while True:
            try:
                if not since:
                    listed = await self._list()
                    self._later(self._replace, listed["items"])
                    since = listed["metadata"]["resourceVersion"]
                async for event, item in self._kube.watch(self._kind, self._namespace, since):
                    since = item["metadata"]["resourceVersion"]
                    if event != "BOOKMARK":
                        self._later(self._store, key_of(item), None if event == "DELETED" else item)
            except API_ERRORS as error:
                log.warning("watching %s again: %s", self._kind, error)
                since = ""
                await asyncio.sleep(1)

    def _later(self, change: Callable[..., None], *arguments: object) -> None:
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
                handler(old, new)
            except Exception:
                log.exception("handling %s %s/%s", self._kind, namespace, name)


class Scope:
    """The namespaces that one of Fission's components watches."""

    def __init__(self) -> None:
        self.namespaces: set[str] = set()
        self.listeners: list[Callable[[str, bool], None]] = []

    def set(self, namespace: str, watched: bool) -> None:
        if watched != (namespace in self.namespaces):
            self.namespaces ^= {namespace}
            for listener in self.listeners:
                listener(namespace, watched)


class View:
    """An informer as a component sees it: objects outside its scope do not exist."""

    def __init__(self, informer: Informer, scope: Scope) -> None:
        self._informer, self._scope = informer, scope

    def get(self, namespace: str, name: str) -> Json | None:
        return self._informer.get(namespace, name) if namespace in self._scope.namespaces else None

    def subscribe(self, handler: Callable[[Key, Json | None, Json | None], None]) -> None:
        def changed(old: Json | None, new: Json | None) -> None:
            key = key_of(new or old or {})
            if key[0] in self._scope.namespaces:
                handler(key, old, new)

        def rescoped(namespace: str, watched: bool) -> None:
            for item in self._informer.within(namespace):
                handler(key_of(item), *((None, item) if watched else (item, None)))

        self._informer.subscribe(changed)
        self._scope.listeners.append(rescoped)

    def on_spec_change(self, react: Callable[[Key], None]) -> None:
        self.subscribe(lambda key, old, new: react(key) if spec_changed(old, new) else None)


class NotYet(Exception):
    """Asks a queue to try the key again, without a line in the log."""


class WorkQueue:
    """Reconciles different keys at once, the same key in turn, and tries again after an error."""

    def __init__(self, reconcile: Callable[[Key], Awaitable[None]]) -> None:
        self._reconcile = reconcile
        self._again: dict[Key, asyncio.Event] = {}

    def add(self, key: Key) -> None:
        if key in self._again:
            self._again[key].set()
        else:
            self._again[key] = asyncio.Event()
            background(self._work(key))

    def add_all(self, keys: Iterable[Key]) -> None:
        for key in list(keys):
            self.add(key)

    async def drain(self, patience: float) -> None:
        deadline = asyncio.get_running_loop().time() + patience
        while self._again and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(0.02)

    async def _work(self, key: Key) -> None:
        again, pause = self._again[key], 0.1
        while True:
            again.clear()
            try:
                await self._reconcile(key)
            except Exception as error:
                if not isinstance(error, NotYet):
                    name = self._reconcile.__qualname__
                    log.warning("%s %s: %s", name, "/".join(key), error, exc_info=not isinstance(error, API_ERRORS))
                await wait_for_event(again, pause)
                pause = min(pause * 2, 2 if isinstance(error, NotYet) else 30)
            else:
                if not again.is_set():
                    del self._again[key]
                    return


async def wait_for_event(event: asyncio.Event, seconds: float) -> bool:
    try:
        async with asyncio.timeout(seconds):
            return await event.wait()
    except TimeoutError:
        return False
