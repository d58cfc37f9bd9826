"""The state and objects of every release refresh with no change, update in place and can be destroyed.

0.1.0.json is what commit 4524d62 writes.
"""

import json

import pytest

from tests.provider.helpers import call, everything_in
from tests.provider.record_release import RELEASED
from tests.support import eventually, http_get


def restore(cluster, namespace, text):
    """Creates the recorded objects, owners first. Returns the record as it reads with their new namespace and UIDs."""
    text = text.replace(json.loads(text)["namespace"], namespace)
    objects = json.loads(text)["objects"]
    for index in sorted(range(len(objects)), key=lambda index: "ownerReferences" in objects[index]["metadata"]):
        recorded = json.loads(text)["objects"][index]
        uid = recorded["metadata"].pop("uid")
        text = text.replace(uid, cluster.apply(recorded)[0]["metadata"]["uid"])
    return json.loads(text)


def uids(resources):
    return {name: resource["outputs"].get("uid") for name, resource in resources.items()}


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_a_released_stack_opens(path, stack, cluster, namespace):
    record = restore(cluster, namespace, path.read_text())
    eventually(lambda: [call(cluster, f"/{namespace}/{route}") for route in ("plain", "app")] == ["one", "app"])
    eventually(lambda: all(each.get("status", {}).get("buildstatus") for each in cluster.list("Package", namespace)))
    stack.write(record["program"], record["files"]).restore(record["deployment"])

    stack.preview("--expect-no-changes")
    stack.up("--refresh", "--expect-no-changes")

    before, objects = stack.resources(), everything_in(cluster, namespace)
    program = record["program"].replace("return 'one'", "return 'two'").replace("return 'app'", "return 'newer'")
    program = program.replace('"value"', '"other"').replace('"@daily"', '"@weekly"')
    run = stack.write(program).up()
    assert run.changes == dict.fromkeys(("package", "timetrigger", "app", "scheduled"), "update")
    reply = http_get(f"{cluster.router_url}/{namespace}/app")
    assert (reply.text, reply.headers["X-App-Revision"]) == ("newer", stack.resources()["app"]["outputs"]["revision"])
    eventually(lambda: call(cluster, f"/{namespace}/plain") == "two")
    assert uids(stack.resources()) == uids(before)
    assert everything_in(cluster, namespace).keys() >= objects.keys(), "the old revision is kept"
    stack.destroy()
    assert everything_in(cluster, namespace) == {}
