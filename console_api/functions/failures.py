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
from pulumi_fission.core.errors import BuildFailed, FissionError, InvalidInput, LoadFailed, SmokeTestFailed, TooLarge
from pulumi_fission.core.packaging import Tree
from pulumi_fission.core.values import Values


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
        if isinstance(error, InvalidInput):
            gives_code = self.arguments.get("code") or self.arguments.get("archive")
            if isinstance(error, TooLarge) or not gives_code:
                return None
            explanation = await asyncio.to_thread(tracebacks.explain_refusal, error.reason, await self._tree())
            if not explanation.locations:
                return None
        else:
            is_about_log = isinstance(error, BuildFailed) or (isinstance(error, LoadFailed) and error.cause)
            log = error.cause if isinstance(error, LoadFailed) else getattr(error, "log", "")
            explanation = await asyncio.to_thread(tracebacks.explain, log, await self._tree())
            if not (is_about_log and explanation.summary):
                explanation.summary = error.reason[:1].upper() + error.reason[1:]
        return Failure(
            summary=explanation.summary,
            log=explanation.log,
            locations=explanation.locations,
            serving_revision=await self._serving_revision(),
        )

    async def _tree(self) -> Tree:
        """The files that were deployed. Empty if they cannot be read, since the failure must be reported anyway."""
        arguments, record = self.arguments, self.record
        language = arguments.get("language") or (record.language if record else None)
        with suppress(FissionError):
            if arguments.get("archive"):
                return await asyncio.to_thread(Tree.from_zip, Path(arguments["archive"]), verify=False)
            if arguments.get("code") and language:
                return packaging.language(language).tree_from_code(arguments["code"], arguments.get("deps"))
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
