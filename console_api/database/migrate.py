"""Brings the schema up to date, however many replicas try at once."""

import logging
import threading
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

log = logging.getLogger(__name__)

VERSION_TABLE = "console_schema_version"
_ADVISORY_LOCK = 0x66697373696F6E  # "fission"
_alembic_globals = threading.Lock()


def upgrade(connection: Connection) -> None:
    """Runs inside the caller's write transaction, which on SQLite already excludes other writers."""
    if connection.dialect.name == "postgresql":
        # Indexing a large inherited table, or waiting for the replica that does, outlasts the usual limit.
        connection.exec_driver_sql("SET LOCAL statement_timeout = '1h'")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
    config = _config()
    config.attributes.update(connection=connection, version_table=VERSION_TABLE)
    current = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}).get_current_revision()
    if current is not None and current not in revisions():
        # Migrations only add, so an older console can run beside a newer one, or after a rollback.
        log.warning("The database's schema (%s) is newer than this console's.", current)
        return
    with _alembic_globals:
        command.upgrade(config, "head")


def revisions() -> list[str]:
    """The revisions of the schema that this release knows, newest first."""
    with _alembic_globals:
        return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config
