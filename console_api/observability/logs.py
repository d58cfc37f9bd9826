"""Writes each log record as one line of JSON, with the ID of the request that caused it."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

# Below WARNING these log whole URLs, headers and bodies, and so users' secrets.
_NOISY = (
    *("alembic", "asyncio", "boto3", "botocore", "kubernetes", "python_multipart"),
    *("httpcore", "httpcore2", "httpx", "httpx2", "urllib3"),
)


class JsonFormatter(logging.Formatter):
    """Formats a record as JSON, including the items of `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if current := request_id.get():
            line["request_id"] = current
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def configure_logging(level: str = "info") -> None:
    """Send all logs to stderr as JSON. To include uvicorn's, run it with `log_config=None, access_log=False`."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _NOISY:
        logging.getLogger(name).setLevel(logging.WARNING)
