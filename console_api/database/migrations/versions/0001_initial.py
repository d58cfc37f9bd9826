"""Usage, audit and per-tenant records. Adopts an `invocations` table that is already there."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ROW_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    postgres = op.get_bind().dialect.name == "postgresql"
    _invocations(postgres)
    _audit(postgres)
    op.create_table("written_batches", sa.Column("id", sa.Text, primary_key=True), _required("written_at", TIME))
    op.create_table(
        "console_jobs",
        sa.Column("name", sa.Text, primary_key=True),
        _required("turn", sa.BigInteger),
        _required("due_at", TIME),
        sa.Column("state", sa.Text),
    )
    op.create_table(
        "forwarded_calls",
        sa.Column("id", ROW_ID, primary_key=True),
        _required("namespace", sa.Text),
        _required("function_name", sa.Text),
        _required("routed", sa.Boolean),
        _required("http_method", sa.Text),
        sa.Column("status_code", sa.Integer),
        _required("calls", sa.Integer),
        _required("first_started", sa.Double),
    )
    op.create_table(
        "token_spending",
        sa.Column("namespace", sa.Text, primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        _required("tokens", sa.BigInteger),
    )
    op.create_table(
        "grafana_tenants",
        sa.Column("namespace", sa.Text, primary_key=True),
        sa.Column("role_name", sa.Text, nullable=False, unique=True),
        sa.Column("org_id", sa.BigInteger),
        sa.Column("fingerprint", sa.Text),
    )
    if postgres:
        # A view, not row security on the table, which would hide every row from the table's other readers.
        op.execute(
            """
            CREATE VIEW tenant_invocations WITH (security_barrier) AS
            SELECT namespace, function_name, trigger_type, route, http_method, started_at, duration_ms, status_code,
                   cold_start, request_bytes, response_bytes, error_msg, recorded_by,
                   COALESCE(event_type, 'invoke') AS event_type
            FROM invocations
            WHERE namespace = (SELECT namespace FROM grafana_tenants WHERE role_name = session_user)
            """
        )


def _required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)


def _invocations(postgres: bool) -> None:
    optional: list[sa.Column[Any]] = [
        sa.Column("trigger_type", sa.Text),
        sa.Column("route", sa.Text),
        sa.Column("http_method", sa.Text),
        sa.Column("duration_ms", sa.BigInteger),
        sa.Column("status_code", sa.Integer),
        sa.Column("cold_start", sa.Boolean),
        sa.Column("request_bytes", sa.BigInteger),
        sa.Column("response_bytes", sa.BigInteger),
        sa.Column("error_msg", sa.Text),
        sa.Column("recorded_by", sa.Text),
        sa.Column("event_type", sa.Text),
    ]
    inspector = sa.inspect(op.get_bind())
    if inspector.has_table("invocations"):
        existing = {column["name"]: column for column in inspector.get_columns("invocations")}
        for column in optional:
            if column.name not in existing:
                op.add_column("invocations", column)
            elif postgres and not existing[column.name]["nullable"]:
                op.alter_column("invocations", column.name, nullable=True)
    else:
        op.create_table(
            "invocations",
            sa.Column("id", ROW_ID, primary_key=True),
            _required("namespace", sa.Text),
            _required("function_name", sa.Text),
            _required("started_at", TIME),
            *optional,
        )
    op.create_index("console_invocations_by_tenant", "invocations", ["namespace", "started_at"], if_not_exists=True)
    op.create_index("console_invocations_by_time", "invocations", ["started_at"], if_not_exists=True)


def _audit(postgres: bool) -> None:
    op.create_table(
        "audit_log",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        _required("at", TIME),
        _required("namespace", sa.Text),
        _required("actor", sa.Text),
        _required("action", sa.Text),
        _required("target", sa.Text),
        sa.Column("function_name", sa.Text),
        _required("detail", sa.Text),
        sa.Column("request_id", sa.Text),
        _required("hash", sa.Text),
    )
    op.create_index("audit_log_by_tenant", "audit_log", ["namespace", "id"])
    op.create_table(
        "audit_head",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        _required("last_id", sa.BigInteger),
        _required("last_hash", sa.Text),
    )
    op.execute("INSERT INTO audit_head (id, last_id, last_hash) VALUES (1, 0, '')")
    if postgres:
        op.execute(
            "CREATE FUNCTION audit_log_refuse() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE EXCEPTION 'audit_log is append-only'; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_log_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_log "
            "FOR EACH STATEMENT EXECUTE FUNCTION audit_log_refuse()"
        )
    else:
        for verb in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_log_no_{verb} BEFORE {verb} ON audit_log "
                "BEGIN SELECT RAISE(ABORT, 'audit_log is append-only'); END"
            )
