"""Faults that people report with other tools; a test is named after its report.

Most rows read what one stack went through: `deployed`, then `edited`, then `broken`, then `mended`.
"""

import base64
import io
import json
import os
import random
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.provider import helpers
from tests.provider.helpers import BUILDER, IMAGE, call, gated_build, handler, hold_builders, literal, manifest
from tests.provider.stacks import Stack
from tests.support import eventually

SECRET_VARIABLE, SECRET_CODE = "correct-horse-battery", "API_KEY = 'sk-in-the-source'"
CLUTTER = (".git/config", ".venv/pyvenv.cfg", ".env", "__pycache__/main.pyc", "notes.draft")
RESOURCES = {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "1", "memory": "128Mi"}}
POD_SPEC = {
    "containers": [{"name": "tuned", "env": [{"name": "snake_case", "value": "1"}]}],
    "nodeSelector": {"example.test/pool": "functions"},
    "tolerations": [{"key": "spot", "operator": "Exists", "tolerationSeconds": 30, "effect": "NoExecute"}],
}
PROGRAM = f"""
import pulumi_fission.dynamic

NAMESPACE = pulumi.Config("fission").require("namespace")
env = fission.Environment("python", image="{IMAGE}", builder_image="{BUILDER}")

def serve(name, package):
    function = fission.Function(f"{{name}}-fn", environment=env.name, package=package.name, entrypoint="main.main")
    fission.HTTPTrigger(f"{{name}}-route", function=function.name, path=f"/{{NAMESPACE}}/{{name}}")

def package(name, **arguments):
    return fission.Package(name, **{{"environment": env.name, "source_dir": name}} | arguments)

built = package("built", build_command="sh build.sh")
for name in ("built", "cold-during", "cold-after"):
    serve(name, built)
for name in ("plain", "under", "over"):
    serve(name, package(name))
package("rezipped")
package("secret", source_dir=None, file_name="main.py", code=pulumi.Output.secret({SECRET_CODE!r}))
fission.App("app", language="python", route=f"/{{NAMESPACE}}/app", env_vars={{"TOKEN": "{SECRET_VARIABLE}"}},
    code="import os\\ndef main():\\n    return os.environ['TOKEN']\\n")
fission.Environment("tuned", image="{IMAGE}", resources={RESOURCES}, runtime_pod_spec={POD_SPEC})
fission.Function("tuned", environment="tuned", package="plain", executor="newdeploy", min_scale=0,
    resources={RESOURCES})
fission.dynamic.Environment("dynamic", image="{IMAGE}", namespace=NAMESPACE)
"""
THIRTY_BUILDS = """
for number in range(30):
    package(f"slow-{number}", source_dir="slow", build_command="sh build.sh")
"""
FIRST_BUILD_FAILS = 'package("flaky", build_command="sh build.sh")\n'
MISTAKES = f"""
stalled = fission.Environment("stalled", namespace=STALLED, image="{IMAGE}", builder_image="{BUILDER}")
package("stuck", namespace=STALLED, environment=stalled.name, source_dir="slow", build_command="sh build.sh",
    opts=ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="3s")))
package("huge", source_dir=None, archive="huge.jar")
package("leaky", source_dir=None, file_name="build.sh", build_command="sh build.sh",
    code=pulumi.Output.secret("cat build.sh; exit 1\\n{SECRET_CODE}\\n"))
fission.Function("unwatched", namespace=UNWATCHED, environment="python", package="plain")
fission.HTTPTrigger("rival", namespace=STALLED, function="any", path=f"/{{NAMESPACE}}/taken")
fission.Environment("theirs", image="{IMAGE}", poolsize=9)
"""


def files_in(package):
    return zipfile.ZipFile(io.BytesIO(base64.b64decode(package["spec"]["deployment"]["literal"])))


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    namespace, root = cluster.new_namespace(), tmp_path_factory.mktemp("field")
    with ThreadPoolExecutor(1) as background:
        yield SimpleNamespace(
            namespace=namespace,
            root=root,
            stack=Stack(root / "project", cluster, namespace),
            background=background.submit,
            call=lambda name: call(cluster, f"/{namespace}/{name}"),
            get=lambda kind, name: cluster.get(kind, namespace, name),
            source=lambda name, version: {
                f"{name}/main.py": handler(version),
                f"{name}/build.sh": gated_build(root / version),
            },
        )
    cluster.discard_namespace(namespace)


