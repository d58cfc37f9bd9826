"""Time from saving a file to the first new answer, in several ways side by side, and print times and ratios.

    .venv/bin/python benchmarks/edit_loop.py --crds DIR

`dev` is `pulumi-fission dev`, `up` is `pulumi up --yes`, and `up-f` adds `--skip-preview`. `spec` is `fission spec
apply`, and runs where Fission's CLI is on PATH. Each has an App of its own, and they take turns. A command starts at
the save, and the route is called every 20 ms until it gives the new answer. The first edit is not counted.
"""

import os
import secrets
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from shutil import which

import click
import httpx
from deploy_tools import Job
from edit_loop_projects import ANSWER, PROJECTS, Project
from local_cluster import local_cluster, new_namespace, wait_until_quiet

from pulumi_fission.core import packaging

TOOLS = ("dev", "up", "up-f", *(["spec"] if which("fission") else []))
_UP = ("pulumi", "up", "--yes", "--non-interactive")
_SECONDS = 300
# With the default of 1, Fission 1.27 can spend a pod on each call that looks for the new answer.
_REQUESTS_PER_POD = 1000


class Deployment:
    """One project, deployed with one tool."""

    def __init__(self, job: Job, project: Project, name: str, command: tuple[str, ...]) -> None:
        self.job, self.project, self.name, self.command = job, project, name, command
        self.route = f"/{job.namespace}/{name}"

    def write(self, files: dict[str, str]) -> None:
        for path, text in files.items():
            (file := self.job.folder / "src" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

    def edit(self) -> float:
        answer, job = secrets.token_hex(8), self.job
        with httpx.Client(base_url=job.env["FISSION_ROUTER_URL"], timeout=_SECONDS, trust_env=False) as router:
            router.get(self.route)  # It is warm, as after a developer's last try.
            wait_until_quiet()
            began = time.perf_counter()
            self.write({self.project.edited: self.project.files[self.project.edited].replace(ANSWER, answer)})
            with _running(job, self.command) if self.command else nullcontext() as process:
                while answer not in router.get(self.route).text:
                    if (process and process.poll()) or time.perf_counter() - began > _SECONDS:
                        sys.exit(f"{self.name} does not give its new answer:\n{_log_of(job).read_text()[-3000:]}")
                    time.sleep(0.02)
                return time.perf_counter() - began


@click.command(help=__doc__)
@click.option("--rounds", default=5, show_default=True, help="The median is shown.")
@click.option("--tool", "tools", multiple=True, type=click.Choice(TOOLS), help="Only these. Default: all.")
@click.option("--project", "projects", multiple=True, type=click.Choice(list(PROJECTS)), help="Only these.")
@click.option("--crds", type=click.Path(exists=True, resolve_path=True), help="Fission's own CRDs, as users have them.")
@click.option("--cluster", type=click.Path(exists=True), help="A running local cluster's folder. Default: a new one.")
@click.option("--namespace", help="Use this namespace of the cluster in KUBECONFIG, with FISSION_ROUTER_URL.")
def main(
    rounds: int, tools: tuple[str, ...], projects: tuple[str, ...], crds: str, cluster: str, namespace: str
) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed plugin is not compiled at every start.
    medians: dict[str, dict[str, float]] = {}
    with nullcontext(dict(os.environ)) if namespace else local_cluster(cluster, crds) as env:
        namespace = namespace or new_namespace(env)
        for project in projects or PROJECTS:
            with ExitStack() as stack:
                by_tool = {tool: stack.enter_context(_deploy(env, namespace, project, tool)) for tool in tools or TOOLS}
                samples: dict[str, list[float]] = {tool: [] for tool in by_tool}
                for _ in range(rounds + 1):
                    for tool, each in by_tool.items():
                        samples[tool].append(each.edit())
            for tool, found in samples.items():
                print(f"{project}, {tool}: {', '.join(f'{each:.2f}' for each in found)} s", file=sys.stderr)
            medians[project] = {tool: statistics.median(found[1:]) for tool, found in samples.items()}
    _report(medians, tools or TOOLS)


def _report(medians: dict[str, dict[str, float]], tools: tuple[str, ...]) -> None:
    print(f"\n| Save to new answer | {' | '.join(tools)} |\n|---|{'---|' * len(tools)}")
    for project, seconds in medians.items():
        print(f"| {project} | {' | '.join(f'{seconds[tool]:.2f} s' for tool in tools)} |")
    print()
    for up in (tool for tool in ("up", "up-f") if tool in tools and "handler" in medians):
        plain = medians["handler"]
        if "dev" in tools:
            print(f"A handler, {up} / dev: {plain[up] / plain['dev']:.1f}x (goal: at least 5)")
        if "fastapi" in medians:
            print(f"Under {up}, FastAPI / a handler: {medians['fastapi'][up] / plain[up]:.2f}x (goal: at most 1.6)")


@contextmanager
def _deploy(env: dict[str, str], namespace: str, project: str, tool: str) -> Iterator[Deployment]:
    commands = {"dev": (), "up": _UP, "up-f": (*_UP, "--skip-preview")}
    command = commands.get(tool, ("fission", "spec", "apply", "--namespace", namespace))
    with tempfile.TemporaryDirectory() as folder:
        job = Job(Path(folder, "project"), dict(env), namespace, 1)
        deployment = Deployment(job, PROJECTS[project], f"{project}-{tool}", command)
        deployment.write(deployment.project.files)
        deploying = _with_spec if tool == "spec" else _with_pulumi
        with deploying(deployment), _running_dev(job) if tool == "dev" else nullcontext():
            yield deployment


@contextmanager
def _with_pulumi(deployment: Deployment) -> Iterator[None]:
    job, home = deployment.job, deployment.job.folder.parent
    arguments = (
        f"{deployment.name!r}, language={deployment.project.language!r}, source_dir='src', route={deployment.route!r}"
    )
    arguments += f", requests_per_pod={_REQUESTS_PER_POD}"
    (job.folder / "__main__.py").write_text(f"import pulumi_fission as fission\n\nfission.App({arguments})\n")
    (job.folder / "Pulumi.yaml").write_text("name: benchmark\nruntime: python\n")
    job.env |= {"PULUMI_HOME": str(home), "PULUMI_BACKEND_URL": f"file://{home}", "PULUMI_CONFIG_PASSPHRASE": "x"}
    job.env |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{job.env['PATH']}",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
    }
    job.run("pulumi", "stack", "init", "benchmark")
    job.run("pulumi", "config", "set", "fission:namespace", job.namespace)
    try:
        job.run(*_UP, "--skip-preview")
        yield
    finally:
        job.run("pulumi", "destroy", "--yes", "--skip-preview")


