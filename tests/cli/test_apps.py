"""status, logs, invoke, revisions and rollback, with no Pulumi, no project and no router URL."""

import asyncio
import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx
import pytest

from pulumi_fission.cli.commands import completion
from pulumi_fission.core import ownership
from pulumi_fission.core.apps import Apps, Policy
from pulumi_fission.core.operation import Operation
from tests.cli.commands import Shell
from tests.core.deploying import PYTHON, Resource, connect, contents
from tests.support import eventually

ECHO = """
import os
from flask import request

def main():
    print("VERSION", request.args.get("n"), flush=True)
    print("same", flush=True)
    if request.path == "/raw":
        print("\\x1b]0;title\\x07", flush=True)
        return b"\\xff\\x1b[2J", 418
    seen = [request.method, request.full_path, request.content_type, request.headers.get("X-Who")]
    seen.append(request.get_data(as_text=True))
    return {"version": "VERSION", "word": os.environ.get("WORD"), "seen": seen}
"""


def code(version):
    return ECHO.replace("VERSION", version)


def deploy(cluster, namespace, app, **arguments):
    async def up():
        async with connect(cluster, namespace) as fission:
            await app.up(fission, language="python", **arguments)

    asyncio.run(up())


@pytest.fixture
def shell(cluster, tmp_path):
    return Shell(
        tmp_path, {"KUBECONFIG": str(cluster.kubeconfig), "PATH": str(tmp_path), "TERM": "xterm", "NO_COLOR": ""}
    )


def test_following_goes_on_across_a_redeploy_and_loses_and_repeats_no_line(cluster, namespace, shell):
    app, route, answered, stop = Resource("App", "talk"), f"/{namespace}", [], threading.Event()
    deploy(cluster, namespace, app, code=code("v1"), route=route)

    def call():
        reply = client.get(route, params={"n": len(answered)}).raise_for_status()
        answered.append((int(reply.headers["X-App-Revision"]), f"{reply.json()['version']} {len(answered)}"))

    def keep_calling():
        while not stop.wait(0.01):
            call()

    def read_until(text):
        for line in map(json.loads, follower.stdout):
            printed.append(line)
            if line["text"] == text:
                return

    printed = []
    with httpx.Client(base_url=cluster.router_url, trust_env=False, timeout=60) as client, ThreadPoolExecutor() as pool:
        call()
        with shell.start("logs", f"{namespace}/talk", "--follow", "--json") as follower:
            try:
                read_until("v1 0")
                calling = pool.submit(keep_calling)
                # The trial of the check prints too, and is not the App.
                deploy(cluster, namespace, app, code=code("v2"), route=route, checks=[{"path": "/?n=trial"}])
                stop.set()
                calling.result()
                call()
                read_until(answered[-1][1])
                read_until("same")
            finally:
                stop.set()
                follower.send_signal(signal.SIGINT)
            rest, errors = follower.communicate(timeout=60)
    assert (follower.returncode, errors) == (130, "")
    printed += map(json.loads, rest.splitlines())
    own = [(line["revision"], line["text"]) for line in printed if line["text"].startswith(("v1", "v2", "same"))]
    assert own == [each for revision, text in answered for each in ((revision, text), (revision, "same"))]
    assert {revision for revision, _ in own} == {1, 2}

    with shell.start("logs", "talk", "-n", namespace, "-f", "--tail", "1") as follower:
        assert "[r2 " in follower.stdout.readline()
        follower.stdout.close()  # As `head -1` does. No further line comes.
        assert (follower.wait(60), follower.stderr.read()) == (141, "")


