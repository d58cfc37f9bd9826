"""`pulumi-fission prune` deletes what a killed upload left, and nothing that a Package names or is about to."""

import asyncio
import json
from urllib.parse import parse_qs, urlsplit

import boto3
import pytest

from pulumi_fission.core.drivers.builds import RETIRED
from pulumi_fission.core.drivers.pruning import Pruner
from pulumi_fission.core.errors import StorageError
from pulumi_fission.core.packaging import Archive
from tests.cli.commands import run
from tests.clients.test_stores import LARGE, PACKAGES, SECRETS
from tests.clients.test_stores import s3 as s3
from tests.support.clients import connect, fission_object, limited_kubeconfig


async def upload(cluster, namespace, count, **settings):
    """Archives that nothing names, as a run that is killed after its upload leaves them."""
    async with connect(cluster, **settings) as fission:
        return [(await fission.archives.put(Archive.of_bytes(LARGE), namespace, "p"))["url"] for _ in range(count)]


def key_of(url):
    return parse_qs(urlsplit(url).query)["id"][0]


def is_stored(cluster, url):
    return any((cluster.dir / "archives").rglob(key_of(url).rpartition("/")[2]))


def package(namespace, name, url, slot="deployment", **metadata):
    spec = {"environment": {"name": "e", "namespace": namespace}, slot: {"type": "url", "url": url}}
    return fission_object("Package", namespace, name, spec, **metadata)


def prune(cluster, *arguments, exit_code=0, **env):
    return run("prune", "--wait", 1, *arguments, env=cluster.env | env, exit_code=exit_code)


async def test_a_tenant_prunes_its_own_namespace(cluster, namespace):
    lost, named, retired, respelt = await upload(cluster, namespace, 4)
    cluster.apply(
        package(namespace, "named", named, annotations={RETIRED: retired}),
        package(namespace, "respelt", f"https://bucket.s3.amazonaws.com/{key_of(respelt)}"),
    )
    tenant = limited_kubeconfig(cluster, namespace, PACKAGES, SECRETS)

    everywhere = json.loads(prune(cluster, "--dry-run", "--json").stdout)
    assert [each["key"] for each in everywhere["unused"] if each["namespace"] == namespace] == [key_of(lost)]
    assert is_stored(cluster, lost)
    assert "Name one namespace" in prune(cluster, KUBECONFIG=tenant, exit_code=1).stderr
    assert "NAMESPACE" in prune(cluster, "", exit_code=2).stderr
    assert "Deleted 1 archive." in prune(cluster, namespace, KUBECONFIG=tenant).stdout
    assert [is_stored(cluster, url) for url in (lost, named, retired, respelt)] == [False, True, True, True]


async def test_an_upload_that_is_named_in_time_and_a_possible_build_output_are_spared(cluster):
    namespace = cluster.new_namespace(watched=False)  # So that nothing ends the build.
    late, output = await upload(cluster, namespace, 2)

    def deploy(_):
        cluster.apply(package(namespace, "late", late, "source"))
        cluster.patch("Package", namespace, "late", {"status": {"buildstatus": "running"}}, "status")

    async with connect(cluster) as fission:
        report = await Pruner(fission, namespace).survey(0, deploy)
    cluster.delete("Package", namespace, "late")
    assert report.unused == []
    assert {archive.key: reason for archive, reason in report.kept.items()} == {
        key_of(output): f"Package {namespace}/late is being built"
    }


async def test_only_this_projects_keys_go_from_a_bucket(cluster, namespace, s3):
    _, named = await upload(cluster, namespace, 2, s3=s3)
    [elsewhere] = await upload(cluster, "not-in-this-cluster", 1, s3=s3)
    cluster.apply(package(namespace, "named", named.replace(s3.endpoint_url, "https://cdn.example.com")))
    keys = {"aws_access_key_id": s3.access_key_id, "aws_secret_access_key": s3.secret_access_key}
    client = boto3.client("s3", endpoint_url=s3.endpoint_url, region_name=s3.region, **keys)
    client.put_object(Bucket=s3.bucket, Key=f"{s3.prefix}/{namespace}/p/release.zip", Body=b"")

    async with connect(cluster, s3=s3) as fission:
        report = await Pruner(fission, None).survey(0, print)
    assert [archive.namespace for archive in report.unused if archive.store == "s3"] == [namespace]
    options = ("--s3-bucket", s3.bucket, "--s3-prefix", s3.prefix, "--s3-endpoint-url", s3.endpoint_url)
    credentials = {name.upper(): value for name, value in keys.items()}
    await asyncio.to_thread(prune, cluster, namespace, *options, "--s3-region", s3.region, **credentials)
    left = {item["Key"].rpartition("/")[2] for item in client.list_objects_v2(Bucket=s3.bucket)["Contents"]}
    assert left == {"release.zip", named[-32:], elsewhere[-32:]}


async def test_fission_1_22_is_pruned_as_a_whole_and_only_with_its_own_storage(clusters, cluster, namespace):
    old = clusters("v1.22.0")
    for each in old.list("Package"):  # A build that an earlier test left would spare everything.
        if each.get("status", {}).get("buildstatus") in ("pending", "running"):
            old.delete("Package", each["metadata"]["namespace"], each["metadata"]["name"])
    lost, named = await upload(old, "default", 2)
    old.apply(package(old.new_namespace(watched=False), "named", named) | {"status": {"buildstatus": "none"}})

    cluster.apply(package(namespace, "named", *await upload(cluster, namespace, 1)))
    async with connect(cluster, storage_url=old.storage_url) as mixed_up:
        with pytest.raises(StorageError, match="another cluster's"):
            await Pruner(mixed_up, None).survey(0, print)

    assert "Leave out the namespace" in prune(old, "default").stdout and is_stored(old, lost)
    prune(old)
    assert (is_stored(old, lost), is_stored(old, named)) == (False, True)
