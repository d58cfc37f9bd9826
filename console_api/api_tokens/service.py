"""Makes, lists and revokes a workspace's API tokens."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, delete, func, select

from console_api.api_tokens.schemas import ApiToken, IssuedApiToken, NewApiToken
from console_api.api_tokens.settings import ApiTokenSettings
from console_api.audit.service import AuditLog
from console_api.auth.authenticator import API_TOKEN_PREFIX
from console_api.auth.stored_credentials import hash_secret
from console_api.database import Database
from console_api.database.service import insert_if_absent
from console_api.database.tables import api_tokens
from console_api.database.writer import to_storable_text
from console_api.shared.errors import AlreadyMade, ApiError
from console_api.tenants import Tenant
from console_api.tenants.service import Caller
from pulumi_fission.core.errors import InvalidInput, NotFound

MAX_TOKENS = 100
_DEFAULT_LIFETIME = timedelta(days=30)


class ApiTokenService:
    """Keeps API tokens in the database, as hashes, and records each change in the audit log."""

    def __init__(self, settings: ApiTokenSettings, database: Database, audit: AuditLog) -> None:
        self._max_lifetime = settings.api_token_max_lifetime
        self._database = database
        self._audit = audit

    async def list_tokens(self, namespace: str) -> list[ApiToken]:
        query = select(api_tokens).where(api_tokens.c.namespace == namespace).order_by(api_tokens.c.name)
        rows = await self._database.look_up(lambda connection: connection.execute(query).mappings().all())
        return [_described(dict(row)) for row in rows]

    async def issue(self, tenant: Tenant, caller: Caller, request: NewApiToken) -> IssuedApiToken:
        if caller.api_token:  # Otherwise a leaked token could outlive its revocation.
            raise ApiError(403, "forbidden", "An API token cannot make another. Sign in as yourself to make one.")
        lifetime = request.expires_in or min(_DEFAULT_LIFETIME, self._max_lifetime)
        if lifetime > self._max_lifetime:
            days = self._max_lifetime / timedelta(days=1)
            raise InvalidInput(f"expires_in: an API token lasts at most {days:g} days here. Choose a shorter life.")
        token, now, identity = API_TOKEN_PREFIX + secrets.token_urlsafe(32), datetime.now(UTC), caller.identity
        row = {
            "hash": hash_secret(token),
            "namespace": tenant.namespace,
            "name": request.name,
            "team": next(each.team for each in caller.workspaces if each.namespace == tenant.namespace),
            "role": request.role,
            "issuer": identity.issuer,
            "env": identity.env,
            "subject": to_storable_text(identity.subject, 512),
            "email": to_storable_text(identity.email, 320),
            "username": to_storable_text(identity.username, 320),
            "created_at": now,
            "expires_at": now + lifetime,
            "last_used_at": None,
        }
        detail = {"role": request.role, "expires_at": (now + lifetime).isoformat(timespec="seconds")}
        with self._audit.recording(tenant.namespace, tenant.user, "api-token.create", request.name, detail):
            await self._database.run(lambda connection: _store(connection, row))
        return IssuedApiToken(**dict(_described(row)), token=token)

    async def revoke(self, tenant: Tenant, name: str) -> None:
        removal = delete(api_tokens).where(api_tokens.c.namespace == tenant.namespace, api_tokens.c.name == name)
        with self._audit.recording(tenant.namespace, tenant.user, "api-token.revoke", name):
            if not await self._database.run(lambda connection: connection.execute(removal).rowcount):
                raise NotFound(f"This workspace has no API token called {name}.")


def _store(connection: Connection, row: Mapping[str, Any]) -> None:
    named = select(api_tokens).where(api_tokens.c.namespace == row["namespace"], api_tokens.c.name == row["name"])
    held = connection.execute(select(func.count()).where(api_tokens.c.namespace == row["namespace"])).scalar_one()
    if held >= MAX_TOKENS and connection.execute(named).first() is None:
        raise ApiError(403, "quota_exceeded", f"A workspace holds at most {MAX_TOKENS} API tokens. Revoke one first.")
    if not insert_if_absent(connection, api_tokens, **row):
        other = connection.execute(named).mappings().first()
        if other and _as_asked(dict(other)) == _as_asked(row) and other["expires_at"] > row["created_at"]:
            next_step = "Its secret cannot be shown again. If you did not get that, revoke the token and make it again."
            raise AlreadyMade(f"API token {row['name']}", next_step)
        detail = f"This workspace already has an API token called {row['name']}. Revoke it, or choose another name."
        raise ApiError(409, "already_exists", detail)


def _as_asked(row: Mapping[str, Any]) -> tuple[object, ...]:
    """What two tokens have in common if one user asked for both with the same request."""
    return row["issuer"], row["subject"], row["role"], row["expires_at"] - row["created_at"]


def _described(row: Mapping[str, Any]) -> ApiToken:
    return ApiToken.model_validate({**row, "created_by": row["email"] or row["username"] or row["subject"]})
