"""Records what this version leaves in Pulumi's state and in a cluster, for test_released.py.

Run `python -m tests.provider.record_release [NAME]` for each release that changes either. NAME defaults to the
version. Never edit an earlier record.
"""

import json
import sys
import tempfile
from pathlib import Path

from pulumi_fission._sdk.launcher import version
from tests.provider.helpers import everything_in, handler
from tests.provider.stacks import Stack
from tests.provider.test_lifecycle import program
from tests.support import LocalCluster

RELEASED = Path(__file__).with_name("released")
MORE = """
fission.Package("folder", environment=environment.name, source_dir="src")
fission.App("scheduled", language="python", source_dir="src", schedule="@daily", route=f"/{NAMESPACE}/scheduled")
fission.App("php", language="php", code="echo 1;", route=f"/{NAMESPACE}/php", match_prefix=True, methods=["POST"])
fission.App("web", language="nodejs", code="module.exports = (req, res) => res.end()",
    host=f"{NAMESPACE}.test", ingress={})
fission.App("named", language="python", source_dir="src", include={"more": "src/lib"},
    route=f"/{NAMESPACE}/n/{{userId}}")
"""
_KEPT_METADATA = ("name", "namespace", "uid", "labels", "annotations", "ownerReferences")


def record(cluster, folder):
    namespace = cluster.new_namespace()
    source, files = program(namespace) + MORE, {"src/main.py": handler("folder"), "src/lib/util.py": ""}
    stack = Stack(folder, cluster, namespace).write(source, files)
    stack.up()
    objects = [
        {key: value for key, value in each.items() if key != "status"}
        | {"metadata": {key: value for key, value in each["metadata"].items() if key in _KEPT_METADATA}}
        for each in everything_in(cluster, namespace).values()
    ]
    for each in objects:
        each.setdefault("apiVersion", "v1")  # a list of a built-in kind leaves these out
        each.setdefault("kind", "Secret")
    deployment = stack.checkpoint()
    for resource in deployment["resources"]:
        resource.pop("sourcePosition", None)
    stack.destroy()
    return {"namespace": namespace, "program": source, "files": files, "deployment": deployment, "objects": objects}


if __name__ == "__main__":
    (name,) = sys.argv[1:] or [version()]
    with tempfile.TemporaryDirectory() as scratch:
        started = LocalCluster.start(Path(scratch, "cluster"))
        try:
            recorded = record(started, Path(scratch, "project"))
        finally:
            started.stop()
    with (RELEASED / f"{name}.json").open("x") as file:
        file.write(json.dumps(recorded, indent=1) + "\n")
