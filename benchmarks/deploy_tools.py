"""The ways to deploy N functions that deploy.py compares. Each prepares a folder, and returns the command to time."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import yaml
from deploy_manifests import IMAGE, environment, function_with_route

from fission_local import tools
from pulumi_fission.core.documents import Json

COMMAND_SECONDS = 3600
_HERE = Path(__file__).resolve().parent
PLUGIN = ["-P", "-m", "pulumi_fission.provider"]

_APPS = """
for number in range(COUNT):
    code = f"def main():\\n    return 'function {number}'\\n"
    fission.App(f"f{number}", language="python", code=code, route=f"/{NAMESPACE}/f{number}", verify=VERIFY)
"""
_RESOURCES = f"""
environment = fission.Environment("python", image="{IMAGE}")
for number in range(COUNT):
    name, code = f"f{{number}}", f"def main():\\n    return 'function {{number}}'\\n"
    package = fission.Package(name, environment=environment.name, code=code)
    function = fission.Function(name, environment=environment.name, package=package.name)
    fission.HTTPTrigger(name, function=function.name, path=f"/{{NAMESPACE}}/{{name}}")
"""


@dataclass
class Job:
    """One deployment to time: its folder, environment variables, namespace and number of functions."""

    folder: Path
    env: dict[str, str]
    namespace: str
    count: int

    def run(self, *command: str | Path) -> str:
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=COMMAND_SECONDS
        )
        if done.returncode:
            sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
        return done.stdout


def apps(job: Job) -> list[str]:
    return _pulumi(job, _APPS, PLUGIN)


def verified_apps(job: Job) -> list[str]:
    return _pulumi(job, _APPS, PLUGIN, verify=True)


def idle_plugin(job: Job) -> list[str]:
    return _pulumi(job, _APPS, [str(_HERE / "deploy_idle_plugin.py")])


def bare_plugin(job: Job) -> list[str]:
    return _pulumi(job, _APPS, [str(_HERE / "deploy_bare_plugin.py")])


def checked_plugin(job: Job) -> list[str]:
    return _pulumi(job, _APPS, [str(_HERE / "deploy_checked_plugin.py")])


def plain_resources(job: Job) -> list[str]:
    return _pulumi(job, _RESOURCES, PLUGIN)


def kubectl(job: Job) -> list[str]:
    (job.folder / "all.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": _manifests(job)}))
    return ["kubectl", "apply", "-f", "all.json"]


def fission_spec(job: Job) -> list[str]:
    job.run("fission", "spec", "init")
    (job.folder / "specs" / "all.yaml").write_text(yaml.safe_dump_all(_manifests(job)))
    return ["fission", "spec", "apply", "--namespace", job.namespace]


def terraform(job: Job) -> list[str]:
    programs = tools.install(["terraform", "terraform-provider-kubernetes"])
    provider = next(path for path in programs.parent.rglob("terraform-provider-kubernetes*") if _is_program(path))
    overrides = f'dev_overrides {{\n"hashicorp/kubernetes" = {json.dumps(str(provider.parent))}\n}}'
    (job.folder / "cli.tfrc").write_text(f"provider_installation {{\n{overrides}\n}}\n")
    resources = {f"{each['kind']}_{each['metadata']['name']}": {"manifest": each} for each in _manifests(job)}
    configuration = {
        "provider": {"kubernetes": {"config_path": job.env["KUBECONFIG"]}},
        "resource": {"kubernetes_manifest": resources},
    }
    (job.folder / "main.tf.json").write_text(json.dumps(configuration))
    job.env |= {"TF_CLI_CONFIG_FILE": str(job.folder / "cli.tfrc"), "CHECKPOINT_DISABLE": "1"}
    return [str(programs / "terraform"), "apply", "-auto-approve", "-input=false", "-no-color"]


TOOLS: dict[str, Callable[[Job], list[str]]] = {
    "apps": apps,
    "verified": verified_apps,
    "idle": idle_plugin,
    "bare": bare_plugin,
    "checked": checked_plugin,
    "resources": plain_resources,
    "kubectl": kubectl,
    "terraform": terraform,
} | ({"spec": fission_spec} if shutil.which("fission") else {})


def _pulumi(job: Job, program: str, plugin: list[str], verify: bool = False) -> list[str]:
    header = f"import pulumi_fission as fission\nCOUNT, NAMESPACE, VERIFY = {job.count}, {job.namespace!r}, {verify}\n"
    (job.folder / "__main__.py").write_text(header + program)
    (job.folder / "Pulumi.yaml").write_text("name: benchmark\nruntime: python\n")
    launcher = job.folder / "home" / "plugins" / "resource-fission-v0.0.0" / "pulumi-resource-fission"
    launcher.parent.mkdir(parents=True)
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, *plugin])} "$@"\n')
    launcher.chmod(0o755)
    job.env |= {
        "PULUMI_HOME": str(job.folder / "home"),
        "PULUMI_BACKEND_URL": f"file://{job.folder}",
        "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
    }
    job.run("pulumi", "stack", "init", "benchmark")
    job.run("pulumi", "config", "set", "fission:namespace", job.namespace)
    return ["pulumi", "up", "--yes", "--non-interactive"]


def _is_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def _manifests(job: Job) -> list[Json]:
    objects = [environment(job.namespace)]
    for number in range(job.count):
        objects += function_with_route(job.namespace, f"f{number}", f"def main():\n    return 'function {number}'\n")
    return objects
