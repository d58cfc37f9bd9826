"""Names that Kubernetes takes for an object, but not for what Fission names after it. And refusals of characters."""

import pytest

from pulumi_fission.core import checks
from pulumi_fission.core.apps.environments import shared_name
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App, Environment, HTTPTrigger, MessageQueueTrigger
from pulumi_fission.core.lifecycle import UNKNOWN, Lifecycle, Operation
from pulumi_fission.core.packaging.languages import LANGUAGES
from pulumi_fission.core.scrubbing import scrub
from tests.core.deploying import PYTHON
from tests.local.objects import core_object, environment
from tests.support import eventually

PLAIN = {"image": "i"}
QUEUE = {"function": "f", "topic": "t", "metadata": {"bootstrapServers": "b", "consumerGroup": "g"}}


async def check(kind, name, arguments, existing=None):
    checked = await Lifecycle(Fission()).check(kind, arguments, name, existing)
    return "".join(map(str, checked.problems)), "".join(checked.warnings)


@pytest.mark.parametrize(
    ("kind", "name", "arguments", "reason"),
    [
        (Environment, "3d-render", PYTHON, "starts with a digit"),
        (Environment, "3d", PLAIN | {"spec_overrides": {"builder": {"image": "b"}}}, "starts with a digit"),
        (Environment, "e" * 59, PYTHON, "is too long"),
        (Environment, "fetcher", PLAIN, "is that of Fission's own container"),
        (MessageQueueTrigger, "q" * 55, QUEUE, "is too long"),
    ],
)
async def test_such_a_name_is_refused_unless_the_object_has_it_already(kind, name, arguments, reason):
    assert f"name: {reason}" in (await check(kind, name, arguments))[0]
    refused, warned = await check(kind, name, arguments | {"labels": {"a": "b"}}, arguments | {"name": name})
    assert not refused and f"its name {reason}" in warned
    assert (await check(kind, name, arguments, arguments | {"name": f"{name}x"}))[0]


async def test_only_a_builder_limits_an_environments_name():
    for name in ("3d-render", "e" * 63):
        assert await check(Environment, name, PLAIN) == ("", "")
        assert await check(Environment, name, PLAIN | {"builder_image": UNKNOWN}) == ("", "")
        assert (await check(Environment, name, PYTHON, PLAIN | {"name": name}))[0]
    for name in ("e" * 43, UNKNOWN, *map(shared_name, LANGUAGES)):
        assert await check(Environment, name, PYTHON) == ("", "")
    refused, warned = await check(Environment, "e" * 58, PYTHON)
    assert not refused and "over 4 digits" in warned


async def test_the_cluster_makes_no_builder_for_such_a_name_and_it_can_still_be_managed(cluster, namespace, fission):
    names = ("3d-render", "e" * 63, "fine")
    stored = cluster.apply(*(environment(namespace, name, poolsize=0, builder={"image": "b"}) for name in names))
    for each, is_valid in zip(stored, (False, False, True), strict=True):
        name = "{name}-{resourceVersion}".format(**each["metadata"])
        service = core_object("Service", namespace, name, spec={"ports": [{"port": 8000}]})
        assert (
            cluster.api.post(cluster.url("Service", namespace), json=service, params={"dryRun": "All"}).is_success
            == is_valid
        )
    builders = eventually(lambda: cluster.list("Deployment", namespace, "owner=buildermgr,envName=fine"))
    assert [each["metadata"]["name"] for each in cluster.list("Deployment", namespace, "owner=buildermgr")] == [
        builders[0]["metadata"]["name"]
    ]

    lifecycle, op = Lifecycle(fission), Operation("urn:pulumi:dev::tests::Environment::e")
    for name in names[:2]:
        found = await lifecycle.adopt(Environment, f"{namespace}/{name}", op)
        assert (await lifecycle.check(Environment, found.inputs, name, found.inputs)).problems == []
        assert await lifecycle.read(Environment, found.id, found.state)
        await lifecycle.delete(Environment, found.id, found.state, op)

    too_long = "e" * (63 - len(stored[0]["metadata"]["resourceVersion"]))
    with pytest.raises(InvalidInput, match="on this cluster, its name is too long"):
        await lifecycle.create(Environment, PYTHON | {"name": too_long, "namespace": namespace}, op)
    assert [each["metadata"]["name"] for each in cluster.list("Environment", namespace)] == ["fine"]


@pytest.mark.parametrize(
    ("kind", "field", "text", "named"),
    [
        (App, "name", "café-😀", "'é' (U+00E9), '😀' (U+1F600)"),
        (App, "name", "ABCDEFG", "'A', 'B', 'C', 'D', 'E' and others"),
        (App, "route", "/café/a\u00a0b?", r"'\xa0' (U+00A0), '?'"),
        (HTTPTrigger, "host", "it's\\.example", r""""'", '\\'"""),
    ],
)
def test_a_refusal_names_the_characters_unless_they_are_a_secrets(kind, field, text, named):
    [reason] = [each.reason for each in checks.check(kind, {field: text})[1] if each.field == field]
    assert reason.endswith(f"; it cannot hold {named}")
    assert scrub(reason, ["another secret"]) == reason
    assert scrub(reason, [text]) == scrub(reason.partition("; it cannot hold")[0], [text])
