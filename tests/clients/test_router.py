"""Calling functions through the router: credentials, paths, limits and port-forwards."""

import asyncio
import base64
import gzip
import hashlib
import json
import time
from contextlib import asynccontextmanager
from urllib.parse import unquote

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_fission.core.cluster.portforward import PortForward
from pulumi_fission.core.errors import InvalidInput, TimedOut, TooLarge, Unauthenticated, Unreachable
from pulumi_fission.core.router import Router
from pulumi_fission.core.router.requests import forwardable, function_target, route_target
from pulumi_fission.core.settings import Settings
from pulumi_fission.core.signing import EMPTY_BODY, SIGNATURE, TIMESTAMP, Signer
from tests.support.clients import connect, limited_kubeconfig, python_function, route, serve

ECHO = """
from flask import request

def main():
    seen = {"method": request.method, "query": request.query_string.decode(), "body": request.get_data(as_text=True)}
    return seen | {"headers": {name.lower(): value for name, value in request.headers}}
"""


def test_signatures_are_those_of_fissions_own_package():
    """The expected values were made by pkg/auth/hmac."""
    body = hashlib.sha256(b"body").hexdigest()
    router = Signer.derive(b"master", "router-internal").headers("POST", "/fission-function/a/b?c=d", body, 1700000059)
    assert router == {
        TIMESTAMP: "1700000059",
        SIGNATURE: "a3daccd9572481edbda044d81f0300587716d3f3389173fa4c1f0d31b89693da",
    }
    storage = Signer.derive(b"master", "storagesvc", "team").headers("GET", "/v1/archive?id=x", EMPTY_BODY, 1700000059)
    assert storage[SIGNATURE] == "9480b274545830c889e5f183cf90206eae6e1d5d13480045abe525fbecb1f34d"
    assert storage["X-Fission-Auth-Namespace"] == "team"


def test_targets():
    assert function_target("default", "f") == "/fission-function/f"
    assert function_target("a", "f:prod", "/x y/100%/é%2F", "q=a b#c") == (
        "/fission-function/a/f:prod/x%20y/100%25/%C3%A9%2F?q=a%20b%23c"
    )
    assert function_target("a", "f", "docs/specialize").endswith("/f/docs/specialize")
    assert route_target("//a/b", "c") == "/a/b?c"


@pytest.mark.parametrize(
    "subpath",
    [
        *("..", "a/../../b", "%2e%2E/b", "a%2f..%2fb", "%252e%252e/b", "a\\..\\b", "..;x/b", "./specialize"),
        *("specialize", "//Specialize/", "v2/specialize", "v2//specialize/x", "%73pecialize", "v2%2Fspecialize"),
    ],
)
def test_a_subpath_stays_in_its_function_and_off_the_specialize_calls(subpath):
    with pytest.raises(InvalidInput):
        function_target("a", "f", subpath)
    with pytest.raises(InvalidInput):
        route_target(f"/prefix/{subpath}")


@pytest.mark.parametrize("path", ["/fission-function/a/f", "/%66ission-function/f", "/auth/login", "/_version"])
def test_a_route_is_never_one_of_the_routers_own(path):
    with pytest.raises(InvalidInput, match="reserved"):
        route_target(path)


@pytest.mark.parametrize(("namespace", "name"), [("a/b", "f"), ("a", "../f"), ("", "f"), ("a", "f?x"), ("a", "f\n")])
def test_names_cannot_change_the_target(namespace, name):
    with pytest.raises(InvalidInput, match="not the name"):
        function_target(namespace, name)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from([".", "/", "%2e", "%2F", "%", "\\", "?", "#", " ", "\r\n", "a", "é"])).map("".join))
def test_any_subpath_is_refused_or_stays_under_the_function(subpath):
    try:
        target = function_target("a", "f", subpath)
    except InvalidInput:
        return
    assert target.isascii() and not set(target) & set(" \r\n?#\\")
    assert ".." not in unquote(target).split("/")
    assert f"{target}/".startswith("/fission-function/a/f/")


