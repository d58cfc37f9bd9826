"""An App's adapter follows its timeout, with no new revision."""

import pytest

from pulumi_fission.core.apps import Apps
from pulumi_fission.core.apps.time_limit import limit_for
from pulumi_fission.core.lifecycle import Lifecycle
from tests.core.deploying import Resource, call, connect, contents
from tests.support.clients import limited_kubeconfig

CODE = """import flask, sys, time
def main():
    time.sleep(int(flask.request.args.get("sleep", 0)))
    return f"VERSION {sys.modules['_fission_adapter_python.time_limit'].SECONDS}"
"""


@pytest.mark.parametrize(
    ("spec", "seconds"),
    [
        ({}, 60),
        ({"functionTimeout": 3}, 3),
        ({"functionTimeout": 2**31 - 1}, 0),
        ({"functionTimeout": 3, "streaming": {}}, 0),
        ({"functionTimeout": 3, "streaming": {"maxDurationSeconds": 900}}, 900),
    ],
)
def test_the_limit_is_the_routers(spec, seconds):
    assert limit_for(spec) == seconds


async def test_a_new_timeout_and_a_rollback_reach_a_deployments_adapter(cluster, namespace, fission):
    app, apps = Resource("App", "app"), Apps(fission)
    usual = {"language": "python", "route": f"/{namespace}", "executor": "newdeploy"}

    async def serving():
        """The code's version and its adapter's limit, and how many Secrets the App has."""
        secrets = [name for name in contents(cluster, namespace) if name.startswith("Secret/")]
        return (await call(cluster, f"/{namespace}")).text, len(secrets)

    first = usual | {"code": CODE.replace("VERSION", "a")}
    await app.up(fission, **first, timeout=30)
    assert await serving() == ("a 30", 0)
    await app.up(fission, **first, timeout=40)
    assert (await serving(), app.state["revision"]) == (("a 40", 1), "1")
    await app.refresh(fission)
    assert (await app.changes(fission, **first, timeout=40))[1] == []

    await app.up(fission, **usual, code=CODE.replace("VERSION", "b"), timeout=40)
    assert await serving() == ("b 40", 0)
    await apps.rollback(await apps.get(namespace, "app"), 1, app.operation())
    assert await serving() == ("a 40", 1)
    await app.destroy(fission)
    assert contents(cluster, namespace) == []


async def test_calls_are_answered_after_one_that_hung(cluster, namespace, fission):
    app = await Resource("App", "app").up(
        fission, language="python", route=f"/{namespace}", code=CODE, timeout=2, concurrency=1
    )
    assert (await call(cluster, f"/{namespace}?sleep=600")).is_server_error  # the router's 500, or the adapter's 504
    assert (await call(cluster, f"/{namespace}")).status_code == 200
    await app.destroy(fission)


async def test_with_no_right_to_secrets_a_new_timeout_packages_the_code_again(cluster, namespace):
    rule = {"apiGroups": ["fission.io"], "resources": ["*"], "verbs": ["*"]}
    usual = {"language": "python", "route": "", "code": CODE, "verify": False}
    async with connect(cluster, namespace, kubeconfig=limited_kubeconfig(cluster, namespace, rule)) as limited:
        app = await Resource("App", "app").up(limited, **usual, timeout=30)
        await app.up(limited, **usual, timeout=40)
        current = (await Apps(limited).get(namespace, "app")).current
        assert (current.number, current.time_limit) == (2, 40)
        await app.destroy(limited)


async def test_a_refresh_warns_of_a_timeout_that_the_adapter_does_not_know(cluster, namespace, fission):
    usual = {"language": "python", "route": "", "code": CODE, "verify": False}
    app = await Resource("App", "app").up(fission, **usual, timeout=30)

    async def warnings():
        return (await Lifecycle(fission).read(app.kind, app.id, app.state)).warnings

    assert not await warnings()
    cluster.patch("Function", namespace, "app", {"spec": {"functionTimeout": 300}})
    (warning,) = await warnings()
    assert "still ends calls after 30 s" in warning
    await app.refresh(fission)
    await app.up(fission, **usual, timeout=300, labels={"any": "change"})
    assert not await warnings()
    await app.destroy(fission)
