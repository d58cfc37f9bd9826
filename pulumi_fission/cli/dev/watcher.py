"""Watches folders, and notifies each subscriber of file events in its own.

An event is only a reason to read the files again: their contents decide what is deployed. Folders are watched one by
one, so that a virtualenv or a `node_modules` uses none of the system's watches.
"""

import asyncio
from contextlib import aclosing
from pathlib import Path

from watchfiles import Change, awatch

from pulumi_fission.core.errors import FissionError

# Long enough for an editor to write a file and rename it. A later save supersedes a deploy that has not switched.
_QUIET_MILLISECONDS = 20
_LONGEST_BATCH_MILLISECONDS = 500
_IDLE_MILLISECONDS = 100


class Subscription:
    """The folders that one subscriber watches, and the file events that it has not handled yet."""

    def __init__(self) -> None:
        self.folders: frozenset[Path] = frozenset()
        self.has_events = asyncio.Event()
        self._names: set[str] = set()

    def notify(self, names: set[str]) -> None:
        self._names |= names
        self.has_events.set()

    def take(self) -> set[str]:
        """Return and forget the names of the touched files. Call it before reading them, so that no event is lost."""
        names, self._names = self._names, set()
        self.has_events.clear()
        return names


class Watcher:
    """Watches the folders of all its subscriptions, and follows changes to that set of folders."""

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
        """Deliver events until the set of folders changes, or one of them is replaced."""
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
        may_have_missed_events = True  # Nothing was watching a moment ago.
        async with aclosing(batches):
            async for batch in batches:
                paths = {Path(path): change for change, path in batch}
                for each in self.subscriptions:
                    names = {path.name for path in paths if path.parent in each.folders or path in each.folders}
                    if names or may_have_missed_events:
                        each.notify(names)
                may_have_missed_events = False
                self.is_ready.set()
                was_replaced = any(change != Change.modified and Path(path) in folders for change, path in batch)
                if was_replaced or folders != self._folders():
                    return
