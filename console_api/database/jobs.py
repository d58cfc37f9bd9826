"""Work that one replica at a time does for all of them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, update

from console_api.database.engine import insert_if_absent
from console_api.database.tables import jobs


@dataclass(frozen=True)
class Turn:
    job: str
    number: int
    state: str | None


def take_turn(connection: Connection, job: str, lease: timedelta) -> Turn | None:
    """None while the job is not due, or another replica has it."""
    now = datetime.now(UTC)
    insert_if_absent(connection, jobs, name=job, turn=0, due_at=now)
    row = connection.execute(
        update(jobs)
        .where(jobs.c.name == job, jobs.c.due_at <= now)
        .values(turn=jobs.c.turn + 1, due_at=now + lease)
        .returning(jobs.c.turn, jobs.c.state)
    ).first()
    return Turn(job, row.turn, row.state) if row else None


def end_turn(connection: Connection, turn: Turn, due_in: timedelta) -> bool:
    """False when the turn is already over, in which case the caller must not commit its results."""
    ended = connection.execute(
        update(jobs)
        .where(jobs.c.name == turn.job, jobs.c.turn == turn.number)
        .values(turn=turn.number + 1, due_at=datetime.now(UTC) + due_in)
    )
    return ended.rowcount == 1


def save_state(connection: Connection, turn: Turn, state: str) -> None:
    """For the next turn. Call it in the transaction in which `end_turn` succeeded."""
    connection.execute(update(jobs).where(jobs.c.name == turn.job).values(state=state))
