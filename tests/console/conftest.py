import pytest

from tests.console.harness import running_console


@pytest.fixture(scope="session")
def console(cluster, tmp_path_factory):
    with running_console(cluster, tmp_path_factory.mktemp("console"), REAPER_INTERVAL="2s") as running:
        yield running


@pytest.fixture
def user(console):
    with console.user() as client:
        yield client
