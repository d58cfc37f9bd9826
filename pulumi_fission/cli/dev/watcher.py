"""Tells each subscriber when something happens in one of its folders.

An event is only a reason to look: what is deployed follows from the files' contents. Folders are watched one by one,
so that a virtualenv or a `node_modules` uses none of the system's watches.
"""

import asyncio
from contextlib import aclosing
from pathlib import Path

from watchfiles import Change, awatch

from pulumi_fission.core.errors import FissionError

# Long enough for an editor to write a file and rename it. A later save overtakes a deploy that has not switched yet.
_QUIET_MILLISECONDS = 20
_LONGEST_BATCH_MILLISECONDS = 500
_IDLE_MILLISECONDS = 100


class Subscription:
    """Some folders, and what has happened in them since the last look."""

    def __init__(self) -> None:
        self.folders: frozenset[Path] = frozenset()
        self.has_news = asyncio.Event()
        self._names: set[str] = set()

    def notify(self, names: set[str]) -> None:
        self._names |= names
        self.has_news.set()

    def take(self) -> set[str]:
        """The names of the files that were touched. Call it before looking, so that nothing is missed."""
        names, self._names = self._names, set()
        self.has_news.clear()
        return names


class Watcher:
    def __init__(self) -> None:
        self.subscriptions: list[Subscription] = []
        self.is_ready = asyncio.Event()

    async def run(self) -> None:
        while True:
            try:
                await self._watch(self._folders())
            except FileNotFoundError:
                await asyncio.sleep(_QUIET_MILLISECONDS / 1000)  # A folder has just gone.
            except OSError as error:
                raise FissionError(
                    f"Cannot watch the files: {error}. List large folders in .fissionignore, or set "
                    "WATCHFILES_FORCE_POLLING=1."
                ) from None

    def _folders(self) -> frozenset[Path]:
        return frozenset().union(*(each.folders for each in self.subscriptions))

    async def _watch(self, folders: frozenset[Path]) -> None:
        """Until the folders are others, or one of them is replaced."""
        batches = awatch(
            *(folder for folder in folders if folder.is_dir()),
            watch_filter=None,
            recursive=False,
            step=_QUIET_MILLISECONDS,
            debounce=_LONGEST_BATCH_MILLISECONDS,
            rust_timeout=_IDLE_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        has_gap = True  # Nothing was watching a moment ago.
        async with aclosing(batches):
            async for batch in batches:
                paths = {Path(path): change for change, path in batch}
                for each in self.subscriptions:
                    names = {path.name for path in paths if path.parent in each.folders or path in each.folders}
                    if names or has_gap:
                        each.notify(names)
                has_gap = False
                self.is_ready.set()
                was_replaced = any(change != Change.modified and Path(path) in folders for change, path in batch)
                if was_replaced or folders != self._folders():
                    return
