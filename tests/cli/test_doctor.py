"""`pulumi-fission doctor` reports what is wrong with a cluster or its credentials, and how to fix it."""

import json

from pulumi_fission.cli.doctor import Doctor
from tests.cli.commands import run
from tests.support.clients import connect, limited_kubeconfig


async def examine(cluster, namespace, **settings):
    async with connect(cluster, **settings) as fission:
        return {result.check: result async for result in Doctor(fission, namespace).examine()}


def test_a_healthy_cluster_passes_with_nothing_but_a_kubeconfig(cluster, namespace):
    report = json.loads(run("doctor", "-n", namespace, "--json", "--kubeconfig", cluster.kubeconfig).stdout)
    statuses = {check["check"]: check["status"] for check in report["checks"]}
    assert statuses.pop("pruner") in ("ok", "warning")
    expected = ["access", "crds", "permissions", "fission", "tenancy", "namespace", "router", "invocation", "storage"]
    assert statuses == dict.fromkeys(expected, "ok")
    assert report["ok"]


def test_an_unwatched_namespace_fails_with_the_fix(cluster):
    namespace = cluster.new_namespace(watched=False)
    output = run("doctor", "-n", namespace, env=cluster.env, exit_code=1).stdout
    assert f"does not watch {namespace}" in output
    assert f"kubectl label namespace {namespace} fission.io/enabled=true" in output


def test_a_missing_kubeconfig_is_one_line(tmp_path):
    [line] = run("doctor", "--kubeconfig", tmp_path / "absent", exit_code=1).stdout.splitlines()
    assert line.startswith("failed") and "does not exist" in line


async def test_few_rights_are_listed_and_hide_the_rest(cluster, namespace):
    reader = {"apiGroups": ["fission.io"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    results = await examine(cluster, namespace, kubeconfig=limited_kubeconfig(cluster, namespace, reader))
    assert results["permissions"].status == "failed"
    assert "functions (create, update, patch, delete)" in results["permissions"].detail
    assert {results[check].status for check in ("fission", "tenancy", "namespace", "pruner")} == {"unknown"}


async def test_the_wrong_system_namespace_is_named(cluster, namespace):
    results = await examine(cluster, namespace, system_namespace=namespace)
    assert results["fission"].status == "failed"
    assert "--system-namespace" in results["fission"].detail


async def test_the_pruner_is_a_danger_to_namespaces_it_does_not_read(cluster, namespace):
    variables = {"PRUNE_ENABLED": "true", "FISSION_RESOURCE_NAMESPACES": "default"}
    container = {"name": "storagesvc", "image": "none", "env": [{"name": n, "value": v} for n, v in variables.items()]}
    labels = {"svc": "storagesvc"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    cluster.apply(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "storagesvc", "namespace": namespace},
            "spec": {"replicas": 0, "selector": {"matchLabels": labels}, "template": template},
        }
    )
    pruner = (await examine(cluster, "enrolled", system_namespace=namespace))["pruner"]
    assert pruner.status == "warning"
    assert "it will delete" in pruner.detail and "archivePruner.enabled=false" in pruner.detail