@contextmanager
def _with_spec(deployment: Deployment) -> Iterator[None]:
    job, project, name = deployment.job, deployment.project, deployment.name
    language = packaging.language(project.language)
    deployment.write(project.spec_files)
    job.run("fission", "spec", "init")

    def create(kind: str, *arguments: str) -> None:
        job.run("fission", kind, "create", "--spec", "--name", name, "--namespace", job.namespace, *arguments)

    builder = ("--builder", language.builder_image) if project.needs_build else ()
    create("environment", "--version", "3", "--image", language.runtime_image, *builder)
    create("package", "--env", name, "--src" if project.needs_build else "--deploy", "src/*")
    per_pod = f"--requestsperpod={_REQUESTS_PER_POD}"
    create("function", "--env", name, "--pkg", name, "--entrypoint", project.spec_entrypoint, per_pod)
    create("httptrigger", "--function", name, "--url", deployment.route)
    try:
        job.run(*deployment.command, "--wait")
        if project.needs_build and "packages/status" in job.run("kubectl", "get", "--raw", "/apis/fission.io/v1"):
            # There, applying new source drops the built archive and starts no build (fission/fission#3553).
            rebuild = ["kubectl", "patch", f"packages.fission.io/{name}", "-n", job.namespace, "--subresource=status"]
            rebuild += ["--type=merge", '--patch={"status": {"buildstatus": "pending"}}']
            deployment.command = ("sh", "-c", f"{shlex.join(deployment.command)} && {shlex.join(rebuild)}")
        yield
    finally:
        job.run("fission", "spec", "destroy", "--namespace", job.namespace)


@contextmanager
def _running_dev(job: Job) -> Iterator[None]:
    with _running(job, ("pulumi-fission", "dev", "--yes")) as process:
        try:
            deadline = time.monotonic() + _SECONDS
            while "Watching" not in _log_of(job).read_text():
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"dev did not start:\n{_log_of(job).read_text()[-3000:]}")
                time.sleep(0.1)
            yield
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def _running(job: Job, command: tuple[str, ...]) -> Iterator[subprocess.Popen[bytes]]:
    with _log_of(job).open("wb") as log:
        process = subprocess.Popen(command, cwd=job.folder, env=job.env, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.wait(_SECONDS)


def _log_of(job: Job) -> Path:
    return job.folder.parent / "log"


if __name__ == "__main__":
    main()
