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


def two_faults(second):
    """Refuses the write of the schedule, which is a change's last, and from then on a write such as `PUT functions`."""
    is_undoing = False

    def decide(call):
        nonlocal is_undoing
        method, _, plural = second.partition(" ")
        if call.method == "POST" and "/timetriggers" in call.target:
            is_undoing = True
            return REFUSED
        return REFUSED if is_undoing and call.method == method and f"/{plural}/" in call.target else None

    return decide


def parts_of(cluster, namespace, name):
    return [each.partition("/")[0] for each in contents(cluster, namespace) if f"/{name}" in each]


@pytest.mark.parametrize("retry", ["one", "two"], ids=["going back", "going on"])
async def test_an_update_whose_undo_fails_at_any_step(cluster, namespace, fission, retry):
    async def journey(number, second):
        app, faults = Resource("App", f"at{number}"), two_faults(second)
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
        assert (said == "2") == (second == "PUT functions")
        assert message.count("Could not") == bool(second)
        methods = cluster.get("HTTPTrigger", namespace, f"{app.name}-route")["spec"]["methods"]
        assert (methods == ["GET", "PUT"]) == ("Could not put HTTPTrigger" in message)
        for kind in ("Package", "Secret"):
            is_left = f"Could not delete {kind}" in message or said == "2"
            assert parts_of(cluster, namespace, app.name).count(kind) == 1 + is_left

        await app.up(fission, **versions[retry])
        assert (await call(cluster, versions[retry]["route"])).text == f"{retry} {retry}"
        assert parts_of(cluster, namespace, app.name) == ["Function", "HTTPTrigger", "Package", "Secret"] + [
            "TimeTrigger"
        ] * (retry == "two")
        await app.refresh(fission)
        assert (await app.changes(fission, **versions[retry]))[1] == []
        await app.destroy(fission)

    steps = ("PUT httptriggers", "PUT functions", "DELETE packages", "DELETE secrets", "")
    await asyncio.gather(*itertools.starmap(journey, enumerate(steps)))


async def test_a_create_whose_undo_fails_at_any_step(cluster, namespace, fission):
    keeper = await Resource("App", "keeper").up(fission, **arguments(namespace, "keeper", "one", verify=False))

    async def journey(number, second):
        app, faults = Resource("App", f"at{number}"), two_faults(second)
        wanted = arguments(namespace, app.name, "one", schedule="@yearly")
        async with proxied(cluster, faults) as proxy, proxy.connect(namespace) as faulty:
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

    steps = [f"DELETE {plural}" for plural in ("httptriggers", "functions", "packages", "secrets")] + [""]
    left = await asyncio.gather(*itertools.starmap(journey, enumerate(steps)))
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

        with pytest.raises(FissionError, match=r"Could not delete Package.*its Function is still there"):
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


async def test_an_undo_that_outlasts_the_timeout_still_says_what_is_serving(cluster, namespace, fission, monkeypatch):
    app = await Resource("App", "app").up(fission, **arguments(namespace, "app", "one"))
    faults, timeouts, start_timeout = two_faults("PUT functions"), [], asyncio.timeout

    def remember(seconds):
        timeouts.append(start_timeout(seconds))
        return timeouts[-1]

    def run_out_of_time(call):
        if (fault := faults(call)) and call.method == "PUT":
            timeouts[0].reschedule(0)  # The operation's own is the first.
        return fault

    async with proxied(cluster, run_out_of_time) as proxy, proxy.connect(namespace) as faulty:
        monkeypatch.setattr(asyncio, "timeout", remember)
        with pytest.raises(FissionError, match="revision 2 is serving, with the change"):
            await app.up(faulty, **arguments(namespace, "app", "two", schedule="@yearly"))
    await app.up(fission, **arguments(namespace, "app", "one"))
    assert (await call(cluster, f"/{namespace}/app")).text == "one one"
    await app.destroy(fission)
