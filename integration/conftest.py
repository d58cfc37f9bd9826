"""Fixtures of `make integration`: the tests that need a large real service, which they install and start."""

import pytest

from tests.conftest import cluster, clusters, default_cluster
from tests.console_operations.conftest import grafana_server, postgres
from tests.ui.conftest import browser, bundle, visit

__all__ = ["browser", "bundle", "cluster", "clusters", "default_cluster", "grafana_server", "postgres", "visit"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keycloak's tests mostly wait for a token to expire, so they get one worker, and the rest the other."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("keycloak" if item.path.name == "test_keycloak.py" else "rest"))
