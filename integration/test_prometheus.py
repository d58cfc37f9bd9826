"""A real Prometheus, with the job in docs/operating.md, scrapes a console that the chart installed."""

import re
from types import SimpleNamespace

import httpx
import pytest
import yaml

from integration.installed_console import POD_IP, ConsoleRelease
from integration.prometheus import running_prometheus
from tests.conftest import DEFAULT, start_cluster
from tests.console.samples import create, ok
from tests.console.sign_in_servers import Issuer
from tests.console_operations.deployments import ROOT
from tests.console_operations.grafana_mock import ADMIN
from tests.console_operations.postgres import Postgres
from tests.support import eventually

GUIDE = (ROOT / "docs" / "operating.md").read_text()
DOCUMENTED = {
    name: set(re.findall(r"`(\w+)`", labels))
    for name, labels in re.findall(r"^\| `(fission_console_\w+)` \|([^|]*)\|", GUIDE, re.M)
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """One of its own, because a cluster has room for one console's roles."""
    started = start_cluster(tmp_path_factory, *DEFAULT)
    yield started
    started.stop()


@pytest.fixture(scope="module")
def postgres():
    """One of its own, because a test stops it."""
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(scope="module")
def world(cluster, postgres, grafana_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    (job,) = yaml.safe_load(re.search(r"```yaml\n(scrape_configs:.*?)```", GUIDE, re.S)[1])["scrape_configs"]
    settings = {"GRAFANA_INTERNAL_URL": grafana_server.url, "DATABASE_BUFFER_ROWS": 1000}
    settings |= {"FISSION_ROUTER_METRICS_URL": cluster.metrics_url, "ROUTER_METRICS_INTERVAL": "1s"}
    with Issuer() as issuer:
        release = ConsoleRelease(4, cluster, issuer, postgres.new_database())
        release.deploy(
            settings=settings,
            secrets={"GRAFANA_ADMIN_PASSWORD": ADMIN[1]},
            podAnnotations={"prometheus.io/port": release.port},
        )
        with release.running(folder) as console, running_prometheus(folder, cluster, job) as prometheus:
            eventually(lambda: prometheus.values("up"))
            yield SimpleNamespace(release=release, console=console, prometheus=prometheus)


def shows(world, query, expected, *labels):
    def check():
        assert world.prometheus.values(query, *labels) == expected
        return True

    eventually(check)


def test_the_pod_is_scraped_at_its_address_although_allowed_hosts_is_set(world):
    (target,) = world.prometheus.get("targets")["activeTargets"]
    assert target["scrapeUrl"] == f"http://{POD_IP}:{world.release.port}/metrics"
    assert (target["health"], target["lastError"]) == ("up", "")
    assert world.console.http.get("/metrics", headers={"Host": "elsewhere.example"}).status_code == 403


def test_every_metric_is_there_with_its_labels_before_anything_has_failed(world):
    """A counter that first appears at 1 shows no increase, so an alert would miss the first failure."""

    def check():
        found = {}
        for series in world.prometheus.get("series", **{"match[]": '{__name__=~"fission_console_.*"}'}):
            name = re.sub("_(bucket|count|sum)$", "", series["__name__"])
            if not name.endswith("_created"):
                found[name] = series.keys() - {"__name__", "instance", "job", "pod", "le"}
        assert found == DOCUMENTED
        return True

    eventually(check, timeout=20)
    shows(world, 'fission_console_router_scrapes_total{result="failed"}', {"": 0})
    shows(world, 'fission_console_grafana_setups_total{result="failed"}', {"": 0})


def test_the_values_follow_calls_and_an_outage_of_the_database(world, postgres, grafana_server):
    user, http = world.release.user(), world.console.http
    path = httpx.URL(create(user, "hello", route="/hello")["url"]).path
    assert [http.get(path).text for _ in range(5)] == ["hello"] * 5
    assert http.get("/fn/nothing").status_code == 404
    ok(user.get("/stats/dashboard-url"))

    requests = 'fission_console_requests_total{handler=~"/fn/|/console/api/functions"}'
    counted = {"/fn/ GET 200": 5, "/fn/ GET 404": 1, "/console/api/functions POST 201": 1}
    shows(world, requests, counted, "handler", "method", "status")
    shows(world, 'fission_console_request_seconds_count{handler="/fn/"}', {"": 6})
    assert world.prometheus.values('fission_console_request_seconds_sum{handler="/fn/"}')[""] > 0
    shows(world, "fission_console_requests_in_flight", {"": 1})  # the scrape itself
    shows(world, "fission_console_records_written_total", {"usage": 6, "audit": 1}, "kind")  # the create is in both
    shows(world, "fission_console_records_waiting", {"usage": 0, "audit": 0}, "kind")
    shows(world, "sum(fission_console_records_dropped_total)", {"": 0})
    shows(world, "fission_console_database_up", {"": 1})
    shows(world, "fission_console_router_scrapes_total > bool 0", {"ok": 1, "failed": 0}, "result")
    shows(world, "fission_console_grafana_setups_total", {"ok": 1, "failed": 0}, "result")

    postgres.stop()
    assert {http.get(path).text for _ in range(1003)} == {"hello"}
    shows(world, "fission_console_database_up", {"": 0})
    shows(world, "fission_console_records_waiting", {"usage": 1000, "audit": 0}, "kind")
    shows(world, "fission_console_records_dropped_total > 0", {"usage full": 3}, "kind", "reason")
    postgres.start()
    shows(world, "fission_console_records_written_total", {"usage": 1006, "audit": 1}, "kind")
    shows(world, "fission_console_database_up", {"": 1})

    text = http.get("/metrics").text
    assert user.namespace not in text and "hello" not in text


def test_each_metric_has_help_and_a_name_that_fits_its_type(world):
    """The main rules of `promtool check metrics`, which conda-forge's package leaves out."""
    metadata = world.prometheus.get("metadata")
    for name in DOCUMENTED:
        (entry,) = metadata[name]
        assert entry["help"] and name.endswith("_total") == (entry["type"] == "counter"), name
