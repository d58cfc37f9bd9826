import pytest

from tests.core.deploying import connect


@pytest.fixture
async def fission(cluster, namespace):
    async with connect(cluster, namespace) as connected:
        yield connected
