"""Fifty releases in a row, some of them broken, while callers never pause."""

import asyncio
import time

import aiohttp
import pytest

from pulumi_fission.core.errors import LoadFailed, SmokeTestFailed
from pulumi_fission.core.packaging import REVISION_HEADER
from tests.core.deploying import Resource, connect, contents
from tests.support import CRD_FOLDERS, LocalCluster

RELEASES = 50
CALLERS = 3
GOOD = "module.exports = () => 'CODE ' + process.env.WORD;"
BROKEN = ("require('absent');\n" + GOOD, "module.exports = () => ({ status: 503, body: 'no' });")


@pytest.fixture
def slow_cluster(tmp_path):
    """Its stand-in sees each change 0.7 s late."""
    crds = CRD_FOLDERS["v1.27.0"]
    own = LocalCluster.start(tmp_path / "cluster", "--lag", "0.7", *(["--crds", crds] if crds else []))
    yield own
    own.stop()


async def release_under_load(cluster):
    namespace, app = cluster.new_namespace(), Resource("App", "app")
    usual = {"language": "nodejs", "route": f"/{namespace}", "checks": [{"status": 200}]}
    texts, returned_at, calls = {}, [], []

    async def release(code, word):
        await app.up(fission, **usual, code=GOOD.replace("CODE", code), env_vars={"WORD": word})
        texts[app.state["revision"]] = f"{code} {word}"
        returned_at.append((time.monotonic(), int(app.state["revision"])))

    async def keep_calling(session):
        while not done.is_set():
            sent_at = time.monotonic()
            async with session.get(f"{cluster.router_url}/{namespace}") as reply:
                calls.append((sent_at, reply.status, reply.headers.get(REVISION_HEADER), await reply.text()))
            await asyncio.sleep(0.05)

    done = asyncio.Event()
    async with connect(cluster, namespace) as fission, aiohttp.ClientSession() as session:
        await release(code := "0", word := "0")
        callers = [asyncio.create_task(keep_calling(session)) for _ in range(CALLERS)]
        try:
            for number in range(1, RELEASES + 1):
                if number % 5 in (2, 4):
                    with pytest.raises((LoadFailed, SmokeTestFailed), match="is still serving"):
                        await app.up(fission, **usual, code=BROKEN[number % 5 == 4], env_vars={"WORD": word})
                else:
                    code, word = (code, str(number)) if number % 5 == 3 else (str(number), word)
                    await release(code, word)
        finally:
            done.set()
            await asyncio.gather(*callers)
        await app.destroy(fission)

    assert len(texts) == 31
    assert len(calls) > RELEASES * CALLERS
    assert [each for each in calls if (each[1], each[3]) != (200, texts.get(each[2]))] == []
    for sent_at, _, revision, _ in calls:
        assert int(revision) >= max(number for moment, number in returned_at if moment <= sent_at)
    assert contents(cluster, namespace) == []


async def test_no_request_is_lost_and_none_gets_an_old_revision_once_a_deploy_has_returned(cluster, slow_cluster):
    await asyncio.gather(release_under_load(cluster), release_under_load(slow_cluster))
