"""The database's tables as they are today. Changing one takes a new migration."""

from datetime import UTC, datetime

import sqlalchemy as sa


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A timestamp column that is always read as aware and in UTC, from SQLite and an inherited `timestamp` too."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.astimezone(UTC) if value else None

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


# SQLite numbers rows only for a key that is spelled INTEGER.
RowId = sa.BigInteger().with_variant(sa.Integer, "sqlite")

metadata = sa.MetaData()

# An inherited table may have another key or none, so no query uses `id`.
invocations = sa.Table(
    "invocations",
    metadata,
    sa.Column("id", RowId, primary_key=True),
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("function_name", sa.Text, nullable=False),
    sa.Column("trigger_type", sa.Text),
    sa.Column("route", sa.Text),
    sa.Column("http_method", sa.Text),
    sa.Column("started_at", UtcDateTime, nullable=False),
    sa.Column("duration_ms", sa.BigInteger),
    sa.Column("status_code", sa.Integer),
    sa.Column("cold_start", sa.Boolean),
    sa.Column("request_bytes", sa.BigInteger),
    sa.Column("response_bytes", sa.BigInteger),
    sa.Column("error_msg", sa.Text),
    sa.Column("recorded_by", sa.Text),
    sa.Column("event_type", sa.Text),
    sa.Index("console_invocations_by_tenant", "namespace", "started_at"),
    sa.Index("console_invocations_by_time", "started_at"),
)

written_batches = sa.Table(
    "written_batches",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("written_at", UtcDateTime, nullable=False),
)

jobs = sa.Table(
    "console_jobs",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("turn", sa.BigInteger, nullable=False),  # The number of the current lease.
    sa.Column("due_at", UtcDateTime, nullable=False),
    sa.Column("state", sa.Text),
)

forwarded_calls = sa.Table(
    "forwarded_calls",
    metadata,
    sa.Column("id", RowId, primary_key=True),
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("function_name", sa.Text, nullable=False),
    sa.Column("routed", sa.Boolean, nullable=False),  # Called by its route, not by its name.
    sa.Column("http_method", sa.Text, nullable=False),
    sa.Column("status_code", sa.Integer),
    sa.Column("calls", sa.Integer, nullable=False),
    sa.Column("first_started", sa.Double, nullable=False),  # When the first of these calls began, in Unix time.
)

audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("at", UtcDateTime, nullable=False),
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("target", sa.Text, nullable=False),
    sa.Column("function_name", sa.Text),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("request_id", sa.Text),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Index("audit_log_by_tenant", "namespace", "id"),
)

audit_head = sa.Table(
    "audit_head",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("last_id", sa.BigInteger, nullable=False),
    sa.Column("last_hash", sa.Text, nullable=False),
)

token_spending = sa.Table(
    "token_spending",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("tokens", sa.BigInteger, nullable=False),
)

grafana_tenants = sa.Table(
    "grafana_tenants",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("role_name", sa.Text, nullable=False, unique=True),
    sa.Column("org_id", sa.BigInteger),
    sa.Column("fingerprint", sa.Text),  # A hash of the dashboard and settings last set up. Null during set-up.
)

sign_in_sessions = sa.Table(
    "sign_in_sessions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # The hash of the session's cookie.
    sa.Column("encrypted", sa.Text, nullable=False),
    sa.Column("expires_at", UtcDateTime, nullable=False),
    sa.Column("renewing_until", UtcDateTime),  # Set while a replica is renewing the session at the issuer.
    sa.Index("sign_in_sessions_by_expiry", "expires_at"),
)

api_tokens = sa.Table(
    "api_tokens",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("team", sa.Text),
    sa.Column("role", sa.Text, nullable=False),
    # The next five are the identity of whoever made the token.
    sa.Column("issuer", sa.Text, nullable=False),
    sa.Column("env", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("email", sa.Text, nullable=False),
    sa.Column("username", sa.Text, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("expires_at", UtcDateTime, nullable=False),
    sa.Column("last_used_at", UtcDateTime),
    sa.UniqueConstraint("namespace", "name", name="api_tokens_by_name"),
)
