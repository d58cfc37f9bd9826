"""A Function is not deleted from under a route, and ordinary runs go through whatever order Pulumi deletes in."""

import asyncio

import pytest

from pulumi_fission.core.drivers.routed_functions import require_unrouted
from pulumi_fission.core.errors import Conflict
from pulumi_fission.core.operation import Operation
from tests.provider.helpers import everything_in
from tests.support.clients import connect, limited_kubeconfig, python_function, route

ENVIRONMENT = 'env = fission.Environment("python", image="ghcr.io/fission/python-env", poolsize=0)\n'
PACKAGE = 'pkg = fission.Package("pkg", environment=env.name, code="def main(): pass")\n'


def program(namespace, functions, routes):
    """The routes name their Functions by plain strings, so Pulumi deletes them last."""
    first = "ResourceOptions(delete_before_replace=True)"
    lines = [f"fission.Function({name!r}, environment=env.name, package=pkg.name, opts={first})" for name in functions]
    lines += [f'fission.HTTPTrigger("to-{name}", function={name!r}, path="/{namespace}/{name}")' for name in routes]
    return ENVIRONMENT + PACKAGE + "\n".join(lines)


def test_only_a_route_that_stays_holds_its_function(stack, cluster, namespace):
    stack.write(program(namespace, "abc", "abc")).up()
    urns = {name: each["urn"] for name, each in stack.resources().items()}

    run = stack.write(program(namespace, "a", "ab")).up("--replace", urns["a"], check=False)
    assert f"HTTPTrigger {namespace}/to-b (/{namespace}/b)" in run.error_of("b")
    assert run.changes["a"] == "replace" and not run.error_of("a") + run.error_of("c")
    assert [each["metadata"]["name"] for each in cluster.list("Function", namespace)] == ["a", "b"]

    refusal = stack.destroy("--target", urns["b"], check=False).error_of("b")
    assert f"--target '{urns['to-b']}'" in refusal
    stack.destroy("--target", urns["b"], "--target", "**::to-b")
    assert "404" not in stack.destroy().text
    assert everything_in(cluster, namespace) == {}


async def test_somebody_elses_route_holds_it_unless_the_caller_deletes_that_or_cannot_see_it(cluster, namespace):
    function = cluster.apply(*python_function(namespace, "f", "def main(): pass"))[-1]
    cluster.apply(route(namespace, "f", f"/{namespace}"))
    warnings = []
    op = Operation("console:1", warn=warnings.append)
    async with connect(cluster) as fission:
        with pytest.raises(Conflict, match=f"HTTPTrigger {namespace}/f-route .* Point the route at another") as error:
            await require_unrouted(fission, function, op)
        assert "pulumi" not in str(error.value).lower()
        await require_unrouted(fission, function, op, going=["f-route"])
    assert warnings == []

    rule = {"apiGroups": ["fission.io"], "resources": ["functions"], "verbs": ["get", "delete"]}
    async with connect(cluster, kubeconfig=limited_kubeconfig(cluster, namespace, rule)) as fission:
        await require_unrouted(fission, function, op)
    assert "cannot list HTTPTriggers" in warnings[0]


async def test_a_hundred_deletes_share_two_lists(cluster, namespace, monkeypatch):
    async with connect(cluster) as fission:
        lists, real = [], fission.cluster.list
        monkeypatch.setattr(fission.cluster, "list", lambda *arguments: lists.append(arguments) or real(*arguments))
        functions = [{"metadata": {"namespace": namespace, "name": f"f{number}"}} for number in range(100)]
        await asyncio.gather(*(require_unrouted(fission, each, Operation("console:1")) for each in functions))
    assert len(lists) <= 2
