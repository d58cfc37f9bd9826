"""What the client learns about a Fission installation, also with few rights."""

import asyncio

import pytest

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.errors import NotInstalled
from tests.support.clients import connect, limited_kubeconfig


async def test_what_the_cluster_says_of_itself(cluster, namespace):
    async with connect(cluster, urls=False) as fission:
        installation = fission.installation
        assert await installation.version() == (1, 27, 0)
        assert await installation.tenancy_mode() == "dynamic"
        assert await installation.master_secret()
        assert await installation.upload_limit() == 256 << 20
        assert await installation.has_status_subresource(apis.PACKAGE)
        assert await installation.has_field(apis.FUNCTION, "spec.package.packageref.name")
        assert not await installation.has_field(apis.FUNCTION, "spec.envFrom")
        assert not await installation.has_field(apis.FUNCTION, "absent")
        assert await installation.watches(namespace) is True
        assert (await fission.router.public_url()).startswith("http://")
        with pytest.raises(NotInstalled):
            await installation.served("fission.io/v9")


async def test_a_namespace_is_watched_soon_after_its_label(cluster):
    namespace = cluster.new_namespace(watched=False)
    async with connect(cluster) as fission:
        assert await fission.installation.watches(namespace) is False
        fix = await fission.installation.how_to_watch(namespace)
        cluster.kubectl(*fix.split("`")[1].split()[1:])
        async with asyncio.timeout(30):
            while not await fission.installation.watches(namespace):
                await asyncio.sleep(0.1)


async def test_what_rbac_hides_is_unknown_and_the_crds_are_still_known(cluster, namespace):
    async with connect(cluster, urls=False, kubeconfig=limited_kubeconfig(cluster, namespace)) as fission:
        installation = fission.installation
        questions = (installation.version, installation.tenancy_mode, installation.master_secret)
        for ask in (*questions, installation.pruner_enabled, fission.router.public_url):
            assert await ask() is None
        assert await installation.watches(namespace) is None
        assert await installation.has_status_subresource(apis.PACKAGE)
        assert await installation.has_field(apis.PACKAGE, "spec.deployment.oci")


async def test_concurrent_callers_share_one_request(cluster, monkeypatch):
    async with connect(cluster) as fission:
        asked, request = [], fission.cluster.request
        monkeypatch.setattr(fission.cluster, "request", lambda *a, **k: asked.append(a) or request(*a, **k))
        await asyncio.gather(*(fission.installation.tenancy_mode() for _ in range(50)), fission.installation.version())
        assert len(asked) == 1
        fission.installation.forget()
        await fission.installation.version()
        assert len(asked) == 2