def test_headers_of_the_callers_connection_stay_behind():
    given = [("Connection", "X-Hop"), ("x-hop", "1"), ("Host", "h"), ("X-Fission-Auth-Namespace", "b")]
    assert list(forwardable([*given, ("A", "1"), ("A", "2")]).items()) == [("A", "1"), ("A", "2")]
    with pytest.raises(InvalidInput, match="X-Bad"):
        forwardable({"X-Bad": "a\r\nb: c"})
    for name in ("", "a b", "a:b", "é", "a" * 8193):
        with pytest.raises(InvalidInput, match="header"):
            forwardable([(name, "1")])
    assert dict(forwardable({"X-Text": "a\tb\xa0é"})) == {"X-Text": "a\tb\xa0é"}


async def answered(call):
    """The first reply after the router has learnt of a new function."""
    async with asyncio.timeout(90):
        while (reply := await call()).status == 404:
            await asyncio.sleep(0.1)
    assert reply.status == 200, reply.body
    return json.loads(reply.body)


@pytest.mark.parametrize("urls", [True, False], ids=["given URLs", "port-forward"])
async def test_calls_are_signed_and_the_function_sees_no_signature(cluster, namespace, urls):
    cluster.apply(*python_function(namespace, "echo", ECHO), route(namespace, "echo", f"/{namespace}/echo"))
    async with connect(cluster, urls=urls) as fission:

        def call():
            options = {"method": "post", "query": "a=b c", "headers": {"X-Mine": "1"}, "body": b"hi", "timeout": 60}
            return fission.router.invoke(namespace, "echo", **options)

        seen = await answered(call)
        assert (seen["method"], seen["query"], seen["body"], seen["headers"]["x-mine"]) == (
            "POST",
            "a=b%20c",
            "hi",
            "1",
        )
        assert not [name for name in seen["headers"] if "auth" in name]
        assert {reply.status for reply in await asyncio.gather(*(call() for _ in range(12)))} == {200}
        async with fission.router.stream_route(f"/{namespace}/echo", timeout=60) as response:
            assert (await response.json())["method"] == "GET"
        assert await fission.router.check(by_name=True) == "signed"


async def test_a_port_forward_takes_another_pod_when_the_listed_one_has_gone(cluster, monkeypatch):
    gone, ready_pod = ["replaced"] * 2, PortForward._ready_pod

    async def first_those_that_have_gone(self):
        return (gone.pop(), 8888) if gone else await ready_pod(self)

    monkeypatch.setattr(PortForward, "_ready_pod", first_those_that_have_gone)
    async with connect(cluster, urls=False) as fission:
        assert await fission.router.check(by_name=True) == "signed"
    gone += ["replaced"] * 50
    async with connect(cluster, urls=False) as fission:
        with pytest.raises(Unreachable, match="each of its pods was gone"):
            await fission.router.check(by_name=True)


async def test_fission_1_22_is_called_on_its_public_listener_with_a_login(clusters):
    cluster = clusters("v1.22.0", router_auth=True)
    namespace = cluster.new_namespace()
    cluster.apply(*python_function(namespace, "echo", ECHO))
    async with connect(cluster, urls=False) as fission:
        seen = await answered(lambda: fission.router.invoke(namespace, "echo", timeout=60))
        assert "authorization" not in seen["headers"]
        assert await fission.router.check(by_name=True) == "with a bearer token"
        assert await fission.installation.version() == (1, 22, 0)
        assert await fission.installation.tenancy_mode() == "static"
        assert await fission.installation.watches(namespace) is True
        assert await fission.installation.watches("kube-public") is False
        assert "additionalFissionNamespaces" in await fission.installation.how_to_watch("kube-public")
        assert await fission.archives.service.check(namespace) == "unsigned"


async def test_without_the_master_secret_the_error_names_it(cluster, namespace):
    async with connect(cluster, kubeconfig=limited_kubeconfig(cluster, namespace)) as fission:
        with pytest.raises(Unauthenticated, match="Secret fission/fission-internal-auth cannot be read"):
            await fission.router.invoke(namespace, "echo", timeout=10)


