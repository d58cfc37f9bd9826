"""`pulumi-fission dev` as a process, with the Pulumi CLI and a cluster."""

import os
import pty
import re
import shutil
import subprocess
import threading
import time
from contextlib import suppress

import pytest
import yaml

from tests.cli.commands import run
from tests.cli.dev_process import DevProcess
from tests.provider.helpers import call, handler
from tests.provider.stacks import Stack
from tests.support import eventually, http_get

SECRET = "hunter2-hunter2"


@pytest.fixture
def stack(tmp_path, cluster, namespace):
    return Stack(tmp_path / "project", cluster, namespace)


def app(namespace, name, more=""):
    return (
        f'{name} = fission.App("{name}", language="python", source_dir="{name}", route="/{namespace}/{name}"{more})\n'
    )


def revision_of(cluster, path):
    return int(http_get(cluster.router_url + path).headers["X-App-Revision"])


def test_a_day_of_edits(stack, cluster, namespace):
    path, folder = f"/{namespace}/hi", stack.dir / "hi"
    program = app(namespace, "hi", f', env_vars={{"TOKEN": "{SECRET}"}}') + app(namespace, "other")
    program += 'pulumi.export("revision", hi.revision)\n'
    files = {"hi/main.py": handler("one"), "hi/.fissionignore": "*.log\n", "other/main.py": handler("other")}
    stack.write(program, files)
    with DevProcess(stack) as dev:
        start = dev.until("Watching")
        assert re.match(rf"Stack: +dev, .*\nCluster: https://127\.0\.0\.1:\d+, namespace {namespace}\n", start)
        assert f"hi  {cluster.router_url}{path}" in start
        assert call(cluster, path) == "one"

        # An edit, with a line for the log that holds a secret and an escape sequence.
        logging = "import os\ndef main():\n    print('got \\x1b[2J' + os.environ['TOKEN'])\n    return 'two'\n"
        stack.write(files={"hi/main.py": logging})
        dev.until(r"hi: main.py changed: revision 2 is serving after \d+\.\d s")
        assert call(cluster, path) == "two"
        assert "\x1b" not in dev.until(r"hi \| got .*?\n")

        # What fails to parse, and what fails to load.
        stack.write(files={"hi/main.py": "def main(:\n"})
        assert re.search(r"main\.py.*line 1", dev.until("Revision 2 is still serving"), re.DOTALL)
        stack.write(files={"hi/main.py": "import os\nraise KeyError(os.environ['TOKEN'])\n" + handler("broken")})
        assert re.search(r"Traceback.*line 2.*KeyError", dev.until("Revision 2 is still serving"), re.DOTALL)
        assert call(cluster, path) == "two"

        # A repair does not wait for code that hangs while it loads.
        stack.write(files={"hi/main.py": "import time\ntime.sleep(600)\n" + handler("hangs")})
        eventually(lambda: cluster.list("Function", namespace, "pulumi-fission/phase=trial"))
        stack.write(files={"hi/main.py": "from lib.word import WORD\ndef main():\n    return WORD\n"})
        stack.write(files={"hi/lib/word.py": "WORD = 'three'\n"})
        dev.until("revision 3 is serving", timeout=100)
        assert call(cluster, path) == "three"

        # None of this is a change. Then a burst of saves in the new folder is one.
        clutter = ("main.py~", "#main.py#", ".main.py.swp", "main.py___jb_tmp___", "debug.log", "__pycache__/x.pyc")
        stack.write(files={f"hi/{name}": "x" for name in clutter} | {"README.md": "Notes", ".venv/x.py": ""})
        (folder / "main.py").touch()
        time.sleep(1.5)
        for number in range(20):
            (folder / "lib" / "new.tmp").write_text(f"WORD = 'burst {number}'\n")
            (folder / "lib" / "new.tmp").replace(folder / "lib" / "word.py")
            time.sleep(0.02)
        assert "hi:" not in dev.until("(?=hi: lib/word.py changed: revision 4 is serving)")
        assert call(cluster, path) == "burst 19"

        # A deleted file, and a new dependency in its place.
        shutil.rmtree(folder / "lib")
        assert "No module named 'lib'" in dev.until("Revision 4 is still serving")
        using = "import humanize\ndef main():\n    return humanize.apnumber(5)\n"
        stack.write(files={"hi/requirements.txt": "humanize==4.12.3\n", "hi/main.py": using})
        dev.until("lib/word.py deleted, main.py changed, requirements.txt added: revision 5 is serving")
        assert call(cluster, path) == "five"
        stack.write(files={"hi/main.py": using.replace("5", "6")})
        dev.until("revision 6 is serving")
        assert call(cluster, path) == "six"
        package = cluster.get("Function", namespace, "hi")["spec"]["package"]["packageref"]["name"]
        assert "Reused the dependencies" in cluster.get("Package", namespace, package)["status"]["buildlog"]

        assert dev.text.count("pulumi | Updating") == 1
        assert revision_of(cluster, f"/{namespace}/other") == 1
        assert dev.interrupt() == 0
        assert SECRET not in dev.text
    stack.preview("--refresh", "--expect-no-changes")
    assert stack.outputs()["revision"] == str(revision_of(cluster, path))
    assert not cluster.list("Function", namespace, "pulumi-fission/phase=trial")


