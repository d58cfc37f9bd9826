"""Fixtures that run console replicas and sign users in."""

from types import SimpleNamespace

import pytest

from tests.console.api_spy import ApiSpy
from tests.console.harness import retire, running_console

LONG_INTERVALS = {"REAPER_INTERVAL": "1h", "ROUTER_METRICS_INTERVAL": "1h"}


@pytest.fixture(scope="session")
def console(cluster, tmp_path_factory):
    settings = LONG_INTERVALS | {"API_RATE_LIMIT": "off", "SIGN_IN_FAILURE_LIMIT": "off"}
    with running_console(cluster, tmp_path_factory.mktemp("console"), **settings) as running:
        yield running


@pytest.fixture(scope="module")
def reaper(cluster, tmp_path_factory):
    """A replica that reaps often. The others do so only as they start."""
    with running_console(cluster, tmp_path_factory.mktemp("reaper"), REAPER_INTERVAL="1s") as running:
        yield running


@pytest.fixture(scope="session")
def spied(cluster, tmp_path_factory):
    """A second replica, with small limits and no background work, whose calls to Kubernetes can be seen."""
    folder = tmp_path_factory.mktemp("spied")
    settings = LONG_INTERVALS | {
        "TENANT_RECONCILE_INTERVAL": "1h",
        "TENANT_MAX_FUNCTIONS": 3,
        "CREATE_TAKEOVER_TIMEOUT": "2s",
        "FISSION_INVOKE_TIMEOUT": "8s",
        "GATEWAY_RATE_LIMIT": "200/1h",
        "GATEWAY_MAX_BODY_BYTES": 1024,
        "GATEWAY_MAX_OPEN_CALLS": 8,
        "GATEWAY_ALLOW_ANONYMOUS": "true",
    }
    with ApiSpy(cluster, folder) as spy, running_console(cluster, folder, KUBECONFIG=spy.kubeconfig, **settings) as c:
        yield SimpleNamespace(console=c, spy=spy)


@pytest.fixture
def users(request, cluster):
    """Makes users whose functions are removed after the test."""
    made = []

    def new_user(at=None):
        made.append((at or request.getfixturevalue("console")).user())
        return made[-1]

    yield new_user
    for client in made:
        client.close()
        retire(cluster, client.namespace)


@pytest.fixture
def user(users):
    return users()