class FakeFission:
    """A router and its Secrets, for what the local cluster cannot be made to do."""

    def __init__(self, function=None):
        self.function = function or self.say_ok
        self.master = b"one"
        self.tokens = set()
        self.lifetime = 120
        self.behind_proxy = False
        self.calls = []

    async def say_ok(self, request):
        return web.Response(text="ok")

    async def master_secret(self):
        return self.master

    async def mounted_secret(self, deployment, variable, name, key):
        return key.encode()

    async def master_secret_name(self):
        return "master"

    async def login_secret_name(self):
        return "login"

    async def router_login(self):
        return {"authUriPath": "/signin"}

    def forget(self):
        pass

    async def handle(self, request):
        if request.path == "/signin":
            assert await request.json() == {"username": "username", "password": "password"}
            claims = json.dumps({"nbf": time.time(), "exp": time.time() + self.lifetime}).encode()
            self.tokens.add(token := f"h.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.s")
            return web.json_response({"accesstoken": token}, status=201)
        named = request.headers.get("Connection", "").split(", ")
        headers = {name: value for name, value in request.headers.items() if not (self.behind_proxy and name in named)}
        digest = hashlib.sha256(await request.read()).hexdigest()
        signer = Signer.derive(self.master, "router-internal")
        expected = signer.headers(request.method, request.raw_path, digest, int(headers.get(TIMESTAMP, 0)))
        if expected[SIGNATURE] != headers.get(SIGNATURE) and headers.get("Authorization", "")[7:] not in self.tokens:
            return web.Response(status=401)
        if request.path in ("/_version", "/fission-function"):
            return web.Response(status=404)
        self.calls.append({name: value for name, value in headers.items() if name not in named})
        return await self.function(request)

    @asynccontextmanager
    async def router(self, **settings):
        async with serve(self.handle) as url:
            router = Router(None, self, Settings(router_url=url, router_internal_url=url, **settings))
            yield router
            await router.aclose()

    @asynccontextmanager
    async def signing_router(self):
        async with serve(self.handle) as url:
            router = Router(None, self, Settings(router_internal_url=url))
            yield router
            await router.aclose()


async def test_a_rotated_secret_is_picked_up_and_the_call_arrives_once():
    fake = FakeFission()
    async with fake.signing_router() as router:
        await router.invoke("a", "f", timeout=10)
        fake.master = b"two"
        replies = await asyncio.gather(*(router.invoke("a", "f", method="POST", timeout=10) for _ in range(5)))
    assert [reply.status for reply in replies] == [200] * 5
    assert len(fake.calls) == 6


async def test_a_functions_own_401_is_passed_on_and_never_repeated():
    async def refuse(request):
        return web.Response(status=401)

    fake = FakeFission(refuse)
    async with fake.signing_router() as router:
        assert [(await router.invoke("a", "f", method="POST", timeout=10)).status for _ in range(3)] == [401] * 3
    assert [SIGNATURE in call for call in fake.calls] == [False] * 3


async def test_the_login_is_renewed_before_it_expires_and_after_it_is_revoked():
    fake = FakeFission()
    fake.lifetime = 0
    async with fake.router() as router:
        await router.invoke("a", "f", timeout=10)
        fake.lifetime = 120
        await router.invoke("a", "f", timeout=10)
        await router.invoke("a", "f", timeout=10)
        assert len(fake.tokens) == 2
        fake.tokens.clear()
        assert (await router.invoke("a", "f", headers={"authorization": "mine"}, timeout=10)).status == 200
    assert [name for call in fake.calls for name in call if name.lower() == "authorization"] == []


async def test_a_token_file_is_sent_and_a_bad_one_is_named(tmp_path):
    fake, file = FakeFission(), tmp_path / "token"
    fake.tokens.add("from-file")
    async with fake.router(router_token_path=str(file)) as router:
        with pytest.raises(Unauthenticated, match="cannot be read"):
            await router.check(by_name=False)
        file.write_text("from-file\r\n", encoding="utf-8-sig")
        async with router.stream_route("/hello", timeout=10) as response:
            assert await response.text() == "ok"


