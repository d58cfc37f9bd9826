"""Reads the database row of a session or an API token on each request."""

import asyncio
import hashlib
from datetime import timedelta

from cachetools import TTLCache
from sqlalchemy import Column, RowMapping, select

from console_api.auth.authenticator import ProviderUnavailable
from console_api.database import Database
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

    async def find(self, key: str) -> RowMapping | None:
        query, remembered = select(self._key.table).where(self._key == key), self._remembered.get(key)
        try:
            async with asyncio.timeout(_SHORT_WAIT if remembered else _LONG_WAIT):
                row = await self._database.look_up(lambda connection: connection.execute(query).mappings().first())
        except (Unreachable, TimeoutError):
            if remembered is None:
                raise ProviderUnavailable("The console's database", "it is not answering") from None
            return remembered
        if row is None:
            self.forget(key)
        else:
            self._remembered[key] = row
        return row

    def forget(self, key: str) -> None:
        self._remembered.pop(key, None)
