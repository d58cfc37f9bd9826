"""What a viewer is shown of a function that has variables."""

import copy
import io
import json
import zipfile

from console_api.functions.redaction import without_values
from tests.console.harness import retire, unique
from tests.console.samples import as_the_go_service_wrote_it, ok, refusal, says


def test_nothing_that_holds_a_variables_value_is_left():
    env = [{"name": "KEY", "value": "hidden"}, {"name": "OTHER", "valueFrom": {"secretKeyRef": {"name": "s"}}}]
    annotations = {
        "fission-console/env-vars": '{"KEY": "hidden"}',
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps({"spec": {"env": env}}),
        "expires_at": "2999-01-01T00:00:00Z",
    }
    podspec = {"containers": [{"env": env}], "initContainers": [{"env": env}], "tolerations": [{"value": "gpu"}]}
    function = {"metadata": {"annotations": annotations}, "spec": {"env": env, "podspec": podspec}}
    before = copy.deepcopy(function)
    shown = without_values(function)
    assert "hidden" not in json.dumps(shown)
    assert shown["metadata"]["annotations"] == {"expires_at": "2999-01-01T00:00:00Z"}
    assert shown["spec"]["env"] == [{"name": "KEY", "value": ""}, env[1]]
    assert (shown["spec"]["podspec"]["tolerations"], function) == ([{"value": "gpu"}], before)


def test_a_viewer_gets_no_value_of_a_function_that_another_tool_made(console, cluster):
    team = unique("team")
    with console.user() as editor:
        editor.join(team)
        ok(editor.get("/ns/status"))
        notes = {"fission-console/env-vars": {"KEY": "hidden"}}
        parts = as_the_go_service_wrote_it(editor.namespace, "old", says("old"), route=f"/{team}", annotations=notes)
        parts[2]["spec"]["podspec"] = {"containers": [{"name": "old", "env": [{"name": "OWN", "value": "hidden"}]}]}
        cluster.apply(*parts)
        assert ok(editor.get("/functions/old"))["env_vars"] == {"KEY": "hidden"}

        viewer = {"X-Test-Groups": f"/{team}/viewers"}
        detail = ok(editor.get("/functions/old", headers=viewer))
        assert (detail["env_vars"], "hidden" in json.dumps(detail)) == ({"KEY": ""}, False)
        assert ok(editor.get("/functions/old/files", headers=viewer))["files"][0]["text"] == says("old")
        assert refusal(editor.get("/export", headers=viewer)) == (403, "forbidden")
        cluster.patch("Function", editor.namespace, "old", {"spec": {"podspec": None}})
        with zipfile.ZipFile(io.BytesIO(editor.get("/export", headers=viewer).content)) as export:
            assert b'"old"' in export.read("__main__.py")
            assert [name for name in export.namelist() if b"hidden" in export.read(name)] == []
    retire(cluster, editor.namespace)
