"""A pod that has loaded a bundle loads nothing else. PHP is shut at the route: see core/test_specialize.py."""

import pytest

from tests.packaging.form import Form
from tests.packaging.test_handlers import specialize
from tests.runtimes.pods import running
from tests.support.specialize import MINE, ask_to_load_other

pytestmark = pytest.mark.slow


def load(pod, language):
    assert specialize(pod, Form(language, "mine", MINE[language], "mine", builds=language == "go")) < 300, pod.log


@pytest.mark.parametrize("language", ["python", "nodejs", "go", "ruby", "perl"])
def test_no_spelling_loads_other_code(language, tmp_path):
    with running(language, tmp_path) as pod:
        load(pod, language)
        statuses = ask_to_load_other(pod.base_url, language, tmp_path)
        assert {statuses["POST", path] for path in ("/specialize", "/v2/specialize")} <= {400, 404}
        assert pod.get("/").text == "mine"


@pytest.mark.parametrize(
    ("language", "spelling"),
    [("python", "/%762/%73pecialize"), ("php", "/v2/specialize"), ("ruby", "//v2//specialize/more")],
)
def test_a_server_with_no_adapter_obeys(language, spelling, tmp_path):
    with running(language, tmp_path) as pod:
        assert pod.specialize_v1(MINE[language]) < 300
        ask_to_load_other(pod.base_url, language, tmp_path, [spelling])
        assert pod.get("/").text == "other"


def test_python_stays_shut_after_a_container_restart(tmp_path):
    with running("python", tmp_path) as pod:
        load(pod, "python")
    with running("python", tmp_path) as pod:
        assert ask_to_load_other(pod.base_url, "python", tmp_path)["POST", "/v2/specialize"] == 404
        assert pod.get("/").text == "mine"


@pytest.mark.parametrize(("language", "name"), [("python", "fission_adapter.main"), ("ruby", "fission_adapter")])
def test_only_a_restarted_fetchers_repeat_is_answered_with_a_yes(language, name, tmp_path):
    with running(language, tmp_path) as pod:
        load(pod, language)
        package = tmp_path / "userfunc/deployarchive"
        assert pod.specialize_from(package, name) < 300
        assert [pod.specialize_from(package, "other"), pod.specialize_from(tmp_path, name)] == [404, 404]
        for body in (b"", b"[]", b"null", b"{", b"\xff", b'{"filepath": []}'):
            sent = pod.post("/v2/specialize", content=body, headers={"Content-Type": "application/json"})
            assert sent.status_code == 404
        assert pod.get("/").text == "mine"