@pytest.fixture(scope="module")
def deployed(world, cluster):
    noise = random.Random(0).randbytes
    files = {f"{name}/main.py": handler(name) for name in ("plain", "under", "over", "rezipped")}
    files |= {"under/data": noise(255 * 1024), "over/data": noise(257 * 1024), "plain/lib/real.py": "REAL = 1\n"}
    files |= {f"plain/{name}": "clutter" for name in CLUTTER} | {"plain/.fissionignore": "*.draft\n"}
    world.stack.write(PROGRAM + THIRTY_BUILDS, files | world.source("built", "v1") | world.source("slow", "v1"))
    (world.stack.dir / "plain" / "link.py").symlink_to("lib/real.py")
    (world.root / "v1").touch()

    release = hold_builders(cluster, world.namespace)
    running = world.background(world.stack.up, "--parallel", "100")

    def waiting():
        return [each for each in cluster.list("Package", world.namespace) if each["spec"].get("buildcmd")]

    try:
        eventually(lambda: running.done() or len(waiting()) == 31, timeout=180)
        before_the_builder = [each.get("status", {}).get("buildstatus") for each in waiting()]
    finally:
        release()
    return SimpleNamespace(
        run=running.result(),
        before_the_builder=before_the_builder,
        state=world.stack.resources(),
        plain=world.get("Package", "plain"),
        answers={name: world.call(name) for name in ("built", "plain", "under", "over", "app")},
    )


@pytest.fixture(scope="module")
def edited(world, deployed):
    files = {"plain/main.py": handler("edited"), "plain/lib/real.py": "REAL = 1\n", "plain/new.py": "NEW = 1\n"}
    world.stack.write(PROGRAM, files | world.source("built", "v2"))
    preview = world.stack.preview()
    running = world.background(world.stack.up)
    try:
        eventually(lambda: running.done() or (world.root / "v2.reached").exists(), timeout=180)
        cold_start = world.call("cold-during")
    finally:
        (world.root / "v2").touch()
    running.result()
    answers = {name: world.call(name) for name in ("built", "plain")}
    return SimpleNamespace(preview=preview, cold_start=cold_start, answers=answers)


@pytest.fixture(scope="module")
def broken(world, cluster, edited):
    stalled, unwatched = cluster.new_namespace(), cluster.new_namespace(watched=False)
    hold_builders(cluster, stalled)
    route = {
        "functionref": {"type": "name", "name": "plain"},
        "relativeurl": f"/{world.namespace}/taken",
        "methods": ["GET"],
    }
    theirs, _ = cluster.apply(
        helpers.environment(world.namespace, "theirs"), manifest("HTTPTrigger", world.namespace, "holder", route)
    )
    (world.root / "v3").write_text("No matching distribution found for left-pad\n")
    program = f"STALLED, UNWATCHED = {stalled!r}, {unwatched!r}\n{PROGRAM}{FIRST_BUILD_FAILS}{MISTAKES}"
    world.stack.write(program, world.source("built", "v3") | world.source("flaky", "v3") | {"huge.jar": ""})
    os.truncate(world.stack.dir / "huge.jar", 257 * 2**20)
    run = world.stack.up("--continue-on-error", check=False)
    return SimpleNamespace(
        run=run,
        state=world.stack.resources(),
        exported=world.stack.pulumi("stack", "export").text,
        cold_start=world.call("cold-after"),
        theirs=theirs,
        unwatched=unwatched,
    )


