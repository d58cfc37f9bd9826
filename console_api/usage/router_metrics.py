"""Scrapes the Prometheus metrics of Fission's router."""

import asyncio
import logging
import re
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

import httpx
from prometheus_client.parser import text_string_to_metric_families

from console_api.observability import metrics
from console_api.tenants import is_tenant_namespace
from console_api.usage.deduplication import Reading, Series
from pulumi_fission.core.cluster import Cluster, apis
from pulumi_fission.core.documents import Json, at

log = logging.getLogger(__name__)

_CALLS = "fission_function_calls_total"
# Despite its name, this is the whole time until the function's response headers.
_SECONDS = "fission_function_overhead_seconds_sum"
_STARTED = "process_start_time_seconds"
_DEFAULT_PORT = 8080


class ScrapeTarget(NamedTuple):
    """One router process and the URL of its metrics."""

    id: str
    url: str
    started: float | None = None


class RouterScraper:
    """Finds the router's processes and reads their call counters."""

    def __init__(self, http: httpx.AsyncClient, cluster: Cluster, system_namespace: str, urls: Sequence[str]) -> None:
        self._http = http
        self._cluster = cluster
        self._system_namespace = system_namespace
        self._urls = urls
        self._failing: set[str] = set()

    async def read(self) -> dict[str, Reading | None]:
        """A reading for each router process; None for one that did not answer."""
        targets = [ScrapeTarget(url, url) for url in self._urls] or await self._pods()
        readings = await asyncio.gather(*map(self._read_one, targets))
        self._failing = {target.id for target, reading in zip(targets, readings, strict=True) if reading is None}
        return {target.id: reading for target, reading in zip(targets, readings, strict=True)}

    async def _pods(self) -> list[ScrapeTarget]:
        running: list[Json] = []
        try:
            pods = await self._cluster.list(apis.POD, self._system_namespace, "application=fission-router")
            running = [pod for pod in pods if at(pod, "status.podIP") and at(pod, "status.phase") == "Running"]
        finally:
            if not running:
                metrics.ROUTER_SCRAPES.labels("failed").inc()
        return [_target_of(pod) for pod in running]

    async def _read_one(self, target: ScrapeTarget) -> Reading | None:
        try:
            reading = await asyncio.to_thread(parse_reading, await self._wanted_lines(target.url))
        except (httpx.HTTPError, ValueError, KeyError) as error:
            metrics.ROUTER_SCRAPES.labels("failed").inc()
            if target.id not in self._failing:
                log.warning(
                    "The router's metrics at %s cannot be read (%r), so cron is not counted.", target.url, error
                )
            return None
        metrics.ROUTER_SCRAPES.labels("ok").inc()
        reading.started = target.started or reading.started
        return reading

    async def _wanted_lines(self, url: str) -> str:
        """The page has a histogram for every function that the router ever called, so it is never held whole."""
        async with self._http.stream("GET", url) as response:
            return "\n".join([line async for line in response.raise_for_status().aiter_lines() if _is_wanted(line)])


def _is_wanted(line: str) -> bool:
    if line.lstrip().startswith("<"):
        raise ValueError("this is a web page")
    return line.startswith((_CALLS, _SECONDS, _STARTED))


def parse_reading(text: str) -> Reading:
    """Keeps tenants' series only, and adds up those that differ in labels this does not use."""
    # A line at a time, since the parser would copy the whole text at four bytes a character.
    families = chain.from_iterable(text_string_to_metric_families(line[0]) for line in re.finditer(".+", text))
    reading = Reading(seen_at=time.time())
    totals: dict[str, dict[Series, float]] = {_CALLS: defaultdict(float), _SECONDS: defaultdict(float)}
    for family in families:
        for sample in family.samples:
            labels = sample.labels
            if sample.name == _STARTED:
                reading.started = sample.value
            elif sample.name in totals and is_tenant_namespace(namespace := labels["function_namespace"]):
                names = (namespace, labels["function_name"], labels.get("path", ""), labels["method"])
                namespace, function_name, path, method = map(sys.intern, names)  # Many series share each.
                series = Series(namespace, function_name, path, method, int(labels["code"]))
                totals[sample.name][series] += sample.value
    reading.counters = [(series, int(calls), totals[_SECONDS][series]) for series, calls in totals[_CALLS].items()]
    return reading


def _target_of(pod: Json) -> ScrapeTarget:
    status, containers = pod["status"], pod["spec"]["containers"]
    router = next((container for container in containers if container["name"] == "router"), containers[0])
    port = next((p["containerPort"] for p in router.get("ports", ()) if p.get("name") == "metrics"), _DEFAULT_PORT)
    states = {each["name"]: each for each in status.get("containerStatuses", ())}
    started_at = at(states.get(router["name"]), "state.running.startedAt")
    started = datetime.fromisoformat(started_at).timestamp() if started_at else None
    host = f"[{status['podIP']}]" if ":" in status["podIP"] else status["podIP"]
    return ScrapeTarget(pod["metadata"]["uid"], f"http://{host}:{port}/metrics", started)
