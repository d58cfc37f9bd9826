"""Sign-in with the API tokens that users make for scripts."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from cachetools import TTLCache
from sqlalchemy import update

from console_api.auth.authenticator import SignInRefused
from console_api.auth.settings import SignInSettings
from console_api.auth.stored_credentials import StoredCredentials, hash_secret
from console_api.database import Database
from console_api.database.tables import api_tokens
from console_api.tenants.service import Caller
from console_api.tenants.tenant import TEST_ISSUER, Identity, Workspace
from pulumi_fission.core.errors import Unreachable

_LAST_USE_PRECISION = timedelta(minutes=1)
_MAX_TOKENS_IN_USE = 20_000
_WRITE_WAIT = 2.0


class ApiTokenVerifier:
    """Finds the workspace that an API token opens, and the person who made it."""

    def __init__(self, database: Database, settings: SignInSettings) -> None:
        self._database = database
        self._test_mode = settings.fission_test_mode
        self._rows = StoredCredentials(database, api_tokens.c.hash, settings.sign_in_cache_ttl)
        self._recently_used: TTLCache[str, bool] = TTLCache(_MAX_TOKENS_IN_USE, _LAST_USE_PRECISION.total_seconds())

    async def identify(self, token: str) -> Caller:
        row = await self._rows.find(hash_secret(token))
        # Anybody could make a token in test mode, so those end with it.
        if row is None or (row["issuer"] == TEST_ISSUER and not self._test_mode):
            raise SignInRefused(
                "This API token is mistyped, or has been revoked. Make a new one on the Workspace page."
            )
        if row["expires_at"] <= datetime.now(UTC):
            raise SignInRefused(f"The API token {row['name']} has expired. Make a new one on the Workspace page.")
        await self._record_use(row["hash"])
        identity = Identity(row["subject"], row["email"], row["issuer"], row["env"], username=row["username"])
        return Caller(identity, (Workspace(row["namespace"], row["team"], row["role"]),), row["name"])

    async def _record_use(self, token_hash: str) -> None:
        if token_hash in self._recently_used:
            return
        self._recently_used[token_hash] = True
        change = update(api_tokens).where(api_tokens.c.hash == token_hash).values(last_used_at=datetime.now(UTC))
        with suppress(Unreachable, TimeoutError):  # The time of last use is not worth a failed request.
            async with asyncio.timeout(_WRITE_WAIT):
                await self._database.run(lambda connection: connection.execute(change))
