"""The dynamic providers, through the Pulumi CLI."""

import base64
import json
import pickletools

import pytest

from tests.provider.stacks import Stack
from tests.support import eventually, http_get
from tests.support.clients import fission_object, python_function

IMPORT = "from pulumi_fission import dynamic\n"
PROGRAM = """
env = dynamic.Environment(
    "python", image="ghcr.io/fission/python-env", poolsize=1, resources=fission.ResourcesArgs(limits={{"cpu": "1"}})
)
code = pulumi.Output.secret("def main():\\n    return '{word}'  # hunter2-in-code\\n")
pkg = dynamic.Package("hello-pkg", environment=env.name, code=code)
notes = {{"k": pulumi.Output.secret("hunter2")}}
fn = dynamic.Function("hello", environment=env.name, package=pkg.name, annotations=notes)
route = dynamic.HTTPTrigger("hello-route", function=fn.name, path="/{namespace}")
dynamic.TimeTrigger("tick", name="{timer}", function=fn.name, cron="@yearly")
pulumi.export("url", route.url)
"""


@pytest.fixture
def stack(tmp_path, cluster, namespace):
    return Stack(tmp_path / "project", cluster, namespace)


def says(url, word):
    return eventually(lambda: http_get(url, timeout=60).text == word)


def test_the_whole_life_of_the_five_kinds(stack, cluster, namespace):
    stack.write(IMPORT + PROGRAM.format(word="one", namespace=namespace, timer="tick"))
    names = ("python", "hello-pkg", "hello", "hello-route", "tick")
    assert stack.preview().changes == dict.fromkeys(names, "create")
    assert cluster.list("Environment", namespace) == []
    created = stack.up()
    says(stack.outputs()["url"], "one")
    assert cluster.get("Environment", namespace, "python")["spec"]["resources"] == {"limits": {"cpu": "1"}}
    assert {resource["id"] for resource in stack.resources().values()} == {f"{namespace}/{name}" for name in names}
    assert not list(stack.home.glob("plugins/*fission*"))
    assert "hunter2" not in json.dumps(stack.checkpoint()) + created.text
    assert "ciphertext" in stack.resources()["hello-pkg"]["outputs"]["source_digest"]

    pickled = base64.b64decode(stack.resources()["hello"]["outputs"]["__provider"])
    texts = [argument for _, argument, _ in pickletools.genops(pickled) if isinstance(argument, str | bytes)]
    assert texts == ["pulumi_fission.dynamic.provider", "Provider", "Function"]

    cluster.patch("Function", namespace, "hello", {"spec": {"functionTimeout": 5}})
    cluster.delete("HTTPTrigger", namespace, "hello-route")
    stack.refresh()
    assert "hunter2" not in json.dumps(stack.checkpoint())
    stack.write(IMPORT + PROGRAM.format(word="two", namespace=namespace, timer="tock"))
    assert stack.up().changes == {"hello-pkg": "update", "hello": "update", "hello-route": "create", "tick": "replace"}
    says(stack.outputs()["url"], "two")
    assert cluster.get("Function", namespace, "hello")["spec"]["functionTimeout"] == 60
    assert [timer["metadata"]["name"] for timer in cluster.list("TimeTrigger", namespace)] == ["tock"]
    assert stack.preview().changes == {}

    stack.destroy()
    kinds = ("Environment", "Package", "Function", "HTTPTrigger", "TimeTrigger")
    assert [item for kind in kinds for item in cluster.list(kind, namespace)] == []


def test_somebody_elses_object_is_refused_until_it_is_adopted_as_it_is(stack, cluster, namespace):
    cluster.apply(*python_function(namespace, "hello", "def main():\n    return 'hi'\n"))
    program = IMPORT + 'mine = dynamic.Function("mine", environment="python", package="hello-pkg", {})'

    refused = stack.write(program.format('name="hello"')).up(check=False)
    assert refused.code != 0 and f'adopt="{namespace}/hello"' in refused.text
    assert "Traceback" not in refused.text
    different = stack.write(program.format(f'adopt="{namespace}/hello", timeout=5')).preview(check=False)
    assert different.code != 0 and f"timeout: Function {namespace}/hello has 60" in different.text
    before = cluster.get("Function", namespace, "hello")
    assert "annotations" not in before["metadata"]

    # The name would not pass for a new resource.
    calls = {"cron": "@daily", "functionref": {"type": "name", "name": "hello"}}
    cluster.apply(fission_object("TimeTrigger", namespace, "tick.v2", calls))
    program += f"""\ndynamic.TimeTrigger(
        "tick", function=mine.uid.apply(lambda _: "hello"), cron="@daily", adopt="{namespace}/tick.v2")"""
    stack.write(program.format(f'adopt="{namespace}/hello"')).preview()
    stack.up()
    after = cluster.get("Function", namespace, "hello")
    assert (after["metadata"]["uid"], after["spec"]) == (before["metadata"]["uid"], before["spec"])
    stack.config["fission:kubeconfig"] = cluster.kubeconfig.read_text()  # New credentials replace nothing.
    assert stack.write(program.format("timeout=5")).up().changes == {"mine": "update", "tick": "update"}
    assert cluster.get("Function", namespace, "hello")["spec"]["functionTimeout"] == 5
    assert "certificate" not in json.dumps(stack.checkpoint())


def test_bad_arguments_are_named_and_secrets_are_not(stack):
    misspelt = stack.write(IMPORT + 'dynamic.Function("f", enviroment="python")').preview(check=False)
    assert "Did you mean 'environment'?" in misspelt.text and "Traceback" not in misspelt.text
    program = IMPORT + 'dynamic.TimeTrigger("t", function="f", cron=pulumi.Output.secret("@hunter2"))'
    invalid = stack.write(program).preview(check=False)
    assert invalid.code != 0 and "cron: " in invalid.text and "hunter2" not in invalid.text
