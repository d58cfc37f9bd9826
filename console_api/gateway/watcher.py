"""Keeps an in-memory copy of a Kubernetes collection current."""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from typing import Protocol

from console_api.shared.tasks import run_periodically
from pulumi_fission.core.cluster import Api, Cluster
from pulumi_fission.core.documents import Json

_RETRY_INTERVAL = timedelta(seconds=2)


class Store(Protocol):
    """The in-memory copy that a Watcher updates."""

    def put(self, item: Json, /) -> None: ...
    def remove(self, item: Json, /) -> None: ...
    def clear(self) -> None: ...


class Watcher:
    """Lists and watches one kind of object in all namespaces, and passes each change to a Store."""

    def __init__(
        self, cluster: Cluster, api: Api, store: Store, labels: str = "", after_list: Callable[[], None] = lambda: None
    ) -> None:
        self.loaded = asyncio.Event()
        self._cluster = cluster
        self._api = api
        self._store = store
        self._labels = labels
        self._after_list = after_list

    async def run(self) -> None:
        """Watch until cancelled. While the API server is down, the store keeps its contents."""
        await run_periodically(_RETRY_INTERVAL, self._watch, f"Watching {self._api.kind}s")

    async def _watch(self) -> None:
        async for event, item in self._cluster.watch(self._api, None, self._labels):
            if event == "SYNC":
                self._store.clear()
                for each in item["items"]:
                    self._store.put(each)
                self._after_list()
                self.loaded.set()
            elif event == "DELETED":
                self._store.remove(item)
            else:
                self._store.put(item)
