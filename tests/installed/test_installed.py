"""The project as users install it: in new virtualenvs outside the checkout, from a wheel and from a git URL.

Both give the same files, so one journey serves for both. FISSION_TEST_INSTALL=git swaps their parts in it.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from acceptance.processes import end_session
from pulumi_fission.cli.templates import TEMPLATES
from tests.console.samples import ok, says, serves
from tests.support import eventually

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
LOCK = ROOT / "requirements.lock"
PACKAGES = ("pulumi_fission", "console_api", "fission_local")
UI = "console_api/web/"
_CHECKOUT_VARIABLES = ("FISSION_", "PULUMI_", "PYTHON", "VIRTUAL_ENV", "KUBECONFIG", "GIT_")


def run(*command, cwd, env=None):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, command)), cwd=cwd, env=env, start_new_session=True, **pipes) as process:
        try:
            output, errors = process.communicate(timeout=580)
        finally:
            # `pulumi import` leaves a language host behind.
            end_session(process.pid)
    assert process.returncode == 0, output + errors
    return output


def outside_env():
    """Nothing in it leads back to the checkout, or to its virtualenv."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_CHECKOUT_VARIABLES)}
    folders = [folder for folder in env["PATH"].split(os.pathsep) if not Path(folder, "pulumi-fission").exists()]
    return env | {"PATH": os.pathsep.join(folders)}


def install(folder, *requirements):
    uv, options = find_uv_bin(), {"cwd": folder.parent, "env": outside_env()}
    run(uv, "venv", "--python", sys.executable, folder, **options)
    run(uv, "pip", "install", "--python", folder, "-c", LOCK, "-b", LOCK, *requirements, **options)
    return folder


def site_packages(venv):
    return next(venv.glob("lib/python*/site-packages"))


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    return tmp_path_factory.mktemp("installed")


@pytest.fixture(scope="module")
def repository(outside):
    """A commit of the files as they are now, less what git ignores."""
    folder = outside / "pulumi-fission.git"
    git = ("git", f"--git-dir={folder}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email=test@test")
    env = outside_env() | {"GIT_CONFIG_GLOBAL": os.devnull}
    run("git", "init", "--bare", folder, cwd=outside, env=env)
    run(*git, "add", "--all", cwd=ROOT, env=env)
    run(*git, "commit", "--message", "As it is", cwd=ROOT, env=env)
    return folder


@pytest.fixture(scope="module")
def wheel(outside):
    """Built in the checkout, among its caches and node_modules."""
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", outside, cwd=ROOT)
    return next(outside.glob("*.whl"))


@pytest.fixture(scope="module")
def sources(repository, wheel):
    both = [f"git+{repository.as_uri()}", wheel.as_uri()]
    return both[::-1] if os.environ.get("FISSION_TEST_INSTALL") == "git" else both


@pytest.fixture(scope="module")
def provider(outside, sources):
    # Pulumi asks pip what is installed.
    return install(outside / "provider", f"pulumi-fission @ {sources[0]}", "pip")


@pytest.fixture(scope="module")
def everything(outside, sources):
    return install(outside / "everything", f"pulumi-fission[console,local] @ {sources[1]}")


