"""The console's Prometheus metrics. No label names a tenant or a function, so `/metrics` needs no sign-in."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("fission_console_requests", "HTTP requests answered.", ["handler", "method", "status"])
REQUEST_SECONDS = Histogram(
    "fission_console_request_seconds",
    "Time from a request to the end of its response.",
    ["handler"],
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120),
)
REQUESTS_IN_FLIGHT = Gauge("fission_console_requests_in_flight", "HTTP requests being answered.")
RECORDS_WRITTEN = Counter("fission_console_records_written", "Usage and audit records stored.", ["kind"])
RECORDS_DROPPED = Counter("fission_console_records_dropped", "Usage and audit records lost.", ["kind", "reason"])
RECORDS_WAITING = Gauge("fission_console_records_waiting", "Usage and audit records not yet stored.", ["kind"])
DATABASE_UP = Gauge("fission_console_database_up", "Whether the last use of the database worked.")
ROUTER_SCRAPES = Counter("fission_console_router_scrapes", "Reads of a router's metrics.", ["result"])
GRAFANA_SETUPS = Counter("fission_console_grafana_setups", "Attempts to set up a tenant in Grafana.", ["result"])

# Prometheus sees no increase in a series that first appears at 1, so an alert would miss the first failure.
for _result in ("ok", "failed"):
    ROUTER_SCRAPES.labels(_result)
    GRAFANA_SETUPS.labels(_result)
