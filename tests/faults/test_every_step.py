"""A fault at any step of create, update or delete: one retry converges, and nothing is orphaned or lost."""

import asyncio
import copy
from contextlib import suppress

import pytest

from pulumi_fission.core.errors import FissionError, StorageError
from tests.core.deploying import PYTHON, Resource, answers, connect, contents
from tests.faults.journeys import Plain, WholeApp
from tests.faults.proxy import LOSE_REPLY, proxied

FAULTS = {"throttled": 429, "failing": 500, "conflicting": 409, "lossy": LOSE_REPLY}
PHASES = (("up", "one"), ("up", "two"), ("destroy", None))


@pytest.fixture
async def fission(cluster, namespace):
    async with connect(cluster, namespace) as connected:
        environment = await Resource("Environment", "python").up(connected, **PYTHON)
        yield connected
        await environment.destroy(connected)
        assert contents(cluster, namespace) == []


def on_first_attempts(fault):
    """Every call fails once, and its repetition passes."""
    failed = set()

    def decide(call):
        applies = call.method == "PUT" if fault == 409 else call.is_write or fault != LOSE_REPLY
        # An upload whose reply is lost has an ID that nobody knows, and is left to Fission's pruner.
        if not applies or (
            call.is_storage and (call.method == "HEAD" or (fault == LOSE_REPLY and call.method == "POST"))
        ):
            return None
        key = (call.method, call.target, call.body if call.method == "POST" and not call.is_storage else None)
        failed.symmetric_difference_update({key})
        return fault if key in failed else None

    return decide


async def test_passing_faults_at_every_step_need_no_second_run(cluster, namespace, fission, tmp_path):
    async def journey(program, fault):
        async with proxied(cluster, on_first_attempts(fault)) as proxy, proxy.connect(namespace) as faulty:
            for version in ("one", "two"):
                await program.up(faulty, version)
            await program.check(fission, "two")
            await program.destroy(faulty)

    await asyncio.gather(
        *(
            journey(kind(f"{kind.__name__.lower()}-{name}", tmp_path), fault)
            for kind in (Plain, WholeApp)
            for name, fault in FAULTS.items()
        )
    )
    assert await fission.archives.service.own_keys(namespace) == set()


class Death:
    """Lets some writes through and then nothing at all, not even a clean-up, as when the process is killed."""

    def __init__(self, writes):
        self.writes, self.is_dead, self.has_uploaded = writes, False, False

    def __call__(self, call):
        # The one step that is not a place to die: between an upload and the Package that names it.
        is_upload = call.is_storage and call.method == "POST"
        if call.is_write and not self.is_dead and (is_upload or not self.has_uploaded):
            self.is_dead, self.writes = self.writes == 0, self.writes - 1
        if call.is_write and ("/packages" in call.target or is_upload):
            self.has_uploaded = is_upload
        return 418 if self.is_dead else None


@pytest.mark.parametrize("kind", [Plain, WholeApp])
async def test_a_run_that_dies_at_any_step_is_finished_by_the_next(cluster, namespace, fission, tmp_path, kind):
    async def journey(writes):
        program, deaths = kind(f"after{writes}", tmp_path), 0
        for action, version in PHASES:
            death, saved = Death(writes), copy.deepcopy(program.resources)
            async with proxied(cluster, death) as proxy, proxy.connect(namespace) as doomed:
                with suppress(FissionError):
                    await getattr(program, action)(doomed, version)
            if death.is_dead:
                program.resources, deaths = saved, deaths + 1
                await getattr(program, action)(fission, version)
            if version:
                await (program.check if version == "two" else program.check_state)(fission, version)
        return deaths

    deaths = await asyncio.gather(*map(journey, range(12)))
    assert (deaths[0], deaths[-1]) == (len(PHASES), 0), "every step of every phase was tried"
    assert await fission.archives.service.own_keys(namespace) == set()


@pytest.mark.parametrize("status", [503, 507], ids=["down", "full"])
async def test_without_storage_the_old_code_keeps_serving(cluster, namespace, fission, tmp_path, status):
    async def journey(program):
        await program.up(fission, "one")
        before = [name for name in contents(cluster, namespace) if program.name in name]
        async with (
            proxied(cluster, lambda call: status if call.is_storage and call.is_write else None) as proxy,
            proxy.connect(namespace) as faulty,
        ):
            with pytest.raises(StorageError, match=f"storage service.*{status}"):
                await program.up(faulty, "two")
        assert [name for name in contents(cluster, namespace) if program.name in name] == before
        await answers(fission, program.name, "one")
        await program.up(fission, "two")
        await program.check_state(fission, "two")
        await program.destroy(fission)

    await asyncio.gather(journey(Plain("plain", tmp_path)), journey(WholeApp("whole", tmp_path)))
