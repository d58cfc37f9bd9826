"""One table takes every kind through create, refresh, update, drift, replacement and delete, on every Fission."""

from dataclasses import dataclass
from functools import reduce

import pytest

from pulumi_fission.core.kinds import KINDS
from tests.provider.helpers import IMAGE, OWNER, call, everything_in, handler, literal
from tests.provider.stacks import Stack
from tests.support import CRD_FOLDERS, eventually


@dataclass
class Case:
    """`arguments` and `update` are source text. `field` is the path in `spec` that the update and the drift change."""

    arguments: str
    update: str
    property: str
    field: str
    values: tuple  # as created, as updated, and as somebody else sets it
    replace: str = 'name="{name}-next"'
    stored_as: str = ""


CASES = {
    "Environment": Case(
        f'image="{IMAGE}", resources=fission.ResourcesArgs(limits={{"memory": "0.5Gi"}})',
        "poolsize=1",
        "poolsize",
        "poolsize",
        (3, 1, 7),
        replace="version=2",
    ),
    "Package": Case(
        f"environment=environment.name, code={handler('one')!r}",
        f"code={handler('two')!r}",
        "code",
        "deployment.literal",
        tuple(literal(handler(answer).encode())["literal"] for answer in ("one", "two", "three")),
    ),
    "Function": Case(
        "environment=environment.name, package=package.name", "timeout=5", "timeout", "functionTimeout", (60, 5, 9)
    ),
    "HTTPTrigger": Case(
        'function=function.name, prefix=f"/{NAMESPACE}/plain"',
        'methods=["get", "POST"]',
        "methods",
        "methods",
        (["GET"], ["GET", "POST"], ["PUT"]),
    ),
    "TimeTrigger": Case(
        'function=function.name, cron="@daily"', 'cron="@weekly"', "cron", "cron", ("@daily", "@weekly", "@yearly")
    ),
    "MessageQueueTrigger": Case(
        'function=function.name, topic="in", metadata={"bootstrap_servers": "kafka:9092"}',
        "max_replicas=4",
        "maxReplicas",
        "maxReplicaCount",
        (100, 4, 5),
        replace='queue_type="redis"',
    ),
    "KubernetesWatchTrigger": Case(
        'function=function.name, resource_type="job"',
        'resource_type="ReplicationController"',
        "resourceType",
        "type",
        ("job", "replicationcontroller", "service"),
    ),
    "CanaryConfig": Case(
        "trigger=weighted.name, old_function=function.name, new_function=container.name",
        "weight_increment=50",
        "weightIncrement",
        "weightincrement",
        (20, 50, 10),
        replace="old_function=container.name, new_function=function.name",
    ),
    "App": Case(
        f'language="python", code={handler("app")!r}, route=f"/{{NAMESPACE}}/app", env_vars={{"snake_Key": "value"}}',
        "idle_timeout=30",
        "idleTimeout",
        "idletimeout",
        (120, 30, 31),
        stored_as="Function",
    ),
}
# What the CanaryConfig needs, which also brings in a container function, a weighted route and an Ingress.
SCENERY = """
container = fission.Function("container", image="example.test/web:1", port=80, min_scale=0)
weighted = fission.HTTPTrigger(
    "weighted",
    path=f"/{NAMESPACE}/weighted",
    function_weights=pulumi.Output.all(function.name, container.name).apply(lambda names: dict(zip(names, (100, 0)))),
    ingress={"host": "example.test", "tls_secret": "certificate"},
)
"""
NAMES = [kind.lower() for kind in CASES]


def program(namespace, *stages):
    lines = [f"NAMESPACE = {namespace!r}"]
    for (kind, case), name in zip(CASES.items(), NAMES, strict=True):
        layers = [case.arguments, *(getattr(case, stage).replace("{name}", name) for stage in stages)]
        lines += [SCENERY] * (kind == "CanaryConfig")
        arguments = " | ".join(f"dict({layer})" for layer in layers)
        lines.append(f'{name} = fission.{kind}("{name}", labels={{"team": "a"}}, **{arguments})')
    return "\n".join([*lines, 'pulumi.export("urls", [httptrigger.url, app.url])'])


def test_the_table_has_every_kind():
    assert CASES.keys() == KINDS.keys()


@pytest.mark.parametrize("flavour", CRD_FOLDERS)
def test_every_kind(flavour, clusters, tmp_path):
    cluster = clusters(flavour)
    namespace = cluster.new_namespace()
    stack = Stack(tmp_path / "project", cluster, namespace)

    def objects():
        return {kind: cluster.get(case.stored_as or kind, namespace, kind.lower()) for kind, case in CASES.items()}

    def assert_values(stage):
        found = {kind: reduce(dict.get, CASES[kind].field.split("."), obj["spec"]) for kind, obj in objects().items()}
        assert found == {kind: case.values[stage] for kind, case in CASES.items()}

    def uids():
        return {kind: obj and obj["metadata"]["uid"] for kind, obj in objects().items()}

    created = stack.write(program(namespace)).engine("up", "--yes")  # with a preview, in which outputs are unknown
    assert created.changes == dict.fromkeys([*NAMES, "container", "weighted"], "create")
    assert [stack.resources()[name]["id"] for name in NAMES] == [f"{namespace}/{name}" for name in NAMES]
    assert stack.outputs()["urls"] == [f"{cluster.router_url}/{namespace}/{path}" for path in ("plain", "app")]
    assert all(
        obj["metadata"]["labels"]["team"] == "a" and OWNER in obj["metadata"]["annotations"]
        for obj in objects().values()
    )
    assert_values(0)
    eventually(lambda: (call(cluster, f"/{namespace}/plain"), call(cluster, f"/{namespace}/app")) == ("one", "app"))
    first_uids = uids()

    for kind, case in CASES.items():
        cluster.patch(case.stored_as or kind, namespace, kind.lower(), {"metadata": {"labels": {"theirs": "kept"}}})
    stack.up("--refresh", "--expect-no-changes")

    updated = stack.write(program(namespace, "update")).up()
    assert updated.changes == dict.fromkeys(NAMES, "update")
    for kind, case in CASES.items():
        assert updated.changed_paths(kind.lower()) - {"sourceDigest"} == {case.property}
    assert_values(1)
    assert all(obj["metadata"]["labels"]["theirs"] == "kept" for obj in objects().values())
    eventually(lambda: call(cluster, f"/{namespace}/plain") == "two")

    for kind, case in CASES.items():
        patch = reduce(lambda inner, key: {key: inner}, reversed(case.field.split(".")), case.values[2])
        cluster.patch(case.stored_as or kind, namespace, kind.lower(), {"spec": patch})
    assert stack.up("--refresh").changes == dict.fromkeys(NAMES, "update")
    assert_values(1)
    assert uids() == first_uids

    replaced = stack.write(program(namespace, "update", "replace")).up()
    assert replaced.changes == dict.fromkeys(NAMES, "replace") | {"weighted": "update"}
    for kind, uid in uids().items():
        assert uid != first_uids[kind]
        assert (uid is None) == ("name=" in CASES[kind].replace)
    eventually(lambda: (call(cluster, f"/{namespace}/plain"), call(cluster, f"/{namespace}/app")) == ("two", "app"))

    stack.destroy()
    assert everything_in(cluster, namespace) == {}
