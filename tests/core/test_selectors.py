"""Fission cannot update a Deployment once the labels in its selector have changed, and does not say so."""

import pytest

from pulumi_fission.core.kinds import App
from pulumi_fission.core.lifecycle import Lifecycle
from tests.core.deploying import Resource, answering


@pytest.mark.parametrize(("executor", "warns"), [("newdeploy", True), ("poolmgr", False)])
async def test_a_label_change_warns_where_it_strands_a_deployment(fission, executor, warns):
    image = {"image": "ghcr.io/fission/python-env", "poolsize": 0}
    running = {"environment": "python", "executor": executor} | ({"min_scale": 0} if warns else {})
    arguments = {
        Resource("Environment", "python"): image,
        Resource("Function", "plain"): running | {"package": "later"},
        Resource("App", "app"): running | {"code": answering("x")},
    }
    for labels in ({"team": "a"}, {"team": "b"}):
        for resource, given in arguments.items():
            await resource.up(fission, **given, labels=labels)
    counts = [sum("new code will not reach it" in text for text in resource.warnings) for resource in arguments]
    assert counts == ([2, 1, 1] if warns else [0, 0, 0])


async def test_a_deployment_that_is_adopted_as_an_app_keeps_its_labels(cluster, namespace, fission):
    running = {"environment": "python", "executor": "newdeploy", "min_scale": 0}
    await Resource("Environment", "python").up(fission, image="ghcr.io/fission/python-env", poolsize=0)
    await Resource("Package", "code").up(fission, environment="python", code=answering("x"))
    await Resource("Function", "f").up(fission, **running, package="code", labels={"team": "a"})
    app = Resource("App", "f")
    adopted = await Lifecycle(fission).adopt(App, f"{namespace}/f", app.operation())
    app.state = adopted.state
    await app.up(fission, **adopted.inputs | {"code": answering("y")})
    function = cluster.get("Function", namespace, "f")
    assert function["spec"]["package"]["packageref"]["name"] != "code"
    assert function["metadata"]["labels"] == {"team": "a"}
