"""Runs SQL transactions in threads, on a database that may be down at any time."""

import asyncio
import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

import psycopg
from sqlalchemy import Connection, Engine, Table, create_engine, event, exc
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.pool import QueuePool

from console_api.database.dsn import parse_dsn
from console_api.database.settings import DatabaseSettings
from console_api.shared.limits import TenantSemaphore
from pulumi_fission.core.errors import FissionError, Unreachable

log = logging.getLogger(__name__)
T = TypeVar("T")
Args = TypeVarTuple("Args")

_THREADS = 3
_STATEMENT_TIMEOUT_S = 30
_POSTGRES_DEFAULTS = {
    "application_name": "fission-console",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}


class RowRejected(FissionError):
    """The database refused the data itself, so trying again cannot help."""


class Database:
    """The console's SQLite or PostgreSQL database.

    It connects and migrates on first use, so that the console starts while the database is down.
    """

    def __init__(self, settings: DatabaseSettings) -> None:
        self.settings = settings
        target = parse_dsn(settings.billing_dsn.get_secret_value())
        self.postgres_parameters = None if isinstance(target, Path) else target
        self.sqlite_file = target if isinstance(target, Path) else None
        self.is_up = False
        self._engine = _sqlite(target) if isinstance(target, Path) else _postgres(target)
        # Readers have their own threads, so that slow reports never hold up recording or sign-in.
        self._writers = ThreadPoolExecutor(_THREADS, "database-write")
        self._readers = ThreadPoolExecutor(_THREADS, "database-read")
        self._lookups = ThreadPoolExecutor(_THREADS, "database-lookup")
        self._reading = TenantSemaphore("reports at once", slots=_THREADS, timeout=_STATEMENT_TIMEOUT_S)
        self._migrating = threading.Lock()
        self._migrated = False
        self._last_failure = ""

    async def run(self, work: Callable[[Connection], T]) -> T:
        """Runs `work` in one transaction. After `Unreachable`, it may or may not have been committed."""
        return await asyncio.get_running_loop().run_in_executor(self._writers, self._transact, work, True)

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._readers, self._transact, work, False)

    async def look_up(self, work: Callable[[Connection], T]) -> T:
        """Run a quick read, by key, that must not wait behind reports."""
        return await asyncio.get_running_loop().run_in_executor(self._lookups, self._transact, work, False)

    async def read_for(self, namespace: str, work: Callable[[Connection, *Args], T], *args: *Args) -> T:
        """Run a read that a request can make slow. A tenant runs one at a time, so none can occupy every reader."""
        async with self._reading.slot(namespace):
            return await self.read(lambda connection: work(connection, *args))

    async def aclose(self) -> None:
        for threads in (self._lookups, self._readers, self._writers):
            threads.shutdown(wait=False, cancel_futures=True)
        await asyncio.to_thread(self._engine.dispose)

    def _transact(self, work: Callable[[Connection], T], writes: bool) -> T:
        try:
            self._migrate_once()
            with self._engine.connect().execution_options(writes=writes) as connection, connection.begin():
                try:
                    result = work(connection)
                except (exc.DataError, exc.IntegrityError) as error:
                    raise RowRejected(f"The database refused a row: {_cause(error)}") from error
        except (exc.DBAPIError, exc.TimeoutError, psycopg.Error, OSError) as error:
            self.is_up = False
            if (cause := _cause(error)) != self._last_failure:
                self._last_failure = cause
                log.error("The database failed: %s", cause)
            raise Unreachable("The console's database is not answering. Functions still run; try again.") from error
        self.is_up, self._last_failure = True, ""
        return result

    def _migrate_once(self) -> None:
        if self._migrated:
            return
        from console_api.database.migrate import upgrade  # Alembic is slow to import

        if not self._migrating.acquire(timeout=_STATEMENT_TIMEOUT_S):
            raise TimeoutError("the schema is still being migrated")
        try:
            if not self._migrated:
                with self._engine.connect().execution_options(writes=True) as connection, connection.begin():
                    upgrade(connection)
                self._migrated = True
        finally:
            self._migrating.release()


def insert_if_absent(connection: Connection, table: Table, **values: Any) -> bool:
    """Insert a row unless its key exists, and say whether it was new.

    Waits for a transaction that is inserting the same key.
    """
    insert = postgresql.insert(table) if connection.dialect.name == "postgresql" else sqlite.insert(table)
    statement = insert.values(values).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    return connection.execute(statement).rowcount == 1


def _cause(error: Exception) -> str:
    # The first line only: the rest can quote the row.
    return str(getattr(error, "orig", None) or error).strip().partition("\n")[0]


def _postgres(parameters: dict[str, str]) -> Engine:
    def connect() -> psycopg.Connection[Any]:
        conninfo = psycopg.conninfo.make_conninfo("", **{**_POSTGRES_DEFAULTS, **parameters})
        connection = psycopg.connect(conninfo, prepare_threshold=None)
        connection.execute(f"SET TIME ZONE 'UTC'; SET statement_timeout = '{_STATEMENT_TIMEOUT_S}s'")
        connection.commit()
        return connection

    return create_engine(
        "postgresql+psycopg://",
        creator=connect,
        pool_size=3 * _THREADS,
        pool_pre_ping=True,
        pool_use_lifo=True,  # A connection keeps buffers as large as its largest statement, so use few of them.
        hide_parameters=True,
    )


def _sqlite(path: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=_STATEMENT_TIMEOUT_S, isolation_level=None, check_same_thread=False)
        try:
            _switch_to_wal(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    engine = create_engine(
        "sqlite://", creator=connect, poolclass=QueuePool, pool_size=3 * _THREADS, hide_parameters=True
    )

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # Take the write lock at the start. SQLite waits for it then, but fails at once after the transaction has read.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")

    return engine


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # On a new file this asks for the write lock while reading, so SQLite's own busy timeout does not apply.
    deadline = time.monotonic() + _STATEMENT_TIMEOUT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
        time.sleep(0.01)
