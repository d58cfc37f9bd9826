"""The router's Prometheus metrics, under Fission's names."""

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Summary, generate_latest
from prometheus_client.metrics import disable_created_metrics

_LABELS = ("function_namespace", "function_name", "path", "method", "code")
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics:
    """Counts and times the router's calls, and serves the figures at /metrics."""

    def __init__(self, modern: bool) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = self._registry = CollectorRegistry()
        Gauge("process_start_time_seconds", "When the router started.", registry=registry).set_to_current_time()
        self._calls = Counter("fission_function_calls", "Calls of functions.", _LABELS, registry=registry)
        self._errors = Counter("fission_function_errors", "Calls with a status from 400.", _LABELS, registry=registry)
        overhead = ("fission_function_overhead_seconds", "Time until the function answered.", _LABELS)
        self._overhead = (
            Histogram(*overhead, registry=registry, buckets=_BUCKETS)
            if modern
            else Summary(*overhead, registry=registry)
        )

    def record(self, namespace: str, name: str, path: str, method: str, status: int, seconds: float) -> None:
        labels = (namespace, name, path, method, status)
        self._calls.labels(*labels).inc()
        if status >= 400:
            self._errors.labels(*labels).inc()
        self._overhead.labels(*labels).observe(seconds)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path != "/metrics":
            raise web.HTTPNotFound
        return web.Response(body=generate_latest(self._registry), headers={"Content-Type": "text/plain; version=0.0.4"})