@pytest.fixture(scope="module")
def mended(world, cluster, broken):
    stored, repacked = files_in(world.get("Package", "rezipped")), io.BytesIO()
    with zipfile.ZipFile(repacked, "w", zipfile.ZIP_STORED) as archive:
        archive.writestr("main.py", stored.read("main.py"))
    cluster.patch(
        "Package",
        world.namespace,
        "rezipped",
        {"spec": {"deployment": literal(repacked.getvalue()) | {"checksum": None}}},
    )
    os.utime(world.stack.dir / "rezipped" / "main.py", (0, 0))

    (world.root / "v3").write_text("")
    run = world.stack.write(PROGRAM + FIRST_BUILD_FAILS).up("--refresh")
    return SimpleNamespace(run=run, answer=world.call("built"), state=world.stack.resources())


def test_fission_3553_a_source_package_is_rebuilt_each_time_and_serves_throughout(deployed, edited, broken, mended):
    assert (deployed.answers["built"], edited.answers["built"], mended.answer) == ("v1", "v2", "v3")
    assert edited.cold_start == "v1"
    assert broken.cold_start == "v2"


def test_fission_2928_and_287_new_code_answers_as_soon_as_the_deploy_is_done(deployed, edited):
    assert (deployed.answers["plain"], edited.answers["plain"]) == ("plain", "edited")


def test_fission_2489_a_package_settles_or_times_out_with_the_reason(deployed, broken):
    assert deployed.state["plain"]["outputs"]["buildStatus"] == deployed.plain["status"]["buildstatus"] == "none"
    # On a busy machine the time is up before Fission has even marked it pending.
    reasons = ("the builder of Environment stalled has not started", "Fission has not looked at it")
    assert any(f"not built after 3 s: {reason}" in broken.run.error_of("stuck") for reason in reasons)


def test_fission_816_a_failed_build_is_retried_with_no_edit(broken, mended):
    assert broken.state["flaky"]["outputs"]["buildStatus"] == "failed"
    assert mended.run.changes["flaky"] == mended.run.changes["built"] == "update"
    assert mended.state["flaky"]["outputs"]["buildStatus"] == "succeeded"


def test_fission_400_a_build_waits_for_a_slow_builder(deployed):
    assert "succeeded" not in deployed.before_the_builder
    assert deployed.state["built"]["outputs"]["buildStatus"] == "succeeded"
    assert "waiting for the builder" in deployed.run.text


def test_fission_1942_a_failed_build_fails_the_run_with_its_log(world, broken):
    for name in ("built", "flaky"):
        assert f"Package {world.namespace}/{name}: build failed" in broken.run.error_of(name)
        assert "No matching distribution found for left-pad" in broken.run.error_of(name)


def test_fission_1988_clutter_is_not_uploaded(deployed):
    assert {name for name in files_in(deployed.plain).namelist() if name[-1] != "/"} == {
        "main.py",
        "link.py",
        "lib/real.py",
    }


def test_fission_3538_any_size_up_to_the_limit_works_and_the_limit_is_named(world, deployed, broken):
    assert [world.get("Package", name)["spec"]["deployment"]["type"] for name in ("under", "over")] == [
        "literal",
        "url",
    ]
    assert (deployed.answers["under"], deployed.answers["over"]) == ("under", "over")
    assert "257.0 MiB" in broken.run.error_of("huge")
    assert "256 MiB" in broken.run.error_of("huge")


def test_fission_2978_an_unwatched_namespace_is_named_with_the_fix(cluster, broken):
    assert f"does not watch namespace {broken.unwatched}" in broken.run.error_of("unwatched")
    assert "fission.io/enabled=true" in broken.run.error_of("unwatched")
    assert cluster.list("Function", broken.unwatched) == []


def test_fission_2294_one_program_serves_two_stacks(cluster, tmp_path):
    namespaces = {name: cluster.new_namespace() for name in ("test", "production")}
    for name, namespace in namespaces.items():
        Stack(tmp_path / "project", cluster, namespace, name=name).write("""
            namespace = pulumi.Config("fission").require("namespace")
            fission.App("app", language="python", route=f"/{namespace}",
                code=f"def main(): return {pulumi.get_stack()!r}")
        """).up()
    assert [call(cluster, f"/{namespace}") for namespace in namespaces.values()] == list(namespaces)


