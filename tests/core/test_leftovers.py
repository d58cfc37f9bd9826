"""What must not be lost, piled up or overlooked. No function is called here, so these are quick."""

import pytest

from pulumi_fission.core import kinds, ownership
from pulumi_fission.core.apps import Apps, Policy
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.errors import Conflict
from pulumi_fission.core.lifecycle import Lifecycle, Operation
from tests.core.deploying import Resource, answering, connect, contents, folder

QUIET = {"language": "python", "code": answering("x"), "route": ""}
CONSOLE = Policy(owns_namespace=True, waits=False, settle_seconds=0)


def with_a_small_role(cluster, namespace):
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "ci", "namespace": namespace}}
    rules = [
        {"apiGroups": ["fission.io"], "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "create", "delete"]},
    ]
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "ci"},
        "subjects": [{"kind": "ServiceAccount", "name": "ci", "namespace": namespace}],
    }
    cluster.apply(rbac | {"kind": "Role", "rules": rules}, rbac | {"kind": "RoleBinding"} | binding)
    return connect(cluster, namespace, kubeconfig=str(cluster.kubeconfig_for(namespace, "ci")), storage_url=None)


async def test_a_package_lists_only_the_archives_that_it_last_replaced(cluster, namespace, fission, tmp_path):
    package = Resource("Package", "code")
    for text in ("one", "two", "three"):
        await package.up(fission, environment="python", source_dir=folder(tmp_path, text, large=True))
    assert len(builds.retired_urls(cluster.get("Package", namespace, "code"))) == 1
    assert len(await fission.archives.service.own_keys(namespace)) == 1


async def test_an_old_failure_does_not_hold_back_code_that_needs_no_build(cluster, namespace, fission):
    package = await Resource("Package", "code").up(fission, environment="python", code="pass")
    cluster.patch("Package", namespace, "code", {"status": {"buildstatus": "failed"}}, "status")
    await package.refresh(fission)
    await package.up(fission, environment="python", code="pass")
    assert package.state["build_status"] == "none"


async def test_a_role_for_one_namespace_can_delete_what_the_builder_made(cluster, namespace, fission):
    package = await Resource("Package", "code").up(fission, environment="python", code="pass")
    built = {"type": "url", "url": "http://storagesvc.fission/v1/archive?id=output", "literal": None}
    spec = {"source": {"type": "literal", "literal": "cGFzcw=="}, "deployment": built}
    cluster.patch("Package", namespace, "code", {"spec": spec})
    async with with_a_small_role(cluster, namespace) as limited:
        await package.destroy(limited)
    assert contents(cluster, namespace) == []


async def test_a_role_that_cannot_list_secrets_leaves_none_behind(cluster, namespace):
    async with with_a_small_role(cluster, namespace) as limited:
        app = await Resource("App", "greet").up(limited, **QUIET, env_vars={"KEY": "value"})
        await app.destroy(limited)
    assert contents(cluster, namespace) == []


async def test_adopting_again_outlives_the_delete_of_the_first_adoption(cluster, namespace, fission):
    first = await Resource("Package", "code").up(fission, environment="python", code="pass")
    again = await Lifecycle(fission).adopt(kinds.Package, first.id, first.operation())
    await first.destroy(fission)
    assert again.warnings == []
    assert ownership.annotation_of(cluster.get("Package", namespace, "code")) == again.state["owner"]


async def test_an_object_that_somebody_made_again_is_left_alone(cluster, namespace, fission):
    package = await Resource("Package", "code").up(fission, environment="python", code="pass")
    theirs = cluster.get("Package", namespace, "code") | {"metadata": {"name": "code", "namespace": namespace}}
    cluster.delete("Package", namespace, "code")
    cluster.apply(theirs)
    with pytest.raises(Conflict, match="was deleted and made again by someone else, so it was left alone"):
        await package.up(fission, environment="python", code="other")


async def test_renaming_an_imported_app_keeps_the_only_copy_of_its_variables(cluster, namespace, fission):
    old = await Resource("App", "old").up(fission, **QUIET, env_vars={"KEY": "value"})
    old.state = (await Lifecycle(fission).adopt(kinds.App, old.id, old.operation())).state
    new = await Resource("App", "new").up(fission, **QUIET, env_secret=old.state["env_secret"])
    await old.destroy(fission)
    assert cluster.get("Secret", namespace, "old-env") is not None
    await new.destroy(fission)
    assert contents(cluster, namespace) == []


async def test_a_refresh_sees_that_the_shared_environment_is_gone(cluster, namespace, fission):
    app = await Resource("App", "greet").up(fission, **QUIET)
    before = contents(cluster, namespace)
    cluster.delete("Environment", namespace, "app-python")
    await app.refresh(fission)
    await app.up(fission, **QUIET)
    assert contents(cluster, namespace) == before


async def test_a_function_made_elsewhere_keeps_its_route_through_an_edit(cluster, namespace, fission):
    metadata = {"name": "f", "namespace": namespace}
    function = kinds.Function.load(metadata | {"environment": "python", "package": "code"})
    route = kinds.HTTPTrigger.load(metadata | {"name": "any-name", "function": "f", "path": f"/{namespace}"})
    for each in (function, route):
        await fission.cluster.create(each.api, each.manifest(""))
    apps = Apps(fission, CONSOLE)
    await apps.edit(await apps.get(namespace, "f"), {"timeout": 5}, Operation(ownership.console_holder()))
    assert (await apps.get(namespace, "f")).path == f"/{namespace}"
