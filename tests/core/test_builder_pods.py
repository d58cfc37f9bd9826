"""Telling from a builder's pod that a build ran out of memory. The test writes the status that a kubelet would."""

import pytest

from pulumi_fission.core.drivers.builder_pods import BuilderMemory
from pulumi_fission.core.errors import BuildOutOfMemory
from tests.core.deploying import connect

UPLOAD_BROKE = 'pip is done\nError uploading deployment package: Post "http://python-1.a:8000/upload": EOF\n'
BUILD_BROKE = 'Error building deployment package: error sending request: Post "http://python-1.a:8001": EOF\n'


@pytest.fixture
def report(cluster, namespace):
    """Makes a builder's pod, and gives a function that says how often one of its containers has ended, and why."""
    limits = {"builder": "640Mi", "fetcher": "256Mi"}
    containers = [{"name": name, "image": "none", "resources": {"limits": {"memory": limits[name]}}} for name in limits]
    metadata = {"name": "builder", "namespace": namespace, "labels": {"owner": "buildermgr", "envName": "python"}}
    cluster.apply(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": namespace}},
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": containers}},
    )

    def write(name, restarts, state="running", reason="OOMKilled"):
        status = {"name": name, "restartCount": restarts, "state": {state: {}}}
        status["lastState"] = {"terminated": {"reason": reason, "exitCode": 137}}
        cluster.patch("Pod", namespace, "builder", {"status": {"containerStatuses": [status]}}, "status")

    return write


@pytest.fixture
async def memory(cluster, namespace):
    package = {"metadata": {"namespace": namespace}, "spec": {"environment": {"name": "python"}}}
    async with connect(cluster, namespace) as fission:
        yield BuilderMemory(fission, "Package a/b", package)


async def test_a_running_build_is_given_up_at_the_second_kill_since_it_began(report, memory):
    report("fetcher", 5)
    await memory.check_running(10)
    report("fetcher", 6)
    await memory.check_running(20)
    report("fetcher", 6, "waiting")
    with pytest.raises(BuildOutOfMemory, match=r"fetcher.* at its limit of 256Mi.*builder_pod_spec"):
        await memory.check_running(30)


async def test_a_failed_build_is_blamed_on_memory_only_if_the_container_that_went_silent_was_killed(report, memory):
    report("builder", 1, reason="Error")
    await memory.check_failed(BUILD_BROKE)
    report("builder", 2)
    await memory.check_failed(UPLOAD_BROKE)
    await memory.check_failed("no such dependency")
    with pytest.raises(BuildOutOfMemory, match=r"builder ran out of memory at its limit of 640Mi.*builder_container"):
        await memory.check_failed(BUILD_BROKE)
