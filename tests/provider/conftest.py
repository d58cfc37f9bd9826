import pytest

from tests.provider.stacks import Stack


@pytest.fixture
def stack(tmp_path, cluster, namespace):
    return Stack(tmp_path / "project", cluster, namespace)
