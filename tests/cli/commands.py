"""Runs `pulumi-fission` as a user does."""

import json
import os
import pty
import subprocess
import sysconfig
from contextlib import chdir, suppress
from pathlib import Path

from click.testing import CliRunner

from pulumi_fission.cli import main

COMMAND = str(Path(sysconfig.get_path("scripts")) / "pulumi-fission")


def environment(env=None):
    return {name: value for name, value in os.environ.items() if not name.startswith(("FISSION_", "KUBE"))} | (
        env or {}
    )


def run(*arguments, env=None, exit_code=0):
    done = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, env=environment(env)
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == exit_code, done.stdout + done.stderr
    return done


class Shell:
    """A folder and variables to run commands with."""

    def __init__(self, folder, env):
        self.folder, self.env = folder, environment(env)

    def run(self, *arguments, exit_code=0, input=None):
        """In this process, which spares each call a second of imports."""
        env = dict.fromkeys(os.environ) | self.env
        with chdir(self.folder):
            done = CliRunner().invoke(main, list(map(str, arguments)), input, env, catch_exceptions=False)
        assert done.exit_code == exit_code, done.output
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.Popen([COMMAND, *arguments], cwd=self.folder, env=self.env, text=True, **streams)

    def on_terminal(self, *arguments):
        """The bytes that a terminal gets."""
        ours, theirs = pty.openpty()
        with self.start(*arguments, stdout=theirs, stderr=theirs), os.fdopen(ours, "rb", buffering=0) as screen:
            os.close(theirs)
            shown = b""
            with suppress(OSError):
                while chunk := screen.read(65536):
                    shown += chunk
        return shown
