"""A Pulumi App keeps earlier revisions with their variables, so that going back needs no build."""

from pulumi_fission.core.apps import Apps
from pulumi_fission.core.packaging import REVISION_HEADER
from tests.core.deploying import Resource, call, contents

CODE = "import os\ndef main():\n    return 'VERSION ' + os.environ.get('WHO', '-')\n"


async def test_going_back_reuses_what_is_kept_and_destroy_leaves_none(cluster, namespace, fission):
    app = Resource("App", "app")

    async def release(version, who, **more):
        """The revision's number, and how many Packages and Secrets the App has."""
        usual = {"language": "python", "route": f"/{namespace}"}
        await app.up(fission, **usual, **more, code=CODE.replace("VERSION", version), env_vars=who and {"WHO": who})
        reply = await call(cluster, f"/{namespace}")
        assert (reply.text, reply.headers[REVISION_HEADER]) == (f"{version} {who or '-'}", app.state["revision"])
        kinds = [name.partition("/")[0] for name in contents(cluster, namespace)]
        return int(app.state["revision"]), kinds.count("Package"), kinds.count("Secret")

    assert await release("a", "ann") == (1, 1, 1)
    first = app.state["package_name"]
    assert await release("a", "bob") == (2, 1, 2)
    assert await release("b", "bob") == (3, 2, 2)
    assert await release("a", "ann") == (1, 2, 2)
    assert app.state["package_name"] == first
    # The one that was serving stays, though it is the oldest.
    assert await release("b", "ann") == (4, 2, 3)
    apps = Apps(fission)
    record = await apps.get(namespace, "app")
    assert [revision.number for revision in record.revisions] == [4, 3, 1]

    await apps.rollback(record, 3, app.operation())
    assert (await call(cluster, f"/{namespace}")).text == "b bob"
    await app.refresh(fission)
    assert (app.state["revision"], app.state["env_vars"]) == ("3", {"WHO": "bob"})

    assert await release("b", None) == (5, 2, 2)
    assert await release("b", None, keep_revisions=2) == (5, 2, 1)
    await app.destroy(fission)
    assert contents(cluster, namespace) == []
