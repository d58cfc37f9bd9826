"""Runs a change to an App in four stages, so that it takes effect whole or not at all.

1. Prepare. Parts are made and tested, and nothing that callers reach changes.
2. Commit. One write makes them live, and the triggers follow it.
3. Confirm that Fission serves the result.
4. Clean up. What fails here is a warning, and the next change tries it again.

A failure in the first three undoes them. Every undo step is tried, and the error then says what is serving.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial

from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.errors import FissionError, Incomplete, NotFound, TimedOut, Unreachable
from pulumi_fission.core.kinds import App
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation

STEP_SECONDS = 60.0
# For the steps after one that found the cluster away, so that a long list does not take minutes.
_SHORT_STEP_SECONDS = 10.0


@dataclass(frozen=True)
class Step:
    """One step of an undo or a clean-up. It runs whether or not the steps before it succeeded."""

    what: str
    """Completes "Could not ...", as in "delete Package hello-pkg"."""
    run: Callable[[], Awaitable[object]]


async def try_each(steps: Iterable[Step]) -> list[FissionError]:
    """Run every step, each for at most STEP_SECONDS. Gives the failures, each with its step named."""
    failures, seconds = [], STEP_SECONDS
    for step in steps:
        try:
            async with asyncio.timeout(seconds):
                await step.run()
        except NotFound:
            continue
        except (FissionError, TimeoutError) as error:
            failure = error if isinstance(error, FissionError) else TimedOut(f"It took over {seconds:.0f} s.")
            failures.append(failure.start_with(f"Could not {step.what}."))
            if isinstance(failure, Unreachable | TimedOut):
                seconds = min(seconds, _SHORT_STEP_SECONDS)
    return failures


class Transaction(ABC):
    """The base of a create and an update: it runs their four stages, and the undo if one fails."""

    def __init__(self, app: App, op: Operation, policy: Policy | None = None) -> None:
        self.app = app
        self.op = op
        self.exit_stack = AsyncExitStack()
        """Holds resources, such as a claimed route, until the change is confirmed or fails."""
        self._undo: list[Step] = []
        self._began_commit = self._committed = False
        self._explain_failure = policy and policy.explain_failure

    @abstractmethod
    async def prepare(self) -> None: ...

    @abstractmethod
    async def commit(self) -> None: ...

    @abstractmethod
    async def confirm(self) -> None: ...

    @abstractmethod
    def clean_up_steps(self) -> list[Step]: ...

    @abstractmethod
    async def what_is_serving(self) -> str:
        """A sentence for the end of an error, from what the cluster holds after the undo."""

    @abstractmethod
    def unfinished_state(self) -> App | None:
        """What the front end must store when the undo failed, so that its next run finishes the job."""

    def on_undo(self, *steps: Step) -> None:
        """Register how to undo a write. The last step given runs first.

        Call it before the write, because a write that fails may still have gone through.
        """
        self._undo += steps

    async def apply(self) -> None:
        try:
            async with self.exit_stack:
                await self.prepare()
                if self.op.before_commit:
                    await self.op.before_commit()
                self._began_commit = True
                await self.commit()
                self._committed = True
                self.op.on_effect("done")
                await self.confirm()
        except BaseException as error:
            if self._undo:
                # A timeout or Ctrl-C from here on changes nothing: the outcome of the undo is the one to report.
                rolling_back = asyncio.create_task(self._roll_back(error))
                while not rolling_back.done():
                    with suppress(asyncio.CancelledError):
                        await asyncio.wait([rolling_back])
                rolling_back.result()
            raise
        await self._clean_up()

    async def _roll_back(self, cause: BaseException) -> None:
        failures = await try_each(reversed(self._undo))
        if self._committed and not failures:
            self.op.on_effect("undone")
        elif self._began_commit and failures:
            self.op.on_effect("unknown")
        if self._explain_failure and isinstance(cause, FissionError):
            await try_each([Step("explain the failure", partial(self._explain_failure, self.app.namespace, cause))])
        try:
            async with asyncio.timeout(_SHORT_STEP_SECONDS):
                serving = await self.what_is_serving()
        except (FissionError, TimeoutError):
            serving = "What is serving now could not be read from the cluster."
        if not isinstance(cause, FissionError):  # Ctrl-C, a timeout, or a fault of ours.
            cause = TimedOut("stopped before it was done.", subject=self.app.title)
            self.op.warn(" ".join([str(cause), serving, *(each.describe(self.op.wording) for each in failures)]))
        cause.add_sentences(serving, *failures)
        if failures and (state := self.unfinished_state()):
            raise Incomplete("", self.app.id, state.values()).copy_message(cause).suggest(NextStep.FINISH)

    async def _clean_up(self) -> None:
        try:
            failures = [str(failure) for failure in await try_each(self.clean_up_steps())]
        except asyncio.CancelledError:  # The change has taken effect, so it must not be reported as failed.
            failures = ["The clean-up was stopped."]
        for failure in failures:
            self.op.warn(f"{self.app.title} is deployed, and its next change will clean up after it. {failure}")