def test_calling_an_app_that_has_no_route_and_looking_at_it(cluster, namespace, shell, monkeypatch):
    deploy(cluster, namespace, Resource("App", "nightly"), code=code("v1"), schedule="0 3 1 1 *")
    name = f"{namespace}/nightly"

    def seen(*arguments, **options):
        return json.loads(shell.run("invoke", name, *arguments, **options).stdout)["seen"]

    assert seen() == ["GET", "/?", None, None, ""]
    assert seen("a b?n=1", "-d", "@-", "-H", "X-Who: me", input="{}") == [
        "POST",
        "/a b?n=1",
        "application/json",
        "me",
        "{}",
    ]
    since = datetime.now(UTC).isoformat()
    failed = shell.run("invoke", name.upper(), "/raw", "-X", "put", "-H", "Expect: x", exit_code=1)
    assert failed.stdout_bytes == b"\xff\x1b[2J"
    assert "Expect is not sent" in failed.stderr and "answered 418" in failed.stderr
    eventually(lambda: "] \\x1b]0;title\\x07\n" in shell.run("logs", name, "--since", since).stdout)
    assert "v1 1" not in shell.run("logs", name, "--since", since).stdout
    assert "v1 1" in shell.run("logs", name, "--since", "10m").stdout
    answer = shell.json("invoke", name, "/raw", exit_code=1)
    assert (answer["status"], answer["body_base64"], answer["revision"]) == (418, "/xtbMko=", 1)
    assert "needed no build" in shell.run("logs", name, "--build").stderr

    [status] = shell.json("status", "-n", namespace)["apps"]
    assert (status["state"], status["revision"], status["url"], status["stack"]) == ("ready", 1, None, None)
    assert [(pod["name"], pod["revision"], pod["state"]) for pod in status["pods"]] == [(answer["pod"], 1, "ready")]
    assert status["triggers"][0]["next_run"].endswith("-01-01T03:00:00Z")
    assert "\x1b" not in (shown := shell.run("status", name).stdout) and "0 3 1 1 *, next at" in shown
    paused = {"metadata": {"annotations": {"paused-cron": "0 3 1 1 *"}}, "spec": {"cron": "0 0 30 2 *"}}
    cluster.patch("TimeTrigger", namespace, "nightly-timer", paused)
    assert "0 3 1 1 * (paused)" in (shown := shell.run("status", name).stdout) and "next at" not in shown
    assert "Did you mean nightly?" in shell.run("status", f"{namespace}/nigthly", exit_code=1).stderr
    assert "no revision before 1" in shell.run("rollback", name, exit_code=1).stderr

    assert b"\x1b[32mready" in shell.on_terminal("status", name)
    shell.env["NO_COLOR"] = "1"
    screen = shell.on_terminal("invoke", name, "/raw", "-H", "Expect: x")
    assert b"\\xff\\x1b[2J\r\n" in screen and b"Warning: The header" in screen

    monkeypatch.setattr(completion, "LOOKUP_TIMEOUT_SECONDS", 60)
    shell.env |= {"_MAIN_COMPLETE": "bash_complete", "COMP_WORDS": f"main logs -n {namespace} ni", "COMP_CWORD": "4"}
    assert shell.run().stdout.split() == ["plain,nightly"]


def test_a_plain_function_has_status_logs_and_calls_but_no_revisions(cluster, namespace, shell):
    async def up():
        async with connect(cluster, namespace) as fission:
            await Resource("Environment", "py").up(fission, **PYTHON)
            await Resource("Package", "code").up(fission, environment="py", source_dir=str(shell.folder))
            await Resource("Function", "plain").up(fission, environment="py", package="code", entrypoint="main.main")
            await Resource("HTTPTrigger", "r").up(
                fission, function="plain", path=f"/{namespace}/{{id}}", methods=["PUT"]
            )

    (shell.folder / "main.py").write_text(
        "from flask import request\ndef main():\n    return request.method + request.headers['X-Fission-Params-Id']\n"
    )
    asyncio.run(up())
    name = f"{namespace}/plain"
    assert shell.run("invoke", name, f"/{namespace}/7").stdout == "PUT7"
    status = shell.json("status", name)
    assert (status["kind"], status["revision"], status["build"]["status"]) == ("Function", None, "none")
    assert status["url"].endswith(f"/{namespace}/{{id}}")
    log = {"status": {"buildlog": "Looking in https://me:hunter2@index.invalid\\ndone"}}
    cluster.patch("Package", namespace, "code", log, "status")
    assert shell.run("logs", name, "--build").stdout == "Looking in https://***@index.invalid\ndone\n"
    for command in ("revisions", "rollback"):
        assert "keeps no revisions" in shell.run(command, name, exit_code=1).stderr


def test_a_rollback_follows_the_rules_of_the_console_and_is_verified(cluster, namespace, shell):
    async def deploy_as_console():
        async with connect(cluster, namespace) as fission:
            apps = Apps(fission, Policy(kept_revisions=10, owns_namespace=True, waits=False, settle_seconds=0))
            arguments = {"name": "fn", "namespace": namespace, "language": "python", "route": "", "verify": False}
            record = await apps.create(arguments | {"code": "import gone\n" + code("v1")}, operation())
            for changes in (
                {"code": code("v2")},
                {"code": code("v3")},
                {"code": code("v4"), "env_vars": {"WORD": "w"}},
            ):
                record = await apps.edit(record, changes | {"verify": False}, operation())

    def operation():
        return Operation(ownership.console_holder())

    asyncio.run(deploy_as_console())
    name, parts, mark = (
        f"{namespace}/fn",
        contents(cluster, namespace),
        ownership.annotation_of(cluster.get("Function", namespace, "fn")),
    )
    refused = shell.run("rollback", name, "--to", 1, exit_code=1).stderr
    assert "No module named 'gone'" in refused and "Revision 4 is still serving" in refused and "again" not in refused
    assert "It has 4, 3, 2, 1" in shell.run("rollback", name, "--to", 9, exit_code=1).stderr
    done = shell.run("rollback", name)
    assert "revision 3 is serving, in place of 4" in done.stdout and "belongs to the console" in done.stdout
    assert "loading the code in a pod" in done.stderr
    assert json.loads(shell.run("invoke", name).stdout).items() >= {"version": "v3", "word": "w"}.items()
    assert [(each["revision"], each["serving"]) for each in shell.json("revisions", name)] == [
        (n, n == 3) for n in (4, 3, 2, 1)
    ]
    assert "nothing has changed" in shell.run("rollback", name, "--to", 3).stdout
    assert (contents(cluster, namespace), ownership.annotation_of(cluster.get("Function", namespace, "fn"))) == (
        parts,
        mark,
    )
