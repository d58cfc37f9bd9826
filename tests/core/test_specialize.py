"""No caller of an App's route can make its pod load other code. Where that cannot be shut, there is a warning."""

import pytest

from pulumi_fission.core import kinds
from pulumi_fission.core.errors import AlreadyExists
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.lifecycle import UNKNOWN, Lifecycle, Operation
from pulumi_fission.core.settings import Settings
from tests.core.deploying import Resource
from tests.provider.helpers import manifest
from tests.support import eventually, http_get
from tests.support.specialize import MINE, ask_to_load_other

POST = {"methods": ["GET", "POST"]}
OPEN = POST | {"match_prefix": True}
RUBY = {"image": "ghcr.io/fission/ruby-env", "poolsize": 1}


async def deploy(fission, namespace, language, **arguments):
    usual = OPEN | {"language": language, "code": MINE[language], "route": f"/{namespace}"}
    return await Resource("App", "mine").up(fission, **usual | arguments)


@pytest.mark.parametrize("executor", ["poolmgr", "newdeploy"])
@pytest.mark.parametrize("language", MINE)
async def test_an_apps_route_loads_no_other_code(cluster, namespace, fission, language, executor, tmp_path):
    app = await deploy(fission, namespace, language, executor=executor)
    cluster.settle_new_function(namespace, "mine")
    url = app.state["url"]
    assert url == f"{cluster.router_url}/{namespace}"
    for _ in ("before the first call", "after it"):
        assert ask_to_load_other(url, language, tmp_path)["POST", "/v2/specialize"] in (400, 404)
        assert [http_get(url, timeout=300).text, http_get(f"{url}/", timeout=300).text] == ["mine", "mine"]


async def test_a_php_apps_route_follows_its_arguments_and_reads_back_as_given(cluster, namespace, fission):
    def has_prefix():
        return bool(cluster.get("HTTPTrigger", namespace, "mine-route")["spec"].get("prefix"))

    app, route = await deploy(fission, namespace, "php", methods=["GET"]), f"/{namespace}"
    arguments = OPEN | {"language": "php", "code": MINE["php"], "route": route}
    assert has_prefix()
    await app.up(fission, **arguments)
    assert not has_prefix()
    await app.refresh(fission)
    assert (await app.changes(fission, **arguments))[1] == []
    imported = (await Lifecycle(fission).read(app.kind, app.id)).inputs
    assert (imported["route"], imported["match_prefix"]) == (route, True)
    rival = Resource("HTTPTrigger", "rival")
    inputs, _ = await rival.changes(fission, function="other", prefix=route)
    with pytest.raises(AlreadyExists, match="is held by"):
        await Lifecycle(fission).create(rival.kind, inputs, Operation("urn:pulumi:other::tests::HTTPTrigger::rival"))

    cluster.patch("HTTPTrigger", namespace, "mine-route", {"spec": {"prefix": route, "relativeurl": ""}})
    await app.refresh(fission)
    inputs, lifecycle = (await app.changes(fission, **arguments))[0], Lifecycle(fission)
    assert lifecycle.repairs(app.kind, app.state, inputs, (), pytest.fail)
    app.state = (await lifecycle.update(app.kind, app.id, app.state, inputs, app.operation())).state
    assert not has_prefix()
    assert not lifecycle.repairs(app.kind, app.state, inputs, (), pytest.fail)

    await app.up(fission, **arguments | {"language": "python", "code": MINE["python"]})
    eventually(lambda: http_get(f"{cluster.router_url}{route}/beneath", timeout=300).text == "mine")


async def test_ruby_with_no_adapter_is_warned_of_without_post_and_after_an_import(cluster, namespace, fission):
    await Resource("Environment", "ruby").up(fission, **RUBY)
    arguments = {"environment": "ruby", "code": MINE["ruby"], "entrypoint": "handler", "route": f"/{namespace}/app"}
    app = await Resource("App", "bare").up(fission, **arguments, match_prefix=True)
    assert ["Ruby image load other code. Give it a language" in each for each in app.warnings] == [True]
    for keep_prefix, warned in ((True, []), (False, [True])):
        route = {"function": "bare", "prefix": f"/{namespace}/{keep_prefix}", "keep_prefix": keep_prefix}
        trigger = await Resource("HTTPTrigger", f"route-{keep_prefix}".lower()).up(fission, **route)
        assert ["Ruby image load other code. Set keep_prefix=True" in each for each in trigger.warnings] == warned
    for each in (app, trigger):
        assert (await Lifecycle(fission).read(each.kind, each.id, each.state)).warnings == each.warnings

    await Resource("Package", "plain").up(fission, environment="ruby", code=MINE["ruby"])
    await Resource("Function", "plain").up(fission, environment="ruby", package="plain", entrypoint="handler")
    spec = {"functionref": {"type": "name", "name": "plain"}, "prefix": f"/{namespace}/plain", "relativeurl": ""}
    cluster.apply(manifest("HTTPTrigger", namespace, "plain", spec | {"methods": ["GET"]}))
    lifecycle, warnings = Lifecycle(fission), []
    found = await lifecycle.read(kinds.App, f"{namespace}/plain")
    inputs = (await lifecycle.check(kinds.App, found.inputs, "plain")).inputs
    assert lifecycle.repairs(kinds.App, found.state, inputs, (), warnings.append) == []
    assert ["Change its code, which adds the adapter" in each for each in warnings] == [True]
    assert found.warnings == warnings