async def test_behind_a_proxy_that_drops_hidden_headers_only_signatures_are_sent_openly(caplog):
    fake = FakeFission()
    fake.behind_proxy = True
    async with fake.signing_router() as router:
        assert (await router.invoke("a", "f", timeout=10)).status == 200
    assert "sees the signature" in caplog.text
    async with fake.router() as router:
        with pytest.raises(Unauthenticated, match="router's own address"):
            await router.invoke("a", "f", timeout=10)
    assert len(fake.calls) == 1


async def test_replies_come_back_untouched():
    async def redirect(request):
        headers = {"Location": "/elsewhere", "Set-Cookie": "a=b", "Content-Encoding": "gzip"}
        return web.Response(status=302, headers=headers, body=gzip.compress(b"x"))

    fake = FakeFission(redirect)
    async with fake.signing_router() as router:
        await router.invoke("a", "f", timeout=10)
        reply = await router.invoke("a", "f", timeout=10)
    assert (reply.status, reply.headers["location"], gzip.decompress(reply.body)) == (302, "/elsewhere", b"x")
    assert len(fake.calls) == 2
    assert set(fake.calls[1]) == {"Host", "Connection"}


@pytest.mark.parametrize("signed", [True, False])
async def test_a_body_in_chunks_arrives_whole_with_its_length(signed):
    async def chunks():
        yield b"ab"
        yield b"c"

    async def echo(request):
        return web.Response(body=await request.read())

    fake = FakeFission(echo)
    async with (
        fake.signing_router() if signed else fake.router() as router,
        router.stream("a", "f", method="POST", body=chunks(), body_length=3, timeout=10) as response,
    ):
        assert await response.read() == b"abc"
    assert fake.calls[0]["Content-Length"] == "3"


async def test_a_large_body_is_sent_again_when_a_kept_connection_was_closed():
    async def closes_the_second(request):
        if len(fake.calls) == 2:
            request.transport.abort()
        return web.Response(body=await request.read())

    fake, body = FakeFission(closes_the_second), bytes(range(256)) * 3000
    async with fake.signing_router() as router:
        for _ in range(2):
            assert (await router.invoke("a", "f", method="PUT", body=memoryview(body), timeout=10)).body == body
    assert [(call["Content-Length"], "Content-Type" in call) for call in fake.calls] == [(str(len(body)), False)] * 3


async def test_slow_large_and_absent_answers_are_clear_errors():
    async def misbehave(request):
        await asyncio.sleep(30 if request.query_string == "slow" else 0)
        return web.Response(body=bytes(2000))

    async with FakeFission(misbehave).signing_router() as router:
        with pytest.raises(TimedOut, match=r"Function a/f gave no answer in 0\.2 s"):
            await router.invoke("a", "f", query="slow", timeout=0.2)
        with pytest.raises(TooLarge, match="1,000 bytes"):
            await router.invoke("a", "f", timeout=10, max_reply=1000)
    async with serve(misbehave) as stopped:
        router = Router(None, FakeFission(), Settings(router_internal_url=stopped))
    with pytest.raises(Unreachable, match=r"cannot be reached.*FISSION_ROUTER_INTERNAL_URL"):
        await router.invoke("a", "f", timeout=10)
    await router.aclose()


@pytest.mark.parametrize("body", [b"", b"x"])
async def test_a_post_gets_no_header_that_its_caller_left_out(body):
    fake = FakeFission()
    async with fake.signing_router() as router:
        await router.invoke("a", "f", method="POST", body=body, timeout=10)
    assert set(fake.calls[0]) == {"Host", "Connection", "Content-Length"}


@pytest.mark.parametrize(("hangs_up", "error"), [(False, TimedOut), (True, Unreachable)])
async def test_a_reply_that_stops_halfway_raises_cores_error_where_it_is_read(hangs_up, error):
    has_begun = asyncio.Event()

    async def stops(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await has_begun.wait()
        if hangs_up:
            request.transport.abort()
        await asyncio.Event().wait()

    async with FakeFission(stops).signing_router() as router:
        with pytest.raises(error, match="Function a/f"):
            async with router.stream("a", "f", timeout=60 if hangs_up else 0.5) as response:
                has_begun.set()
                await response.read()
