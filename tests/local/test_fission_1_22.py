"""Where 1.22 differs, and static tenancy."""

import pytest

from tests.local.objects import (
    build_status,
    by_name,
    code_returning,
    deploy,
    environment,
    function,
    http,
    literal,
    package,
    resource,
    route,
    wait_for_standin,
    zipped,
)
from tests.support import eventually
from tests.support.tenancy import grant_access, list_on_deployments


@pytest.fixture(scope="module")
def cluster(clusters):
    return clusters("v1.22.0")


def test_nothing_is_signed_and_nothing_has_conditions(cluster, ns):
    deploy(cluster, ns, "hello", code_returning("hello"))
    assert http.get(f"{cluster.router_url}/fission-function/{ns}/hello").text == "hello"
    assert http.get(f"{cluster.storage_url}/v1/archive").status_code == 200
    assert http.get(f"{cluster.router_url}/_version").json()["Build"]["Version"] == "v1.22.0"
    stored = cluster.get("Function", ns, "hello")
    assert "status" not in stored and "finalizers" not in stored["metadata"]
    assert cluster.get("Service", "fission", "router-internal") is None


def test_the_webhook_checks_names_and_schedules(cluster, ns):
    with pytest.raises(AssertionError, match="RFC 1123 label"):
        cluster.apply(function(ns, "dotted.name"))
    with pytest.raises(AssertionError, match="not a valid cron spec"):
        cluster.apply(resource("TimeTrigger", ns, "bad", cron="@often", functionref=by_name("hello")))


def test_a_rebuild_needs_pending_on_the_package_itself(cluster, ns):
    def source(text):
        return {"source": literal(zipped({"main.py": code_returning(text)}))}

    cluster.apply(function(ns, "made"), package(ns, "made", **source("one")))
    eventually(lambda: build_status(cluster, ns, "made") == "succeeded")
    url = route(cluster, ns, "made")
    cluster.patch("Package", ns, "made", {"spec": source("two")})
    wait_for_standin(cluster, ns)
    assert http.get(url).text == "one"
    cluster.patch("Package", ns, "made", {"status": {"buildstatus": "pending"}})
    eventually(lambda: http.get(url).text == "two")


def test_a_namespace_needs_both_the_variable_and_the_roles(cluster, ns):
    other = cluster.new_namespace(watched=False)
    cluster.apply(environment(other), package(other, "hello", code_returning("hello")), function(other, "hello"))
    url = f"{cluster.router_url}/fission-function/{other}/hello"
    list_on_deployments(cluster, other)
    wait_for_standin(cluster, ns)
    assert http.get(url).status_code == 404
    grant_access(cluster, other)
    eventually(lambda: http.get(url).text == "hello")
    cluster.kubectl("rollout", "status", "-n", "fission", "deployment/router")
