"""The schema as it is today. Changing it takes a new migration."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)


class UtcDateTime(TypeDecorator[datetime]):
    """Always comes back aware and in UTC, from SQLite and from an inherited `timestamp` column too."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.astimezone(UTC) if value else None

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


# SQLite numbers rows only for a key that is spelled INTEGER.
RowId = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()

# An inherited table may have another key or none, so no query uses `id`.
invocations = Table(
    "invocations",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("namespace", Text, nullable=False),
    Column("function_name", Text, nullable=False),
    Column("trigger_type", Text),
    Column("route", Text),
    Column("http_method", Text),
    Column("started_at", UtcDateTime, nullable=False),
    Column("duration_ms", BigInteger),
    Column("status_code", Integer),
    Column("cold_start", Boolean),
    Column("request_bytes", BigInteger),
    Column("response_bytes", BigInteger),
    Column("error_msg", Text),
    Column("recorded_by", Text),
    Column("event_type", Text),
    Index("console_invocations_by_tenant", "namespace", "started_at"),
    Index("console_invocations_by_time", "started_at"),
)

written_batches = Table(
    "written_batches",
    metadata,
    Column("id", Text, primary_key=True),
    Column("written_at", UtcDateTime, nullable=False),
)

jobs = Table(
    "console_jobs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("turn", BigInteger, nullable=False),
    Column("due_at", UtcDateTime, nullable=False),
    Column("state", Text),
)

forwarded_calls = Table(
    "forwarded_calls",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("namespace", Text, nullable=False),
    Column("function_name", Text, nullable=False),
    Column("routed", Boolean, nullable=False),
    Column("http_method", Text, nullable=False),
    Column("status_code", Integer),
    Column("calls", Integer, nullable=False),
    Column("first_started", Double, nullable=False),
)

audit_log = Table(
    "audit_log",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("at", UtcDateTime, nullable=False),
    Column("namespace", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("function_name", Text),
    Column("detail", Text, nullable=False),
    Column("request_id", Text),
    Column("hash", Text, nullable=False),
    Index("audit_log_by_tenant", "namespace", "id"),
)

audit_head = Table(
    "audit_head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("last_id", BigInteger, nullable=False),
    Column("last_hash", Text, nullable=False),
)

token_spending = Table(
    "token_spending",
    metadata,
    Column("namespace", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
)

grafana_tenants = Table(
    "grafana_tenants",
    metadata,
    Column("namespace", Text, primary_key=True),
    Column("role_name", Text, nullable=False, unique=True),
    Column("org_id", BigInteger),
    Column("fingerprint", Text),
)
