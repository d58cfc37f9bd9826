"""Leases in the database, so that only one replica at a time runs a periodic job."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, update

from console_api.database.service import insert_if_absent
from console_api.database.tables import jobs


@dataclass(frozen=True)
class Lease:
    """One replica's right to run a job once, with the state that the last run saved."""

    job: str
    number: int
    state: str | None


def acquire_lease(connection: Connection, job: str, duration: timedelta) -> Lease | None:
    """Take the job's lease, or return None while the job is not due or another replica holds it."""
    now = datetime.now(UTC)
    insert_if_absent(connection, jobs, name=job, turn=0, due_at=now)
    row = connection.execute(
        update(jobs)
        .where(jobs.c.name == job, jobs.c.due_at <= now)
        .values(turn=jobs.c.turn + 1, due_at=now + duration)
        .returning(jobs.c.turn, jobs.c.state)
    ).first()
    return Lease(job, row.turn, row.state) if row else None


def release_lease(connection: Connection, lease: Lease, due_in: timedelta) -> bool:
    """End the lease and schedule the next run.

    Returns False if another replica has taken the job over; the caller must then not commit its results.
    """
    ended = connection.execute(
        update(jobs)
        .where(jobs.c.name == lease.job, jobs.c.turn == lease.number)
        .values(turn=lease.number + 1, due_at=datetime.now(UTC) + due_in)
    )
    return ended.rowcount == 1


def save_state(connection: Connection, lease: Lease, state: str) -> None:
    """Store state for the job's next run. Call it in the transaction in which `release_lease` succeeded."""
    connection.execute(update(jobs).where(jobs.c.name == lease.job).values(state=state))
