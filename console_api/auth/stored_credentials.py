"""Reads the database row of a session or an API token on each request."""

import asyncio
import hashlib
from contextlib import suppress
from datetime import timedelta

from cachetools import TTLCache
from sqlalchemy import Column, RowMapping, select

from console_api.auth.authenticator import ProviderUnavailable
from console_api.database import Database
from console_api.shared.tasks import SingleFlight
from pulumi_fission.core.errors import Unreachable

_MAX_REMEMBERED = 20_000
# How long a request waits for the database: if its row is remembered, and if it is not.
_SHORT_WAIT = 2.0
_LONG_WAIT = 30.0


def hash_secret(secret: str) -> str:
    """The key under which a random secret is stored. It is too long to guess, so the hash need not be slow."""
    return hashlib.sha256(secret.encode()).hexdigest()


class StoredCredentials:
    """Finds a table's rows by key. Every request asks, so that a deleted row ends access at once on every replica.

    While the database is down, a row that this replica read within `remember_for` stands in.
    """

    def __init__(self, database: Database, key: Column[str], remember_for: timedelta) -> None:
        self._database = database
        self._key = key
        self._remembered: TTLCache[str, RowMapping] = TTLCache(_MAX_REMEMBERED, remember_for.total_seconds())
        self._lookups: SingleFlight[RowMapping | Unreachable | None] = SingleFlight()

    async def find(self, key: str) -> RowMapping | None:
        with suppress(TimeoutError):
            if key in self._remembered:
                # The lookup goes on after the wait, so that even a slow database gets to say that the row is gone.
                found = await asyncio.wait_for(self._lookups.run(key, lambda: self._look_up(key)), _SHORT_WAIT)
            else:
                found = await asyncio.wait_for(self._look_up(key), _LONG_WAIT)
            if not isinstance(found, Unreachable):
                return found
        if remembered := self._remembered.get(key):
            return remembered
        raise ProviderUnavailable("The console's database", "it is not answering")

    async def _look_up(self, key: str) -> RowMapping | Unreachable | None:
        """Returns its error, since nobody may be waiting any more to catch it."""
        query = select(self._key.table).where(self._key == key)
        try:
            row = await self._database.look_up(lambda connection: connection.execute(query).mappings().first())
        except Unreachable as error:
            return error
        if row is None:
            self.forget(key)
        else:
            self._remembered[key] = row
        return row

    def forget(self, key: str) -> None:
        self._remembered.pop(key, None)
