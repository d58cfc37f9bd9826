"""Adds to the error of a failed deploy: its cause, its places in the user's files, and what still serves."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from console_api.functions import tracebacks
from console_api.shared.errors import Failure, as_api_error
from pulumi_fission.core import packaging
from pulumi_fission.core.apps import AppRecord, Apps
from pulumi_fission.core.errors import (
    BuildFailed,
    BuildOutOfMemory,
    FissionError,
    InvalidInput,
    LoadFailed,
    SmokeTestFailed,
    TooLarge,
)
from pulumi_fission.core.packaging import Tree
from pulumi_fission.core.values import Values


def _summary(error: FissionError, explanation: tracebacks.Explanation) -> str:
    if isinstance(error, BuildFailed) and not isinstance(error, BuildOutOfMemory):
        return explanation.summary or "The build failed."
    if isinstance(error, LoadFailed) and error.is_traceback:
        return explanation.summary or explanation.log.partition("\n")[0] or "The code could not be loaded."
    # A pod's log holds whatever was printed, so an error in it counts only if it points at the code.
    if isinstance(error, LoadFailed) and explanation.locations and explanation.summary:
        return explanation.summary
    return error.reason[:1].upper() + error.reason[1:]


@dataclass(frozen=True)
class Deploy:
    """One attempt to deploy code, with what is needed to explain its failure."""

    apps: Apps
    arguments: Values
    """The App's new arguments. Where they name no code, the code is the record's."""
    record: AppRecord | None
    number: int | None = None
    """The record's revision that is deployed, if not the one that is serving."""
    is_new: bool = False

    @asynccontextmanager
    async def explained(self) -> AsyncIterator[None]:
        try:
            yield
        except (BuildFailed, LoadFailed, SmokeTestFailed, InvalidInput) as error:
            if (failure := await self._failure(error)) is None:
                raise
            api_error = as_api_error(error)
            api_error.failure = failure
            raise api_error from None

    async def _failure(self, error: FissionError) -> Failure | None:
        if isinstance(error, BuildFailed | LoadFailed | SmokeTestFailed):
            log = error.cause if isinstance(error, LoadFailed) else error.log
            tree = await self._tree()
            explanation = await asyncio.to_thread(lambda: tracebacks.explain(log, tree, self._handler_file(tree)))
            explanation.summary = _summary(error, explanation)
        elif isinstance(error, TooLarge) or not (self.arguments.get("code") or self.arguments.get("archive")):
            return None
        else:
            explanation = await asyncio.to_thread(tracebacks.explain_refusal, error.reason, await self._tree())
            if not explanation.locations:
                return None
        return Failure(
            summary=explanation.summary,
            log=explanation.log,
            locations=explanation.locations,
            serving_revision=await self._serving_revision(),
        )

    @property
    def _language(self) -> packaging.Language | None:
        name = self.arguments.get("language") or (self.record.language if self.record else None)
        return packaging.language(name) if name else None

    def _handler_file(self, tree: Tree) -> str | None:
        entrypoint = self.arguments.get("entrypoint", self.record.current.entrypoint if self.record else None)
        with suppress(InvalidInput):
            if language := self._language:
                return language.project(tree).in_archive(language.entry(tree, entrypoint).file)
        return None

    async def _tree(self) -> Tree:
        """The files that were deployed. Empty if they cannot be read, since the failure must be reported anyway."""
        arguments, record = self.arguments, self.record
        with suppress(FissionError):
            if arguments.get("archive"):
                return await asyncio.to_thread(Tree.from_zip, Path(arguments["archive"]), verify=False)
            if arguments.get("code") and (language := self._language):
                return language.tree_from_code(arguments["code"], arguments.get("deps"))
            if record and not arguments.get("code"):
                revision = None if self.number is None else record.revision(self.number)
                return (await self.apps.source(record, revision)).tree or Tree({})
        return Tree({})

    async def _serving_revision(self) -> int | None:
        """Read from the cluster: someone may have deployed meanwhile, or the undo may have failed."""
        if self.is_new or self.record is None:
            return None
        with suppress(FissionError):
            live = await self.apps.find(self.record.namespace, self.record.name)
            if live and live.phase != "deleting":
                has_failed_code = live.current != self.record.current and (
                    live.current.number == self.number or live.current.digest == (await self._digest())
                )
                return None if has_failed_code else live.current.number
        return None

    async def _digest(self) -> str:
        tree = await self._tree()
        return await asyncio.to_thread(lambda: tree.digest)
