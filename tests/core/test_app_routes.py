"""An App's route: its defaults, its variables, its host, and the address that `url` gives."""

import zipfile

import httpx
import pytest

from pulumi_fission.core.drivers.urls import url_of
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App, HTTPTrigger
from pulumi_fission.core.kinds.rules import METHODS
from pulumi_fission.core.lifecycle import UNKNOWN, Lifecycle
from pulumi_fission.core.settings import Settings
from tests.core.deploying import Resource, answering, contents
from tests.support import eventually, http_get
from tests.support.clients import serve_gateway_kind

LISTENER = "module.exports = (req, res) => res.end(`${req.method} ${req.url}`)"
PARAMS = {
    "python": "def main(event): return [event['params'], event['multiValueQueryStringParameters']]",
    "nodejs": "module.exports = (event, context) => [event.request.params, event.multiValueQueryStringParameters]",
    "php": "<?php function handler($c) { return [$c['params'], $c['multiValueQueryStringParameters']]; }",
    "ruby": "def handler(context) = [context.request.path_parameters, {id: %w[1 2]}]",
}


def called(url, method="GET", **headers):
    def attempt():
        reply = httpx.request(method, url, headers=headers, timeout=120, trust_env=False)
        return reply.status_code != 404 and reply

    return eventually(attempt)


async def checked(**arguments):
    return await Lifecycle(Fission(Settings())).check(App, {"language": "nodejs"} | arguments, "app")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"code": LISTENER}, ("main", True, list(METHODS))),
        ({"code": LISTENER, "match_prefix": False, "methods": ["get"]}, ("main", False, ["GET"])),
        ({"code": "module.exports = () => 1"}, (None, False, ["GET"])),
        ({"code": "module.exports = () => 1", "methods": ["*"]}, (None, False, list(METHODS))),
        ({"code": UNKNOWN, "methods": ["PUT"]}, (UNKNOWN, UNKNOWN, ["PUT"])),
    ],
)
async def test_an_application_gets_its_whole_prefix_and_every_method(arguments, expected):
    inputs = (await checked(**arguments)).inputs
    assert (inputs.get("application"), inputs["match_prefix"], inputs["methods"]) == expected


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"code": "a", "route": "", "host": "a.example.com"}, "host: needs a route"),
        ({"code": "a", "route_config": {}}, "route_config: needs gateways"),
        ({"include": {"a": "b"}}, "include: needs source_dir"),
    ],
)
async def test_an_argument_that_could_have_no_effect_is_refused(arguments, problem):
    assert problem in str((await checked(**arguments)).problems[0])


async def test_an_application_that_an_earlier_adapter_took_for_a_handler_is_deployed_again():
    lifecycle, inputs = Lifecycle(Fission(Settings())), (await checked(code=LISTENER)).inputs
    repairs = [
        lifecycle.repairs(App, inputs | {"adapter_version": each}, inputs, (), print) for each in (None, 2, 0, 3)
    ]
    assert [bool(each) for each in repairs] == [True, True, False, False]


@pytest.mark.parametrize("language", PARAMS)
async def test_route_variables_keep_their_names_and_their_text(language, fission, cluster, namespace):
    app, arguments = Resource("App", "app"), {"language": language, "code": PARAMS[language]}
    if language == "python":  # A route that gains such variables needs a new Package.
        await app.up(fission, route=f"/{namespace}/x", **arguments)
    await app.up(fission, route=f"/{namespace}/{{userId}}/{{order_id}}", **arguments)
    expected = [{"userId": "café", "userid": "café", "order_id": "7"}, {"id": ["1", "2"]}]
    eventually(lambda: called(f"{cluster.router_url}/{namespace}/caf%C3%A9/7?id=1&id=2").json() == expected)


