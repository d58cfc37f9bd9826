"""Fixtures of `make integration`: the tests that need a large real service, which they install and start."""

from tests.conftest import cluster, default_cluster
from tests.ui.conftest import browser, bundle, visit

__all__ = ["browser", "bundle", "cluster", "default_cluster", "visit"]