@pytest.fixture(scope="module")
def shell(outside, everything):
    """The variables of a running local cluster with its console, on the CRDs that the project ships."""
    command, options = everything / "bin" / "fission-local", {"cwd": outside, "env": outside_env()}
    try:
        run(command, "up", "--dir", "cluster", "--console", **options)
        yield outside_env() | json.loads(run(command, "env", "--dir", "cluster", "--json", **options))
    finally:
        run(command, "down", "--dir", "cluster", **options)


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(repository, wheel, outside):
    tracked = run(
        "git", "--git-dir", repository, "ls-tree", "-r", "--name-only", "HEAD", *PACKAGES, "examples", cwd=outside
    )
    tracked = re.sub(r"(?m)^examples/", "pulumi_fission/_examples/", tracked)
    bundle = {path.relative_to(ROOT).as_posix() for path in (ROOT / UI / "dist").rglob("*") if path.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        held = [name for name in archive.namelist() if ".dist-info/" not in name]
    assert sorted(held) == sorted({name for name in tracked.splitlines() if not name.startswith(UI)} | bundle)
    assert f"{UI}dist/index.html" in held
    assert not [name for name in held if re.search(r"__pycache__|node_modules|/\.|\.(pyc|map|db|log|orig)$", name)]


def test_the_sdist_holds_the_templates(outside):
    run(sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", outside, cwd=ROOT)
    with tarfile.open(next(outside.glob("*.tar.gz"))) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    assert {f"examples/{each.code}/{each.main_file}" for each in TEMPLATES.values()} <= held


def test_the_wheel_and_the_git_url_install_the_same_files(provider, everything):
    def files(venv):
        root = site_packages(venv)
        paths = (path for package in PACKAGES for path in (root / package).rglob("*") if path.is_file())
        kept = (path for path in paths if "__pycache__" not in path.parts)
        return {path.relative_to(root).as_posix(): (path.read_bytes(), os.access(path, os.X_OK)) for path in kept}

    one, other = files(provider), files(everything)
    assert [name for name in one.keys() | other.keys() if one.get(name) != other.get(name)] == []
    assert one["fission_local/runtimes/images/python/bin/build"][1]


def test_the_provider_alone_installs_no_dependency_of_the_extras(provider, outside):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    theirs = {canonicalize_name(Requirement(line).name) for lines in extras.values() for line in lines}
    found = {canonicalize_name(path.name.partition("-")[0]) for path in site_packages(provider).glob("*.dist-info")}
    assert "pulumi" in found and found & theirs == {"pip"}
    for command, extra in (("fission-console", "console"), ("fission-local", "local")):
        arguments = [provider / "bin" / command, "serve" if extra == "console" else "env"]
        done = subprocess.run(arguments, cwd=outside, env=outside_env(), capture_output=True, text=True, timeout=120)
        assert f"pulumi-fission[{extra}]" in done.stderr and "Traceback" not in done.stderr, done.stderr


def url_from_dev(cwd, env):
    """Runs `dev` until it is ready and stops it, in a project with no stack and a Pulumi with no plugin."""
    log = cwd.with_suffix(".log")
    env = env | {"PULUMI_HOME": str(cwd.with_suffix(".home"))}
    with log.open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        dev = subprocess.Popen(["pulumi-fission", "dev"], cwd=cwd, env=env, start_new_session=True, **streams)
    try:
        eventually(lambda: "Watching" in log.read_text() or dev.poll() is not None, 400)
        dev.send_signal(signal.SIGINT)
        assert dev.wait(120) == 0, log.read_text()
    finally:
        end_session(dev.pid)
    return re.search(r"(http://\S+)\nWatching", log.read_text())[1]


@pytest.fixture(scope="module")
def new_projects(shell, outside):
    """Each template's URL, as a future. They are deployed side by side, and into one namespace."""

    def deploy(template):
        project = outside / f"My {template}"
        run("pulumi-fission", "new", project, "--template", template, cwd=outside, env=shell)
        options = {"cwd": project, "env": shell}
        if template == "python":
            return url_from_dev(**options)
        run("pulumi", "stack", "init", "dev", **options)
        run("pulumi", "up", "--yes", "--skip-preview", **options)
        return run("pulumi", "stack", "output", "url", **options).strip()

    with ThreadPoolExecutor(4) as pool:
        yield {template: pool.submit(deploy, template) for template in TEMPLATES}


def get(url, **options):
    return httpx.get(url, timeout=200, trust_env=False, **options)


@pytest.mark.parametrize("template", TEMPLATES)
def test_each_template_deploys_and_answers(new_projects, template):
    url = new_projects[template].result()
    assert url.endswith(f"/my-{template}")
    greeting = {"django": "the install worked successfully!", "nodejs": "hello from node.js"}
    assert greeting.get(template, f"hello from {template}") in get(url).raise_for_status().text.lower()


def test_the_frameworks_templates_serve_the_paths_beneath_their_route(new_projects):
    for template in ("fastapi", "flask", "express"):
        assert get(f"{new_projects[template].result()}/greet/Ada").json() == {"message": "Hello, Ada"}

    admin = get(f"{new_projects['django'].result()}/admin/", headers={"Host": "shop.example.com"})
    assert admin.headers["location"] == "/my-django/admin/login/?next=/my-django/admin/"

    url = new_projects["typescript"].result()
    made = httpx.post(f"{url}/notes", json={"text": "é"}, timeout=200, trust_env=False)
    assert (made.status_code, made.headers["location"]) == (201, "/my-typescript/notes/0")
    assert get(f"{url}/notes/0").json() == {"id": 0, "text": "é"}


def test_the_console_serves_its_ui_and_a_function(shell):
    with httpx.Client(base_url=shell["FISSION_CONSOLE_URL"], headers={"X-Test-Sub": "ada"}, timeout=120) as console:
        assets = re.findall(r'(?:src|href)="(/console/assets/[^"]+)"', console.get("/console/").text)
        assert any(asset.endswith(".js") for asset in assets)
        assert all(console.get(asset).is_success for asset in assets)
        templates = {each["id"]: each["files"] for each in ok(console.get("/console/api/templates"))}
        paths = {name: tuple(file["path"] for file in files) for name, files in templates.items()}
        assert paths == {name: template.read().paths for name, template in TEMPLATES.items()}
        wanted = {"name": "hi", "language": "python", "code": says("hi")}
        serves(console, ok(console.post("/console/api/functions", json=wanted))["url"], "hi")
        eventually(lambda: ok(console.get("/console/api/usage"))["totals"]["calls"])


def test_pulumi_deploys_and_imports_with_the_provider_alone(shell, provider, everything, outside):
    project = shutil.copytree(ROOT / "examples" / "hello-python", outside / "project")
    runtime = {"name": "python", "options": {"virtualenv": str(provider)}}
    (project / "Pulumi.yaml").write_text(json.dumps({"name": "installed", "runtime": runtime}))
    # No virtualenv is active.
    folders = [folder for folder in shell["PATH"].split(os.pathsep) if not Path(folder).is_relative_to(everything)]
    options = {"cwd": project, "env": shell | {"PATH": os.pathsep.join(folders)}}

    options["env"] |= {"PULUMI_HOME": str(outside / "new-home")}  # Nor has `pulumi-fission install` been run.

    run("pulumi", "stack", "init", "dev", **options)
    run("pulumi", "up", "--yes", "--skip-preview", **options)
    with httpx.Client(base_url=shell["FISSION_ROUTER_URL"], timeout=120) as router:
        serves(router, "/hello", "Hello from Fission!\n")

    spec = {"functionref": {"type": "name", "name": "hello"}, "cron": "0 3 * * *"}
    by_hand = {"apiVersion": "fission.io/v1", "kind": "TimeTrigger", "metadata": {"name": "nightly"}, "spec": spec}
    (outside / "nightly.json").write_text(json.dumps(by_hand))
    run("kubectl", "create", "--validate=false", "--filename", outside / "nightly.json", **options)
    arguments = ("fission:index:TimeTrigger", "nightly", "default/nightly", "--yes", "--skip-preview")
    assert 'cron="0 3 * * *"' in run("pulumi", "import", *arguments, **options)
