"""An App changes all or nothing."""

import asyncio

import pytest

from pulumi_fission.core import ownership
from pulumi_fission.core.apps import Apps, Policy
from pulumi_fission.core.errors import AlreadyExists, BuildFailed, InvalidInput, SmokeTestFailed, Stale
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.packaging import Archive
from tests.core.deploying import PYTHON, Resource, answering, answers, contents

GREETS = "import os\n\ndef main():\n    return os.environ['WHO']\n"
BROKEN = "def main():\n    raise RuntimeError\n"
PICKY = """import flask

def main():
    return "x", 200 if "trial" in flask.request.headers["X-Fission-Function-Name"] else 500
"""
CONSOLE = Policy(kept_revisions=10, owns_namespace=True, waits=False, settle_seconds=0, environment={"poolsize": 1})


def request():
    return Operation(ownership.console_holder())


async def test_a_failed_smoke_test_or_build_leaves_everything_as_it_was(cluster, namespace, fission):
    app, usual = Resource("App", "greet"), {"language": "python", "route": f"/{namespace}", "smoke_test": "/"}
    with pytest.raises(SmokeTestFailed, match="answered 500"):
        await app.up(fission, **usual, code=BROKEN, env_vars={"WHO": "x"}, schedule="@yearly")
    assert contents(cluster, namespace) == []

    await app.up(fission, **usual, code=GREETS, env_vars={"WHO": "world"})
    before = contents(cluster, namespace)
    with pytest.raises(SmokeTestFailed):
        await app.up(fission, **usual, code=BROKEN, env_vars={"WHO": "other"})
    with pytest.raises(BuildFailed):
        await app.up(fission, **usual, code=GREETS, deps="./no-such-folder")
    # Under another name the code works, so this one fails only once it has been switched to.
    with pytest.raises(SmokeTestFailed, match=r"(?s)answered 500.*switched back, and revision 1 is serving again"):
        await app.up(fission, **usual, code=PICKY, methods=["GET", "PUT"], schedule="@yearly", timeout=7)
    assert contents(cluster, namespace) == before
    assert cluster.get("HTTPTrigger", namespace, "greet-route")["spec"]["methods"] == ["GET"]
    await answers(fission, "greet", "world")
    await app.refresh(fission)
    assert (await app.changes(fission, **usual, code=GREETS, env_vars={"WHO": "world"}))[1] == []

    await app.up(fission, **usual, code=GREETS, env_vars={"WHO": "again"}, keep_revisions=1)
    await answers(fission, "greet", "again")
    assert len(contents(cluster, namespace)) == len(before)


async def test_the_shared_environment_outlives_every_race_and_goes_with_the_last_app(cluster, namespace, fission):
    apps = Apps(fission, CONSOLE)

    async def come_and_go(name):
        for _ in range(3):
            record = await apps.create(
                {"name": name, "namespace": namespace, "language": "python", "code": answering("x"), "verify": False},
                request(),
            )
            assert cluster.get("Environment", namespace, "app-python") is not None
            await apps.delete(record, request())

    await asyncio.gather(*(come_and_go(f"app{number}") for number in range(4)))
    assert contents(cluster, namespace) == []


async def test_of_two_writers_one_wins_whole(cluster, namespace, fission):
    apps = Apps(fission, CONSOLE)

    def create(text):
        return apps.create(
            {"name": "f", "namespace": namespace, "language": "python", "code": answering(text)}, request()
        )

    made = await asyncio.gather(create("one"), create("two"), return_exceptions=True)
    assert sorted(isinstance(result, AlreadyExists) for result in made) == [False, True]
    record = await apps.get(namespace, "f")

    def edit(text, expected):
        return apps.edit(record, {"code": answering(text), "env_vars": {"A": text}}, request(), expected=expected)

    edits = await asyncio.gather(edit("a", record.etag), edit("b", record.etag), return_exceptions=True)
    assert sorted(isinstance(result, Stale) for result in edits) == [False, True]
    await answers(fission, "f", "b" if isinstance(edits[0], Stale) else "a")

    await asyncio.gather(edit("c", None), edit("d", None))
    record = await apps.get(namespace, "f")
    assert [revision.number for revision in record.revisions] == [4, 3, 2, 1]
    assert (await apps.source(record)).text()[1] == answering((await apps.variables(record))["A"])
    kinds = [name.partition("/")[0] for name in contents(cluster, namespace)]
    assert (kinds.count("Package"), kinds.count("Secret")) == (4, 1)


async def test_an_app_with_only_an_environment_ships_its_file_alone(cluster, namespace, fission):
    await Resource("Environment", "own").up(fission, **PYTHON)
    plain = {"environment": "own", "code": answering("bare"), "route": ""}
    app = await Resource("App", "bare").up(fission, **plain)
    await answers(fission, "bare", "bare")
    assert contents(cluster, namespace) == ["Environment/own", "Function/bare", "Package/bare-pkg"]
    with pytest.raises(InvalidInput, match="could not reach the handler"):
        await app.up(fission, **plain, executor="newdeploy", env_vars={"A": "1"})
    await app.up(fission, **plain | {"code": GREETS}, language="python", executor="newdeploy", env_vars={"WHO": "me"})
    await answers(fission, "bare", "me")


async def test_a_sweep_takes_an_upload_that_no_package_came_to_name(namespace, fission):
    apps = Apps(fission, CONSOLE)
    await fission.archives.put(Archive.of_bytes(bytes(300_000)), namespace, "lost")
    assert (await apps.sweep(namespace, grace=3600)).leftovers == []
    assert len((await apps.sweep(namespace, grace=0)).leftovers) == 1
    assert await fission.archives.service.own_keys(namespace) == set()
