"""Local clusters for every area's tests."""

import os
from collections import Counter

import pytest

from tests.support import CRD_FOLDERS, LocalCluster

DEFAULT = ("v1.27.0", "dynamic", False)


def pytest_collection_modifyitems(items):
    """Files with few tests hold the long journeys. With those first, the workers end together."""
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: sizes[item.path])


def start_cluster(tmp_path_factory, flavour, tenancy, router_auth):
    options = ["--fission-version", flavour, "--tenancy", tenancy]
    options += ["--crds", CRD_FOLDERS[flavour]] if CRD_FOLDERS[flavour] else []
    options += ["--router-auth"] if router_auth else []
    return LocalCluster.start(tmp_path_factory.mktemp("cluster"), *options)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """The default cluster. FISSION_TEST_CLUSTER names a running one to use instead."""
    if running := os.environ.get("FISSION_TEST_CLUSTER"):
        yield LocalCluster(running)
        return
    started = start_cluster(tmp_path_factory, *DEFAULT)
    yield started
    started.stop()


@pytest.fixture(scope="module")
def clusters(cluster, tmp_path_factory):
    """Gives a cluster of any flavour. All but the default end with the file, since idling costs more than starting."""
    started = {}

    def get(flavour="v1.27.0", tenancy="dynamic", router_auth=False):
        key = (flavour, "static" if flavour == "v1.22.0" else tenancy, router_auth)
        if key == DEFAULT:
            return cluster
        if key not in started:
            started[key] = start_cluster(tmp_path_factory, *key)
        return started[key]

    yield get
    for other in started.values():
        other.stop()


@pytest.fixture
def namespace(cluster):
    name = cluster.new_namespace()
    yield name
    cluster.discard_namespace(name)
