import pytest

from tests.support.clients import URL_VARIABLES


@pytest.fixture(autouse=True)
def no_addresses_from_the_shell(monkeypatch):
    for variable in (*URL_VARIABLES, "FISSION_SYSTEM_NAMESPACE", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(variable, raising=False)
