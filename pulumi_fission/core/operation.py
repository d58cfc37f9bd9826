"""What a front end says about one create, update or delete, and what it gets back."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from pulumi_fission.core.errors import TimedOut, Unreachable
from pulumi_fission.core.next_steps import NextStep, Wording, in_words
from pulumi_fission.core.values import Values

DEFAULT_TIMEOUT = 600.0

Effect = Literal["done", "undone", "unknown"]
"""What became of a change: it went live, it was taken back after that, or it failed and may be live all the same."""


@contextmanager
def if_unanswered(report: Callable[[], object]) -> Iterator[None]:
    """Call `report` if the block's write ends without an answer, so that it may or may not have gone through."""
    try:
        yield
    except (Unreachable, TimedOut, asyncio.CancelledError):
        report()
        raise


def _ignore(message: str) -> None:
    pass


@dataclass
class Operation:
    """The context of one create, update or delete: who asks, how long it may take, and where messages go."""

    owner: str
    timeout: float | None = None
    progress: Callable[[str], object] = _ignore
    warn: Callable[[str], object] = _ignore
    ignore: Collection[str] = ()
    # Takes the warnings about an App's code, for a front end where its author is not the one who reads `warn`.
    advise: Callable[[str], object] | None = None
    # Is awaited when a change to an App has passed its tests and is about to go live. What it raises undoes the change.
    before_commit: Callable[[], Awaitable[None]] | None = None
    # Whether a switch waits until the pool has a warm pod for each of the App's, so that no caller waits for one.
    waits_for_pool: bool = True
    # The front end's words for the next steps that warnings name.
    wording: Wording = field(default_factory=dict)
    # Is called as soon as a change or a delete of an App has an effect, whatever becomes of the call afterwards.
    on_effect: Callable[[Effect], object] = _ignore
    started: float = field(default_factory=time.monotonic, init=False)

    @property
    def allowed(self) -> float:
        return self.timeout or DEFAULT_TIMEOUT

    @property
    def remaining(self) -> float:
        return self.started + self.allowed - time.monotonic()

    def tell_author(self, message: str) -> None:
        """Give a warning about an App's code to whoever wrote it."""
        (self.advise or self.warn)(message)

    def next_step(self, step: NextStep) -> str:
        return in_words(step, self.wording)

    async def polls(
        self, at_most: float = float("inf"), longest_pause: float = 1.0, first_pause: float = 0.1
    ) -> AsyncIterator[float]:
        """Yields the seconds waited, at once and then ever less often, until the time is up."""
        began, pause = time.monotonic(), first_pause
        while True:
            yield time.monotonic() - began
            left = min(self.remaining, began + at_most - time.monotonic())
            if left <= 0:
                return
            await asyncio.sleep(min(pause, left))
            pause = min(pause * 1.5, longest_pause)


@dataclass
class Result:
    """A resource after an operation: its ID, inputs and state."""

    id: str
    inputs: Values
    state: Values
    warnings: list[str] = field(default_factory=list)
