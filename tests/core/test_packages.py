"""Builds under each of Fission's protocols, and what becomes of replaced archives."""

import asyncio

import pytest

from pulumi_fission.core.documents import at
from pulumi_fission.core.drivers.builds import Builds
from pulumi_fission.core.errors import BuildFailed, Incomplete
from pulumi_fission.core.kinds import Environment
from pulumi_fission.core.lifecycle import Lifecycle, Operation
from tests.core.deploying import PYTHON, Resource, answers, connect, contents, folder
from tests.support import CRD_FOLDERS, eventually

BUILDS = {"build.sh": 'cp -r "$SRC_PKG" "$DEPLOY_PKG"\n'}
FAILS = {"build.sh": "echo no such dependency\nexit 1\n"}


@pytest.mark.parametrize("flavour", CRD_FOLDERS)
async def test_a_source_package_through_failures_and_rebuilds(clusters, flavour, tmp_path):
    cluster = clusters(flavour)
    namespace = cluster.new_namespace()
    package, source = Resource("Package", "code"), {"environment": "python", "build_command": "sh build.sh"}
    async with connect(cluster, namespace) as fission:
        environment = await Resource("Environment", "python").up(fission, **PYTHON)
        with pytest.raises(Incomplete, match=r"(?s)Package .*/code: build failed .*no such dependency"):
            await package.up(fission, source_dir=folder(tmp_path, "one", **FAILS), **source)
        await package.refresh(fission)
        assert (await package.changes(fission, source_dir=str(tmp_path), **source))[1], "a failed build is retried"

        await package.up(fission, source_dir=folder(tmp_path, "one", **BUILDS), **source)
        function = await Resource("Function", "f").up(fission, environment="python", package="code")
        await answers(fission, "f", "one")
        first = cluster.get("Package", namespace, "code")["spec"]["deployment"]

        await environment.up(fission, **PYTHON, labels={"only": "metadata"})
        with pytest.raises(BuildFailed):
            await package.up(fission, seconds=120, source_dir=folder(tmp_path, "two", **FAILS), **source)
        kept = cluster.get("Package", namespace, "code")
        assert (kept["status"]["buildstatus"], kept["spec"]["deployment"]) == ("succeeded", first)

        await package.up(fission, source_dir=folder(tmp_path, "two", **BUILDS), **source)
        await answers(fission, "f", "two")
        assert cluster.get("Package", namespace, "code")["status"]["buildstatus"] == "succeeded"
        assert await fission.archives.unnamed(namespace) == set()
        await package.refresh(fission)
        assert (await package.changes(fission, source_dir=str(tmp_path), **source))[1] == []

        await package.up(fission, environment="python", source_dir=folder(tmp_path, "unbuilt"))
        await answers(fission, "f", "unbuilt")
        for resource in (function, package, environment):
            await resource.destroy(fission)
        assert contents(cluster, namespace) == []
        assert await fission.archives.service.own_keys(namespace) == set()


async def test_a_late_request_for_a_build_does_not_build_again(cluster, namespace, fission, tmp_path):
    await Resource("Environment", "python").up(fission, **PYTHON)
    package, source = Resource("Package", "code"), {"environment": "python", "build_command": "sh build.sh"}
    with pytest.raises(Incomplete):
        await package.up(fission, source_dir=folder(tmp_path, "one", **FAILS), **source)
    failed = cluster.get("Package", namespace, "code")
    await package.up(fission, source_dir=folder(tmp_path, "one", **BUILDS), **source)

    assert (await Builds(fission).set_status(failed, "pending"))["status"]["buildstatus"] == "succeeded"


async def test_unchanged_content_is_not_uploaded_again_and_drift_in_it_is_seen(cluster, namespace, fission, tmp_path):
    await Resource("Environment", "python").up(fission, **PYTHON)
    arguments = {"environment": "python", "source_dir": folder(tmp_path, "one", large=True)}
    package = await Resource("Package", "code").up(fission, **arguments)
    stored = await fission.archives.service.own_keys(namespace)
    await package.up(fission, **arguments, labels={"a": "b"})
    assert len(stored) == 1
    assert await fission.archives.service.own_keys(namespace) == stored

    edit = {"type": "literal", "literal": "cGFzcw==", "url": None, "checksum": None}
    cluster.patch("Package", namespace, "code", {"spec": {"deployment": edit}})
    await package.refresh(fission)
    assert package.state["code"] == "pass"
    await package.up(fission, **arguments)
    assert cluster.get("Package", namespace, "code")["spec"]["deployment"]["type"] == "url"