def test_the_program_goes_through_pulumi_and_ctrl_c_records_the_last_good_code(stack, cluster, namespace):
    program = "import settings\n" + app(namespace, "hi", ', include={"lib": "../lib"}, env_vars=settings.VARIABLES')
    code = "import os\nfrom lib.word import WORD\ndef main():\n    return WORD + os.environ['MARK']\n"
    files = {"hi/main.py": code, "../lib/word.py": "WORD = 'one'", "settings.py": "VARIABLES = {'MARK': '.'}"}
    path = f"/{namespace}/hi"
    with DevProcess(stack.write(program, files)) as dev:
        dev.until("Watching")
        stack.write(files={"../lib/word.py": "WORD = 'two'"})
        dev.until("revision 2 is serving")

        stack.write(files={"settings.py": "VARIABLES = {"})
        assert "SyntaxError" in dev.until(
            "Running pulumi up: settings.py changed.*?Save the program to try again.*?Watching"
        )
        stack.write(files={"settings.py": "VARIABLES = {'MARK': '!'}"})
        dev.until("pulumi up took.*?Watching")
        assert call(cluster, path) == "two!"

        stack.write(files={"../lib/word.py": "WORD = 'three'"})
        dev.until(r"revision \d is serving")
        stack.write(files={"../lib/word.py": "WORD = missing"})
        dev.until("NameError")
        assert dev.interrupt() == 0
        assert "The last changes are not deployed" in dev.text
    assert call(cluster, path) == "three!"
    stack.write(files={"../lib/word.py": "WORD = 'three'"}).preview("--expect-no-changes")


def test_pulumi_up_converges_after_a_kill(stack, cluster, namespace):
    """The files go back to what the state has, so only the cluster differs."""
    stack.write(app(namespace, "hi"), {"hi/main.py": handler("one")})
    with DevProcess(stack) as dev:
        dev.until("Watching")
        stack.write(files={"hi/main.py": handler("two")})
        dev.until("revision 2 is serving")
        stack.write(files={"hi/main.py": "import time\ntime.sleep(600)\n" + handler("three")})
        eventually(lambda: cluster.list("Function", namespace, "pulumi-fission/phase=trial"))
    assert stack.write(files={"hi/main.py": handler("one")}).up().changes == {"hi": "update"}
    assert call(cluster, f"/{namespace}/hi") == "one"
    assert [each["metadata"]["name"] for each in cluster.list("Function", namespace)] == ["hi"]
    assert len(cluster.list("Package", namespace)) == 2


