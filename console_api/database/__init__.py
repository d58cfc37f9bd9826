"""SQL storage for usage, audit, sign-in and small per-tenant records: SQLite, or PostgreSQL with BILLING_DSN."""

from console_api.database.service import Database, RowRejected
from console_api.database.settings import DatabaseSettings

__all__ = ["Database", "DatabaseSettings", "RowRejected"]
