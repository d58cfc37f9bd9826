"""The canary example through three releases, with the weights moved as Fission's controller moves them."""

import shutil
from pathlib import Path

import pytest

from tests.provider.helpers import call
from tests.provider.stacks import Stack
from tests.support import eventually

EXAMPLE = Path(__file__).parents[2] / "examples" / "canary"


@pytest.fixture
def stack(tmp_path, cluster, namespace):
    config = {"canary:path": f"/{namespace}"}
    return Stack(shutil.copytree(EXAMPLE, tmp_path / "canary"), cluster, namespace, config=config)


def test_three_releases_and_the_one_that_ignores_its_weights(stack, cluster, namespace):
    def release(stable, candidate, *flags, check=True):
        stack.config |= {"canary:stable": stable, "canary:candidate": candidate}
        return stack.up(*flags, check=check)

    def move(share):
        """The controller sets the shares of its own two Functions, and keeps any other."""
        spec = cluster.get("CanaryConfig", namespace, "greeter")["spec"]
        moved = {spec["newfunction"]: share, spec["oldfunction"]: 100 - share}
        cluster.patch("HTTPTrigger", namespace, spec["trigger"], {"spec": {"functionref": {"functionweights": moved}}})

    def weights():
        return cluster.get("HTTPTrigger", namespace, "greeter")["spec"]["functionref"]["functionweights"]

    def serves(version):
        eventually(lambda: call(cluster, f"/{namespace}") == f"Hello from {version}\n")

    release("v1", "v2")
    serves("v1")
    move(100)
    serves("v2")

    program = (stack.dir / "__main__.py").read_text()
    ignoring = 'opts=pulumi.ResourceOptions(ignore_changes=["function_weights"]), path='
    stack.write(files={"__main__.py": program.replace("path=", ignoring)})
    refusal = release("v2", "v3", check=False).error_of("greeter-v1")
    assert f"HTTPTrigger {namespace}/greeter (/{namespace})" in refusal
    assert "even at weight 0" in refusal and "ignore_changes" in refusal
    serves("v2")

    stack.write(files={"__main__.py": program})
    release("v2", "v3")
    assert weights() == {"greeter-v2": 100, "greeter-v3": 0}
    serves("v2")
    move(25)
    release("v2", "v3", "--refresh")
    assert weights() == {"greeter-v2": 75, "greeter-v3": 25}
    move(100)

    release("v3", "v4")
    serves("v3")
    move(100)
    serves("v4")
    assert [each["metadata"]["name"] for each in cluster.list("Function", namespace)] == ["greeter-v3", "greeter-v4"]
