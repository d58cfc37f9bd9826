"""What a viewer is shown of a Function object."""

import copy
import json

from console_api.functions.redaction import without_values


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
