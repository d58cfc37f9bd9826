"""What can be checked of the GitHub workflows without GitHub."""

import os
import subprocess

import yaml

from fission_local import tools
from tests.console_operations.deployments import ROOT, chart_objects


def test_actionlint_and_shellcheck_find_no_fault():
    programs = tools.install(["actionlint", "shellcheck"])
    assert (programs / "shellcheck").exists()  # Without it, actionlint skips the scripts in silence.
    command = [programs / "actionlint", *(ROOT / ".github" / "workflows").iterdir()]
    env = os.environ | {"PATH": tools.path_with([programs])}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_chart_takes_the_acceptance_workflows_values_and_runs_the_image_that_it_builds():
    values = yaml.safe_load((ROOT / ".github" / "acceptance" / "console.yaml").read_text())
    (deployment,) = (each for each in chart_objects(values) if each["kind"] == "Deployment")
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    assert f"docker build --tag {container['image']} ." in (ROOT / ".github/workflows/acceptance.yml").read_text()
