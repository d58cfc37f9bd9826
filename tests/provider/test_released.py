"""The programs, state and cluster objects of every release still open, show no change, and can be destroyed."""

import json

import pytest

from tests.provider.helpers import call, everything_in
from tests.provider.record_release import RELEASED
from tests.support import eventually


def restore(cluster, namespace, text):
    """Creates the recorded objects, owners first. Returns the record as it reads with their new namespace and UIDs."""
    text = text.replace(json.loads(text)["namespace"], namespace)
    objects = json.loads(text)["objects"]
    for index in sorted(range(len(objects)), key=lambda index: "ownerReferences" in objects[index]["metadata"]):
        recorded = json.loads(text)["objects"][index]
        uid = recorded["metadata"].pop("uid")
        text = text.replace(uid, cluster.apply(recorded)[0]["metadata"]["uid"])
    return json.loads(text)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_a_released_stack_opens(path, stack, cluster, namespace):
    record = restore(cluster, namespace, path.read_text())
    eventually(lambda: [call(cluster, f"/{namespace}/{route}") for route in ("plain", "app")] == ["one", "app"])
    eventually(lambda: all(each.get("status", {}).get("buildstatus") for each in cluster.list("Package", namespace)))
    stack.write(record["program"], record["files"]).restore(record["deployment"])

    stack.preview("--expect-no-changes")
    stack.up("--refresh", "--expect-no-changes")
    stack.destroy()
    assert everything_in(cluster, namespace) == {}
