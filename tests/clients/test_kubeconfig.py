"""Impersonation and proxies, on the real API server and beside the real kubectl."""

import asyncio
import json
from contextlib import aclosing

import httpx
import jwt
import pytest
from aiohttp import web
from yarl import URL

from fission_local.config import ClusterFolder
from fission_local.pki import server_context
from pulumi_fission.core.cluster import apis, transport
from pulumi_fission.core.cluster.client import Cluster
from pulumi_fission.core.cluster.credentials import load_credentials
from pulumi_fission.core.cluster.portforward import PortForward
from pulumi_fission.core.errors import ClusterUnauthenticated, ClusterUnreachable, Forbidden
from tests.clients.tunnels import tunnels_to
from tests.support.clients import serve

# Only the proxy can reach this name, and the server's certificate is for another.
BEHIND_PROXY = {"server": "https://kube.invalid:6443", "tls-server-name": "localhost"}
AS_GRACE = {
    "as": "grâce",
    "as-uid": "1906",
    "as-groups": ["navy", "a, b"],
    "as-user-extra": {"example.com/Scopes": ["view", "edit"], "100% é": ["x"]},
}


@pytest.fixture
def kubeconfig(cluster, tmp_path):
    def write(server=None, user=None):
        document = json.loads(cluster.kubeconfig.read_text())
        document["clusters"][0]["cluster"] |= server or {}
        document["users"][0]["user"] |= user or {}
        (tmp_path / "config").write_text(json.dumps(document))
        return str(tmp_path / "config")

    return write


def api_port(cluster):
    return URL(cluster.config.url("api", "https")).port


async def identity(cluster, path):
    """Who the API server takes us for, once it is known to take kubectl for the same."""
    async with aclosing(Cluster(path)) as client:
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        ours = await client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body=review)
    theirs = await asyncio.to_thread(cluster.kubectl, "--kubeconfig", path, "auth", "whoami", "-o", "json")
    assert ours["status"] == json.loads(theirs)["status"]
    return ours["status"]["userInfo"]


async def test_calls_are_made_as_the_user_that_kubectl_would_be(cluster, kubeconfig):
    user = await identity(cluster, kubeconfig({"disable-compression": True}, AS_GRACE))
    assert (user["username"], user["uid"], user["groups"][:2]) == ("grâce", "1906", ["navy", "a, b"])
    assert user["extra"] == {"example.com/scopes": ["view", "edit"], "100% é": ["x"]}


async def test_no_kind_of_call_has_more_rights_than_that_user(kubeconfig):
    async with aclosing(Cluster(kubeconfig(user=AS_GRACE))) as client:
        for call in (
            lambda: client.list(apis.POD, "fission"),
            lambda: anext(client.watch(apis.POD, "fission")),
            lambda: anext(client.logs("fission", "any", "any")),
            lambda: client.websocket(apis.POD.path("fission", "any", "portforward"), {"ports": "80"}),
        ):
            with pytest.raises(Forbidden):
                await call()


@pytest.mark.parametrize("scheme", ["socks5", "http", "https"])
async def test_every_kind_of_call_goes_through_the_proxy_url(cluster, kubeconfig, monkeypatch, scheme):
    monkeypatch.setenv("NO_PROXY", "*")
    tls = server_context(ClusterFolder(cluster.dir), client_certificate=False) if scheme == "https" else None
    async with tunnels_to(api_port(cluster), tls) as proxy:
        path = kubeconfig(BEHIND_PROXY | {"proxy-url": proxy.url(scheme)})
        await identity(cluster, path)
        async with (
            aclosing(Cluster(path)) as client,
            aclosing(client.watch(apis.POD, "fission")) as events,
            aclosing(PortForward(client, "fission", "router")) as forward,
            httpx.AsyncClient(trust_env=False, verify=False) as http,
        ):
            assert (await anext(events))[1]["items"]
            assert (await http.get(f"{await forward.start()}/router-healthz")).status_code == 200
    assert set(proxy.asked_for) == {"kube.invalid:6443"}


async def test_a_socks_proxy_from_the_environment(cluster, kubeconfig, monkeypatch):
    async with tunnels_to(api_port(cluster)) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url("socks5"))
        monkeypatch.setenv("NO_PROXY", "10.0.0.0/8,.kube.invalid")
        await identity(cluster, kubeconfig(BEHIND_PROXY))
    assert proxy.asked_for == ["kube.invalid:6443"] * 2


@pytest.mark.parametrize(("scheme", "refusal"), [("socks5", "says: .*authentication"), ("http", "answered 407")])
async def test_a_failure_names_the_proxy_and_not_its_password(cluster, kubeconfig, monkeypatch, scheme, refusal):
    monkeypatch.setattr(transport, "FIRST_CONTACT_SECONDS", 0)

    async def fails(server, cause):
        async with aclosing(Cluster(kubeconfig(BEHIND_PROXY | server))) as client:
            with pytest.raises(ClusterUnreachable, match=rf"proxy {scheme}://127.0.0.1:\d+ \({cause}") as raised:
                await client.list(apis.POD, "fission")
        assert not any(text in str(raised.value) for text in ("ada:", "wrong-", "proxy-p"))

    async with tunnels_to(api_port(cluster)) as proxy:
        await fails({"proxy-url": proxy.url(scheme, "ada:wrong-password")}, f"the proxy {refusal}")
        await fails({"proxy-url": proxy.url(scheme), "tls-server-name": "other"}, "its certificate is not trusted")
    await fails({"proxy-url": proxy.url(scheme)}, "the proxy does not answer")


async def test_an_oidc_token_is_renewed_only_by_a_trusted_issuer(cluster, kubeconfig):
    folder, asked = ClusterFolder(cluster.dir), []

    async def issuer(request):
        asked.append(request.path)
        return web.json_response(
            {"token_endpoint": f"{url}/token", "id_token": "new", "refresh_token": "r", "access_token": "a"}
        )

    def load(**more):
        config = {"id-token": jwt.encode({"exp": 1}, "k" * 32), "refresh-token": "r", "idp-issuer-url": url}
        provider = {"name": "oidc", "config": config | {"client-id": "c", "client-secret": "s"} | more}
        return asyncio.to_thread(load_credentials, kubeconfig(user={"auth-provider": provider}), None)

    async with serve(issuer, server_context(folder, client_certificate=False)) as url:
        with pytest.raises(ClusterUnauthenticated, match="not trusted"):
            await load()
        assert asked == []
        assert (await load(**{"idp-certificate-authority": str(folder.pki("ca.crt"))})).authorization == "Bearer new"
