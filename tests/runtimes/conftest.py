"""A running server for the tests of each language's stand-in image."""

import pytest

from tests.runtimes.pods import running


@pytest.fixture
def pod(request, tmp_path):
    """An unspecialized server for the test module's LANGUAGE."""
    with running(request.module.LANGUAGE, tmp_path) as pod:
        yield pod