async def test_a_route_gains_a_host_an_ingress_and_cors_and_is_read_back(fission, cluster, namespace):
    app, path = Resource("App", "app"), f"/{namespace}/app"
    arguments = {"language": "nodejs", "code": LISTENER, "route": path}
    assert (await app.up(fission, **arguments)).state["url"] == cluster.router_url + path
    arguments |= {"host": "a.example.com", "cors": {"allow_origins": ["https://b.example.com"]}}
    assert (await app.up(fission, **arguments)).state["url"] == f"http://a.example.com{path}"
    arguments |= {"ingress": {"tls_secret": "certificate"}}
    assert (await app.up(fission, **arguments)).state["url"] == f"https://a.example.com{path}"

    (trigger,) = eventually(lambda: len(found := cluster.list("HTTPTrigger", namespace)) == 1 and found)
    assert trigger["metadata"]["name"] != "app-route"
    assert trigger["spec"]["ingressconfig"] == {"host": "a.example.com", "path": path, "tls": "certificate"}
    reply = called(f"{cluster.router_url}{path}/x", "PATCH", Host="a.example.com", Origin="https://b.example.com")
    assert (reply.text, reply.headers["access-control-allow-origin"]) == ("PATCH /x", "https://b.example.com")
    assert http_get(cluster.router_url + path, timeout=5).status_code == 404

    await app.refresh(fission)
    assert (await app.changes(fission, **arguments))[1] == []
    imported = await Lifecycle(fission).read(App, app.id)
    assert (await app.changes(fission, **imported.inputs))[1] == []
    cluster.patch("HTTPTrigger", namespace, trigger["metadata"]["name"], {"spec": {"host": "c.example.com"}})
    await app.refresh(fission)
    assert [change.path for change in (await app.changes(fission, **arguments))[1]] == [("host",)]
    await app.destroy(fission)
    assert contents(cluster, namespace) == []


async def test_a_host_that_somebody_added_to_the_trigger_stays(fission, cluster, namespace):
    arguments = {"language": "python", "code": answering("a"), "route": f"/{namespace}/app"}
    app = await Resource("App", "app").up(fission, **arguments)
    cluster.patch("HTTPTrigger", namespace, "app-route", {"spec": {"host": "a.example.com"}})
    await app.refresh(fission)
    await app.up(fission, **arguments, methods=["PUT"])
    assert cluster.get("HTTPTrigger", namespace, "app-route")["spec"]["host"] == "a.example.com"


async def test_a_triggers_url_is_the_one_that_a_caller_uses(fission, cluster, namespace):
    listeners = [
        {"name": "plain", "protocol": "HTTP", "port": 8080},
        {"name": "tls", "protocol": "HTTPS", "port": 443, "hostname": "*.example.com"},
    ]
    serve_gateway_kind(cluster, "Gateway")(namespace, "g", {"listeners": listeners})

    def through(name, host):
        return {"route_config": {"gateways": [{"name": name, "namespace": namespace}], "hostnames": [host]}}

    path = f"/{namespace}"
    for arguments, origin in (
        ({"ingress": {}}, cluster.router_url),
        ({"host": "a.example.com"}, "http://a.example.com"),
        ({"ingress": {"host": "a.example.com"}}, "http://a.example.com"),
        ({"route_config": {"provider": "ingress", "hostnames": ["b.org"], "tls_secret": "t"}}, "https://b.org"),
        (through("g", "a.example.com"), "https://a.example.com"),
        (through("g", "b.org"), "http://b.org:8080"),
        (through("unreadable", "b.org"), "https://b.org"),
    ):
        assert await url_of(fission, HTTPTrigger.load({"path": path} | arguments).manifest("")) == origin + path
    await Resource("App", "app").up(fission, language="python", code=answering("a"), route="")
    trigger = await Resource("HTTPTrigger", namespace).up(fission, function="app", path=path, **through("g", "b.org"))
    assert trigger.state["url"] == f"http://b.org:8080{path}"


async def test_a_jar_that_fission_would_unpack_gets_a_warning(fission, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "")
    for name, keeps in (("unpacks", False), ("keeps", True)):
        await Resource("Environment", name).up(fission, image="ghcr.io/fission/jvm-env", keep_archive=keeps, poolsize=0)
        for kind, more in (("Package", {}), ("App", {"route": ""})):
            made = await Resource(kind, name).up(fission, environment=name, archive=str(tmp_path / "a.jar"), **more)
            assert ["will unpack this jar" in warning for warning in made.warnings] == [True] * (not keeps)
