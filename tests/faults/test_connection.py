"""Paged lists, expired watches and rotated tokens."""

import asyncio
import json

import pytest
from aiohttp import web

from pulumi_fission.core.cluster import apis, client
from pulumi_fission.core.errors import Unauthenticated, Unreachable
from tests.faults.journeys import WholeApp
from tests.faults.proxy import proxied


def config_map(namespace, name):
    metadata = {"name": name, "namespace": namespace, "labels": {"ours": "yes"}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}


@pytest.mark.parametrize("expires", [False, True])
async def test_a_list_is_whole_across_pages_even_if_their_token_expires(cluster, namespace, monkeypatch, expires):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    cluster.apply(*(config_map(namespace, f"map{number}") for number in range(5)))
    async with (
        proxied(cluster, lambda call: 410 if expires and "continue=" in call.target else None) as proxy,
        proxy.connect(namespace) as fission,
    ):
        listed = await fission.cluster.list(apis.CONFIG_MAP, namespace, "ours")
    assert [item["metadata"]["name"] for item in listed] == [f"map{number}" for number in range(5)]
    assert len(proxy.calls) == 3


async def test_an_expired_watch_starts_again_and_misses_nothing(cluster, namespace):
    expiries = [{"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}]

    def expire_once(call):
        if "watch=true" in call.target and expiries:
            cluster.apply(config_map(namespace, "missed"))
            return web.Response(text=json.dumps(expiries.pop()) + "\n")
        return None

    async with proxied(cluster, expire_once) as proxy, proxy.connect(namespace) as fission, asyncio.timeout(60):
        watch = fission.cluster.watch(apis.CONFIG_MAP, namespace, "ours")
        assert await anext(watch) == ("SYNC", {"items": []})
        kind, listed = await anext(watch)
        assert (kind, [item["metadata"]["name"] for item in listed["items"]]) == ("SYNC", ["missed"])
        cluster.apply(config_map(namespace, "later"))
        kind, added = await anext(watch)
        assert (kind, added["metadata"]["name"]) == ("ADDED", "later")
        await watch.aclose()


async def test_a_token_that_is_rotated_mid_run_is_read_again(cluster, namespace, tmp_path):
    token = tmp_path / "token"
    token.write_text("0")

    def rotate_on_writes(call):
        if call.is_storage:
            return None
        if call.authorization != f"Bearer {token.read_text()}":
            return 401
        if call.method == "POST" and "/functions" in call.target:
            token.write_text(str(int(token.read_text()) + 1))
        return None

    program = WholeApp("rotated", tmp_path)
    async with proxied(cluster, rotate_on_writes) as proxy:
        async with proxy.connect(namespace, {"tokenFile": str(token)}) as fission:
            await program.up(fission, "one")
            await program.check_state(fission, "one")
        assert {call.authorization for call in proxy.calls} >= {"Bearer 0", "Bearer 1"}
        async with proxy.connect(namespace, {"token": "0"}) as stale:
            with pytest.raises(Unauthenticated, match="expired"):
                await program.destroy(stale)


async def test_retries_are_bounded(cluster, namespace, monkeypatch):
    monkeypatch.setattr("pulumi_fission.core.cluster.transport.MAX_ERROR_RESPONSES", 3)
    async with proxied(cluster, lambda call: 500) as proxy, proxy.connect(namespace) as fission:
        with pytest.raises(Unreachable, match=f"Function {namespace}/f: the cluster answered 500"):
            await fission.cluster.get(apis.FUNCTION, namespace, "f")
    assert len(proxy.calls) == 3
