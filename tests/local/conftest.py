"""The namespace that the tests of the stand-in share."""

import pytest

from tests.local.objects import environment


@pytest.fixture(scope="module")
def ns(cluster):
    """A watched namespace with the Environment `python`, shared by a file's tests."""
    name = cluster.new_namespace()
    cluster.apply(environment(name, builds=True))
    yield name
    cluster.discard_namespace(name)
