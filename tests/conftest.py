"""Local clusters for every area's tests."""

import os

import pytest

from tests.support import CRD_FOLDERS, LocalCluster

DEFAULT = ("v1.27.0", "dynamic", False)


@pytest.fixture(scope="session")
def clusters(tmp_path_factory):
    """Starts a cluster of each flavour on first use. FISSION_TEST_CLUSTER names a running one to use as the default."""
    known, started = {}, []

    def get(flavour="v1.27.0", tenancy="dynamic", router_auth=False):
        key = (flavour, "static" if flavour == "v1.22.0" else tenancy, router_auth)
        if key in known:
            return known[key]
        if key == DEFAULT and (running := os.environ.get("FISSION_TEST_CLUSTER")):
            known[key] = LocalCluster(running)
            return known[key]
        options = ["--fission-version", flavour, "--tenancy", key[1]]
        options += ["--crds", CRD_FOLDERS[flavour]] if CRD_FOLDERS[flavour] else []
        options += ["--router-auth"] if router_auth else []
        known[key] = LocalCluster.start(tmp_path_factory.mktemp("cluster"), *options)
        started.append(known[key])
        return known[key]

    yield get
    for cluster in started:
        cluster.stop()


@pytest.fixture(scope="session")
def cluster(clusters):
    return clusters()


@pytest.fixture
def namespace(cluster):
    name = cluster.new_namespace()
    yield name
    cluster.discard_namespace(name)
