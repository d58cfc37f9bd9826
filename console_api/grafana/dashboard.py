"""The dashboard that every tenant gets. It names no tenant: the database decides whose rows it shows."""

from typing import Any

DATA_SOURCE_UID = "fission-user-pg"
DATA_SOURCE_TYPE = "grafana-postgresql-datasource"
DASHBOARD_UID = "fission-usage"

_SOURCE = {"type": DATA_SOURCE_TYPE, "uid": DATA_SOURCE_UID}
_CALLS = "FROM tenant_invocations WHERE event_type = 'invoke' AND $__timeFilter(started_at)"
_STEP = "$__timeGroupAlias(started_at, $__interval)"
_ERRORS = "count(*) FILTER (WHERE status_code >= 400)"


def _percentile(percent: int) -> str:
    return f"percentile_disc({percent / 100}) WITHIN GROUP (ORDER BY duration_ms) AS p{percent}"


def _series_query(value: str, by: str = "function_name") -> str:
    return f"SELECT {_STEP}, {by} AS metric, {value} AS value {_CALLS} GROUP BY 1, 2 ORDER BY 1"


# Title, panel type, unit, query.
_PANELS = (
    ("Calls", "stat", "short", f"SELECT count(*) AS calls {_CALLS}"),
    ("Errors", "stat", "short", f"SELECT {_ERRORS} AS errors {_CALLS}"),
    ("Latency, 95th percentile", "stat", "ms", f"SELECT {_percentile(95)} {_CALLS}"),
    ("Functions called", "stat", "short", f"SELECT count(DISTINCT function_name) AS functions {_CALLS}"),
    ("Calls by function", "timeseries", "short", _series_query("count(*)")),
    ("Errors by function", "timeseries", "short", _series_query(_ERRORS)),
    (
        "Latency",
        "timeseries",
        "ms",
        f"SELECT {_STEP}, {_percentile(50)}, {_percentile(95)}, {_percentile(99)} {_CALLS} GROUP BY 1 ORDER BY 1",
    ),
    ("Calls by trigger", "timeseries", "short", _series_query("count(*)", by="COALESCE(trigger_type, 'http')")),
    (
        "Functions",
        "table",
        "short",
        f"SELECT function_name AS function, count(*) AS calls, {_ERRORS} AS errors, {_percentile(95)}_ms "
        f"{_CALLS} GROUP BY 1 ORDER BY 2 DESC",
    ),
    (
        "Changes",
        "table",
        "short",
        "SELECT started_at AS time, function_name AS function, event_type AS change FROM tenant_invocations "
        "WHERE event_type <> 'invoke' AND $__timeFilter(started_at) ORDER BY 1 DESC LIMIT 100",
    ),
)


def dashboard() -> dict[str, Any]:
    panels, x, y = [], 0, 0
    for number, (title, kind, unit, query) in enumerate(_PANELS, start=1):
        width, height = (6, 4) if kind == "stat" else (12, 8)  # A row is 24 wide.
        shape = "time_series" if kind == "timeseries" else "table"
        target = {"refId": "A", "datasource": _SOURCE, "editorMode": "code", "rawQuery": True, "format": shape}
        panels.append(
            {
                "id": number,
                "title": title,
                "type": kind,
                "datasource": _SOURCE,
                "gridPos": {"x": x, "y": y, "w": width, "h": height},
                "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
                "interval": "1m",
                "maxDataPoints": 200,
                "targets": [{**target, "rawSql": query}],
            }
        )
        x, y = (0, y + height) if x + width == 24 else (x + width, y)
    return {
        "uid": DASHBOARD_UID,
        "title": "Function usage",
        "schemaVersion": 39,
        "editable": False,
        "refresh": "1m",
        "time": {"from": "now-24h", "to": "now"},
        "panels": panels,
    }
