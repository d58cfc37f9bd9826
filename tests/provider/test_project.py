"""The ways in: `make demo`'s script, and a project with a virtualenv of its own."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from click.testing import CliRunner

from pulumi_fission.cli import main
from tests.provider import helpers
from tests.provider.helpers import IMAGE, everything_in
from tests.support import LocalCluster, eventually, http_get
from tests.support.cluster import fission_local

ROOT = Path(__file__).parents[2]


def run(*command, cwd, env):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=580)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_demo_then_an_edit_a_schedule_and_destroy(tmp_path):
    clone, folder = tmp_path / "clone", tmp_path / "cluster"
    for name in ("examples/hello-python", "scripts"):
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("Pulumi.*.yaml"))
    shutil.copy(ROOT / "Pulumi.yaml", clone)
    (clone / ".venv").symlink_to(sys.prefix)

    def demo():
        return run(
            sys.executable, clone / "scripts/demo.py", cwd=tmp_path, env=os.environ | {"FISSION_LOCAL_DIR": str(folder)}
        )

    def pulumi(*arguments):
        return run("pulumi", *arguments, cwd=clone, env=os.environ | cluster.env)

    try:
        first = demo()
        cluster = LocalCluster(folder)
        assert "6 created" in first
        assert "Hello from Fission!" in first
        assert f"{cluster.env['FISSION_CONSOLE_URL']}/console/" in first
        assert http_get(f"{cluster.env['FISSION_CONSOLE_URL']}/health", timeout=5).text == "ok\n"

        def versions():
            return {key: each["metadata"]["generation"] for key, each in everything_in(cluster, "default").items()}

        before, second = versions(), demo()
        assert "6 unchanged" in second
        assert "Hello from Fission!" in second
        assert versions() == before

        ticked = tmp_path / "ticked"
        (clone / "examples/hello-python/src/main.py").write_text(
            "from pathlib import Path\nfrom flask import request\n\ndef main():\n"
            f"    if 'X-Fission-Timer-Name' in request.headers:\n        Path({str(ticked)!r}).touch()\n"
            "    return 'Edited'\n"
        )
        pulumi("up", "--yes", "--skip-preview", "--config", "cron=@every 1s")
        assert helpers.call(cluster, "/hello") == "Edited"
        eventually(ticked.exists)

        pulumi("destroy", "--yes", "--skip-preview")
        assert everything_in(cluster, "default") == {}
    finally:
        fission_local("down", "--dir", folder)


def test_a_project_with_its_own_virtualenv_works_unactivated_and_offline(stack, cluster, namespace):
    own = stack.dir / "venv"
    venv.create(own, symlinks=True)
    # It borrows these tests' packages, where a user would install them.
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(own)}))
    (packages / "borrowed.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    project = {"name": "test", "runtime": {"name": "python", "options": {"virtualenv": "venv"}}}
    # A module of the project's must not stand in for one that the plugin imports.
    files = {"Pulumi.yaml": json.dumps(project), "pydantic.py": "raise SystemExit('the plugin imported this')"}
    stack.write(f'fission.Environment("python", image="{IMAGE}")', files)
    stack.env["PATH"] = helpers.without_our_scripts(stack.env["PATH"])
    del stack.env["PULUMI_PYTHON_CMD"]

    with helpers.offline(stack.env) as asked:
        assert stack.up().changes == {"python": "create"}  # the SDK installs a plugin that is missing

        shutil.rmtree(stack.home / "plugins")
        assert "run-pulumi-fission-install" in stack.destroy(check=False).text

        assert "Installed" in run(helpers.SCRIPTS / "pulumi-fission", "install", cwd=stack.dir, env=stack.env)
        # Where the project's virtualenv has the plugin too, the launcher prefers that one.
        (own / "bin" / "pulumi-resource-fission").touch()
        (packages / "witness.pth").write_text("import sys; print(*sys.orig_argv, file=open('started', 'a'))\n")
        assert stack.destroy().changes == {"python": "delete"}
        assert "-m pulumi_fission.provider" in (stack.dir / "started").read_text()
    assert asked == []
    assert everything_in(cluster, namespace) == {}


def test_install_says_what_to_do_when_its_python_is_gone_or_its_folder_is_unusable(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "it's $gone" / "python"))
    assert CliRunner().invoke(main, ["install"], env={"PULUMI_HOME": str(tmp_path)}).exit_code == 0
    (launcher,) = tmp_path.glob("plugins/resource-fission-v*/*")
    started = subprocess.run([launcher], capture_output=True, text=True, timeout=60)
    assert f"{sys.executable}, which is gone. Run pulumi-fission install again" in started.stderr

    refused = CliRunner().invoke(main, ["install"], env={"PULUMI_HOME": str(launcher)})
    assert refused.exit_code == 1
    assert "set PULUMI_HOME" in refused.output
