"""Telling from a builder's pod that a build ran out of memory. The test writes the status that a kubelet would."""

from functools import partial

import pytest

from pulumi_fission.core.drivers.builder_pods import raise_if_out_of_memory
from pulumi_fission.core.errors import BuildOutOfMemory
from tests.core.deploying import connect

UPLOAD_BROKE = 'pip is done\nError uploading deployment package: Post "http://python-1.a:8000/upload": EOF\n'
BUILD_BROKE = 'Error building deployment package: error sending request: Post "http://python-1.a:8001": EOF\n'


@pytest.fixture
def report(cluster, namespace):
    """Makes a builder's pod, and gives a function that says why one of its containers last ended."""
    limits = {"builder": "640Mi", "fetcher": "256Mi"}
    containers = [{"name": name, "image": "none", "resources": {"limits": {"memory": limits[name]}}} for name in limits]
    metadata = {"name": "builder", "namespace": namespace, "labels": {"owner": "buildermgr", "envName": "python"}}
    cluster.apply(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": namespace}},
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": containers}},
    )

    def write(name, reason):
        status = {"name": name, "lastState": {"terminated": {"reason": reason, "exitCode": 137}}}
        cluster.patch("Pod", namespace, "builder", {"status": {"containerStatuses": [status]}}, "status")

    return write


async def test_memory_is_blamed_only_if_the_container_that_went_silent_was_killed(cluster, namespace, report):
    package = {"metadata": {"namespace": namespace}, "spec": {"environment": {"name": "python"}}}
    async with connect(cluster, namespace) as fission:
        check = partial(raise_if_out_of_memory, fission, "Package a/b", package)
        report("builder", "Error")
        await check(BUILD_BROKE)
        report("builder", "OOMKilled")
        await check(UPLOAD_BROKE)
        await check("no such dependency")
        with pytest.raises(
            BuildOutOfMemory, match=r"builder ran out of memory at its limit of 640Mi.*builder_container"
        ):
            await check(BUILD_BROKE)
        report("fetcher", "OOMKilled")
        with pytest.raises(BuildOutOfMemory, match=r"fetcher.* at its limit of 256Mi.*builder_pod_spec"):
            await check(UPLOAD_BROKE)
