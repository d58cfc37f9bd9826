"""Checks that the console can reach, migrate and write its database. It only reads, and never migrates."""

import asyncio
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from console_api.database import tables
from console_api.database.dsn import parse_dsn
from console_api.settings import ConsoleSettings
from pulumi_fission.core.diagnosis import Finding, combine
from pulumi_fission.core.scrubbing import scrub

_CALL_SECONDS = 5
_SESSION = """
    SELECT current_user, current_schema(), current_setting('transaction_read_only') = 'on',
           has_schema_privilege(current_schema(), 'CREATE'), rolcreaterole OR rolsuper
    FROM pg_roles WHERE rolname = current_user
"""
_MISSING_PRIVILEGES = """
    WITH own AS (SELECT to_regclass(name) FROM unnest(%s::text[]) AS name)
    SELECT oid::regclass::text, privilege
    FROM pg_class, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege
    WHERE oid IN (TABLE own) AND NOT has_table_privilege(oid, privilege)
      AND NOT (relname = 'audit_log' AND privilege IN ('UPDATE', 'DELETE'))
    UNION
    SELECT seqrelid::regclass::text, 'USAGE' FROM pg_sequence JOIN pg_depend ON objid = seqrelid AND deptype = 'a'
    WHERE refobjid IN (TABLE own) AND NOT has_sequence_privilege(seqrelid, 'USAGE, UPDATE')
    ORDER BY 1, 2
"""
_FOREIGN_INVOCATIONS = (
    "SELECT 1 FROM pg_class WHERE oid = to_regclass('invocations') AND NOT pg_has_role(relowner, 'USAGE')"
)


async def check_database(settings: ConsoleSettings) -> Finding:
    version_table, known = await asyncio.to_thread(_migrations)
    target = parse_dsn(settings.billing_dsn.get_secret_value())
    has_grafana = bool(settings.grafana_internal_url)
    if isinstance(target, Path):
        return await asyncio.to_thread(_check_sqlite, target, version_table, known, has_grafana)
    defaults = {"application_name": "fission-console-doctor", "connect_timeout": str(_CALL_SECONDS)}
    try:
        async with await psycopg.AsyncConnection.connect(
            make_conninfo("", **defaults | target), autocommit=True, prepare_threshold=None
        ) as connection:
            return await _check_postgres(connection, version_table, known, has_grafana)
    except psycopg.Error as error:
        cause = scrub(str(error).strip().partition("\n")[0], [target.get("password", "")])
        return (
            "failed",
            f"PostgreSQL cannot be used: {cause.rstrip('.')}. Check BILLING_DSN, and that the server is up.",
        )


def _migrations() -> tuple[str, list[str]]:
    from console_api.database.migrate import VERSION_TABLE, revisions  # Alembic is slow to import

    return VERSION_TABLE, revisions()


def _describe_schema(revision: str | None, known: list[str]) -> str:
    if revision is None:
        return "The console will make its tables."
    if revision not in known:
        return f"Its schema is at revision {revision}, of a later release, which this one can use."
    pending = f" The console will migrate it to {known[0]}." if revision != known[0] else ""
    return f"Its schema is at revision {revision}.{pending}"


def _check_sqlite(path: Path, version_table: str, known: list[str], has_grafana: bool) -> Finding:
    # SQLite keeps its journal beside the file, and the console makes missing folders.
    folder = next(parent for parent in path.parents if os.path.exists(parent))  # noqa: PTH110 (Path's can raise)
    exists = os.path.exists(path)  # noqa: PTH110
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK) and (not exists or os.access(path, os.W_OK))):
        return "failed", f"The console cannot write {path}. Mount a writable volume there, or set BILLING_DSN."
    revision = None
    if exists:
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=_CALL_SECONDS)) as connection:
                if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [version_table]).fetchone():
                    (revision,) = connection.execute(f"SELECT max(version_num) FROM {version_table}").fetchone()
        except sqlite3.Error as error:
            return "failed", f"SQLite cannot read {path}: {error}. Restore the file, or set BILLING_DSN."
    if has_grafana:
        return "failed", "Grafana stays off: it cannot read SQLite. Set BILLING_DSN to a PostgreSQL database."
    return "ok", f"SQLite at {path}. {_describe_schema(revision, known)}"


async def _check_postgres(
    connection: psycopg.AsyncConnection[Any], version_table: str, known: list[str], has_grafana: bool
) -> Finding:
    async def rows(query: str, *parameters: object) -> list[Any]:
        return await (await connection.execute(query, parameters or None)).fetchall()

    [(user, schema, is_read_only, may_create, may_make_roles)] = await rows(_SESSION)
    if schema is None:
        return "failed", f"The search_path of {user} names no schema that it may use. Create one that it owns."
    faults = []
    if is_read_only:
        faults.append("The connection is read-only. Point BILLING_DSN at the primary server, as a user that may write.")
    missing: dict[str, list[str]] = {}
    for table, privilege in await rows(_MISSING_PRIVILEGES, [version_table, *tables.metadata.tables]):
        missing.setdefault(table, []).append(privilege)
    [(has_versions,)] = await rows("SELECT to_regclass(%s) IS NOT NULL", version_table)
    revision, is_hidden = None, "SELECT" in missing.get(version_table, [])
    if has_versions and not is_hidden:
        [(revision,)] = await rows(f"SELECT max(version_num) FROM {version_table}")
    will_migrate = not is_hidden and (revision is None or revision in known[1:])
    if not (will_migrate or is_hidden):
        missing.pop(version_table, None)
    if missing:
        listed = "; ".join(f"{', '.join(privileges)} on {table}" for table, privileges in missing.items())
        faults.append(f"{user} lacks {listed}. Make it the owner of the console's tables.")
    if will_migrate and not may_create:
        faults.append(f'{user} may not migrate the schema. Run `GRANT CREATE ON SCHEMA "{schema}" TO "{user}"`.')
    if will_migrate and revision is None and await rows(_FOREIGN_INVOCATIONS):
        faults.append(f'{user} may not migrate the table invocations. Run `ALTER TABLE invocations OWNER TO "{user}"`.')
    if has_grafana and not may_make_roles:
        faults.append(f'Grafana needs a role for each tenant. Run `ALTER ROLE "{user}" CREATEROLE`.')
    healthy = f"PostgreSQL {connection.info.server_version // 10000}, as {user}. {_describe_schema(revision, known)}"
    return combine([("failed", fault) for fault in faults], healthy)
