"""Keeps an in-memory view of a Kubernetes collection current."""

import asyncio
import logging
from typing import Protocol

from pulumi_fission.core.cluster import Api, Cluster
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError

_RETRY_SECONDS = 2.0

log = logging.getLogger(__name__)


class View(Protocol):
    def put(self, item: Json, /) -> None: ...
    def remove(self, item: Json, /) -> None: ...
    def clear(self) -> None: ...


class Watcher:
    def __init__(self, cluster: Cluster, api: Api, view: View, labels: str = "") -> None:
        self.loaded = asyncio.Event()
        self._cluster = cluster
        self._api = api
        self._view = view
        self._labels = labels

    async def run(self) -> None:
        """Never returns. While the API server is away the view stays as it was, so the gateways go on serving."""
        while True:
            try:
                async for event, item in self._cluster.watch(self._api, None, self._labels):
                    self._apply(event, item)
            except FissionError as error:
                log.warning("Watching %ss failed: %s", self._api.kind, error)
            except Exception:
                log.exception("Watching %ss failed", self._api.kind)
            await asyncio.sleep(_RETRY_SECONDS)

    def _apply(self, event: str, item: Json) -> None:
        if event == "SYNC":
            self._view.clear()
            for each in item["items"]:
                self._view.put(each)
            self.loaded.set()
        elif event == "DELETED":
            self._view.remove(item)
        else:
            self._view.put(item)
