"""Parses BILLING_DSN, which says where the database is."""

import os
import re
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

SQLITE_PREFIX = "sqlite:///"

_FORMS = "Use postgres://user:password@host/database, libpq's key=value form, or sqlite:///path/to/file."


def parse_dsn(dsn: str) -> Path | dict[str, str]:
    """The SQLite file, or PostgreSQL's connection parameters. Errors never repeat the DSN, which holds a password."""
    dsn = dsn.strip()
    if not dsn:
        data_home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
        return Path(data_home) / "fission-console" / "console.db"
    if dsn.lower().startswith(SQLITE_PREFIX):
        path = dsn[len(SQLITE_PREFIX) :]
        if path in ("", ":memory:"):
            raise ValueError(f"it names no file. {_FORMS}")
        return Path(path).expanduser().absolute()
    url_or_keywords = re.sub(r"^postgres(ql)?(\+\w+)?://", "postgresql://", dsn, flags=re.IGNORECASE)
    try:
        parameters = {key: str(value) for key, value in conninfo_to_dict(url_or_keywords).items()}
    except psycopg.ProgrammingError:
        raise ValueError(f"it is not a connection string. {_FORMS}") from None
    # libpq takes the rest of such a password for the host, port or database, and its errors would then print it.
    if re.match(r"postgresql://([^/@]*@[^/?]*@|[^/@]*:(?!\d+/)[^/@:]*/[^?]*@)", url_or_keywords):
        raise ValueError("its user or password holds @ or /. In a URL, write them as %40 and %2F.")
    return parameters
