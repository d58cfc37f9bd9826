"""Fixtures that build the UI, run a console and open a browser."""

import pytest

import hatch_build
from tests.assist import model_mock
from tests.console.harness import running_console
from tests.ui.chromium import chromium
from tests.ui.visitor import Visitor


@pytest.fixture(scope="session")
def bundle():
    hatch_build.install_modules(dev=True)
    hatch_build.build()
    return hatch_build.BUNDLE


@pytest.fixture(scope="module")
def console(cluster, bundle, tmp_path_factory):
    with model_mock.running_model() as model:
        settings = {"ASSISTANT_API_KEY": model_mock.KEY, "ASSISTANT_BASE_URL": model.url}
        settings["CONSOLE_IMAGE"] = "fission-console:local"
        with running_console(cluster, tmp_path_factory.mktemp("console"), **settings) as running:
            yield running


@pytest.fixture(scope="module")
def owner(console):
    with console.user() as client:
        yield client


# Not for the session: Playwright holds this thread's event loop, which other files' async tests need.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, console):
    """Opens the console in a fresh profile. The test fails on any console error or CSP violation."""
    visitors = []

    def open_console(**options):
        visitors.append(Visitor(browser, console.url, **options))
        return visitors[-1]

    yield open_console
    complaints = [complaint for visitor in visitors for complaint in visitor.complaints]
    for visitor in visitors:
        visitor.context.close()
    assert not complaints, "\n".join(complaints)
