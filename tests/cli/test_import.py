"""`pulumi-fission import` writes a project that adopts a namespace without changing it."""

import ast
import json
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_fission.core.export import export_project
from pulumi_fission.core.export.program import Entry, write_program
from pulumi_fission.core.kinds import App
from pulumi_fission.core.lifecycle import Lifecycle, Operation
from pulumi_fission.core.ownership import OWNER, console_holder
from pulumi_fission.core.packaging import Archive, Tree
from tests.cli.commands import run
from tests.cli.sample_objects import HELLO, KINDS, every_kind, zipped
from tests.provider.stacks import Stack
from tests.support import eventually, http_get
from tests.support.clients import connect, fission_object, python_function

CODE = "import os\n\ndef main():\n    return os.environ.get('TOKEN', 'none')\n"


def specs(cluster, namespace):
    found = (item for kind in KINDS for item in cluster.list(kind, namespace))
    return {item["metadata"]["uid"]: item["spec"] for item in found}


async def console_app(fission, namespace, name, **arguments):
    lifecycle = Lifecycle(fission)
    inputs = {"namespace": namespace, "language": "python", "code": CODE, "route": f"/{namespace}/{name}"} | arguments
    checked = await lifecycle.check(App, inputs, name)
    assert checked.problems == []
    await lifecycle.create(App, checked.inputs, Operation(console_holder()))


async def test_every_kind_made_with_kubectl_is_adopted_unchanged(cluster, namespace, tmp_path):
    blob = random.Random(1).randbytes(300_000)
    async with connect(cluster) as fission:
        stored = await fission.archives.put(Archive.of_bytes(zipped({"main.py": "pass", "b": blob})), namespace, "s")
        await console_app(fission, namespace, "greet", env_vars={"TOKEN": "hunter2"}, schedule="@yearly")
    objects = every_kind(namespace, stored)
    cluster.kubectl("apply", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    eventually(
        lambda: cluster.get("Package", namespace, "built").get("status", {}).get("buildstatus") == "succeeded", 200
    )

    out = tmp_path / "new" / "project"
    assert run("import", namespace, "--out", out, env=cluster.env).stderr == ""
    program = (out / "__main__.py").read_text()
    for text in ("environment=python_env.name", "package=hello_pkg.name", "function=hello_fn.name", "env_secret="):
        assert text in program
    assert program.count("ignore_changes") == 1  # The canary's weights.
    assert (out / "functions/hello-pkg/main.py").read_bytes() == HELLO.encode()
    assert (out / "functions/stored/b").read_bytes() == blob
    assert [path.name for path in (out / "functions/greet").iterdir()] == ["main.py"]
    assert not [path for path in out.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]

    stack, before = Stack(out, cluster), specs(cluster, namespace)
    steps = [step["op"] for step in stack.up().steps]
    assert steps == ["import"] * (len(objects) + 1)
    assert specs(cluster, namespace) == before
    assert stack.preview("--refresh").changes == {}

    stack.write(files={"functions/hello-pkg/lib/word.py": "WORD = 'after'\n"})
    assert stack.up().changes == {"hello-pkg": "update"}
    eventually(lambda: http_get(stack.outputs()["hello_route_url"], timeout=60).text == "after")


async def test_what_cannot_be_adopted_is_named_and_left_out(cluster, namespace):
    environment, package, function = python_function(namespace, "theirs", CODE)
    function["metadata"]["annotations"] = {OWNER: "urn:pulumi:prod::shop::fission:index:Function::theirs#1"}
    calls = {"cron": "never", "functionref": {"type": "name", "name": "theirs"}}
    cluster.apply(environment, package, function, fission_object("TimeTrigger", namespace, "broken", calls))
    shares = {"type": "function-weights", "name": "", "functionweights": {"theirs": 10}}
    route = {"relativeurl": f"/{namespace}/short", "functionref": shares}
    cluster.apply(fission_object("HTTPTrigger", namespace, "short", route))
    async with connect(cluster) as fission:
        await console_app(fission, namespace, "kept", env_vars={"TOKEN": "hunter2"})
        await console_app(fission, namespace, "brief", expires_at="2999-01-01T00:00:00Z")
        project = await export_project(fission, namespace)
        taken_over = await export_project(fission, namespace, take_over=True)
        apps = await export_project(fission, namespace, apps_only=True)

    assert {name for _, name in project.adopted} == {"python", "theirs-pkg", "kept", "broken"}
    [warning] = project.warnings
    assert warning.startswith(f"TimeTrigger {namespace}/broken: adopted as it stands") and "cron" in warning
    readme = project.files.read("README.md").decode()
    for name, reason in (("theirs", "stack prod of project shop"), ("short", "add up to 100"), ("brief", "expires")):
        [line] = [line for line in project.left_out if f"{namespace}/{name}" in line]
        assert reason in line and line in readme
    assert ("Function", "theirs") in taken_over.adopted
    assert apps.adopted == [("App", "kept")]
    with apps.archive() as archive:
        files = Tree.from_zip(archive, as_uploaded=False)
    assert "functions/kept/main.py" in files
    assert not [path for path in files.paths if b"hunter2" in files.read(path)]


def test_nothing_is_overwritten_or_left_half_made(cluster, namespace, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    assert "not an empty folder" in run("import", namespace, "--out", tmp_path, env=cluster.env, exit_code=1).stderr
    assert "no Fission object" in run("import", namespace, "--out", tmp_path / "a", env=cluster.env, exit_code=1).stderr
    assert "not the name" in run("import", "My NS", "--out", tmp_path / "a", env=cluster.env, exit_code=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(JSON, st.text())
def test_whatever_the_cluster_holds_stays_data_in_the_program(value, comment):
    program = write_program("a", [Entry("Environment", "e", {"spec_overrides": value}, comments=[comment])])
    *_, definition, statement = ast.parse(program).body
    assert isinstance(definition, ast.FunctionDef)
    assert ast.literal_eval(statement.value.keywords[0].value) == value
