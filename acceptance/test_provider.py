"""Tests a stack from `up` to `destroy`, through the real Pulumi CLI. Each test goes on from the one before."""

import secrets

import pytest

from acceptance.project import Project
from acceptance.target import eventually
from pulumi_fission.core.cluster import apis

PROGRAM = """import pulumi
import pulumi_fission as fission

prefix = "/" + pulumi.Config("fission").require("namespace")
environment = fission.Environment(
    "python", image="ghcr.io/fission/python-env", builder_image="ghcr.io/fission/python-builder", poolsize=1
)
package = fission.Package("built", environment=environment.name, source_dir="built", build_command="sh build.sh")
function = fission.Function("built", environment=environment.name, package=package.name, entrypoint="main.main")
fission.HTTPTrigger("built", function=function.name, path=f"{prefix}/built", methods=["GET"])
fission.TimeTrigger("built", function=function.name, cron="@yearly")
fission.App("app", language="python", source_dir="app", route=f"{prefix}/app", env_vars={"WORD": "secret-word"})
"""
BUILD = 'cp -r "$SRC_PKG" "$DEPLOY_PKG"\n'


def write_code(project, version, build=BUILD):
    project.write("built/build.sh", build)
    project.write("built/main.py", f"def main():\n    return {version!r}\n")
    project.write("app/main.py", f"import os\ndef main():\n    return '{version} ' + os.environ['WORD']\n")
    # Too large for a literal, so it goes through the storage service.
    project.write("app/model.txt", secrets.token_hex(400_000))


@pytest.fixture(scope="module")
def project(target, pulumi_user, tmp_path_factory):
    deployed = Project(tmp_path_factory.mktemp("pulumi"), target, pulumi_user.namespace, "acceptance", PROGRAM)
    write_code(deployed, "one")
    deployed.pulumi("stack", "init", "acceptance")
    deployed.pulumi("up", "--yes", "--skip-preview")
    return deployed


def test_up_gives_working_routes_and_keeps_variables_out_of_the_state(project):
    project.serves("built", "one")
    project.serves("app", "one secret-word")
    states = list((project.folder.parent / "state").rglob("acceptance.json"))
    assert states and all("secret-word" not in state.read_text() for state in states)


def test_what_fission_writes_is_not_drift(project):
    project.pulumi("preview", "--refresh", "--expect-no-changes")


def test_the_console_shows_an_app_and_refuses_to_change_it(project, pulumi_user):
    assert pulumi_user.ok("GET", "/functions/app")["read_only"]
    assert pulumi_user.delete("/functions/app").status_code == 409


def test_a_failed_build_shows_its_log_and_the_old_code_serves_on(project):
    project.write("built/build.sh", "echo no such luck; exit 1\n")
    assert "no such luck" in project.pulumi("up", "--yes", "--skip-preview", succeeds=False)
    project.serves("built", "one")


def test_new_code_is_served(project):
    write_code(project, "two")
    project.pulumi("up", "--yes", "--skip-preview")
    project.serves("built", "two")
    project.serves("app", "two secret-word")


def test_a_function_from_the_console_is_imported_unchanged(project, target, pulumi_user):
    wanted = {"name": "adopted", "language": "python", "code": "def main(): return 'adopted'"}
    pulumi_user.ok("POST", "/functions", json=wanted)
    project.serves("adopted", "adopted")
    before = target.find(apis.FUNCTION, project.namespace, "adopted")["spec"]
    arguments = ("fission:index:App", "adopted", f"{project.namespace}/adopted")
    assert "fission.App(" in project.pulumi("import", *arguments, "--yes", "--skip-preview", "--protect=false")
    assert target.find(apis.FUNCTION, project.namespace, "adopted")["spec"] == before
    assert pulumi_user.ok("GET", "/functions/adopted")["read_only"]


def test_destroy_leaves_nothing(project, target):
    project.pulumi("destroy", "--yes", "--skip-preview")

    def is_empty():
        assert target.contents(project.namespace) == set()
        return True

    eventually(is_empty)
    eventually(lambda: target.call(f"/{project.namespace}/app")[0] == 404)
