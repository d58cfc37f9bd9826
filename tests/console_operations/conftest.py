"""Fixtures for the databases, Grafana and SQS."""

import pytest

from tests.console_operations.grafana_mock import GrafanaMock
from tests.console_operations.helpers import open_database
from tests.console_operations.postgres import Postgres
from tests.console_operations.sqs import SqsServer


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def dsn(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/data/console.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
async def replicas():
    """Opens a database as another replica would."""
    opened = []

    def open_one(dsn, **settings):
        opened.append(open_database(dsn, **settings))
        return opened[-1]

    yield open_one
    for database in opened:
        await database.aclose()


@pytest.fixture
def database(dsn, replicas):
    return replicas(dsn)


@pytest.fixture(scope="session")
def grafana_server():
    server = GrafanaMock()
    yield server
    server.stop()


@pytest.fixture
def grafana(grafana_server):
    grafana_server.reset()
    return grafana_server


@pytest.fixture(scope="session")
def sqs():
    server = SqsServer()
    yield server
    server.stop()