@pytest.mark.parametrize(
    ("language", "version", "ignore", "is_updated", "remedy"),
    [
        ("python", None, (), True, None),
        ("python", 1, (), True, None),
        ("python", 2, (), False, None),
        ("nodejs", None, (), False, None),
        ("python", None, ("adapter_version",), False, "narrow ignore_changes"),
        ("python", 0, (), False, None),  # The new code brings the adapter.
        ("python", 0, ("code",), False, "Change its code"),
        ("php", 0, ("code",), False, None),
    ],
)
async def test_an_open_app_is_updated_or_warned_of(language, version, ignore, is_updated, remedy):
    lifecycle, warnings = Lifecycle(Fission(Settings())), []
    inputs = (await lifecycle.check(kinds.App, OPEN | {"language": language, "code": MINE[language]}, "x")).inputs
    state = inputs | {"adapter_version": version, "source_digest": "sha256:other"}
    assert bool(lifecycle.repairs(kinds.App, state, inputs, ignore, warnings.append)) == is_updated
    assert [remedy in warning for warning in warnings] == ([True] if remedy else [])


TRIGGER, BARE = POST | {"function": "f"}, {"environment": "own", "code": "main = print"}
PHP = {"language": "php", "code": MINE["php"]}


@pytest.mark.parametrize(
    ("kind", "arguments", "remedy"),
    [
        ("HTTPTrigger", TRIGGER | {"prefix": "/a"}, "Set keep_prefix=True"),
        ("HTTPTrigger", TRIGGER | {"prefix": "/a", "function": UNKNOWN, "ingress": UNKNOWN}, "Set keep_prefix=True"),
        ("HTTPTrigger", TRIGGER | {"prefix": "/a/{id}"}, "Set keep_prefix=True"),
        ("HTTPTrigger", {"function": "f", "prefix": "/a", "spec_overrides": {"method": "POST"}}, "Set keep_prefix"),
        ("HTTPTrigger", TRIGGER | {"prefix": "/v2", "keep_prefix": True}, "a fixed segment"),
        ("HTTPTrigger", TRIGGER | {"prefix": "/{team}", "keep_prefix": True}, "a fixed segment"),
        ("HTTPTrigger", TRIGGER | {"path": "/{all:.*}"}, "a fixed segment"),
        ("HTTPTrigger", TRIGGER | {"path": "/{a}/{b}/{c}"}, "a fixed segment"),
        ("HTTPTrigger", TRIGGER | {"path": "/{a}/{b}"}, "a fixed segment"),
        ("HTTPTrigger", TRIGGER | {"path": "/{all:[a-z0-9/-]+}"}, "a fixed segment"),
        ("HTTPTrigger", TRIGGER | {"prefix": "/v2/{kind}", "keep_prefix": True}, "a fixed segment"),
        ("HTTPTrigger", TRIGGER | {"prefix": "/v2/users", "namespace": UNKNOWN}, "Set keep_prefix=True"),
        ("HTTPTrigger", TRIGGER | {"prefix": "/v2/users", "keep_prefix": True}, None),
        ("HTTPTrigger", TRIGGER | {"path": "/{team}/orders"}, None),
        ("HTTPTrigger", TRIGGER | {"path": "/a", "spec_overrides": {"relativeurl": None}}, None),
        ("HTTPTrigger", TRIGGER | {"prefix": "/a", "keep_prefix": True}, None),
        ("HTTPTrigger", TRIGGER | {"path": "/a/{rest:.*}"}, None),
        ("HTTPTrigger", TRIGGER | {"path": "/{id:[0-9]+}"}, None),
        ("HTTPTrigger", TRIGGER | {"prefix": UNKNOWN}, None),
        ("HTTPTrigger", {"function": "f", "prefix": "/a"}, None),
        ("App", BARE | OPEN, "Give it a language"),
        ("App", BARE | OPEN | {"environment": UNKNOWN, "namespace": UNKNOWN}, "Give it a language"),
        ("App", BARE | POST | {"route": "/{all:.*}"}, "a fixed segment"),
        ("App", BARE | POST, None),
        ("App", BARE | OPEN | {"route": ""}, None),
        ("App", BARE | OPEN | {"methods": UNKNOWN}, None),
        ("App", BARE | OPEN | {"language": "python"}, None),
        ("App", PHP | OPEN, "serves nothing beneath /x. Leave match_prefix out"),
        ("App", PHP | POST | {"route": "/{all:.*}"}, "a fixed segment"),
        ("App", PHP | POST, None),
    ],
)
async def test_the_check_warns_and_names_the_remedy(kind, arguments, remedy):
    checked = await Lifecycle(Fission(Settings())).check(kinds.KINDS[kind], arguments, "x")
    assert checked.problems == []
    assert [remedy in warning for warning in checked.warnings] == ([True] if remedy else [])
