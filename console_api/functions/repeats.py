"""Makes a create safe to send again, on any replica, after its client got no answer.

Every part of a new function names the request that made it, in its ownership annotation, and that name ends in a digest
of what was asked. A create that finds its name taken by a request with the same digest is a repeat:

- If the first has finished, and nothing has changed since, the repeat gives the same answer.
- If the first is still running, the repeat waits for it. If it then fails, the repeat makes an attempt of its own.
- If the first was killed, the repeat removes what it left and starts again.

A running create counts up in a row of the database, which tells it from a killed one. It cannot mark its Package
instead, since that would conflict with the builder's writes.
"""

import asyncio
import hashlib
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy import Connection, delete, select, update

from console_api.database import Database
from console_api.database.service import insert_if_absent
from console_api.database.tables import jobs
from console_api.functions import schemas
from console_api.functions.settings import FunctionSettings
from console_api.shared.errors import drop_tracebacks
from console_api.shared.tasks import background_tasks
from pulumi_fission.core import ownership
from pulumi_fission.core.apps import AppRecord, Apps
from pulumi_fission.core.apps.record import PHASE, package_name
from pulumi_fission.core.apps.transaction import try_each
from pulumi_fission.core.cluster.apis import PACKAGE
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import AlreadyExists, Conflict, QuotaExceeded, Unreachable
from pulumi_fission.core.kinds import App
from pulumi_fission.core.metadata import labels_of
from pulumi_fission.core.operation import Operation

_JOB_PREFIX = "create:"
_HEARTBEATS_IN_TIMEOUT = 5
_ROW_LIFETIME = timedelta(hours=1)
# Viewers can read the digest, and could test guesses of a secret against it.
_NOT_DIGESTED: Json = {"archive": True, "env_vars": True, "checks": {"__all__": {"headers", "body"}}}


@dataclass(frozen=True)
class Wanted:
    """The function that a create or a clone asks for."""

    namespace: str
    name: str
    digest: str
    variables: dict[str, str] | None = None
    """They are not in the digest, so they are compared with the function's."""

    @classmethod
    def by_create(
        cls, namespace: str, request: schemas.NewFunctionFromCode | schemas.NewFunctionFromArchive
    ) -> "Wanted":
        """This blocks."""
        fields = request.model_dump_json(exclude=_NOT_DIGESTED, exclude_none=True)
        if isinstance(request, schemas.NewFunctionFromCode):
            files = [hashlib.sha256(file.contents or b"").hexdigest() for file in request.files or ()]
            return cls(namespace, request.name, _digest(fields, *files, *sorted(request.env_vars)), request.env_vars)
        archive = hashlib.sha256()
        while block := request.archive.file.read(1 << 20):
            archive.update(block)
        request.archive.file.seek(0)
        return cls(namespace, request.name, _digest(fields, archive.hexdigest()))

    @classmethod
    def by_clone(cls, original: AppRecord, copy: schemas.CloneRequest) -> "Wanted":
        return cls(original.namespace, copy.new_name, _digest(original.etag, copy.model_dump_json(exclude_none=True)))


def _digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:24]


@dataclass
class Repeats:
    """Runs creates so that the same request, however often it is sent, makes one function."""

    apps: Apps
    database: Database
    settings: FunctionSettings

    async def create_once(
        self, wanted: Wanted, create: Callable[[str], Awaitable[AppRecord]], has_hung_up: Callable[[], Awaitable[bool]]
    ) -> tuple[AppRecord, bool]:
        """Call `create` with the holder to act as. Returns the function, and whether an earlier request made it."""
        waiting = Operation(ownership.console_holder(), self.settings.build_timeout.total_seconds())
        while True:
            holder = f"{ownership.console_holder()}-{wanted.digest}"
            try:
                async with background_tasks(self._send_heartbeats(holder)):
                    return await create(holder), False
            except (AlreadyExists, QuotaExceeded) as refusal:  # The first may have taken the last of the quota.
                drop_tracebacks(refusal)
                _, part = await self._look_up(wanted)
                first = ownership.holder_of(part or {})
                if first is None or not first.endswith(f"-{wanted.digest}") or first == holder:
                    raise
                if record := await self._wait_for(first, wanted, waiting, has_hung_up):
                    if not await self._is_as_wanted(record, wanted):
                        raise
                    return record, True

    async def _look_up(self, wanted: Wanted) -> tuple[AppRecord | None, Json | None]:
        """The App, and the object that holds its name: its Function, or before that its first Package."""
        if record := await self.apps.find(wanted.namespace, wanted.name):
            return record, record.function
        return None, await self.apps.fission.cluster.find(PACKAGE, wanted.namespace, package_name(wanted.name))

    async def _wait_for(
        self, first: str, wanted: Wanted, waiting: Operation, has_hung_up: Callable[[], Awaitable[bool]]
    ) -> AppRecord | None:
        """Return what the first request made, or None once nothing of it is left."""
        heartbeats, heard_at = None, time.monotonic()
        async for _ in waiting.polls(longest_pause=0.5):
            if await has_hung_up():
                break
            record, part = await self._look_up(wanted)
            if part is None or ownership.holder_of(part) != first:
                return None
            if record and labels_of(record.function).get(PHASE) != "creating":
                # Read again, since the route may have been read just before it was written.
                return record if record.route else await self.apps.find(wanted.namespace, wanted.name)
            count = await self._count_heartbeats(first)
            if count is None or count != heartbeats:
                heartbeats, heard_at = count, time.monotonic()
            elif time.monotonic() - heard_at > self.settings.create_takeover_timeout.total_seconds():
                app = App.load({"namespace": wanted.namespace, "name": wanted.name})
                steps = self.apps.removal.steps_to_undo_create(app, at(part, "spec.environment.name"), first)
                if failures := await try_each(steps):
                    raise failures.pop(0)
                return None
        raise Conflict(f"Function {wanted.name} is still being made by the same request. Send it again later.")

    async def _is_as_wanted(self, record: AppRecord, wanted: Wanted) -> bool:
        has_expired = record.expires_at is not None and record.expires_at <= datetime.now(UTC)
        if record.phase != "ready" or record.route is None or not record.is_unedited or has_expired:
            return False
        return not wanted.variables or await self.apps.variables(record) == wanted.variables

    async def _send_heartbeats(self, holder: str) -> None:
        while True:
            await asyncio.sleep(self.settings.create_takeover_timeout.total_seconds() / _HEARTBEATS_IN_TIMEOUT)
            with suppress(Unreachable):
                await self.database.run(partial(_count_up, _JOB_PREFIX + holder))

    async def _count_heartbeats(self, holder: str) -> int | None:
        """None while the database is down, when silence says nothing about the request."""
        query = select(jobs.c.turn).where(jobs.c.name == _JOB_PREFIX + holder)
        with suppress(Unreachable):
            return await self.database.look_up(lambda connection: connection.execute(query).scalar()) or 0
        return None


def _count_up(job: str, connection: Connection) -> None:
    now = datetime.now(UTC)
    if insert_if_absent(connection, jobs, name=job, turn=0, due_at=now):
        connection.execute(delete(jobs).where(jobs.c.name.startswith(_JOB_PREFIX), jobs.c.due_at < now - _ROW_LIFETIME))
    connection.execute(update(jobs).where(jobs.c.name == job).values(turn=jobs.c.turn + 1, due_at=now))
