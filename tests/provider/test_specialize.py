"""Through the Pulumi CLI: the preview warns of open specialize paths, and `up` shuts those of the first release."""

from tests.provider.helpers import call, everything_in
from tests.provider.record_release import RELEASED
from tests.provider.test_released import restore
from tests.support import eventually
from tests.support.specialize import ask_to_load_other


def test_the_preview_warns_where_no_adapter_can_shut_the_paths(stack):
    stack.write("""
        from pulumi_fission import dynamic

        env = fission.Environment("own", image="ghcr.io/fission/python-env")
        post = {"methods": ["POST"]}
        fission.App("bare", environment=env.name, code="x", match_prefix=True, **post)
        fission.App("adapted", language="python", code="main = print", match_prefix=True, **post)
        fission.HTTPTrigger("trimmed", function="f", prefix="/a", **post)
        fission.HTTPTrigger("kept", function="f", prefix="/b", keep_prefix=True, **post)
        dynamic.HTTPTrigger("dynamic", function="f", prefix="/c", **post)
    """)
    lines = {line.strip() for line in stack.preview().text.splitlines() if "/v2/specialize" in line}
    warned = {line.partition("/")[2].partition(":")[0]: line for line in lines}
    assert warned.keys() == {"bare", "trimmed", "dynamic"}
    assert "Give it a language" in warned["bare"]
    assert "keep_prefix=True" in warned["trimmed"]


def test_an_unchanged_program_shuts_the_apps_that_the_first_release_left_open(stack, cluster, namespace, tmp_path):
    def answer_after_asking(name, language):
        ask_to_load_other(f"{cluster.router_url}/{namespace}/{name}", language, tmp_path, ["/v2/specialize"])
        return call(cluster, f"/{namespace}/{name}")

    record = restore(cluster, namespace, (RELEASED / "to-update/0.1.0-prefix-apps.json").read_text())
    open_ones = ("python", "ruby", "php")
    for language in open_ones:
        eventually(lambda language=language: answer_after_asking(language, language) == "other")
    stack.write(record["program"]).restore(record["deployment"])

    assert stack.preview().changed_paths("python") == {"adapterVersion"}
    assert stack.up().changes == dict.fromkeys(open_ones, "update")
    for language in open_ones:
        eventually(lambda language=language: answer_after_asking(language, language) == "mine")
        assert answer_after_asking(language, language) == "mine"
    stack.up("--refresh", "--expect-no-changes")

    # Its code is the same, but its old adapter will not do once the route takes POST.
    stack.write(
        record["program"].replace('later", match_prefix=True', 'later", match_prefix=True, methods=["GET", "POST"]')
    )
    assert stack.up().changes == {"later": "update"}
    eventually(lambda: answer_after_asking("later", "python") == "mine")
    assert answer_after_asking("later", "python") == "mine"
    stack.destroy()
    assert everything_in(cluster, namespace) == {}