async def test_adopting_an_environment_keeps_its_spec_and_its_builder(cluster, namespace, fission, tmp_path):
    spec = {"version": 3, "runtime": {"image": PYTHON["image"]}, "builder": {"image": PYTHON["builder_image"]}}
    metadata = {"name": "python", "namespace": namespace}
    (made,) = cluster.apply({"apiVersion": "fission.io/v1", "kind": "Environment", "metadata": metadata, "spec": spec})
    await Lifecycle(fission).adopt(Environment, f"{namespace}/python", Resource("Environment", "python").operation())
    assert cluster.get("Environment", namespace, "python")["spec"] == made["spec"]
    package = await Resource("Package", "code").up(
        fission,
        seconds=120,
        environment="python",
        build_command="sh build.sh",
        source_dir=folder(tmp_path, "x", **BUILDS),
    )
    assert package.state["build_status"] == "succeeded"


async def test_a_canary_moves_weights_without_drift(cluster, namespace, fission):
    route = {"function_weights": {"old": 100, "new": 0}, "path": f"/{namespace}"}
    for name in route["function_weights"]:
        await Resource("Function", name).up(fission, environment="python", package="code")
    trigger = await Resource("HTTPTrigger", "route").up(fission, **route)
    cluster.patch(
        "HTTPTrigger", namespace, "route", {"spec": {"functionref": {"functionweights": {"old": 60, "new": 40}}}}
    )
    await Resource("CanaryConfig", "rollout").up(fission, trigger="route", new_function="new", old_function="old")
    await trigger.refresh(fission)
    assert (await trigger.changes(fission, **route))[1] == []
    await trigger.up(fission, **route, methods=["POST"])
    assert cluster.get("HTTPTrigger", namespace, "route")["spec"]["functionref"]["functionweights"]["new"] == 40


@pytest.mark.parametrize("flavour", ["v1.22.0", "v1.27.0"])
async def test_a_run_that_was_killed_during_the_build_is_finished(clusters, flavour, tmp_path):
    cluster = clusters(flavour)
    namespace = cluster.new_namespace()
    slow = {"build.sh": "sleep 2\n" + BUILDS["build.sh"]}
    arguments = {"environment": "python", "build_command": "sh build.sh", "source_dir": folder(tmp_path, "x", **slow)}
    async with connect(cluster, namespace) as fission:
        await Resource("Environment", "python").up(fission, **PYTHON)
        killed = asyncio.create_task(Resource("Package", "code").up(fission, **arguments))

        def is_building():
            return at(cluster.get("Package", namespace, "code"), "status.buildstatus") == "running"

        await asyncio.to_thread(eventually, is_building)
        killed.cancel()
        with pytest.raises(Incomplete, match="stopped before it was ready"):
            await killed
        package = await Resource("Package", "code").up(fission, seconds=120, **arguments)
    assert package.state["build_status"] == "succeeded"


async def test_a_build_that_could_not_reach_a_new_builder_is_asked_for_again(cluster, namespace, fission, tmp_path):
    await Resource("Environment", "python").up(fission, **PYTHON)
    source = folder(tmp_path, "x", **BUILDS)
    await Resource("Package", "code").up(fission, environment="python", build_command="sh build.sh", source_dir=source)
    log = 'error fetching source package: Post "http://python-1.ns:8000/fetch": dial tcp: connect: connection refused'
    failed = cluster.patch(
        "Package", namespace, "code", {"status": {"buildstatus": "failed", "buildlog": log}}, "status"
    )
    built = await Builds(fission).wait("Package code", failed, Operation("tests", 120))
    assert built["status"]["buildstatus"] == "succeeded"


@pytest.mark.parametrize(
    ("variables", "large", "warns"),
    [
        ({}, True, True),
        ({}, False, False),
        ({"PRUNE_ENABLED": "false"}, True, False),
        ({"FISSION_RESOURCE_NAMESPACES": "default,{namespace}"}, True, False),
    ],
)
async def test_a_deploy_warns_if_fissions_pruner_would_delete_its_archive(
    cluster, namespace, tmp_path, monkeypatch, variables, large, warns
):
    package = Resource("Package", "code")
    async with connect(cluster, namespace) as fission:
        read = fission.installation.variables

        # Other tests share the cluster, so its pruner stays off.
        async def with_pruner(deployment, *max_age):
            changed = {"PRUNE_ENABLED": "true"} | {
                key: text.format(namespace=namespace) for key, text in variables.items()
            }
            return await read(deployment, *max_age) | (changed if deployment == "storagesvc" else {})

        monkeypatch.setattr(fission.installation, "variables", with_pruner)
        await package.up(fission, environment="python", source_dir=folder(tmp_path, "one", large=large))
    assert any("pruner does not read the Packages" in warning for warning in package.warnings) == warns
