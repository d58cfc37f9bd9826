"""A PostgreSQL role for each tenant. It can read one view, which shows the rows of whoever logged in."""

import hashlib
import secrets
from dataclasses import dataclass, field
from typing import Any, cast

import psycopg
from psycopg import sql
from sqlalchemy import Connection, update

from console_api.database.service import insert_if_absent
from console_api.database.tables import grafana_tenants

MAX_CONNECTIONS = 4


@dataclass(frozen=True)
class Login:
    """What Grafana needs to connect to PostgreSQL as a tenant's role."""

    role: str
    password: str = field(repr=False)
    database: str
    address: str
    uses_tls: bool


def issue_login(connection: Connection, namespace: str) -> Login:
    """Makes the role, or gives it a new password. Only Grafana keeps the password."""
    raw = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
    schema, database = connection.exec_driver_sql("SELECT current_schema(), current_database()").one()
    # Roles belong to the whole server, which may hold another console's database.
    role = f"{namespace.replace('-', '_')}_{hashlib.sha256(f'{database}.{schema}'.encode()).hexdigest()[:8]}"
    password = secrets.token_urlsafe(32)
    # A verifier, so that the server's statement log never holds the password.
    verifier = raw.pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256").decode()
    # Two grants on one object at once fail with "tuple concurrently updated".
    raw.execute("LOCK TABLE grafana_tenants IN SHARE ROW EXCLUSIVE MODE")
    if not insert_if_absent(connection, grafana_tenants, namespace=namespace, role_name=role):
        # A database that was restored under another name still has the role of its old one.
        connection.execute(
            update(grafana_tenants).where(grafana_tenants.c.namespace == namespace).values(role_name=role)
        )
    exists = raw.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [role]).fetchone()
    statements = sql.SQL(
        """
        {verb} ROLE {role} LOGIN NOINHERIT CONNECTION LIMIT {limit} PASSWORD {verifier};
        ALTER ROLE {role} SET search_path = {schema};
        ALTER ROLE {role} SET statement_timeout = '30s';
        ALTER ROLE {role} SET default_transaction_read_only = on;
        GRANT CONNECT ON DATABASE {database} TO {role};
        GRANT USAGE ON SCHEMA {schema} TO {role};
        GRANT SELECT ON tenant_invocations TO {role}
        """
    ).format(
        verb=sql.SQL("ALTER" if exists else "CREATE"),
        role=sql.Identifier(role),
        limit=2 * MAX_CONNECTIONS,
        verifier=verifier,
        schema=sql.Identifier(schema),
        database=sql.Identifier(database),
    )
    raw.execute(statements)
    host = f"[{raw.info.host}]" if ":" in raw.info.host else raw.info.host
    return Login(role, password, database, f"{host}:{raw.info.port}", raw.pgconn.ssl_in_use)