def test_fission_2911_a_taken_route_names_its_holder(world, broken):
    assert f"is held by HTTPTrigger {world.namespace}/holder" in broken.run.error_of("rival")


def test_fission_2109_another_owners_object_is_refused_and_untouched(world, broken):
    assert f"pulumi import fission:index:Environment theirs {world.namespace}/theirs" in broken.run.error_of("theirs")
    assert world.get("Environment", "theirs") == broken.theirs


def test_fission_1545_a_handler_reads_secrets_as_variables(world, deployed):
    assert world.get("Function", "app")["spec"]["InvokeStrategy"]["ExecutionStrategy"]["ExecutorType"] == "poolmgr"
    assert deployed.answers["app"] == SECRET_VARIABLE


def test_fission_1805_resources_and_pod_specs_survive_a_round_trip(world, mended):
    environment = world.get("Environment", "tuned")["spec"]
    assert (environment["resources"], environment["runtime"]["podspec"]) == (RESOURCES, POD_SPEC)
    assert world.get("Function", "tuned")["spec"]["resources"] == RESOURCES
    assert "tuned" not in mended.run.changes


def test_terraform_20343_another_compressor_is_no_change(deployed, mended):
    assert "rezipped" not in mended.run.changes
    assert (
        mended.state["rezipped"]["outputs"]["archiveDigest"] != deployed.state["rezipped"]["outputs"]["archiveDigest"]
    )


def test_azure_pipelines_22154_links_are_followed_or_named(deployed, stack):
    assert files_in(deployed.plain).read("link.py") == b"REAL = 1\n"
    stack.write('fission.Package("linked", environment="python", source_dir="src")', {"src/main.py": "", "private": ""})
    links = {"dangling": "nowhere", "cyclic": ".", "outside": "../private"}
    for name, target in links.items():
        (stack.dir / "src" / name).symlink_to(target)
    message = stack.preview(check=False).error_of("linked")
    assert all(name in message for name in links), message


def test_pulumi_6238_6490_9085_state_holds_no_provider_code(deployed):
    assert [name for name, state in deployed.state.items() if "__provider" in state["inputs"]] == ["dynamic"]
    pickled = deployed.state["dynamic"]["inputs"]["__provider"]
    assert len(pickled["ciphertext"] if isinstance(pickled, dict) else pickled) < 500


def test_pulumi_8265_a_secret_is_in_neither_state_nor_messages(deployed, edited, broken, mended):
    shown = [broken.exported, json.dumps(mended.state)]
    shown += [run.text + json.dumps(run.events) for run in (deployed.run, edited.preview, broken.run, mended.run)]
    for secret in (SECRET_VARIABLE, "sk-in-the-source"):
        assert not any(secret in text for text in shown)
    assert "[secret]" in broken.run.error_of("leaky")
    assert all(
        "ciphertext" in mended.state["secret"]["outputs"][name] for name in ("code", "sourceDigest", "archiveDigest")
    )


def test_pulumi_12738_a_preview_names_the_property_and_the_files(edited):
    assert edited.preview.changed_paths("plain") == {"sourceDigest", 'files["main.py"]', 'files["new.py"]'}
    assert "new.py" in edited.preview.text
    assert "plain-fn" not in edited.preview.changes


def test_pulumi_6716_thirty_slow_builds_overlap(deployed):
    assert len(deployed.before_the_builder) == 31
    assert {deployed.state[f"slow-{number}"]["outputs"]["buildStatus"] for number in range(30)} == {"succeeded"}


def test_pulumi_terraform_provider_43_import_works_offline(stack, cluster, namespace):
    cluster.apply(helpers.environment(namespace, "python"))
    stack.env["PATH"] = helpers.without_our_scripts(stack.env["PATH"])
    subprocess.run([helpers.SCRIPTS / "pulumi-fission", "install"], env=stack.env, check=True, timeout=120)
    with helpers.offline(stack.env) as asked:
        printed = stack.pulumi(
            "import", "fission:index:Environment", "python", f"{namespace}/python", "--yes", "--skip-preview"
        )
    assert 'fission.Environment("python"' in printed.text
    assert asked == []