def test_the_state_is_saved_when_nobody_reads_any_more(stack, cluster, namespace):
    """As when Ctrl-C has ended the `tee` behind it."""
    stack.write(app(namespace, "hi"), {"hi/main.py": handler("one")})
    with DevProcess(stack, stdout=subprocess.PIPE) as dev:
        assert any(b"Watching" in line for line in dev.process.stdout)
        dev.process.stdout.close()
        stack.write(files={"hi/main.py": handler("two")})
        assert dev.process.wait(180) == 0
    assert stack.resources()["hi"]["outputs"]["revision"] == "2"


def test_pulumi_finishes_when_dev_is_killed_during_its_run(stack, cluster, namespace):
    stack.write(app(namespace, "hi"), {"hi/main.py": handler("one")})
    with DevProcess(stack) as dev:
        dev.until("creating")
    eventually(lambda: "hi" in stack.resources() and not list(stack.home.glob(".pulumi/locks/**/*.json")))
    assert not stack.checkpoint().get("pending_operations")
    assert call(cluster, f"/{namespace}/hi") == "one"


def test_it_asks_about_a_cluster_beyond_loopback(stack, cluster, namespace):
    """0.0.0.0 is no loopback address, and yet leads to the test's own cluster."""
    kubeconfig = yaml.safe_load(cluster.kubeconfig.read_text())
    entry = kubeconfig["clusters"][0]["cluster"]
    entry |= {"server": (server := entry["server"].replace("127.0.0.1", "0.0.0.0")), "tls-server-name": "127.0.0.1"}
    stack.env["no_proxy"] = stack.env["NO_PROXY"] = "0.0.0.0,127.0.0.1,localhost"
    stack.write(app(namespace, "hi"), {"hi/main.py": handler("one"), "far": yaml.safe_dump(kubeconfig)})

    stack.config["fission:kubeconfig"] = "far"
    with DevProcess(stack) as dev:
        assert dev.process.wait(120) == 1
        assert f"Cluster: {server}" in dev.text
        assert "use --yes" in dev.text
        assert "pulumi |" not in dev.text

    # Nothing but a run of the program shows this provider.
    del stack.config["fission:kubeconfig"]
    provider = f'far = fission.Provider("far", kubeconfig="far", namespace="{namespace}")\n'
    stack.write(provider + app(namespace, "hi", ", opts=ResourceOptions(provider=far)"))
    with DevProcess(stack, typed="y\n") as dev:
        assert "fission:index:App" not in dev.until(f"{server} is not on this machine")
        dev.until("Watching")
        stack.write(files={"hi/main.py": handler("two")})
        dev.until("revision 2 is serving")

        # As `kubectl config use-context` does.
        (stack.dir / "far").write_text(yaml.safe_dump(kubeconfig).replace("0.0.0.0", "localhost"))
        (stack.dir / "__main__.py").write_text((stack.dir / "__main__.py").read_text() + "\n")
        assert "fission:index:App" not in dev.until("Running pulumi up.*?To use that cluster, start `dev` again")
        (stack.dir / "far").write_text(yaml.safe_dump(kubeconfig))

    # With --yes, and on a terminal.
    stack.env |= {"TERM": "xterm", "COLUMNS": "150"}
    screen, terminal = pty.openpty()
    shown = bytearray()

    def read():
        with suppress(OSError):
            while chunk := os.read(screen, 65536):
                shown.extend(chunk)

    threading.Thread(target=read, daemon=True).start()
    with DevProcess(stack, "--yes", stdout=terminal) as dev:
        os.close(terminal)
        eventually(lambda: re.search(rf"hi.*\x1b\[36m{cluster.router_url}/{namespace}/hi.*revision 2".encode(), shown))
        assert dev.interrupt() == 0
        assert "not on this machine" not in dev.text
    os.close(screen)


def test_what_keeps_it_from_starting(stack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "pulumi-fission new" in run("dev", exit_code=1).stderr
    stack.write("").initialize()
    monkeypatch.chdir(stack.dir)
    assert "Did you mean dev?" in run("dev", "--stack", "deb", env=stack.env, exit_code=1).stderr
    assert "not on PATH" in run("dev", env={"PATH": str(tmp_path)}, exit_code=1).stderr
