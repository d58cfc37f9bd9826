"""A dynamic resource whose create fails leaves nothing that the state does not know, and deletes nothing older."""

import random

from tests.provider.helpers import BUILDER, IMAGE, everything_in
from tests.provider.stacks import Stack

PROGRAM = f"""
from pulumi_fission import dynamic
env = dynamic.Environment("python", image="{IMAGE}", builder_image="{BUILDER}", poolsize=0)
pkg = dynamic.Package("pkg", environment=env.name, source_dir="src", build_command="./build.sh")
fn = dynamic.Function("fn", environment=env.name, package=pkg.name)
dynamic.HTTPTrigger("route", function="fn", path="/" + pulumi.Config("fission").require("namespace"))
"""
BROKEN, GOOD = "#!/bin/sh\necho no such luck\nexit 1\n", '#!/bin/sh\ncp -r "$SRC_PKG" "$DEPLOY_PKG"\n'


def test_a_failed_first_build_is_removed_and_a_failed_replacement_is_kept(tmp_path, cluster, namespace):
    def archives():
        return list((cluster.dir / "archives" / "_tenant_" / namespace).glob("*"))

    stack = Stack(tmp_path / "project", cluster, namespace)
    files = {"src/main.py": "def main(): pass", "src/data": random.Random(1).randbytes(300_000), "src/build.sh": BROKEN}
    stack.write(PROGRAM.partition("fn =")[0], files)
    (stack.dir / "src/build.sh").chmod(0o755)
    failed = stack.up(check=False).text
    assert "no such luck" in failed and f"Package {namespace}/pkg was removed again" in failed
    assert cluster.list("Package", namespace) == [] and archives() == []

    stack.write(PROGRAM, {"src/build.sh": GOOD}).up()
    before = cluster.get("Package", namespace, "pkg")
    stack.write(files={"src/build.sh": BROKEN})
    assert "no such luck" in stack.up("--replace", stack.resources()["pkg"]["urn"], check=False).text
    assert cluster.get("Package", namespace, "pkg") == before

    stack.destroy()  # Which deletes the Function before the route that names it by a string.
    assert everything_in(cluster, namespace) == {} and archives() == []
