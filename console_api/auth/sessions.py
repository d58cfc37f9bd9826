"""Keeps browsers' sessions in the database, where every replica finds them, and renews them at the issuer.

A session has two secrets, and a request needs both. One is in an HttpOnly cookie, which no script can read. The other,
the key, is sent in a header by the console's own pages, so a request that another page causes lacks it. Together they
encrypt the stored tokens, so the database alone opens nothing.
"""

import asyncio
import base64
import hmac
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy import Connection, Update, delete, insert, or_, update

from console_api.auth.authenticator import ProviderUnavailable, SignInRefused
from console_api.auth.code_flow import CodeFlow, Grant
from console_api.auth.issuer import ISSUER
from console_api.auth.settings import SignInSettings
from console_api.auth.stored_credentials import StoredCredentials, hash_secret
from console_api.database import Database
from console_api.database.tables import sign_in_sessions as table
from console_api.shared.tasks import SingleFlight, wait_until
from console_api.tenants.tenant import Identity
from pulumi_fission.core.errors import Unreachable

# Longer than the calls to the issuer that one renewal makes. A replica that dies holds the session up for this long.
_RENEWAL_LEASE = timedelta(seconds=30)
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class SessionSecrets:
    """The two secrets of a session."""

    cookie: str = field(repr=False, default_factory=lambda: secrets.token_urlsafe(32))
    key: str = field(repr=False, default_factory=lambda: secrets.token_urlsafe(32))

    @property
    def id(self) -> str:
        return hash_secret(self.cookie)

    def encrypt(self, grant: Grant) -> str:
        return self._cipher().encrypt(grant.model_dump_json().encode()).decode()

    def decrypt(self, encrypted: str) -> Grant:
        try:
            return Grant.model_validate_json(self._cipher().decrypt(encrypted))
        except InvalidToken:
            raise _ended() from None

    def _cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(hmac.digest(self.cookie.encode(), self.key.encode(), "sha256")))


class Sessions:
    """Starts, renews and ends the sessions of users who signed in with the button."""

    def __init__(self, database: Database, flow: CodeFlow, settings: SignInSettings) -> None:
        self.flow = flow
        self.max_age = settings.session_max_age
        self._database = database
        self._rows = StoredCredentials(database, table.c.id, settings.sign_in_cache_ttl)
        self._renewals: SingleFlight[Identity] = SingleFlight()

    async def start(self, grant: Grant, replaced_cookie: str) -> SessionSecrets:
        """Store a new session, in place of the browser's last one and of all that have expired."""
        session, now = SessionSecrets(), datetime.now(UTC)
        row = {"id": session.id, "encrypted": session.encrypt(grant), "expires_at": now + self.max_age}
        obsolete = or_(table.c.id == hash_secret(replaced_cookie), table.c.expires_at < now)

        def store(connection: Connection) -> None:
            connection.execute(delete(table).where(obsolete))
            connection.execute(insert(table).values(row))

        await self._database.run(store)
        return session

    async def identify(self, session: SessionSecrets) -> Identity:
        grant = session.decrypt(await self._read(session))
        if grant.is_current:
            return grant.identity
        # It goes on if the browser hangs up, or the issuer's next refresh token would be lost.
        return await self._renewals.run(session.id, lambda: self._renew_once(session))

    async def find(self, session: SessionSecrets) -> Grant | None:
        """The session's grant as it is stored, or None if the session has ended."""
        row = await self._rows.find(session.id)
        return None if row is None else session.decrypt(row["encrypted"])

    async def _renew_once(self, session: SessionSecrets) -> Identity:
        """Renew the session, or wait for the replica that does. An issuer may end it if a refresh token comes twice."""
        while True:
            encrypted = await self._read(session)
            if (grant := session.decrypt(encrypted)).is_current:
                return grant.identity
            now = datetime.now(UTC)
            unchanged = update(table).where(table.c.id == session.id, table.c.encrypted == encrypted)
            is_free = or_(table.c.renewing_until.is_(None), table.c.renewing_until < now)
            if await self._write(unchanged.where(is_free).values(renewing_until=now + _RENEWAL_LEASE)):
                return await self._renew(session, grant, unchanged.values(renewing_until=None))
            await asyncio.sleep(_POLL_SECONDS)

    async def _renew(self, session: SessionSecrets, grant: Grant, release: Update) -> Identity:
        try:
            grant = await self.flow.renew(grant)
        except SignInRefused:
            await self.end(session)
            raise
        except ProviderUnavailable:
            await self._write(release)
            raise
        is_verified = grant.is_current

        async def store() -> bool:
            with suppress(Unreachable):
                await self._write(release.values(encrypted=session.encrypt(grant)))
                return True
            return False

        # The old refresh token is spent, so a database that fails for a moment is waited for.
        if not await wait_until(store, _RENEWAL_LEASE.total_seconds() / 2):
            raise ProviderUnavailable("The console's database", "it is not answering")
        if not is_verified:
            raise ProviderUnavailable(ISSUER, "its keys or the user info cannot be fetched")
        return grant.identity

    async def _read(self, session: SessionSecrets) -> str:
        row = await self._rows.find(session.id)
        if row is None or row["expires_at"] <= datetime.now(UTC):
            raise _ended()
        return str(row["encrypted"])

    async def _write(self, change: Update) -> bool:
        return await self._database.run(lambda connection: connection.execute(change).rowcount == 1)

    async def end(self, session: SessionSecrets) -> None:
        self._rows.forget(session.id)
        await self._database.run(lambda connection: connection.execute(delete(table).where(table.c.id == session.id)))


def _ended() -> SignInRefused:
    return SignInRefused("The sign-in has ended. Sign in again.")
