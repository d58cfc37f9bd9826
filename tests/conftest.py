"""Local clusters for every area's tests."""

import gc
import os
import signal
from collections import Counter
from contextlib import suppress

import pytest

from tests.support import CRD_FOLDERS, LocalCluster

DEFAULT = ("v1.27.0", "dynamic", False)
SLOW_FIXTURES = {"cluster", "clusters", "default_cluster", "postgres"}
_other_clusters = {}

# A shell's background job has SIGINT ignored, and would pass that on to the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The tests keep every core busy. Kubernetes and Pulumi then spend less CPU with one thread each and rarer collections.
os.environ.setdefault("GOMAXPROCS", "1")
os.environ.setdefault("GOGC", "400")
# Python's collector would walk everything imported, again and again.
gc.set_threshold(20_000)
# Under this Linux policy, which children inherit, a process that wakes does not interrupt the one that runs.
with suppress(AttributeError, OSError):
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def group_of(item):
    """Tests that share a worker: a file, except that all tests of other flavours share their clusters."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    # The fixture `tenancy` asks for its cluster only as it runs.
    asks_for_cluster = "clusters" in item.fixturenames or params.get("tenancy") == "static"
    return "flavours" if asks_for_cluster and params.get("flavour") != DEFAULT[0] else item.location[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Groups with few tests hold the long journeys. With those first, the workers end together."""
    sizes = dict(Counter(map(group_of, items)), flavours=0)
    items.sort(key=lambda item: sizes[group_of(item)])
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """An idle cluster costs more than starting one, so other flavours end with their group."""
    try:
        return (yield)
    finally:
        if nextitem is None or group_of(nextitem) != group_of(item):
            stop_other_clusters()


def start_cluster(tmp_path_factory, flavour, tenancy, router_auth):
    options = ["--fission-version", flavour, "--tenancy", tenancy]
    options += ["--crds", CRD_FOLDERS[flavour]] if CRD_FOLDERS[flavour] else []
    options += ["--router-auth"] if router_auth else []
    # Most tests end after an edit, and would leave these servers unused. The other flavours keep them.
    options += ["--warm-servers", 0] if (flavour, tenancy, router_auth) == DEFAULT else []
    return LocalCluster.start(tmp_path_factory.mktemp("cluster"), *options)


def stop_other_clusters():
    while _other_clusters:
        _other_clusters.popitem()[1].stop()


@pytest.fixture(scope="session")
def default_cluster(tmp_path_factory):
    """FISSION_TEST_CLUSTER names a running one to use instead."""
    if running := os.environ.get("FISSION_TEST_CLUSTER"):
        yield LocalCluster(running)
        return
    started = start_cluster(tmp_path_factory, *DEFAULT)
    yield started
    started.stop()


@pytest.fixture(scope="session")
def clusters(default_cluster, tmp_path_factory):
    """Gives a cluster of any flavour, started on first use."""

    def get(flavour="v1.27.0", tenancy="dynamic", router_auth=False):
        key = (flavour, "static" if flavour == "v1.22.0" else tenancy, router_auth)
        if key == DEFAULT:
            return default_cluster
        if key not in _other_clusters:
            _other_clusters[key] = start_cluster(tmp_path_factory, *key)
        return _other_clusters[key]

    yield get
    stop_other_clusters()


@pytest.fixture(scope="session")
def cluster(default_cluster):
    """A file may override this with another flavour."""
    return default_cluster


@pytest.fixture
def namespace(cluster):
    name = cluster.new_namespace()
    yield name
    cluster.discard_namespace(name)
