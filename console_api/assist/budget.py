"""Each tenant's daily allowance of language-model tokens, shared by all replicas."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

from sqlalchemy import ColumnElement, Connection, select, update

from console_api.database import Database
from console_api.database.service import insert_if_absent
from console_api.database.tables import token_spending


@dataclass(frozen=True)
class Reservation:
    """Tokens set aside for one request, until its real use is known."""

    namespace: str
    day: date
    tokens: int


class TokenBudget:
    """Counts each tenant's language-model tokens for the day in the database."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def reserve(self, namespace: str, tokens: int, daily_limit: int) -> Reservation | None:
        """Sets `tokens` aside before a request, or returns None when today (UTC) has no room for them."""
        day = datetime.now(UTC).date()

        def reserve(connection: Connection) -> bool:
            insert_if_absent(connection, token_spending, namespace=namespace, day=day, tokens=0)
            total = token_spending.c.tokens + tokens
            fitting = update(token_spending).where(_row(namespace, day), total <= daily_limit).values(tokens=total)
            return connection.execute(fitting).rowcount == 1

        return Reservation(namespace, day, tokens) if await self._database.run(reserve) else None

    async def settle(self, reservation: Reservation, tokens_used: int) -> None:
        """Replaces the estimate with what the request used. Call it once."""
        correction = (
            update(token_spending)
            .where(_row(reservation.namespace, reservation.day))
            .values(tokens=token_spending.c.tokens + (max(tokens_used, 0) - reservation.tokens))
        )
        await self._database.run(lambda connection: connection.execute(correction))

    async def spent(self, namespace: str) -> int:
        query = select(token_spending.c.tokens).where(_row(namespace, datetime.now(UTC).date()))
        return await self._database.read(lambda connection: connection.scalar(query)) or 0


def _row(namespace: str, day: date) -> ColumnElement[bool]:
    return (token_spending.c.namespace == namespace) & (token_spending.c.day == day)
