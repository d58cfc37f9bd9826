"""What holds for every command, and needs no cluster."""

import socket
import subprocess
import sys
from importlib.metadata import version

import pytest

from pulumi_fission.cli import _COMMANDS, terminal
from pulumi_fission.cli.commands import completion
from pulumi_fission.core.drivers.pruning import DEFAULT_WAIT
from tests.cli.commands import COMMAND, Shell

ALL_HELP = """
import sys
before = set(sys.modules)
from pulumi_fission.cli import _COMMANDS, main
for command in ([], *([name] for name in _COMMANDS)):
    main([*command, "--help"], standalone_mode=False)
print(*set(sys.modules) - before, file=sys.stderr)
"""


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path, {"KUBECONFIG": str(tmp_path / "none"), "PATH": str(tmp_path)})


def test_help_imports_nothing_slow():
    imported = subprocess.run([sys.executable, "-c", ALL_HELP], capture_output=True, text=True, check=True).stderr
    packages = {name.partition(".")[0] for name in imported.split()}
    assert packages - sys.stdlib_module_names == {"click", "pulumi_fission"}
    assert "asyncio" not in packages


@pytest.mark.parametrize("name", _COMMANDS)
def test_every_command_has_examples(shell, name):
    assert f"pulumi-fission {name}" in shell.run(name, "-h").stdout.partition("  Examples:\n")[2]


def test_version_and_defaults(shell):
    assert version("pulumi-fission") in shell.run("--version").stdout
    assert f"[default: {DEFAULT_WAIT:g}]" in " ".join(shell.run("prune", "--help").stdout.split())


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["stauts"], 2, "No such command 'stauts'. Did you mean status?"),
        (["logs", "a/b/c"], 2, "'a/b' is not a name"),
        (["logs", ""], 2, "'' is not a name"),
        (["status", "-n", ""], 2, "--namespace: '' is not a name"),
        (["logs", "a/b", "-n", "c"], 2, "APP names the namespace a, and --namespace names c"),
        (["logs", "a", "--since", "10"], 2, "neither a duration"),
        (["logs", "a", "--build", "-f"], 2, "--build takes no --follow"),
        (["invoke", "a", "-H", "nothing"], 2, "Name: value"),
        (["invoke", "a", "-d", "@missing"], 2, "Cannot read missing"),
        (["invoke", "a", "http://example.invalid/x"], 2, "Give only its path"),
        (["rollback", "a", "--stack", "dev"], 1, "--stack needs a Pulumi project"),
        (["rollback", "a", "--stack", "dev", "--no-stack"], 2, "either --stack or --no-stack"),
    ],
)
def test_wrong_arguments_are_named(shell, arguments, exit_code, message):
    assert message in shell.run(*arguments, exit_code=exit_code).stderr


def test_no_change_goes_to_another_cluster_when_the_stack_cannot_be_read(shell, tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("name: shop\nruntime: python\n")
    assert "not on PATH" in shell.run("rollback", "a", exit_code=1).stderr.partition("Going on with the kubeconfig")[0]
    (tmp_path / "pulumi").write_text("#!/bin/sh\necho 'error: incorrect passphrase' >&2; exit 1\n")
    (tmp_path / "pulumi").chmod(0o755)
    for command in ("rollback", "invoke"):
        said = shell.run(command, "a", exit_code=1).stderr
        assert said.endswith("incorrect passphrase\nTo use the kubeconfig's cluster instead, add --no-stack.\n")
    assert "Going on with the kubeconfig's cluster" in shell.run("status", exit_code=1).stderr
    assert "passphrase" not in shell.run("rollback", "a", "--no-stack", exit_code=1).stderr

    listing = """[ "$3" = ls ] && echo '[{"name": "prod", "current": false}]' && exit"""
    (tmp_path / "pulumi").write_text(f"#!/bin/sh\n{listing}\necho 'error: no stack selected' >&2; exit 1\n")
    assert shell.run("rollback", "a", exit_code=1).stderr.endswith("add --no-stack.\n")


def test_control_characters_are_spelled_out():
    given = "\x1b[1;31mred\x1b[0m\tgrün\r\n\x1b]0;title\x07\r\x9b\u202e"
    assert terminal.printable(given) == "red\tgrün\n\\x1b]0;title\\x07\\r\\x9b\\u202e"


def test_shells_complete_commands(shell):
    for name in ("zsh", "fish"):
        assert f"_PULUMI_FISSION_COMPLETE={name}_complete" in shell.run("completion", name).stdout
    script = f"""eval "$("$0" completion bash)"; COMP_WORDS=(pulumi-fission ro); COMP_CWORD=1
        _pulumi_fission_completion {COMMAND}; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script, COMMAND], text=True, timeout=60) == "rollback\n"


def test_completion_gives_up_on_a_silent_cluster(shell, tmp_path, monkeypatch):
    monkeypatch.setattr(completion, "LOOKUP_TIMEOUT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        (tmp_path / "none").write_text(
            f"{{current-context: c, clusters: [{{name: c, cluster: {{server: 'http://127.0.0.1:{silent.getsockname()[1]}'}}}}],"
            " contexts: [{name: c, context: {cluster: c, user: c}}], users: [{name: c, user: {token: any}}]}"
        )
        shell.env |= {"_MAIN_COMPLETE": "bash_complete", "COMP_WORDS": "main logs s", "COMP_CWORD": "2"}
        assert shell.run().stdout.strip() == ""
