"""A change fails, and so does a step of its undo or its clean-up. The message is true, and one retry converges."""

import asyncio
import itertools
import re

import pytest

from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.packaging import REVISION_HEADER
from tests.core.deploying import Resource, answers, call, connect, contents
from tests.faults.proxy import proxied
from tests.support import eventually

CODE = "module.exports = () => 'VERSION ' + process.env.WORD;"
REFUSED = 418  # Not a status that is tried again.


@pytest.fixture
async def fission(cluster, namespace):
    async with connect(cluster, namespace) as connected:
        yield connected
        assert contents(cluster, namespace) == []


def arguments(namespace, name, version, **more):
    usual = {"language": "nodejs", "route": f"/{namespace}/{name}", "keep_revisions": 1}
    return usual | {"code": CODE.replace("VERSION", version), "env_vars": {"WORD": version}} | more


class TwoFaults:
    """Refuses the write of the schedule, which is a change's last, and then the undo's write of that number."""

    def __init__(self, number):
        self.number, self.undo_writes, self.refused = number, None, None

    def __call__(self, call):
        if call.method == "POST" and "/timetriggers" in call.target:
            self.undo_writes = itertools.count()
            return REFUSED
        if self.undo_writes is None or not call.is_write or "/pods/" in call.target:
            return None
        if next(self.undo_writes) == self.number:
            self.refused = f"{call.method} {call.target.split('/')[6]}"
            return REFUSED
        return None


def parts_of(cluster, namespace, name):
    return [each.partition("/")[0] for each in contents(cluster, namespace) if f"/{name}" in each]


@pytest.mark.parametrize("retry", ["one", "two"], ids=["going back", "going on"])
async def test_an_update_whose_undo_fails_at_any_step(cluster, namespace, fission, retry):
    async def journey(number):
        app, faults = Resource("App", f"at{number}"), TwoFaults(number)
        versions = {
            "one": arguments(namespace, app.name, "one"),
            "two": arguments(namespace, app.name, "two", schedule="@yearly", methods=["GET", "PUT"], timeout=7),
        }
        await app.up(fission, **versions["one"])
        async with proxied(cluster, faults) as proxy, proxy.connect(namespace) as faulty:
            with pytest.raises(FissionError, match="TimeTrigger") as failed:
                await app.up(faulty, **versions["two"])
        message = str(failed.value)
        said = re.search(r"revision (\d) is serving", message)[1]
        if said == "2":  # Nothing has waited for it.
            await answers(fission, app.name, "two two")
        assert (await call(cluster, versions["one"]["route"])).headers[REVISION_HEADER] == said, message
        assert (said == "2") == (faults.refused == "PUT functions")
        assert message.count("Could not") == bool(faults.refused)
        methods = cluster.get("HTTPTrigger", namespace, f"{app.name}-route")["spec"]["methods"]
        assert (methods == ["GET", "PUT"]) == ("Could not put HTTPTrigger" in message)
        for kind in ("Package", "Secret"):
            is_left = f"Could not delete {kind}" in message
            assert parts_of(cluster, namespace, app.name).count(kind) == 1 + is_left

        await app.up(fission, **versions[retry])
        assert (await call(cluster, versions[retry]["route"])).text == f"{retry} {retry}"
        assert parts_of(cluster, namespace, app.name) == ["Function", "HTTPTrigger", "Package", "Secret"] + [
            "TimeTrigger"
        ] * (retry == "two")
        await app.refresh(fission)
        assert (await app.changes(fission, **versions[retry]))[1] == []
        await app.destroy(fission)
        return faults.refused

    refused = await asyncio.gather(*map(journey, range(5)))
    assert refused == ["PUT httptriggers", "PUT functions", "DELETE packages", "DELETE secrets", None]


async def test_a_create_whose_undo_fails_at_any_step(cluster, namespace, fission):
    keeper = await Resource("App", "keeper").up(fission, **arguments(namespace, "keeper", "one", verify=False))

    async def journey(number):
        app, faults = Resource("App", f"at{number}"), TwoFaults(number)
        wanted = arguments(namespace, app.name, "one", schedule="@yearly")

        def after_the_route(call):  # The two triggers are written at the same time.
            return None if call.method == "POST" and "/httptriggers" in call.target else faults(call)

        async with proxied(cluster, after_the_route) as proxy, proxy.connect(namespace) as faulty:
            with pytest.raises(FissionError, match="TimeTrigger") as failed:
                await app.up(faulty, **wanted)
        left = parts_of(cluster, namespace, app.name)
        assert ("Nothing was deployed" in str(failed.value)) == ("Function" not in left)
        assert all(f"Could not delete {kind}" in str(failed.value) for kind in left[:1])
        await asyncio.to_thread(eventually, lambda: asyncio.run(call(cluster, wanted["route"])).status_code == 404)
        assert (app.state is not None) == bool(left), "Pulumi knows of what is left, so that destroy removes it"
        await app.up(fission, **wanted)
        assert (await call(cluster, wanted["route"])).text == "one one"
        await app.destroy(fission)
        return left

    left = await asyncio.gather(*map(journey, range(5)))
    assert left == [["HTTPTrigger"], ["Function", "Package", "Secret"], ["Package"], ["Secret"], []]
    await keeper.destroy(fission)


async def test_a_refused_clean_up_is_a_warning_and_a_refused_delete_can_be_finished(cluster, namespace, fission):
    app = await Resource("App", "app").up(fission, **arguments(namespace, "app", "one", schedule="@yearly"))
    wanted = arguments(namespace, "app", "two")

    def refuse_deletes(call):
        return REFUSED if call.method == "DELETE" and re.search("/(timetriggers|packages)/", call.target) else None

    async with proxied(cluster, refuse_deletes) as proxy, proxy.connect(namespace) as faulty:
        await app.up(faulty, **wanted)
        assert (await call(cluster, wanted["route"])).text == "two two"
        assert [re.search(r"is deployed.*Could not delete (\w+)", each)[1] for each in app.warnings] == [
            "TimeTrigger",
            "Package",
        ]
        assert parts_of(cluster, namespace, "app-env") == ["Secret"], "the steps after a refused one were tried"

        await app.refresh(fission)
        await app.up(fission, **wanted)
        assert parts_of(cluster, namespace, "app-pkg") + parts_of(cluster, namespace, "app-timer") == ["Package"]

        with pytest.raises(FissionError, match="Could not delete Package.*its Function is still there"):
            await app.destroy(faulty)
    await app.destroy(fission)


async def test_an_undo_switches_back_although_someone_has_changed_the_function_since(cluster, namespace, fission):
    app = await Resource("App", "app").up(fission, **arguments(namespace, "app", "one"))

    def meddle(call):
        if call.method == "POST" and "/timetriggers" in call.target:
            notes = {"pulumi-fission/updated-at": "2030-01-01T00:00:00Z", "note": "theirs"}
            cluster.patch("Function", namespace, "app", {"metadata": {"annotations": notes}})
            return REFUSED
        return None

    async with proxied(cluster, meddle) as proxy, proxy.connect(namespace) as faulty:
        with pytest.raises(FissionError, match="revision 1 is serving again"):
            await app.up(faulty, **arguments(namespace, "app", "two", schedule="@yearly"))
    assert (await call(cluster, f"/{namespace}/app")).text == "one one"
    assert cluster.get("Function", namespace, "app")["metadata"]["annotations"]["note"] == "theirs"
    await app.destroy(fission)
